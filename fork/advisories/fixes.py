"""Which commits are an advisory's fix. A record's word for that is not enough."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from fork.advisories.ranges import Releases
from fork.advisories.records import Advisory
from fork.criteria.history.changed_lines import ChangedLines, changed_lines
from fork.criteria.history.contains import fetch_commits, resolve_change
from fork.criteria.history.unfixed import kind_of_commit
from fork.criteria.judge import Judge
from fork.findings import ForkError
from fork.git.network import Unreachable
from fork.lifetime import Criterion, Lifetime, Verdict
from fork.lock import Base
from fork.paths import encode, is_commit_id

MAX_COMMITS = 30
MAX_RELEASES = 4
SAME_CHANGE = 0.8  # of a commit's lines, which its form on another branch has
ADAPTED_CHANGE = 0.5  # and which it has where it had to be adapted


class Fix(NamedTuple):
    """All the commits with which one release mends it."""

    release: str
    version: str
    commits: list[str]
    doubt: str = ""  # why there may be more to it


class Fixes:
    def __init__(self, releases: Releases, base: Base, advisories: Iterable[Advisory]) -> None:
        self._releases, self._upstream, self._base = releases, releases.upstream, base
        repo, self._judges = self._upstream.repo, dict[Base, Judge]()
        ids = {oid for each in advisories for oid in _linked(each)}
        with suppress(Unreachable):  # then no fix is found, and none is claimed
            self._upstream.fetch_history(base)
            fetch_commits(self._upstream, ids)
        self._oids = {each: oid for each in ids if (oid := resolve_change(repo, each))}
        steps = [(oid, *repo.commit(oid).parents[:1]) for oid in set(self._oids.values())]
        self.lines = changed_lines(repo, [x for x in steps if x[1:] and repo.has_locally(x[1])])

    def linked(self, advisory: Advisory) -> list[str]:
        """Those that upstream has, less any that only marks a release."""
        oids = dict.fromkeys(self._oids[x] for x in _linked(advisory) if x in self._oids)
        named = {self._oids.get(each) for each in (*advisory.fixes, *advisory.mentions)}
        with suppress(Unreachable):
            tagged = set(self._upstream.history.advertised.values()) - named
            return [oid for oid in oids if oid in self.lines and oid not in tagged]
        return []

    def paths_of(self, oid: str, version: str) -> set[str]:
        """Its code. A record may link the commit that only prepared the release, which has none."""
        kind, files = kind_of_commit("", self.lines[oid].files)
        files = files if kind in ("code", "dependencies") else []
        added = ([x for hunk in file.hunks for x in hunk.side(b"+")] for file in files)
        is_a_bump = [bool(version and x) and all(encode(version) in y for y in x) for x in added]
        return {
            p for file, bump in zip(files, is_a_bump, strict=True) if not bump for p in file.paths
        }

    def in_the_base(self, oids: list[str]) -> dict[str, Verdict]:
        return self._verdicts(self._base, oids)

    def of(self, advisory: Advisory, version: str) -> list[Fix]:
        """Nearest first. A commit counts only if the base lacks it and a fixed release has it."""
        at_base = self.in_the_base(self.linked(advisory))
        lacking = [oid for oid, verdict in at_base.items() if verdict != "met"]
        found = []
        for name, fixed, base in self._fixed_releases(advisory, version, lacking):
            verdicts = self._verdicts(base, lacking)
            there = [x for x in lacking if verdicts[x] == "met" and self.paths_of(x, fixed)]
            own = [oid for oid in there if self._upstream.repo.is_ancestor(oid, base.commit)]
            commits = self._distinct([*own, *there], own)
            doubts = [
                f"{name} may have {oid[:7]} in another form"
                for oid in lacking
                if verdicts[oid] == "unknown" and not self._is_among(oid, own, ADAPTED_CHANGE)
            ]
            doubts += ["it links too many commits"] * (len(_linked(advisory)) == MAX_COMMITS)
            doubts += [f"upstream lacks {x[:7]}" for x in advisory.fixes if x not in self._oids]
            found += [Fix(name, fixed, commits, next(iter(doubts), ""))] if commits else []
        return [self._held_against(fix, found) for fix in found]

    def _fixed_releases(
        self, advisory: Advisory, version: str, lacking: list[str]
    ) -> list[tuple[str, str, Base]]:
        """A record that names only commits says that those are what is fixed."""
        releases, upstream, found = self._releases, self._upstream, []
        for fixed in releases.fixed_versions(advisory, version)[:MAX_RELEASES] if lacking else ():
            with suppress(ForkError):
                if name := releases.name_of(fixed):
                    release = Base(name, "") if self._base.sha256 else upstream.resolve(name).base
                    base = upstream.in_history(release)
                    found += [(name, fixed, base)] if base else []
        if all(each.type == "GIT" for each in advisory.ranges):
            ends = (self._oids.get(x) for each in advisory.ranges for x in each.values("fixed"))
            found += [(oid[:12], "", Base("", oid)) for oid in ends if oid]
        return found

    def _verdicts(self, base: Base, oids: list[str]) -> dict[str, Verdict]:
        judge = self._judges.setdefault(base, Judge(self._upstream, base))
        criteria = {oid: Lifetime([Criterion("commit", oid)]) for oid in oids}
        judge.prepare(criteria.values())
        return {oid: judge.judge(each).verdict for oid, each in criteria.items()}

    def _distinct(self, oids: list[str], own: list[str]) -> list[str]:
        """Less another branch's form of one of the release's own commits."""
        kept: list[str] = []
        for oid in dict.fromkeys(oids):
            least = 1 if oid in own else SAME_CHANGE
            kept += [] if self._is_among(oid, [x for x in kept if x in own], least) else [oid]
        return kept

    def _is_among(self, oid: str, others: list[str], least: float = SAME_CHANGE) -> bool:
        together = ChangedLines([file for each in others for file in self.lines[each].files])
        return oid in others or self.lines[oid].share_in(together) >= least

    def _held_against(self, fix: Fix, all_fixes: list[Fix]) -> Fix:
        """Another release may show that this one has only a part under the record's ids."""
        for other in all_fixes:
            more = [oid for oid in other.commits if not self._is_among(oid, fix.commits)]
            if more and set(fix.commits) <= set(other.commits):
                return fix._replace(doubt=f"{other.release} has {more[0][:7]} for it too")
        return fix


def _linked(advisory: Advisory) -> list[str]:
    ends = [x for each in advisory.ranges if each.type == "GIT" for x in each.values("fixed")]
    ids = dict.fromkeys([*advisory.fixes, *advisory.mentions, *ends])
    return list(filter(is_commit_id, ids))[:MAX_COMMITS]
