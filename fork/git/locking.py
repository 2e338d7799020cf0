"""The one lock of a repository, which every command that writes takes before it reads."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from fork.findings import Refused, Rule
from fork.git.repository import Repository

PATIENCE = 5.0  # seconds: most commands end sooner, and one in a hook of the holder's never gets it


@contextmanager
def locked(repo: Repository, patience: float = PATIENCE) -> Iterator[None]:
    """It covers all worktrees. The kernel drops it with the process, so it is never stale."""
    repo.state_dir.mkdir(exist_ok=True)
    try:
        held = FileLock(repo.state_dir / "running").acquire(patience)
    except Timeout:
        message = "a sync, or another command that writes, is running in this repository"
        hint = "Wait for it to end, and run this again."
        raise Refused(Rule.SYNC_RUNNING, message, hint) from None
    with held:
        yield
