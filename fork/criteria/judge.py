"""Judges exit criteria against a base, never against the fork's HEAD."""

import os
import re
from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime
from functools import cached_property

from fork import upstreams
from fork.config import Config
from fork.criteria.history.changed_lines import ChangedLines
from fork.criteria.history.contains import (
    contains,
    fetch_commits,
    fetch_main_branch,
    lines_of_changes,
)
from fork.criteria.history.landing import UpstreamsPullRefs
from fork.criteria.release import judge_release
from fork.findings import CannotTell, Finding, ForkError, Refused, Rule
from fork.git.network import OtherHash, Unreachable
from fork.git.repository import MissingObject
from fork.git.scratch import side_repository
from fork.git.trees import Tree
from fork.lifetime import (
    FOR_GOOD,
    FOR_ONE_RELEASE,
    MANUAL,
    Assessment,
    Criterion,
    Judgement,
    Lifetime,
    Verdict,
)
from fork.lock import Base
from fork.paths import Places, Take, Taken
from fork.patterns import Pattern
from fork.tree import config_in, lock_in
from fork.upstream.config import UpstreamConfig
from fork.upstream.git_upstream import GitUpstream, ask_for_tag
from fork.upstream.history import History
from fork.upstream.order import last_of
from fork.upstream.protocol import Upstream
from fork.upstream.tag_history import family_of
from fork.upstream.tag_names import read_tag
from fork.urls import Url, identity_of

MAX_RELEASES_TRIED = 30
UNIQUE_ID_LENGTH = 12  # a shorter id may begin a commit of an unrelated project too

_HISTORY_KINDS = ("commit", "pr")
_OF_THE_TAG = (*_HISTORY_KINDS, "release", "requires", "path")


class Judge:
    def __init__(self, upstream: Upstream, base: Base, urls: Collection[str] | None = None) -> None:
        """With `urls`, no other repository is asked."""
        self.upstream, self.base, self._urls = upstream, base, urls
        self._as_upstreams: set[Criterion] = set()  # those with a URL that speak of upstream
        self._known: dict[Criterion, Judgement] = {}

    def prepare(self, many: Iterable[Lifetime]) -> None:
        """Judges all that need history in one walk."""
        asked = {
            c for criteria in many for c in criteria if c.kind in _HISTORY_KINDS and not c.url
        } - self._known.keys()
        if asked:
            self._known |= self._ask_history(sorted(asked))

    def judge(
        self, criteria: Lifetime, probe: Callable[[str], Judgement] | None = None
    ) -> Assessment:
        if criteria in ((), FOR_GOOD):
            evidence = "it is meant to stay" if criteria else "it has no exit criterion"
            return Assessment(criteria, "unknown", evidence)
        if criteria == FOR_ONE_RELEASE:
            return Assessment(criteria, "unknown", "it is meant to go when the base next moves")
        self.prepare([criteria])
        answers = [self._judge(criterion) for criterion in criteria if criterion.kind != "probe"]
        for name in (criterion.value for criterion in criteria if criterion.kind == "probe"):
            if probe is None:
                answers.append(Judgement("unknown", f"probe {name} runs only with --probes"))
            elif all(answer.verdict == "met" for answer in answers):
                answers.append(probe(name))
        order: tuple[Verdict, ...] = ("unmet", "unknown", "met")
        verdict = min((answer.verdict for answer in answers), key=order.index)
        return Assessment(criteria, verdict, "; ".join(answer.evidence for answer in answers))

    def named_change(self, criteria: Lifetime) -> ChangedLines | None:
        """What the commits and pull requests among the criteria change, if there are any."""
        ours = [c for c in criteria if not c.url or c in self._as_upstreams]
        changes = [_as_change(c) for c in ours if c.kind in _HISTORY_KINDS]
        if not changes:  # what a dependency did explains no change of upstream's
            return ChangedLines([]) if len(ours) < len(criteria) else None
        repo, tips = self.upstream.repo, self.upstream.history.fetched_tips()
        if (base := self._in_history) is None:
            return ChangedLines([])
        found = lines_of_changes(repo, base.commit, changes, tips, self._pull_refs)
        if not (folder := self.upstream.folder_in(base.commit)):
            return found
        return found.taken_by(Take([Taken(folder, "")]))

    @cached_property
    def _in_history(self) -> Base | None:
        return self.upstream.in_history(self.base)

    @cached_property
    def _pull_refs(self) -> UpstreamsPullRefs:
        return UpstreamsPullRefs(self.upstream)

    @cached_property
    def _tree(self) -> Tree:
        return self.upstream.tree(self.base)

    def _judge(self, criterion: Criterion) -> Judgement:
        if criterion not in self._known:
            try:
                self._known[criterion] = (
                    self._ask_elsewhere(criterion)
                    if criterion.url
                    else self._look(criterion.kind, criterion.value)
                )
            except (MissingObject, Unreachable) as error:
                self._known[criterion] = Judgement("unknown", str(error))
        return self._known[criterion]

    def _judge_without_url(self, criterion: Criterion) -> Judgement:
        plain = criterion._replace(url="")
        self.prepare([Lifetime([plain])])
        return self._judge(plain)

    def _ask_elsewhere(self, criterion: Criterion) -> Judgement:
        url = criterion.url
        if identity_of(url) == identity_of(self.upstream.url.public):
            self._as_upstreams.add(criterion)
            return self._judge_without_url(criterion)
        if self._urls is not None and url not in self._urls:
            return Judgement("unknown", f"{url} is not asked until the base branch names it")
        try:
            if self.upstream.repo.offline:  # what was fetched may no longer be its latest release
                raise Unreachable(Url(url), "--offline forbids it")
            answer = self._ask_dependency(criterion)
        except ForkError as error:
            cause = re.sub(r"^cannot read upstream at \S+: ", "", str(error))
            answer = Judgement("unknown", f"{url} cannot tell: {_of_a_dependency(cause)}")
        # A patch's header may link to a contributor's clone, from which upstream took the commit.
        is_unique = criterion.kind == "commit" and len(criterion.value) >= UNIQUE_ID_LENGTH
        if answer.verdict != "unknown" or not is_unique:
            return answer
        if (here := self._judge_without_url(criterion)).verdict != "met":
            return answer
        self._as_upstreams.add(criterion)
        return here

    def _ask_dependency(self, criterion: Criterion) -> Judgement:

        url, base = criterion.url, self.base
        dependency = Dependency.at(self.upstream, url)
        if vendored := dependency.vendored_base:
            base, where = vendored, f"at {vendored.name}, which the fork has of {url}"
        elif not dependency.is_upstreams(latest := dependency.latest_for(criterion)):
            base, where = latest, f"at {latest.name}, the latest release of {url}"
        else:
            where = f"at the base, since {url} is a copy of upstream"
            if criterion.kind != "pr":
                self._as_upstreams.add(criterion)
                verdict, evidence, *_ = self._judge_without_url(criterion)
                return Judgement(verdict, f"{where}: {evidence}")
        if dependency.tags.get(base.tag) != base.commit:
            return Judgement("unknown", f"it is judged {where}; but that is no tag there")
        if criterion.kind in _HISTORY_KINDS:
            dependency.fetch(base)
        judge = dependency.judges.setdefault(base, Judge(dependency.upstream, base))
        verdict, evidence, *_ = judge._judge_without_url(criterion)
        return Judgement(verdict, f"{where}: {_of_a_dependency(evidence)}")

    def _look(self, kind: str, value: str) -> Judgement:
        tag = self.base.name
        match kind:
            case "release":
                if self.base.sha256:  # the names of archives are all that orders them
                    config = UpstreamConfig(self.upstream.places)
                    version = self.upstream.config.releases.version_text(value)
                    return judge_release(
                        History(self.upstream.repo, Url(""), config), self.base, version
                    )
                return judge_release(self.upstream.history, self.base, value)
            case "path":
                pattern = Pattern.parse(value)
                is_there = self._tree.matching([pattern]) or (
                    pattern.is_literal and self._tree.listing(pattern.prefix)
                )
                return _either(
                    bool(is_there), f"{tag} ships {value}", f"{tag} does not ship {value}"
                )
            case "permanent":
                return Judgement("unknown", "it is meant to stay")
            case "date":
                has_come = datetime.now(UTC).date().isoformat() >= value
                return _either(has_come, f"{value} has come", f"{value} has not come")
            case "requires":
                from fork.criteria.requires import judge_requires  # it needs `packaging`

                return judge_requires(self._tree, value)
        return Judgement("unknown", f"manual: a person decides '{value}'")

    def _ask_history(self, criteria: list[Criterion]) -> dict[Criterion, Judgement]:
        if (base := self._in_history) is None:
            why = f"no tag of upstream's is known to be {self.base.name}"
            why = why if self.upstream.url else "an archive has no history; set upstream.url too"
            return dict.fromkeys(criteria, Judgement("unknown", why))

        def ask(chosen: list[Criterion]) -> dict[Criterion, Judgement]:
            changes = list(map(_as_change, chosen))
            repo, tips = self.upstream.repo, self.upstream.history.fetched_tips()
            answers = contains(repo, base.commit, changes, tips, self._pull_refs)
            return dict(zip(chosen, answers, strict=True))

        answers: dict[Criterion, Judgement] = {}
        try:
            self.upstream.history.fetch_history(base)
            fetch_commits(self.upstream, [c.value for c in criteria if c.kind == "commit"])
            self._pull_refs.fetch([c.value for c in criteria if c.kind == "pr"])
            answers = ask(criteria)
            # A pull request may be in the tag only as a backport that does not bear its number.
            if unfound := [c for c in criteria if answers[c].is_unfound]:
                known = {base.commit, *self.upstream.history.fetched_tips()}
                fetch_main_branch(self.upstream)
                if not known.issuperset(self.upstream.history.fetched_tips()):
                    answers |= ask(unfound)
        except Unreachable as error:
            for criterion, answer in (answers or ask(criteria)).items():
                is_open = answer.verdict == "unknown" or answer.is_unfound
                answers[criterion] = (
                    Judgement("unknown", f"{answer.evidence}; {error}") if is_open else answer
                )
        return answers if base == self.base else self._as_in_the_archive(base, answers)

    def _as_in_the_archive(
        self, tag: Base, answers: dict[Criterion, Judgement]
    ) -> dict[Criterion, Judgement]:
        """History speaks only for the files that the archive has as the tag does."""
        unlike = set(self.upstream.unlike_the_tag(self.base, tag))
        for criterion, answer in answers.items() if unlike else ():
            change = self.named_change(Lifetime([criterion])) if answer.verdict == "met" else None
            if paths := sorted(unlike & change.paths) if change else []:
                doubt = f"{answer.evidence}; but the archive's {paths[0]} is not the tag's"
                answers[criterion] = Judgement("unknown", doubt)
        return answers


def require_due(
    assessment: Assessment, message: str, hint: str, path: str, line: int | None
) -> None:
    """For a retirement that a person asks for."""
    if not assessment.is_due:
        error = Refused if assessment.verdict == "unmet" else CannotTell
        raise error(Rule.CRITERION_NOT_MET, f"{message}: {assessment.evidence}", hint, path, line)


def met_already(upstream: Upstream, base: Base, criteria: Lifetime) -> list[Finding]:
    """For a criterion that was just typed, which may not say what was meant."""
    assessment = Judge(upstream, base).judge(criteria)
    if not assessment.is_due:
        return []
    hint = "So it is due at the next sync. If it is meant to last, correct the criterion."
    if release := next((c for c in criteria if c.kind == "release" and not c.url), None):
        hint += f" {release} speaks of upstream's tags; a dependency's is {release}@URL."
    message = f"{criteria} is met already: {assessment.evidence}"
    return [Rule.CRITERION_MET_ALREADY.warning(message, hint)]


def first_releases(
    upstream: Upstream, base: Base, many: Iterable[Lifetime], *, look_back: bool = False
) -> dict[Lifetime, Base]:
    """The first release, from the base on, that meets each. `look_back` goes on below the base."""
    wanted = {c for c in many if c.is_temporary and not c.has("probe", MANUAL)}
    if not wanted:
        return {}
    newer = upstream.known_newer_than(base)[:MAX_RELEASES_TRIED]
    older = upstream.older_than(base) if look_back else []

    def met_at(at: Base, asked: set[Lifetime]) -> set[Lifetime]:
        judge = Judge(upstream, at)
        judge.prepare(asked)
        return {criteria for criteria in asked if judge.judge(criteria).is_due}

    first = dict.fromkeys(met_at(base, wanted), base)
    still = {criteria for criteria in first if all(map(_is_of_the_tag, criteria))}
    for tag in older[:MAX_RELEASES_TRIED]:
        if still := still and met_at(at := upstream.resolve(tag).base, still):
            first |= dict.fromkeys(still, at)
    if wanted - first.keys():
        upstream.history.fetch(upstream.history.advertised.keys() & newer, with_past=True)
    for tag in newer:
        if waiting := wanted - first.keys():
            at = upstream.resolve(tag).base
            first |= dict.fromkeys(met_at(at, waiting), at)
    return first


def _of_a_dependency(evidence: str) -> str:
    return evidence.replace("upstream's", "the dependency's")


def _is_of_the_tag(criterion: Criterion) -> bool:
    return criterion.kind in _OF_THE_TAG and not criterion.url


def _as_change(criterion: Criterion) -> str:
    return criterion.value if criterion.kind == "commit" else f"pr:{criterion.value}"


def _either(is_met: bool, met: str, unmet: str) -> Judgement:
    return Judgement("met", met) if is_met else Judgement("unmet", unmet)


class Dependency:
    def __init__(self, ours: Upstream, url: str) -> None:
        url = os.path.join(ours.repo.folder, url) if url.startswith(".") else url
        self._ours = ours
        self.upstream = self._open(Url(url), "sha1")  # until its tags show another hash
        self.judges: dict[Base, Judge] = {}
        self._failure: ForkError | None = None

    def _open(self, url: Url, hash_name: str) -> Upstream:
        repo = side_repository(self._ours.repo, url, hash_name)
        return GitUpstream(repo, url, Config(Places()), self._ours.history.progress)

    @staticmethod
    def at(ours: Upstream, url: str) -> "Dependency":
        """Each is asked once in a run, however many bases are judged."""
        if url not in ours.dependencies:
            ours.dependencies[url] = Dependency(ours, url)
        known: Dependency = ours.dependencies[url]
        return known

    @property
    def tags(self) -> dict[str, str]:
        if self._failure is None:
            try:
                return self._list_tags()
            except Unreachable as error:
                self._failure = error
        raise self._failure

    def _list_tags(self) -> dict[str, str]:
        try:
            return self.upstream.history.advertised
        except OtherHash as other:
            self.upstream = self._open(self.upstream.url, other.hash_name)
            return self.upstream.history.advertised

    @cached_property
    def vendored_base(self) -> Base | None:
        """Where it is another of the fork's upstreams, the release that the fork has of it."""
        repo = self._ours.repo
        for places in upstreams.in_commits(repo, "HEAD"):
            tree = Tree.of(repo, repo.resolve("HEAD"))
            if identity_of(config_in(tree, places).public_url) == identity_of(
                self.upstream.url.public
            ):
                return lock_in(tree, places)
        return None

    def is_upstreams(self, release: Base) -> bool:
        """Then this is a mirror or a clone, whose latest release the fork may lack."""
        return release.commit in self._ours.history.advertised.values()

    def latest_for(self, criterion: Criterion) -> Base:
        """Of the component that the criterion names, where one repository releases several."""
        wanted = read_tag(criterion.value) if criterion.kind == "release" else None
        model = criterion.value if wanted and wanted.prefix else ""
        family = family_of(self.upstream.history, model) if self.tags else None
        if not (family and family.releases):
            raise CannotTell(Rule.UNKNOWN_TAG, "it has no tag that reads as a release")
        last = family.releases[-1]
        rivals = [x.tag for x in family.others if x.is_final and x.prefix not in ("", last.prefix)]
        if last.prefix and rivals and not model:
            message = f"it releases several things, such as {last.tag} and {rivals[0]}"
            raise CannotTell(Rule.UNKNOWN_TAG, f"{message}; name one's tag with release:TAG@URL")
        tag = last_of(self.upstream.history, family)
        return Base(tag, self.tags[tag])

    def fetch(self, base: Base) -> None:
        if self.upstream.history.fetched(base.tag) != base.commit:
            ask_for_tag(self.upstream.history, base.tag)
