"""How a fork stands on each advisory whose ranges include its base."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Literal, NamedTuple

from fork.advisories import ADVISORIES
from fork.advisories.database import Database
from fork.advisories.fixes import Fix, Fixes
from fork.advisories.ranges import Place, Placing, Releases
from fork.advisories.records import Advisory, Package
from fork.criteria.built import in_the_build
from fork.findings import BadInput, Rule
from fork.git.trees import EditedTree
from fork.lock import Base
from fork.manifests.identity import identity_in
from fork.patches.check import as_shipped, proved_series
from fork.tree import Fork
from fork.upstream.protocol import Upstream
from fork.wording import some_of

Status = Literal["affected", "under_investigation", "fixed", "not_affected"]
OPEN = ("affected", "under_investigation")


class Standing(NamedTuple):
    advisory: Advisory
    status: Status
    evidence: str
    fixed_in: str | None  # the nearest release
    justification: str = ""  # VEX's word for why it is not affected


def package_of(upstream: Upstream, base: Base) -> Package:
    """A Go module's name changes with its major version."""
    config, found = upstream.config, identity_in(upstream.tree(base)).package
    if not config.package:
        hint = f"Add `package: {found or 'pkg:pypi/NAME'}` under `upstream`."
        raise BadInput(Rule.BAD_CONFIG, "names no package to ask about", hint, config.places.config)
    names = {re.sub(r"/v[0-9]+$", "", each) for each in (config.package, found)}
    is_its_module = found.startswith("pkg:golang/") and len(names) == 1
    return Package.of(found if is_its_module else config.package, upstream.url.public)


def database_of(fork: Fork, given: str | None = None) -> Database:
    return Database(fork.repo, given or fork.config[ADVISORIES].database)


class Exposure:
    """The advisories of one base of upstream's."""

    def __init__(self, upstream: Upstream, base: Base, database: Database) -> None:
        self.base, self.package = base, package_of(upstream, base)
        self.advisories, self.findings = database.about(self.package)
        self.releases = Releases(upstream, self.package)
        self._placing = Placing(self.releases, base)

    @property
    def version(self) -> str:
        return self._placing.version

    @cached_property
    def places(self) -> dict[str, Place]:
        return {each.id: self._placing.of(each) for each in self.advisories}

    @cached_property
    def in_range(self) -> list[Advisory]:
        return [each for each in self.advisories if self.places[each.id] != "out"]

    @cached_property
    def fixes(self) -> Fixes:
        return Fixes(self.releases, self.base, self.in_range)

    def fixed_in(self, advisory: Advisory) -> str | None:
        versions = self.releases.fixed_versions(advisory, self.version)
        return self.releases.name_of(versions[0]) or versions[0] if versions else None

    def of(self, fork: Fork, only: Collection[str] | None = None) -> list[Standing]:
        """For a fork on this base. The worst come first."""
        wanted = [each for each in self.in_range if only is None or each.id in only]
        judge = _Build(self, fork)
        found = [standing for each in wanted if (standing := judge.standing(each))]
        return sorted(found, key=lambda each: (*OPEN, "fixed", "not_affected").index(each.status))


class _Build:
    def __init__(self, exposure: Exposure, fork: Fork) -> None:
        self._exposure, self._fork = exposure, fork

    @cached_property
    def _built(self) -> EditedTree:
        return as_shipped(self._fork, proved_series(self._fork))

    @cached_property
    def _changed_names(self) -> set[str]:
        """By their last segment, since a fix may be of a release that has moved the file."""
        fork, edits = self._fork, self._built.edits
        changed = {
            p for p, x in edits.items() if x and (p in fork.patched_paths or fork.view.get(p))
        }
        changed.update(fork.moved_copies(path for path, item in edits.items() if not item))
        return {(fork.places.take.upstream(path) or path).rpartition("/")[2] for path in changed}

    def standing(self, advisory: Advisory) -> Standing | None:
        """None where history shows that the base has left its ranges."""
        exposure, fork = self._exposure, self._fork
        place, name = exposure.places[advisory.id], fork.base.name

        def judged(status: Status, evidence: str, justification: str = "") -> Standing:
            return Standing(advisory, status, evidence, exposure.fixed_in(advisory), justification)

        reasons = fork.config[ADVISORIES].not_affected
        if said := [reasons[x] for x in map(str.upper, advisory.names) if x in reasons]:
            return judged("not_affected", said[0])
        if advisory.packages and not any(map(self._may_ship, advisory.packages)):
            evidence = f"the fork does not ship {some_of(advisory.packages)}"
            return judged("not_affected", evidence, "vulnerable_code_not_present")
        status, evidence = self._by_its_fix(advisory)
        if status == "affected" and place == "unknown":
            status, evidence = "under_investigation", f"its ranges cannot be placed against {name}"
        elif status != "fixed" and place == "leaving":
            verdicts = set(exposure.fixes.in_the_base(exposure.fixes.linked(advisory)).values())
            if verdicts == {"met"} and self._is_gone_from_the_base(advisory):
                return None
            if verdicts != {"unmet"}:
                status, evidence = "under_investigation", f"{name} may have its fix already"
        return judged(status, evidence)

    def _is_gone_from_the_base(self, advisory: Advisory) -> bool:
        """The linked commits are the fix only if the last affected release lacks them."""
        exposure, upstream = self._exposure, self._fork.upstream
        if all(each.type == "GIT" for each in advisory.ranges):
            return True
        last = upstream.resolve(exposure.releases.name_of(exposure.version) or "").base
        found = Fixes(exposure.releases, last, [advisory]).of(advisory, exposure.version)
        return any(not each.doubt for each in found)

    def _may_ship(self, package: str) -> bool:
        """A package that upstream itself lacks at the base may be under another name there."""
        fork, module = self._fork, re.sub(r"/v[0-9]+$", "", self._exposure.package.name)
        found = re.fullmatch(rf"{re.escape(module)}(?:/v[0-9]+)?(?:/(.+))?", package, re.IGNORECASE)
        folder = (found and found[1]) or ""
        names = fork.upstream.tree(fork.base).listing(folder) if found else {}
        files = [f"{folder}/{x}".lstrip("/") for x in names if re.search(r"(?<!_test)\.go$", x)]
        here = list(filter(None, map(fork.places.take.here, files)))
        return not files or any(map(self._built.get, here)) or bool(fork.moved_copies(here))

    def _by_its_fix(self, advisory: Advisory) -> tuple[Status, str]:
        exposure, lacking = self._exposure, "the fork has no fix for it"
        if not self._changed_names:
            return "affected", lacking
        linked = exposure.fixes.linked(advisory)
        if not linked:
            return "affected", "it links no fix that upstream's history has"
        paths = {path for oid in linked for path in exposure.fixes.lines[oid].paths}
        if self._changed_names.isdisjoint(path.rpartition("/")[2] for path in paths):
            return "affected", lacking
        answers = [self._has(fix) for fix in exposure.fixes.of(advisory, exposure.version)]
        for wanted in ("fixed", "under_investigation"):
            if found := [each for each in answers if each[0] == wanted]:
                return found[0]
        return "affected", lacking if answers else "no commit that it links is shown to be its fix"

    def _is_rewritten(self, oid: str, paths: Collection[str]) -> bool:
        """Then the build has another text than the one that is known to mend the fault."""
        upstream = self._fork.upstream
        view, read = upstream.view_at(oid).tree, upstream.repo.objects.read
        return any(
            line.strip() not in content
            for file in self._exposure.fixes.lines[oid].files
            for here in upstream.in_the_view(oid, set(file.paths[-1:]).intersection(paths))
            if (item := view.get(here)) and item.is_file and (content := read(item.oid))
            for hunk in file.hunks
            for line in hunk.side(b"+")
        )

    def _has(self, fix: Fix) -> tuple[Status, str]:
        paths = {oid: self._exposure.fixes.paths_of(oid, fix.version) for oid in fix.commits}
        judged = in_the_build(self._fork, self._built, fix.commits, paths)
        answers = dict(zip(paths, judged, strict=True))
        there = {oid: each for oid, each in answers.items() if each.verdict == "met"}
        if rewritten := [oid for oid in there if self._is_rewritten(oid, paths[oid])]:
            fix = fix._replace(doubt=f"a `rewrite` rule changes lines of {rewritten[0][:7]}")
        if len(there) == len(answers) and not fix.doubt:
            facts = "; ".join(f"{oid[:7]}: {each.evidence}" for oid, each in there.items())
            return "fixed", f"as {fix.release} fixes it. {facts}"
        if there:
            missing = [f"it lacks {oid[:7]}" for oid in answers if oid not in there]
            has = some_of([oid[:7] for oid in there])
            return "under_investigation", f"the fork has {has}, but {[*missing, fix.doubt][0]}"
        if partly := [oid for oid, each in answers.items() if each.is_partly_there]:
            return "under_investigation", f"the fork has part of {partly[0][:7]}, or another form"
        return "affected", ""
