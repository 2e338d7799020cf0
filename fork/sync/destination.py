"""Where a sync's commit goes: to the checked-out branch, or to one that is not checked out."""

from fork.core.interruption import synced_name
from fork.git import worktrees
from fork.git.background import Background
from fork.git.index import Index, copied_index
from fork.git.refs import update_refs
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.model.errors import Refused
from fork.model.findings import Finding, Rule
from fork.model.paths import Changes
from fork.model.wording import shell_word
from fork.sync import guards, switch


class Checkout:
    def __init__(self, repo: Repository, head: str, *, dry_run: bool) -> None:
        self.repo, self.head = repo, head
        self.branch = guards.movable_branch(repo)
        guards.refuse_stale_locks(repo, f"refs/heads/{self.branch}")
        self._edits = Background(self._ask_a_copy if dry_run else self._ask_the_index)

    def wait(self) -> None:
        """The index must be unlocked again before the process ends."""
        self._edits.wait()

    def objections(self) -> list[Finding]:
        return self._edits.result()

    def rehearse(self, tree: Tree, changes: Changes) -> list[Finding]:
        with copied_index(self.repo) as index:
            found = guards.obstacles(self.repo, changes)
            return found or guards.hidden_edits(index, self.head, tree.oid, changes)

    def land(self, commit: str, changes: Changes, reason: str, flags: tuple[str, ...]) -> None:
        switch.switch(self.repo, self.branch, self.head, commit, changes, reason, flags)

    def _ask_the_index(self) -> list[Finding]:
        return guards.uncommitted_changes(Index(self.repo), self.head)

    def _ask_a_copy(self) -> list[Finding]:
        with copied_index(self.repo) as index:
            return guards.uncommitted_changes(index, self.head)


class Branch:
    def __init__(self, repo: Repository, head: str, branch: str) -> None:
        branch = repo.branch_named(branch)
        self.repo, self.head, self.branch = repo, head, branch
        self._ref = f"refs/heads/{branch}"
        guards.refuse_stale_locks(repo, self._ref, checkout=False)
        if worktrees.is_in_use(repo, branch):
            hint = "Name another branch, or sync in that checkout without --branch."
            raise Refused(
                Rule.BRANCH_CHECKED_OUT, f"{branch} is checked out, or being rebased", hint
            )
        self.tip = repo.ref(self._ref)

    def holds(self, tree: Tree) -> bool:
        """Whether this very sync is on the branch already."""
        if self.tip is None:
            return False
        tip = self.repo.commit(self.tip)
        return (
            tip.tree == tree.oid
            and tip.parents[:1] == (self.head,)
            and bool(synced_name(tip.message))
        )

    def objections(self) -> list[Finding]:
        if self.tip is None or self.repo.is_ancestor(self.tip, self.head):
            return []
        name = shell_word(self.branch)
        hint = f"Name a new branch, delete this one, or sync on top of it with --rev {name}."
        return [Rule.BRANCH_EXISTS.error(f"{self.branch} has commits of its own", hint)]

    def land(self, commit: str, changes: Changes, reason: str, flags: tuple[str, ...]) -> None:
        command = (
            f"update {self._ref} {commit} {self.tip}"
            if self.tip
            else f"create {self._ref} {commit}"
        )
        update_refs(self.repo, command, reason=reason)
