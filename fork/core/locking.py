"""The one lock of a repository, which every command that writes takes before it reads."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager

from fork.git.repository import Repository
from fork.model.errors import Refused
from fork.model.findings import Rule

PATIENCE = 5.0  # seconds: most commands end sooner, and one in a hook of the holder's never gets it


@contextmanager
def locked(repo: Repository, patience: float = PATIENCE) -> Iterator[None]:
    """It covers all worktrees. The kernel drops it with the process, so it is never stale."""
    repo.state_dir.mkdir(exist_ok=True)
    with open(repo.state_dir / "running", "a") as file:
        deadline = time.monotonic() + patience
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    message = (
                        "a sync, or another command that writes, is running in this repository"
                    )
                    hint = "Wait for it to end, and run this again."
                    raise Refused(Rule.SYNC_RUNNING, message, hint) from None
                time.sleep(0.02)
        yield
