"""Takes back the last sync."""

from typing import NamedTuple

from fork.checkout import guards, switch
from fork.checkout.switch import moved_submodules
from fork.findings import Finding, ForkError, Refused, Rule
from fork.git.index import Index
from fork.git.lfs import ready_for_checkout
from fork.git.log import commits
from fork.git.refs import remote_branches_with, update_refs
from fork.git.repository import Commit, Repository
from fork.git.trees import Tree
from fork.paths import Places
from fork.trailers import FORK_PARENT, FORK_STACK, started_from, synced_name, trailer
from fork.unfinished import PENDING, recovery_hint, sync_command
from fork.wording import count, short


class UndoResult(NamedTuple):
    name: str  # of the sync's base
    branch: str
    sync: str
    commit: str  # where the branch is now
    submodules: list[str]
    findings: list[Finding]
    command: str  # that makes the sync again


def undo(repo: Repository, label: str | None = None) -> UndoResult:
    """With a `label`, only if the sync is that upstream's."""
    with guards.exclusive(repo):
        branch = guards.movable_branch(repo)
        if marker := repo.ref(PENDING + branch):
            raise Refused(
                Rule.SYNC_INTERRUPTED, "a sync was interrupted", recovery_hint(repo, marker)
            )
        guards.refuse_stale_locks(repo, f"refs/heads/{branch}")
        head = _untouched_sync(repo)
        synced = Places(trailer(head.message, "Upstream-Name") or "").label
        if label not in (None, synced):
            hint = "Leave out -u to take that one back."
            raise Refused(Rule.NOTHING_TO_UNDO, f"the last sync is of {synced}", hint)
        before = head.predecessor
        changes = Tree(repo, head.tree).changes_to(Tree.of(repo, before))
        guards.refuse(guards.uncommitted_changes(Index(repo), head.oid))
        flags = ready_for_checkout(Tree.of(repo, before), changes)
        switch.refuse_unsafe_checkout(repo, head.oid, before, changes)
        # From here on the state is that of an interrupted sync, and recovers as one.
        marking = f"create {PENDING}{branch} {head.oid}"
        moving = f"update refs/heads/{branch} {before} {head.oid}"
        update_refs(repo, marking, moving, reason="fork undo")
        try:
            switch.check_out(repo, head.oid, before, changes, flags)
        except ForkError as error:
            raise switch.interrupted(error, recovery_hint(repo, head.oid)) from None
        switch.drop_marker(repo, branch)

    findings = list(switch.work_in_submodules(repo, changes))
    if remotes := remote_branches_with(repo, head.oid):
        message = f"the sync was already pushed to {remotes[0]}, which still has it"
        hint = f"To take it back there too, revert it instead: {_revert_command(head)}"
        findings.append(Rule.SYNC_PUBLISHED.warning(message, hint))
    name = synced_name(head.message) or ""
    command = sync_command(head.message)
    return UndoResult(name, branch, head.oid, before, moved_submodules(changes), findings, command)


def _untouched_sync(repo: Repository) -> Commit:
    head = repo.commit(repo.resolve("HEAD"))
    if synced_name(head.message) and head.parents:
        start = started_from(head.message, head.parents)
        if not start or trailer(head.message, "Fork-Tree") != head.tree:
            message = f"the sync {short(head.oid)} was amended or squashed, and may hold other work"
            raise Refused(Rule.LATER_WORK, message, f"Revert it instead: {_revert_command(head)}")
        if not repo.find_commit(start) and start not in head.parents:
            message = f"the stack that the sync replaced, {short(start)}, is not in this clone"
            raise Refused(Rule.NOTHING_TO_UNDO, message, "Fetch the branch or tag that has it.")
        if not repo.find_commit(start):
            message = "the commit before the sync is not in this shallow clone"
            raise Refused(Rule.NOTHING_TO_UNDO, message, "Fetch it: git fetch --deepen=1")
        return head
    marks = ("--grep=^Upstream-Tag: ", "--grep=^Fork-Tree: ")
    last = "".join(commits(repo, "-1", "--first-parent", *marks, head.oid))
    if not last or last == head.oid:
        hint = "A sync made with --branch is taken back by deleting that branch."
        raise Refused(Rule.NOTHING_TO_UNDO, "this branch has no sync to take back", hint)
    later = len(commits(repo, "--first-parent", f"{last}..{head.oid}"))
    message = f"{count(later, 'later commit')} would be lost with the sync {short(last)}"
    raise Refused(
        Rule.LATER_WORK, message, f"Revert it instead: {_revert_command(repo.commit(last))}"
    )


def _revert_command(sync: Commit) -> str:
    if trailer(sync.message, FORK_STACK):  # no one commit holds what a rebase did
        return (
            f"git rebase --onto {short(trailer(sync.message, FORK_PARENT) or '')} {short(sync.oid)}"
        )
    return f"git revert {'-m 1 ' if len(sync.parents) > 1 else ''}{short(sync.oid)}"
