"""Refuses the states in which moving the work tree could lose something."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from fork.findings import Finding, Refused, Rule
from fork.git.index import Index, files_unlike
from fork.git.locking import locked
from fork.git.repository import Repository
from fork.paths import GITLINK, Changes, decode, encode, parents
from fork.wording import shell_word

NOTHING_CHANGED = "Refused: the branch, the index and your files are as they were"

_BRANCH_HINT = "sync with `--branch NAME`, which leaves the checkout alone"
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
    "BISECT_LOG": "bisect",
}


@contextmanager
def exclusive(repo: Repository) -> Iterator[None]:
    """One sync at a time, or a second would take the first one's marker for a leftover."""
    # A bare repository has no index to mistake, and may be reachable only through GIT_DIR.
    if repo.top and repo.inherited.keys() & {"GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"}:
        names = " ".join(sorted(repo.inherited.keys() - {"GIT_PREFIX"}))
        hint = f"Run it outside the hook, or first: unset {names}"
        raise Refused(Rule.INSIDE_HOOK, f"the environment sets {names}, as inside a git hook", hint)
    with locked(repo):
        yield


def movable_branch(repo: Repository) -> str:
    """The checked-out branch, if nothing else is under way on it."""
    if repo.top is None:
        raise Refused(
            Rule.NO_WORK_TREE,
            "this repository has no work tree",
            f"Use a checkout, or {_BRANCH_HINT}.",
        )
    names = [name for name in _OPERATIONS if (repo.git_dir / name).exists()]
    if not names and repo.settings.get("extensions.refstorage") == "reftable":
        names = [name for name in ("CHERRY_PICK_HEAD", "REVERT_HEAD") if repo.find_commit(name)]
    if names:
        hint = f"Finish or abort it, or {_BRANCH_HINT}."
        raise Refused(Rule.OPERATION_IN_PROGRESS, f"a {_OPERATIONS[names[0]]} is in progress", hint)
    branch = repo.branch()
    if branch is None:
        raise Refused(
            Rule.DETACHED_HEAD, "HEAD is detached", f"Switch to a branch, or {_BRANCH_HINT}."
        )
    return branch


def refuse_stale_locks(repo: Repository, *refs: str, checkout: bool = True) -> None:
    places = [repo.common_dir / name for name in (*refs, "packed-refs", "reftable/tables.list")]
    if checkout:
        places += [repo.git_dir / name for name in ("index", "HEAD", "reftable/tables.list")]
    locks = {f"{place}.lock" for place in places if os.path.exists(f"{place}.lock")}
    locks.update(map(str, (repo.common_dir / "refs/fork").rglob("*.lock")))
    if locks:
        hint = (
            "If no git is running, remove it and run this again: rm "
            f"{' '.join(map(shell_word, sorted(locks)))}"
        )
        message = "is the lock of a git process that is running, or was killed"
        raise Refused.of(Rule.STALE_LOCK.error(message, hint, lock) for lock in sorted(locks))


def uncommitted_changes(index: Index, head: str) -> list[Finding]:
    """Edits to tracked files."""
    paths = index.unstaged() + index.staged(head)
    hint = f"Commit or stash your changes, or {_BRANCH_HINT}."
    message = "has uncommitted changes"
    return [Rule.UNCOMMITTED_CHANGES.error(message, hint, p) for p in sorted(set(paths))]


def hidden_edits(index: Index, old: str, new: str, changes: Changes) -> list[Finding]:
    """What git itself would refuse, such as edits under assume-unchanged or skip-worktree."""
    if index.switch(old, new, dry_run=True).code == 0:
        return []
    if found := uncommitted_changes(index, old):
        return found
    outcome = index.switch(old, new, dry_run=True)
    if outcome.code == 0:
        return []
    entries = index.entries().items()
    flagged = {p: e.item for p, e in entries if p in changes and (e.is_skipped or e.is_assumed)}
    hint = (
        "Save the edit elsewhere, clear the flag with `git update-index --no-assume-unchanged` or "
        "`--no-skip-worktree`, and restore the file."
    )
    message = "has edits that assume-unchanged or skip-worktree hides from git status"
    named = files_unlike(index.repo, flagged)
    return [Rule.HIDDEN_EDIT.error(message, hint, path) for path in named] or [
        Rule.CHECKOUT_REFUSED.error(
            "git will not check out the new tree",
            "Mend what git reports, and run this again.",
            detail=outcome.stderr.strip(),
        )
    ]


def obstacles(repo: Repository, changes: Changes, *, either_side: bool = False) -> list[Finding]:
    """Untracked things where the new tree needs the place. Git would destroy the ignored ones.

    With `either_side`, a path of the new tree counts as known too, as after an interruption.
    """
    top = encode(str(repo.work_tree())) + b"/"

    @cache
    def mode_of(path: str) -> int | None:
        return lstat_mode(top + encode(path))

    @cache
    def first_non_folder(folder: str) -> str | None:
        """On the way down to this folder, which ends in a slash unless it is the top."""
        return next((up for up in parents(folder) if not stat.S_ISDIR(mode_of(up) or 0)), None)

    def is_known(path: str) -> bool:
        old = changes[path].old if path in changes else None
        return (either_side and path in changes) or (old is not None and old.mode != GITLINK)

    def is_case_twin(path: str) -> bool:
        # On a file system that ignores case, a file that the sync renames stands in its own way.
        twin = leaving.get(path.casefold())
        return (
            twin is not None
            and os.path.lexists(top + encode(twin))
            and os.path.samestat(os.lstat(top + encode(twin)), os.lstat(top + encode(path)))
        )

    leaving = {path.casefold(): path for path, change in changes.items() if change.new is None}
    blocking: set[str] = set()
    for path, (old, new) in changes.items():
        above = first_non_folder(path[: path.rfind("/") + 1])
        if above is not None:
            if mode_of(above) is not None and not is_known(above):
                blocking.add(above)
        elif (mode := mode_of(path)) is None:
            continue
        elif not stat.S_ISDIR(mode):
            if not is_known(path) and not is_case_twin(path):
                blocking.add(path)
        elif any(item and item.mode != GITLINK for item in (old, new)):
            strangers = [inner for inner in _files_in(top, path) if not is_known(inner)]
            blocking.update([path] if strangers and old and old.mode == GITLINK else strangers)
    hint = f"Move it away, or {_BRANCH_HINT}."
    message = "is untracked, ignored or in a submodule, and the new tree needs its place"
    return [Rule.PATH_IN_THE_WAY.error(message, hint, path) for path in sorted(blocking)]


def lstat_mode(path: bytes) -> int | None:
    try:
        return os.lstat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None


def _files_in(top: bytes, folder: str) -> Iterator[str]:
    with os.scandir(top + encode(folder)) as entries:
        for entry in entries:
            path = f"{folder}/{decode(entry.name)}"
            if entry.is_dir(follow_symlinks=False) and entry.name != b".git":
                yield from _files_in(top, path)
            else:
                yield path


def refuse(findings: list[Finding]) -> None:
    if findings:
        raise Refused.of(findings, NOTHING_CHANGED)
