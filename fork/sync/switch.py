"""Moves the branch and the work tree to a finished commit, in an order that survives a kill."""

import os
import stat
from collections.abc import Iterator

from fork.core.interruption import PENDING, recovery_hint
from fork.git.background import Background
from fork.git.index import Index
from fork.git.refs import prepared_move, try_to_delete, update_refs
from fork.git.repository import Repository
from fork.git.worktrees import unreferenced_head
from fork.model.errors import ForkError, Refused
from fork.model.findings import Finding, Rule
from fork.model.paths import GITLINK, Changes, encode, parents
from fork.model.wording import shell_path
from fork.sync import guards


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
            raise interrupted(repo, new, error) from None
        raise
    drop_marker(repo, branch)


def refuse_unsafe_checkout(repo: Repository, old: str, new: str, changes: Changes) -> None:
    rehearsal = Background(lambda: guards.hidden_edits(Index(repo), old, new, changes))
    try:
        guards.refuse(guards.obstacles(repo, changes))
    finally:
        rehearsal.wait()
    guards.refuse(rehearsal.result())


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


def interrupted(repo: Repository, marker: str, cause: ForkError) -> Refused:
    hint = f"Mend the cause. {recovery_hint(repo, marker)}"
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
