"""All that needs a POSIX system: process groups, their signals, and pipes that do not block."""

import os
import select
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any

BROKEN_PIPE = 128 + signal.SIGPIPE  # as a shell reports it
OWN_GROUP: dict[str, Any] = {"start_new_session": True}  # for `Popen`; it has no terminal either


def end_group(process: "subprocess.Popen[bytes]", grace: float | None = None) -> None:
    """Asks a process of OWN_GROUP and its children to end. After `grace` seconds, it kills them."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
        if grace is not None:
            try:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(grace)
            finally:
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def ending_like_ctrl_c() -> Iterator[None]:
    """Else a signal to this process would leave a child of OWN_GROUP running."""
    endings = (signal.SIGTERM, signal.SIGHUP)
    previous = [signal.signal(ending, signal.default_int_handler) for ending in endings]
    try:
        yield
    finally:
        for ending, handler in zip(endings, previous, strict=True):
            signal.signal(ending, handler)


def readable(pipes: list[int], timeout: float) -> list[int]:
    return select.select(pipes, [], [], timeout)[0]


def never_block(pipe: IO[bytes]) -> None:
    os.set_blocking(pipe.fileno(), False)


def without_variables(names: Sequence[str], command: list[str]) -> list[str]:
    return ["env", *(f"-u{name}" for name in names), *command] if names else command
