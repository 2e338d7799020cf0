"""Moves the branch and the work tree to a finished commit, in an order that survives a kill."""

import os
import stat
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from functools import cached_property
from hashlib import sha256

from fork.checkout import guards
from fork.findings import Finding, ForkError, Refused, Rule
from fork.git import worktrees
from fork.git.index import Index, copied_index, hash_files
from fork.git.lfs import as_checked_out, ready_for_checkout
from fork.git.refs import prepared_move, try_to_delete, update_refs
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.git.worktrees import unreferenced_head
from fork.paths import GITLINK, LFS_POINTER, SYMLINK, Changes, Item, encode, parents
from fork.trailers import synced_name
from fork.unfinished import PENDING, recovery_hint
from fork.wording import shell_path, shell_word, short

# A write that a kill or a full disk cuts short ends on a block boundary.
_BLOCK = 512


def switch(
    repo: Repository,
    branch: str,
    old: str,
    new: str,
    changes: Changes,
    reason: str,
    flags: tuple[str, ...],
) -> None:
    update_refs(repo, f"create {PENDING}{branch} {new}")
    has_begun = False
    try:
        with prepared_move(repo, branch, old, new, reason):
            refuse_unsafe_checkout(repo, old, new, changes)
            has_begun = True
            check_out(repo, old, new, changes, flags)
    except (ForkError, KeyboardInterrupt) as error:
        if not has_begun:
            drop_marker(repo, branch)
        elif isinstance(error, ForkError):
            raise interrupted(error, recovery_hint(repo, new)) from None
        raise
    drop_marker(repo, branch)


def refuse_unsafe_checkout(repo: Repository, old: str, new: str, changes: Changes) -> None:
    guards.refuse(guards.obstacles(repo, changes))
    guards.refuse(guards.hidden_edits(Index(repo), old, new, changes))


def check_out(
    repo: Repository, old: str, new: str, changes: Changes, flags: tuple[str, ...]
) -> None:
    """`flags` are those for which the LFS objects were fetched."""
    outcome = Index(repo).switch(old, new, flags)
    # Git only warns of a file that it could not remove.
    left = (
        [path for path in changes if _should_be_gone(repo, path, changes)] if outcome.stderr else []
    )
    if outcome.code or left:
        message = "could not be removed" if left and not outcome.code else "the checkout failed"
        path = left[0] if left and not outcome.code else None
        raise Refused(Rule.CHECKOUT_FAILED, message, path=path, detail=outcome.stderr.strip())


def interrupted(cause: ForkError, way_on: str) -> Refused:
    hint = f"Mend the cause. {way_on}"
    headline = "The sync was interrupted while it moved files; nothing is lost"
    return Refused.of(
        [finding._replace(hint=hint, undecided=False) for finding in cause.findings], headline
    )


def moved_submodules(changes: Changes) -> list[str]:
    return sorted(path for path, (_, new) in changes.items() if new and new.mode == GITLINK)


def work_in_submodules(repo: Repository, changes: Changes) -> Iterator[Finding]:
    """`git submodule update`, which the output suggests, would leave such commits behind."""
    for path in moved_submodules(changes):
        head = unreferenced_head(repo, path)
        if head and head not in (item.oid for item in changes[path] if item):
            hint = f"Before you update it: git -C {shell_path(path)} branch NAME"
            yield Rule.WORK_KEPT.warning("has commits that are on no branch there", hint, path)


def drop_marker(repo: Repository, branch: str) -> None:
    # A marker that stays is harmless: the next sync finds the work done, and drops it.
    try_to_delete(repo, PENDING + branch)


def _should_be_gone(repo: Repository, path: str, changes: Changes) -> bool:
    old, new = changes[path]
    if new is not None or old is None or old.mode == GITLINK:
        return False
    top = repo.work_tree()
    if any(os.path.islink(top / folder) for folder in parents(path)):
        return False
    mode = guards.lstat_mode(encode(str(top / path)))
    return mode is not None and not stat.S_ISDIR(mode)


class Checkout:
    def __init__(self, repo: Repository, head: str, *, dry_run: bool) -> None:
        self.repo, self.head = repo, head
        self.branch = guards.movable_branch(repo)
        guards.refuse_stale_locks(repo, f"refs/heads/{self.branch}")
        self._is_dry_run = dry_run

    def objections(self) -> list[Finding]:
        return self._uncommitted

    @cached_property
    def _uncommitted(self) -> list[Finding]:
        with (
            copied_index(self.repo) if self._is_dry_run else nullcontext(Index(self.repo)) as index
        ):
            return guards.uncommitted_changes(index, self.head)

    def rehearse(self, tree: Tree, changes: Changes) -> list[Finding]:
        with copied_index(self.repo) as index:
            found = guards.obstacles(self.repo, changes)
            return found or guards.hidden_edits(index, self.head, tree.oid, changes)

    def land(self, commit: str, changes: Changes, reason: str, flags: tuple[str, ...]) -> None:
        switch(self.repo, self.branch, self.head, commit, changes, reason, flags)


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
            tip.tree == tree.oid and tip.predecessor == self.head and bool(synced_name(tip.message))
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


def recover(repo: Repository, branch: str, marker: str, *, finish: bool) -> bool:
    """Returns whether the branch ends at the marker's commit."""
    guards.refuse_stale_locks(repo, f"refs/heads/{branch}")
    head, old = repo.resolve("HEAD"), repo.commit(marker).predecessor
    if head == marker or (head != old and repo.is_ancestor(marker, head)):
        update_refs(repo, f"delete {PENDING}{branch} {marker}")
        return True
    if head != old:
        message = f"a sync of {branch} from {short(old)} was interrupted, and the branch has moved"
        hint = (
            "Look at `git status` and the commits made since. When the work tree is as you want "
            f"it, forget that sync: git update-ref -d {shell_word(PENDING + branch)}"
        )
        raise Refused(Rule.SYNC_INTERRUPTED, message, hint)
    source, target = (old, marker) if finish else (marker, old)
    changes = Tree.of(repo, source).changes_to(Tree.of(repo, target))
    flags = ready_for_checkout(Tree.of(repo, target), changes)
    with prepared_move(repo, branch, old, target, "fork sync: recover"):
        force_files(repo, source, target, changes, recovery_hint(repo, marker), flags)
    drop_marker(repo, branch)
    return finish


def force_files(
    repo: Repository,
    source: str,
    target: str,
    changes: Changes,
    way_on: str,
    flags: tuple[str, ...],
) -> None:
    """Finishes a checkout that was cut short, on proof that each file is one of the two."""
    guards.refuse(guards.obstacles(repo, changes, either_side=True))
    present = _files_present(repo, changes)
    index = Index(repo)
    staged = {path: entry.item for path, entry in index.entries().items() if path in changes}
    edited = {path for path, change in changes.items() if staged.get(path) not in change}
    edited.update(_foreign_files(repo, present, changes))
    hint = "Move it out of the work tree (and unstage it), and run this again."
    message = "is neither the old nor the new version, so it may hold work done since"
    guards.refuse([Rule.WORK_SINCE.error(message, hint, path) for path in sorted(edited)])
    try:
        _remove(repo, present, changes)
        check_out(repo, source, target, changes, flags)
        # Where the index had moved already, read-tree left the files out.
        entries = index.entries().items()
        index.check_out([p for p, entry in entries if p in changes and not entry.is_skipped], flags)
    except ForkError as error:
        raise interrupted(error, way_on) from None


def _files_present(repo: Repository, changes: Changes) -> dict[str, int]:
    top = repo.work_tree()
    return {
        path: mode
        for path in changes
        if not any(os.path.islink(top / folder) for folder in parents(path))
        and (mode := guards.lstat_mode(encode(str(top / path)))) is not None
        and not stat.S_ISDIR(mode)
    }


def _foreign_files(repo: Repository, present: dict[str, int], changes: Changes) -> list[str]:
    regular = [path for path, mode in present.items() if stat.S_ISREG(mode)]
    # Unfiltered, so that a broken filter cannot stop an abort.
    oid_of = dict(zip(regular, hash_files(repo, regular), strict=True))
    return [
        path
        for path, mode in present.items()
        if not any(item.oid == oid_of.get(path) for item in changes[path] if item)
        and not any(_was_written(repo, path, mode, item) for item in changes[path] if item)
    ]


def _was_written(repo: Repository, path: str, mode: int, item: Item) -> bool:
    """Whether the file is what git writes for this item, or the first blocks of that."""
    place = repo.work_tree() / path
    if stat.S_ISLNK(mode):
        return item.mode == SYMLINK and encode(os.readlink(place)) == repo.objects.read(item.oid)
    if not stat.S_ISREG(mode) or item.mode == GITLINK:
        return False
    content = place.read_bytes()
    smudged = as_checked_out(repo, path, item)
    # The attributes may have changed with the tree, so each form that git could have chosen counts.
    stored = repo.objects.read(item.oid)
    is_pointer = stored.startswith(LFS_POINTER)  # its object may be gone
    if is_pointer and f"\noid sha256:{sha256(content).hexdigest()}\n".encode() in stored:
        return True
    forms = (smudged, stored, stored.replace(b"\n", b"\r\n"))
    is_cut = len(content) % _BLOCK == 0
    return any(form == content or (is_cut and form.startswith(content)) for form in forms)


def _remove(repo: Repository, present: dict[str, int], changes: Changes) -> None:
    top = repo.work_tree()
    for path in present:
        (top / path).unlink()
    # Also the folders that git had made for files that it never got to write.
    for folder in sorted({up for path in changes for up in parents(path)}, reverse=True):
        is_behind_a_link = any(os.path.islink(top / up) for up in parents(folder))
        with suppress(OSError):  # it still holds something
            if not (is_behind_a_link or os.path.samefile(top / folder, ".")):
                (top / folder).rmdir()
