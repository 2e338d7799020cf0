"""A conflict in the user's own checkout.

HEAD is detached there, as in a rebase, so the branch moves only when the sync is done. Each move of
the files is written into the state before it begins, so that the next command can finish it.
"""

import os
from typing import NamedTuple

from fork.checkout import guards, switch
from fork.findings import Finding, ForkError, Refused, Rule
from fork.git import worktrees
from fork.git.index import Index, copied_index
from fork.git.lfs import ready_for_checkout
from fork.git.merging import scratch_commit
from fork.git.refs import attach_head, detach_head
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.paths import GITLINK, Changes, Item
from fork.sync.conflict_worktree import bystanders, hold, keep, unfinished_paths
from fork.sync.waiting import Moving, Waiting
from fork.unfinished import git_dir_name
from fork.wording import shell_word, short, some_of

_REASON = "fork sync --in-place"
_WAY_ON = "Run `fork sync --continue` to go on, or `fork sync --abort` to restore the old state."


class InPlace(switch.Branch):
    """The branch that a checkout in a conflict will go back to. `leave` then moves the files."""

    def __init__(self, repo: Repository, head: str, state: Waiting) -> None:
        super().__init__(repo, head, state.branch or "")
        self._state = state

    def land(self, commit: str, changes: Changes, reason: str, flags: tuple[str, ...]) -> None:
        if self._state.taken and not _is_as_taken(self.repo, self._state):
            message = "files have changed here since the sync took the resolution"
            hint = "`git add` them or restore them, and run `fork sync --continue`."
            raise Refused(Rule.UNCOMMITTED_CHANGES, message, hint)
        _rehearse(self.repo, self._state, Tree.of(self.repo, commit))
        super().land(commit, changes, reason, flags)


class _Present(NamedTuple):
    """The tracked files of the checkout."""

    files: Tree
    staged: Tree  # less the unmerged paths
    restaged: list[str]  # where the two differ


def enter(repo: Repository, state: Waiting, previous: Waiting | None) -> list[Finding]:
    previous = previous if previous and previous.is_in_place else None
    target = Tree(repo, state.shown)
    present, flags = _rehearse(repo, previous, target)
    kept = _keep_work(repo, previous, present) if previous else []
    state.git_dir, state.untracked = git_dir_name(repo), Index(repo).untracked()
    _move(repo, state, present, target, state.ours, flags)
    return kept


def leave(repo: Repository, state: Waiting) -> list[Finding]:
    """Back to the branch, wherever that is now. Untracked files stay."""
    if has_left(repo, state):
        message = "HEAD was moved away from the conflict, and stays detached"
        hint = f"Go back with `git switch {shell_word(state.branch or '')}`."
        is_adrift = state.is_at(repo) and repo.branch() is None
        return [Rule.DETACHED_HEAD.warning(message, hint)] if is_adrift else []
    tip = repo.ref(f"refs/heads/{state.branch}") or state.start
    target = Tree.of(repo, tip)
    present, flags = _rehearse(repo, state, target)
    findings = _keep_work(repo, state, present)
    new = sorted(set(Index(repo).untracked()) - (bystanders(repo, state) - {*state.unstaged}))
    _move(repo, state, present, target, tip, flags)
    if new and state.landing:
        message = f"the sync did not take these untracked files: {some_of(new)}"
        findings.append(Rule.WORK_KEPT.warning(message, "Commit those that it needs."))
    if repo.branch() is None:
        message = (
            f"HEAD stays detached at {short(tip)}: {state.branch} is gone, or in use elsewhere"
        )
        findings.append(Rule.DETACHED_HEAD.warning(message, "Switch to a branch."))
    return findings


def has_left(repo: Repository, state: Waiting) -> bool:
    """Whether HEAD is elsewhere. Then the files are the user's own again, and are never touched."""
    is_detached = state.is_at(repo) and repo.branch() is None
    return not (is_detached and repo.is_ancestor(state.ours, repo.resolve("HEAD")))


def require_its_checkout(repo: Repository, state: Waiting) -> None:
    if (
        not state.is_at(repo)
        and os.path.isdir(state.worktree)
        and (repo.common_dir / state.git_dir).is_dir()
    ):
        hint = f"Go on there, or give up: fork -C {shell_word(state.worktree)} sync --abort"
        raise Refused(Rule.SYNC_WAITING, f"a sync waits in the checkout {state.worktree}", hint)


def require_conflict(repo: Repository, state: Waiting) -> None:
    if has_left(repo, state):
        hint = (
            "Start over: fork sync --abort. If a branch here holds your resolution, first run "
            "`git switch --detach` on it, and then `fork sync --continue`."
        )
        raise Refused(Rule.SYNC_WAITING, "this checkout is no longer on the conflict", hint)


def finish_moving(repo: Repository, state: Waiting, *, gives_up: bool = False) -> None:
    """After a kill. HEAD is detached first and attached last, so on a branch nothing is mixed."""
    if (moving := state.moving) is None or not state.is_at(repo):
        return
    if repo.branch() is None:
        guards.refuse_stale_locks(repo)
        source, target = Tree(repo, moving.source), Tree(repo, moving.target)
        Index(repo).update(
            {path: source.get(path) for path in {*moving.restaged, *Index(repo).unmerged()}}
        )
        # Forward may be just what fails, as with a full disk or a broken filter.
        turns_back = gives_up and moving.head == state.ours
        source, target = (target, source) if turns_back else (source, target)
        changes = source.changes_to(target)
        flags = ready_for_checkout(target, changes)
        detach_head(repo, moving.head, _REASON)
        switch.force_files(repo, source.oid, target.oid, changes, _WAY_ON, flags)
        if turns_back:
            state.shown = target.oid
        else:
            _arrive(repo, state, moving, flags)
    state.moving = None
    state.save(repo)


def _rehearse(
    repo: Repository, state: Waiting | None, target: Tree
) -> tuple[_Present, tuple[str, ...]]:
    """Refuses if the move could lose anything. Also returns the flags for the checkout."""
    guards.refuse_stale_locks(repo)
    with copied_index(repo) as index:
        entries, unmerged = index.entries(), set(index.unmerged())
        swept_in = entries.keys() & bystanders(repo, state) if state else set()
        edited = {*index.unstaged(), *unmerged} - swept_in
        index.update(dict.fromkeys(unmerged | swept_in))
        staged = index.write_tree()
        links = {p: entries[p].item for p in unmerged if entries[p].item.mode == GITLINK}
        places = {path: repo.work_tree() / path for path in edited - links.keys()}
        there = [p for p, place in places.items() if place.is_file() or os.path.islink(place)]
        index.update(dict.fromkeys(edited) | links)
        index.stage(there)
        files = index.write_tree()
        changes = files.changes_to(target)
        guards.refuse(guards.obstacles(repo, changes))
        guards.refuse(guards.hidden_edits(index, files.oid, target.oid, changes))
    return _Present(files, staged, sorted(edited | swept_in)), ready_for_checkout(target, changes)


def _is_as_taken(repo: Repository, state: Waiting) -> bool:
    staged = worktrees.staged_in(repo, repo.work_tree())
    return staged.oid == state.taken and not unfinished_paths(repo, state)


def _keep_work(repo: Repository, state: Waiting, present: _Present) -> list[Finding]:
    """Unless the checkout is as it was handed over, or as a stored resolution has it."""
    files, staged, _ = present
    head = repo.resolve("HEAD")
    is_untouched = files.oid in (state.shown, repo.commit(state.ours).tree) and head == state.ours
    if is_untouched and not any(old for old, _ in staged.changes_to(files).values()):
        return []
    if state.taken and _is_as_taken(repo, state):
        return []
    parents = [head, scratch_commit(staged, [head], "What was staged")]
    commit = scratch_commit(files, parents, f"Work on the conflict in {state.name}")
    return [keep(repo, commit, "your work on the conflict is in no sync")]


def _move(
    repo: Repository,
    state: Waiting,
    present: _Present,
    target: Tree,
    head: str,
    flags: tuple[str, ...],
) -> None:
    source, index = present.files, Index(repo)
    hold(source, head)
    state.moving = moving = Moving(source.oid, target.oid, present.restaged, head)
    state.save(repo)
    try:
        detach_head(repo, head, _REASON)
        index.update({path: source.get(path) for path in present.restaged})
        index.refresh()
        switch.check_out(repo, source.oid, target.oid, source.changes_to(target), flags)
        _arrive(repo, state, moving, flags)
    except ForkError as error:
        raise switch.interrupted(error, _WAY_ON) from None
    state.moving = None
    state.save(repo)


def _arrive(repo: Repository, state: Waiting, moving: Moving, flags: tuple[str, ...]) -> None:
    worktrees.end_merge(repo)
    if moving.head == state.ours:
        index = Index(repo)
        entries = index.entries().items()  # a sparse checkout may have left a conflict out
        index.check_out([p for p, x in entries if x.is_skipped and p in state.paths], flags)
        index.mark_unmerged(
            {path: [x and Item(*x) for x in stages] for path, stages in state.unmerged.items()}
        )
        worktrees.begin_merge(repo, repo.work_tree(), state.theirs)
        # The new `.gitignore` may show other files.
        state.untracked = sorted({*state.untracked, *index.untracked()})
        return
    branch = state.branch or ""
    if repo.ref(f"refs/heads/{branch}") == moving.head and not worktrees.is_in_use(repo, branch):
        attach_head(repo, branch, _REASON)
