"""Runs a command from the fork's config. Only a verb that a user starts for that may do so."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from threading import Thread
from time import perf_counter
from typing import NamedTuple

from fork.git.process import LOCATION_VARIABLES, SYNC_TOKEN, UPSTREAM_CREDENTIALS
from fork.paths import decode, encode
from fork.posix import BROKEN_PIPE, OWN_GROUP, end_group, ending_like_ctrl_c
from fork.urls import redact

_GRACE_SECONDS = 2
_TAIL_LINES = 20
_CANNOT_START = (126, 127)  # the shell's codes for "not executable" and "not found"
_BASH = ("bash", "--noprofile", "--norc", "-e", "-E", "-o", "pipefail", "-c")
# A pipe has the code of its last part that fails, which would hide that an earlier one is missing.
_PRELUDE = (
    'trap \'case "$- ${PIPESTATUS[*]} " in *e*" 127 "*) exit 127;; *e*" 126 "*) exit 126;; '
    "esac' ERR; "
)


class CommandResult(NamedTuple):
    code: int | None  # None after a timeout
    seconds: float
    log: Path
    has_shell: bool = True

    @property
    def did_start(self) -> bool:
        return self.code not in _CANNOT_START

    def describe(self) -> str:
        if self.code is None:
            return f"timed out after {self.seconds:.0f} s"
        if not self.has_shell:
            return "could not start, since bash is not on the PATH"
        if self.code == BROKEN_PIPE:
            return f"exited with {self.code}, as when `head` or `grep -q` closes a pipe early"
        if self.code < 0:
            return f"was ended by signal {-self.code}"
        return (
            f"exited with {self.code}" if self.did_start else f"could not start (exit {self.code})"
        )

    def tail(self) -> str:
        with self.log.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 8000))
            return redact("\n".join(decode(file.read()).splitlines()[-_TAIL_LINES:]))


def is_shell_code(code: str) -> bool:
    """Whether bash parses it. Nothing of it runs."""
    if not (bash := shutil.which("bash")):
        return False
    done = subprocess.run([bash, "-n"], input=encode(code), env={}, capture_output=True)
    return not (done.returncode or done.stderr)  # a here-document that never ends only warns


def run_command(
    command: str, folder: Path, env: Mapping[str, str], timeout: float, log: Path
) -> CommandResult:
    """Runs it with bash, and leaves nothing of its process group behind."""
    log.parent.mkdir(parents=True, exist_ok=True)
    if not (bash := shutil.which("bash")):
        log.write_text("Install bash. Not every sh can tell that a part of a pipe has failed.\n")
        return CommandResult(127, 0, log, has_shell=False)
    withheld = (*LOCATION_VARIABLES, SYNC_TOKEN, UPSTREAM_CREDENTIALS)
    inherited = {name: value for name, value in os.environ.items() if name not in withheld}
    with log.open("wb") as output, ending_like_ctrl_c():
        started = perf_counter()
        process = subprocess.Popen(
            [*_BASH, _PRELUDE + command],
            executable=os.path.abspath(bash),
            cwd=folder,
            env={**inherited, **env, "PWD": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            **OWN_GROUP,
        )
        try:
            # `wait(timeout)` polls, which would blur the time by up to 50 ms.
            waiter = Thread(target=process.wait, daemon=True)
            waiter.start()
            waiter.join(timeout)
            return CommandResult(process.returncode, perf_counter() - started, log)
        finally:
            end_group(process, _GRACE_SECONDS)
            process.wait()
