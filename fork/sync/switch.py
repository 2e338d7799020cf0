"""Moves the branch and the work tree to a finished commit, in an order that survives a kill."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fork.core.interruption import PENDING, recovery_hint
from fork.git.background import Background
from fork.git.repository import Repository
from fork.model.errors import ForkError, Refused
from fork.model.findings import Rule
from fork.model.paths import GITLINK, Changes, decode, encode, parents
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
    rehearsal = Background(lambda: guards.hidden_edits(repo.git, old, new, changes))
    try:
        guards.refuse(guards.obstacles(repo, changes))
    finally:
        rehearsal.wait()
    guards.refuse(rehearsal.result())


@contextmanager
def prepared_move(repo: Repository, branch: str, old: str, new: str, reason: str) -> Iterator[None]:
    """Holds the branch's lock through the block, and moves the branch if the block ends well."""
    with repo.git.start("update-ref", "-m", reason, "--stdin") as process:

        def send(commands: str, answer: bytes) -> None:
            assert process.stdin
            assert process.stdout
            with suppress(BrokenPipeError):
                process.stdin.write(encode(commands))
                process.stdin.flush()
            if answer not in iter(process.stdout.readline, b""):
                raise _ref_refused(decode(process.communicate()[1]))

        send(f"start\nupdate refs/heads/{branch} {new} {old}\nprepare\n", b"prepare: ok\n")
        if repo.branch() != branch:
            raise Refused(Rule.REF_REFUSED, f"HEAD has left {branch}", "Run the command again.")
        yield
        send("commit\n", b"commit: ok\n")
        process.communicate()


def check_out(
    repo: Repository, old: str, new: str, changes: Changes, flags: tuple[str, ...]
) -> None:
    """`flags` are those for which the LFS objects were fetched."""
    outcome = repo.git.attempt(*flags, "read-tree", "-m", "-u", "--no-recurse-submodules", old, new)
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


def update_refs(repo: Repository, *commands: str, reason: str = "fork") -> None:
    """All or none, each with the old id that it expects."""
    stdin = encode("".join(command + "\n" for command in commands))
    outcome = repo.git.attempt("update-ref", "-m", reason, "--stdin", stdin=stdin)
    if outcome.code:
        raise _ref_refused(outcome.stderr)


def drop_marker(repo: Repository, branch: str) -> None:
    # A marker that stays is harmless: the next sync finds the work done, and drops it.
    repo.git.attempt("update-ref", "-d", PENDING + branch)


def _ref_refused(stderr: str) -> Refused:
    hint = "A hook vetoed it, the branch moved, or a lock file is in the way. Mend that, and retry."
    return Refused(Rule.REF_REFUSED, "git refused to move a ref", hint, detail=stderr.strip())


def _should_be_gone(repo: Repository, path: str, changes: Changes) -> bool:
    old, new = changes[path]
    if new is not None or old is None or old.mode == GITLINK:
        return False
    top = repo.work_tree()
    if any(os.path.islink(top / folder) for folder in parents(path)):
        return False
    mode = guards.lstat_mode(encode(str(top / path)))
    return mode is not None and not stat.S_ISDIR(mode)
