"""Answers whether changes are in effect at a revision."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from fork.criteria.history.changed_lines import CONTEXT_LINES, ChangedLines, changed_lines, presence
from fork.criteria.history.landing import (
    MAX_COMMITS,
    Landing,
    Pull,
    PullRefs,
    PullSearch,
    commits_of_merge,
    other_landings,
)
from fork.criteria.history.messages import Walk
from fork.criteria.history.survival import Question, survival
from fork.git.log import commits_starting
from fork.git.network import FetchRefused, Unreachable
from fork.git.process import GitFailed
from fork.git.repository import MissingObject, Repository
from fork.git.trees import Tree
from fork.lifetime import Judgement
from fork.upstream.protocol import Upstream
from fork.wording import short

_UNSHALLOW = "history is cut off here; run: git fetch --unshallow"


def contains(
    repo: Repository,
    revision: str,
    changes: Sequence[str],
    elsewhere: Collection[str] = (),
    pull_refs: PullRefs | None = None,
) -> list[Judgement]:
    """Each change is a commit or `pr:N`, which is also looked for `elsewhere`."""
    commits = {c: resolve_change(repo, c) for c in changes if not c.startswith("pr:")}
    try:
        pulls, is_cut_off = _pulls(repo, {revision, *elsewhere}, changes, pull_refs)
        named = {*filter(None, commits.values()), *(x for p in pulls.values() for x in p.commits)}
        judge = _CommitJudge(repo, revision, sorted(named))
    except (GitFailed, MissingObject) as error:
        return [_unreadable(error)] * len(changes)

    def answer(change: str) -> Judgement:
        if change in pulls:
            return _judge_pull(change.removeprefix("pr:"), pulls[change], judge, is_cut_off)
        return judge(oid) if (oid := commits[change]) else _unresolved(repo, change)

    return list(map(answer, changes))


def lines_of_changes(
    repo: Repository,
    revision: str,
    changes: Sequence[str],
    elsewhere: Collection[str],
    pull_refs: PullRefs,
) -> ChangedLines:
    """What these changes are known to do, each against its first parent."""
    commits = [resolve_change(repo, c) for c in changes if not c.startswith("pr:")]
    pulls, _ = _pulls(repo, {revision, *elsewhere}, changes, pull_refs)
    commits += [oid for pull in pulls.values() for oid in pull.commits]
    steps = [(oid, *repo.commit(oid).parents[:1]) for oid in commits if oid]
    found = changed_lines(repo, [step for step in steps if repo.find_commit(step[-1])])
    return ChangedLines([file for each in found.values() for file in each.files])


def commits_of_request(repo: Repository, number: str, tips: set[str], refs: PullRefs) -> list[str]:
    """Those with which it landed."""
    return list(_pulls(repo, tips, [f"pr:{number}"], refs)[0][f"pr:{number}"].commits)


def resolve_change(repo: Repository, change: str) -> str | None:
    """An id means a commit with that id, even where a branch or a tag has it for a name."""
    if not re.fullmatch("[0-9a-f]{4,39}", change):
        return repo.find_commit(change)
    found = commits_starting(repo, change)
    return found[0] if len(found) == 1 else None


def _pulls(
    repo: Repository, tips: set[str], changes: Sequence[str], refs: PullRefs | None
) -> tuple[dict[str, Pull], bool]:
    """Also whether the search met the end of a shallow history."""
    if not (numbers := {change[3:] for change in changes if change.startswith("pr:")}):
        return {}, False
    search = PullSearch(repo, tips, numbers, refs or PullRefs())
    return {f"pr:{number}": search.pull(number) for number in numbers}, search.is_cut_off


class _CommitJudge:
    def __init__(self, repo: Repository, revision: str, commits: list[str]) -> None:
        self._walk = Walk(repo, revision, commits) if commits else None
        self._known: dict[str, Judgement] = {}

    def __call__(self, oid: str) -> Judgement:
        assert self._walk
        if oid not in self._known:
            try:
                self._known[oid] = _judge_commit(self._walk, oid)
            except (GitFailed, MissingObject) as error:
                self._known[oid] = _unreadable(error)
        return self._known[oid]


def _judge_commit(walk: Walk, oid: str) -> Judgement:
    if oid in walk.cuts and walk.repo.commit(oid).parents:
        if oid == walk.revision:
            return Judgement("met", f"{short(oid)} is the revision itself")
        return Judgement("unknown", _UNSHALLOW)
    change, answers = _changed_lines(walk, oid), []
    parts = commits_of_merge(walk.repo, oid)
    question = Question(walk.commits[oid], parts)
    has_landed = oid in walk.in_revision
    if has_landed:
        answers.append(_after_landing(walk, Landing(oid, "it is an ancestor"), change, question))
    if not answers or answers[0].verdict != "met":
        for landing in other_landings(walk, oid, change, len(parts)):
            theirs = _changed_lines(walk, landing.oid).narrowed_to(change)
            answers.append(_after_landing(walk, landing, theirs, question))
            has_landed = has_landed or landing.is_certain
            if answers[-1].verdict == "met":
                break
    if parts and not has_landed and len(parts) <= MAX_COMMITS:
        answers[:0] = _commit_by_commit(walk, question)
    is_met = any(answer.verdict == "met" for answer in answers)
    if parts and is_met and (path := _left_out_by_merge(walk, oid, change)):
        return Judgement("unknown", f"the merge {short(oid)} leaves out a change to {path}")
    for verdict in ("met", "unknown", "unmet"):
        if found := [answer for answer in answers if answer.verdict == verdict]:
            return found[0]
    if walk.cuts:
        return Judgement("unknown", _UNSHALLOW)
    if any(n > 0 for n in change.net.values()) and _arrived_unnamed(walk, oid, change):
        return Judgement(
            "unknown", f"the lines of {short(oid)} are there, but no one commit brought them"
        )
    return Judgement("unmet", f"{short(oid)} is no ancestor, and no commit carries its change")


def _left_out_by_merge(walk: Walk, oid: str, merged: ChangedLines) -> str | None:
    repo, (first, head, *_) = walk.repo, walk.commits[oid].parents
    start = repo.merge_base(first, head)
    proposed = changed_lines(repo, [(head, start)] if start else []).get(head)
    if proposed is None:
        return None
    return proposed.left_out_of(merged, Tree.of(repo, head), Tree.of(repo, oid))


def _commit_by_commit(walk: Walk, question: Question) -> list[Judgement]:
    """A merge may be backported so. It says nothing where none of its commits is there."""
    oids = [part.oid for part in question.parts]
    judge = _CommitJudge(walk.repo, walk.revision, oids)
    answers = {oid: judge(oid) for oid in oids}
    lacking = [oid for oid in oids if answers[oid].verdict != "met"]
    if all(answer.verdict == "unmet" for answer in answers.values()):
        return []
    if lacking:
        evidence = answers[lacking[0]].evidence
        return [
            Judgement("unknown", f"of its commits, {short(lacking[0])} is in doubt: {evidence}")
        ]
    which = "its one commit" if len(oids) == 1 else f"each of its {len(oids)} commits"
    return [Judgement("met", f"{which} is in effect; the last {answers[oids[-1]].evidence}")]


def _arrived_unnamed(walk: Walk, oid: str, change: ChangedLines) -> bool:
    """Its lines are in the revision, and were not there when the two histories parted."""

    def has_them(commit: str) -> bool:
        return presence(change, Tree.of(walk.repo, oid), Tree.of(walk.repo, commit)).is_intact

    if not has_them(walk.revision):
        return False
    parting = walk.repo.merge_base(oid, walk.revision)
    return not (parting and has_them(parting))


def _after_landing(
    walk: Walk, landing: Landing, change: ChangedLines, question: Question
) -> Judgement:
    verdict, since, *_ = survival(walk, landing.oid, change, question)
    if not landing.is_certain and verdict != "unmet":
        return Judgement("unknown", f"it may have landed as {short(landing.oid)}: {landing.how}")
    return Judgement(verdict, f"landed as {short(landing.oid)} ({landing.how}); {since}")


def _changed_lines(walk: Walk, oid: str) -> ChangedLines:
    step = (oid, *walk.commits[oid].parents[:1])
    return changed_lines(walk.repo, [step], context=CONTEXT_LINES).get(oid, ChangedLines([]))


def _judge_pull(number: str, pull: Pull, judge: _CommitJudge, is_cut_off: bool) -> Judgement:
    if not pull.commits:
        if is_cut_off:
            return Judgement("unknown", _UNSHALLOW)
        unfound = f"no commit here is the squash or the merge of pull request {number}"
        if pull.is_quoted:
            doubt = "but one may be its backport; fetch upstream's main branch"
            return Judgement("unknown", f"{unfound}, {doubt}", is_unfound=True)
        return Judgement("unmet", unfound, is_unfound=True)
    # Commits with other titles may be further parts of it, so each of them must be in effect.
    answers = sorted(
        ((oid, judge(oid)) for oid in pull.commits), key=lambda x: x[1].verdict == "met"
    )
    verdicts = {answer.verdict for _, answer in answers}
    verb = f", {pull.how}, has" if pull.how else " is"
    evidence = "; ".join(
        f"pull request {number}{verb} {short(oid)}: {answer.evidence}"
        for oid, answer in answers[:3]
    )
    if pull.doubt and verdicts == {"met"}:
        return Judgement(
            "unknown", f"{evidence}; but {pull.doubt}. If it is the change, use commit:"
        )
    verdict = verdicts.pop() if len(verdicts) == 1 else "unknown"
    return Judgement(verdict, evidence, is_unfound=bool(pull.how) and verdict != "met")


def _unresolved(repo: Repository, change: str) -> Judgement:
    if re.fullmatch("[0-9a-f]{4,39}", change) and len(found := commits_starting(repo, change)) > 1:
        ids = ", ".join(oid[:12] for oid in found[:5])
        return Judgement(
            "unknown",
            f"the id is ambiguous ({ids}); give more of it: git rev-parse --disambiguate={change}",
        )
    command = "git fetch --unshallow" if repo.is_shallow else "git fetch <upstream>"
    return Judgement("unknown", f"no such commit is here; run: {command}")


def _unreadable(error: GitFailed | MissingObject) -> Judgement:
    finding = error.findings[0]
    cause = finding.detail.split("\n")[-1] or finding.message
    return Judgement("unknown", f"an object is missing ({cause}); run: git fetch --refetch")


def fetch_commit(upstream: Upstream, commit_id: str) -> str | None:
    if re.fullmatch("[0-9a-f]{4,64}", commit_id):
        fetch_commits(upstream, [commit_id])
    return resolve_change(upstream.repo, commit_id)


def fetch_commits(upstream: Upstream, ids: Iterable[str]) -> None:
    """From the likeliest place to the dearest. An abbreviated id cannot be asked for by name."""
    ids = list(ids)

    def missing() -> list[str]:
        return [oid for oid in ids if resolve_change(upstream.repo, oid) is None]

    if upstream.repo.offline or not missing():
        return
    fetch_main_branch(upstream)
    for oid in missing():
        if len(oid) in (40, 64):
            with suppress(Unreachable):  # not every server gives out a commit by its id
                upstream.history.fetch_to_search(oid, f"commits/{oid}")
    if missing():
        upstream.history.fetch_to_search("refs/heads/*", "heads/*")
    if missing():
        upstream.history.fetch(
            upstream.history.releases.matching(upstream.history.advertised), with_past=True
        )


def fetch_main_branch(upstream: Upstream) -> None:
    if not upstream.repo.offline:
        # An upstream whose HEAD names no branch still has branches.
        try:
            upstream.history.fetch_to_search("HEAD", "HEAD")
        except FetchRefused:
            upstream.history.fetch_to_search("refs/heads/*", "heads/*")
