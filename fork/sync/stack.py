"""The fork's own commits as one line of changes, which lead from its base to exactly its tree."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from fork.findings import CannotTell, ForkError, Rule
from fork.git import network
from fork.git.log import Logged, commits, files_of_commits, logged
from fork.git.picking import Picker
from fork.git.repository import Repository
from fork.git.trees import MAX_CHANGES, EditedTree, Tree, changes_between
from fork.paths import Changes, sides
from fork.trailers import synced_name, trailer
from fork.tree import Fork
from fork.urls import Url

MAX_BROUGHT = 1000  # commits of one merge; more stay together, as that merge's change


class Step(NamedTuple):
    commit: Logged
    before: EditedTree
    changes: Changes
    is_sync: bool = False  # the tool's own, which the next sync's commit replaces


def stack_of(fork: Fork) -> list[Step]:
    """Oldest first. A merge gives the commits that it brought in, and then its own change."""
    repo, own = fork.repo, _own_commits(fork)
    plain = [oid for oid, each in own.items() if len(each.parents) < 2]
    diffs = files_of_commits(repo, plain, MAX_CHANGES) if plain else {}
    steps, state, previous, seen = [], EditedTree(fork.view, {}), fork.base.commit, set[str]()
    for commit in _spine(fork, own):
        if commit.parents == [previous]:
            changes = diffs[commit.oid]
        else:
            whole = Tree.of(repo, previous).changes_to(Tree.of(repo, commit.oid))
            end = state.plus(sides(whole)[1])
            brought = [each for each in _unseen_before(commit, own, seen) if each.oid in diffs]
            for step in _flattened(fork, brought, diffs, state, whole):
                steps.append(step)
                state = state.plus(sides(step.changes)[1])
            changes = changes_between(state, end, sorted(whole))
        if changes or commit.parents == [previous]:
            steps.append(Step(commit, state, changes, _is_sync(fork, commit)))
        state, previous = state.plus(sides(changes)[1]), commit.oid
        seen.add(commit.oid)
    return steps


def _own_commits(fork: Fork) -> dict[str, Logged]:
    """Parents first. Earlier releases may have come into the fork's history from other branches."""
    repo, history, head = fork.repo, fork.upstream.history, fork.commit or "HEAD"
    fetch_own_history(repo, head, fork.base.commit)

    def since(*others: str) -> dict[str, Logged]:
        tips = [head, *(f"^{each}" for each in (fork.base.commit, *others))]
        return {each.oid: each for each in logged(repo, tips, "--topo-order", "--reverse")}

    own = since()
    if not repo.shallow_commits().isdisjoint(own):
        message = "the fork's history is cut off, so its commits are not all here"
        raise CannotTell(Rule.MISSING_OBJECT, message, "Run `git fetch --unshallow`.")
    if len(on_base := _on_the_base(fork, own)) == len(own):
        return own
    bases = {trailer(x.message, "Upstream-Commit") for x in own.values() if _is_sync(fork, x)}
    tagged = set(history.advertised.values()) - on_base
    return since(*own.keys() & {*bases, *tagged})


def _on_the_base(fork: Fork, own: Mapping[str, Logged]) -> set[str]:
    found = {fork.base.commit}
    for oid, commit in own.items():
        if not found.isdisjoint(commit.parents):
            found.add(oid)
    return found - {fork.base.commit}


def _spine(fork: Fork, own: Mapping[str, Logged]) -> list[Logged]:
    """From the commit with which the base arrived, to the tip."""
    on_base, lock = {fork.base.commit, *_on_the_base(fork, own)}, fork.tree.get(fork.places.lock)
    line, oid = [], fork.commit
    while oid and oid in own:
        line.append(commit := own[oid])
        oid = next((parent for parent in commit.parents if parent in on_base), None)
        if oid is None and commit.parents:  # the base came by a squash, or by a copy
            has_it = Tree.of(fork.repo, commit.parents[0]).get(fork.places.lock) == lock
            oid = commit.parents[0] if has_it else None
    return line[::-1]


def _unseen_before(commit: Logged, own: Mapping[str, Logged], seen: set[str]) -> list[Logged]:
    """Its ancestors, parents first. They are then seen."""
    found, pending = set[str](), list(commit.parents)
    while pending:
        if (oid := pending.pop()) in own and oid not in seen:
            seen.add(oid)
            found.add(oid)
            pending += own[oid].parents
    return [each for oid, each in own.items() if oid in found] if len(found) <= MAX_BROUGHT else []


def _flattened(
    fork: Fork,
    brought: Sequence[Logged],
    diffs: Mapping[str, Changes],
    state: EditedTree,
    whole: Changes,
) -> Iterator[Step]:
    """Only as far as the merge, whose change is `whole`, took them. Where one conflicts, the
    merge has the resolution."""
    picker, merged = Picker(), state.plus(sides(whole)[1])
    for commit in (each for each in brought if not _is_sync(fork, each)):
        if not (changes := {p: x for p, x in diffs[commit.oid].items() if p in whole}):
            continue
        merge = picker.pick(state.plus(sides(changes)[0]), changes, state)
        edits = merge.edits | merged.at(merge.conflicting_paths)
        after = state.plus({path: item for path, item in edits.items() if path in whole})
        if changes := changes_between(state, after, sorted(edits)):
            yield Step(commit, state, changes)
            state = after


def _is_sync(fork: Fork, commit: Logged) -> bool:
    name = trailer(commit.message, "Upstream-Name") or ""
    return bool(synced_name(commit.message)) and name == fork.places.name


def fetch_own_history(repo: Repository, commit: str, *known: str) -> None:
    """In a shallow clone, from `origin`; less the past of the `known` commits."""
    if not repo.is_shallow or repo.offline or not (url := repo.settings.get("remote.origin.url")):
        return
    roots = commits(repo, "--max-parents=0", commit, *(f"^{each}" for each in known))
    if cuts := repo.shallow_commits().intersection(roots):
        with suppress(ForkError):  # it matters only if the walk gets that far
            network.fetch(repo, Url(url), sorted(cuts), depth=network.WHOLE_HISTORY)
