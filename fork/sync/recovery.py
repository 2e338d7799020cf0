"""Finishes or takes back a switch that was cut short, without touching work done since."""

import os
import stat
from contextlib import suppress

from fork.core.interruption import PENDING
from fork.git.filters import as_checked_out, ready_for_checkout
from fork.git.index import Index, hash_files
from fork.git.refs import prepared_move, update_refs
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.model.errors import ForkError, Refused
from fork.model.findings import Rule
from fork.model.paths import GITLINK, SYMLINK, Changes, Item, encode, parents
from fork.model.wording import shell_word, short
from fork.sync import guards, switch

# A write that a kill or a full disk cuts short ends on a block boundary.
_BLOCK = 512


def recover(repo: Repository, branch: str, marker: str, *, finish: bool) -> bool:
    """Returns whether the branch ends at the marker's commit."""
    guards.refuse_stale_locks(repo, f"refs/heads/{branch}")
    head, (old, *_) = repo.resolve("HEAD"), repo.commit(marker).parents or ("",)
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
        guards.refuse(guards.obstacles(repo, changes, either_side=True))
        _settle(repo, source, target, changes, marker, flags)
    switch.drop_marker(repo, branch)
    return finish


def _settle(
    repo: Repository,
    source: str,
    target: str,
    changes: Changes,
    marker: str,
    flags: tuple[str, ...],
) -> None:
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
        switch.check_out(repo, source, target, changes, flags)
        # Where the index had moved already, read-tree left the files out.
        entries = index.entries().items()
        index.check_out([p for p, entry in entries if p in changes and not entry.is_skipped], flags)
    except ForkError as error:
        raise switch.interrupted(repo, marker, error) from None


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
    if stored.startswith(b"version https://git-lfs."):  # its object may be gone from this clone
        from hashlib import sha256

        if f"\noid sha256:{sha256(content).hexdigest()}\n".encode() in stored:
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
