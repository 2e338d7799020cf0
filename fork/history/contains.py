"""Answers whether changes are in effect at a revision."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cache

from fork.git.log import commits_starting
from fork.git.objects import MissingObject
from fork.git.process import GitFailed
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.history.changed_lines import CONTEXT_LINES, ChangedLines, changed_lines, presence
from fork.history.landing import Landing, other_landings
from fork.history.pulls import Search, find_pulls
from fork.history.survival import survival
from fork.history.walk import Walk
from fork.model.criteria import Judgement
from fork.model.wording import short

_UNSHALLOW = "history is cut off here; run: git fetch --unshallow"


def contains(
    repo: Repository,
    revision: str,
    changes: Sequence[str],
    elsewhere: Collection[str] | None = None,
) -> list[Judgement]:
    """Each change is a commit or `pr:N`, which is also looked for `elsewhere`, or in every ref."""
    numbers = {change[3:] for change in changes if change.startswith("pr:")}
    commits = {c: resolve_change(repo, c) for c in changes if not c.startswith("pr:")}
    tips = {oid for oid in commits.values() if oid}
    search = Search({}, set(), False)
    try:
        if numbers:
            heads = repo.refs("refs/").values() if elsewhere is None else elsewhere
            search = find_pulls(repo, {revision, *heads}, numbers)
            tips.update(oid for found in search.commits.values() for oid in found)
        walk = Walk(repo, revision, sorted(tips)) if tips else None
    except GitFailed as error:
        return [_unreadable(error)] * len(changes)

    @cache
    def judge(oid: str) -> Judgement:
        assert walk
        try:
            return _judge_commit(walk, oid)
        except (GitFailed, MissingObject) as error:
            return _unreadable(error)

    def answer(change: str) -> Judgement:
        if change not in commits:
            return _judge_pull(search, change.removeprefix("pr:"), judge)
        return judge(oid) if (oid := commits[change]) else _unresolved(repo, change)

    return list(map(answer, changes))


def lines_of_changes(
    repo: Repository, revision: str, changes: Sequence[str], elsewhere: Collection[str]
) -> ChangedLines:
    """What these changes are known to do, each against its first parent."""
    numbers = {change[3:] for change in changes if change.startswith("pr:")}
    commits = [resolve_change(repo, c) for c in changes if not c.startswith("pr:")]
    if numbers:
        search = find_pulls(repo, {revision, *elsewhere}, numbers)
        commits += [oid for found in search.commits.values() for oid in found]
    steps = [(oid, *repo.commit(oid).parents[:1]) for oid in commits if oid]
    found = changed_lines(repo, [step for step in steps if repo.find_commit(step[-1])])
    return ChangedLines([file for each in found.values() for file in each.files])


def resolve_change(repo: Repository, change: str) -> str | None:
    """An id means a commit with that id, even where a branch or a tag has it for a name."""
    if not re.fullmatch("[0-9a-f]{4,39}", change):
        return repo.find_commit(change)
    found = commits_starting(repo, change)
    return found[0] if len(found) == 1 else None


def _judge_commit(walk: Walk, oid: str) -> Judgement:
    if oid in walk.cuts and walk.repo.commit(oid).parents:
        if oid == walk.revision:
            return Judgement("met", f"{short(oid)} is the revision itself")
        return Judgement("unknown", _UNSHALLOW)
    change, answers = _changed_lines(walk, oid), []
    if oid in walk.in_revision:
        answers.append(_after_landing(walk, Landing(oid, "it is an ancestor"), change))
    if not answers or answers[0].verdict != "met":
        for landing in other_landings(walk, oid, change):
            answers.append(_after_landing(walk, landing, _changed_lines(walk, landing.oid, change)))
            if answers[-1].verdict == "met":
                break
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


def _arrived_unnamed(walk: Walk, oid: str, change: ChangedLines) -> bool:
    """Its lines are in the revision, and were not there when the two histories parted."""

    def has_them(commit: str) -> bool:
        return presence(change, Tree.of(walk.repo, oid), Tree.of(walk.repo, commit)).is_intact

    if not has_them(walk.revision):
        return False
    parting = walk.repo.merge_base(oid, walk.revision)
    return not (parting and has_them(parting))


def _after_landing(walk: Walk, landing: Landing, change: ChangedLines) -> Judgement:
    verdict, since, _ = survival(walk, landing.oid, change)
    if not landing.is_certain and verdict != "unmet":
        return Judgement("unknown", f"it may have landed as {short(landing.oid)}: {landing.how}")
    return Judgement(verdict, f"landed as {short(landing.oid)} ({landing.how}); {since}")


def _changed_lines(walk: Walk, oid: str, original: ChangedLines | None = None) -> ChangedLines:
    """Of a commit that carries more than the original, only the files with the original's lines."""
    step = (oid, *walk.commits[oid].parents[:1])
    whole = changed_lines(walk.repo, [step], context=CONTEXT_LINES).get(oid, ChangedLines([]))
    if original is None:
        return whole
    return ChangedLines(
        [file for file in whole.files if ChangedLines([file]).texts & original.texts] or whole.files
    )


def _judge_pull(search: Search, number: str, judge: Callable[[str], Judgement]) -> Judgement:
    if not search.commits[number]:
        if search.is_cut_off:
            return Judgement("unknown", _UNSHALLOW)
        unfound = f"no commit here is the squash or the merge of pull request {number}"
        if number in search.quoted:
            doubt = "but one may be its backport; fetch upstream's main branch"
            return Judgement("unknown", f"{unfound}, {doubt}", is_unfound=True)
        return Judgement("unmet", unfound, is_unfound=True)
    # Commits with other titles may be further parts of it, so each of them must be in effect.
    answers = [(oid, judge(oid)) for oid in search.commits[number]]
    verdicts = {answer.verdict for _, answer in answers}
    evidence = "; ".join(
        f"pull request {number} is {short(oid)}: {answer.evidence}" for oid, answer in answers[:3]
    )
    return Judgement(verdicts.pop() if len(verdicts) == 1 else "unknown", evidence)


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
