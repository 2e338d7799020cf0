"""Reads objects through one long-running `git cat-file`."""

import os
import subprocess
from contextlib import ExitStack, suppress
from threading import RLock
from typing import NamedTuple

from fork.git.process import Runner, too_old
from fork.model.errors import CannotTell
from fork.model.findings import Rule
from fork.model.paths import decode, encode
from fork.model.wording import short

_USAGE_ERROR = 129  # an old git lacks --batch-command


class ObjectInfo(NamedTuple):
    oid: str
    kind: str
    size: int


class MissingObject(CannotTell):
    def __init__(self, name: str, detail: str = "") -> None:
        hint = "Run it again with the network, so that git can fetch what this clone lacks."
        super().__init__(
            Rule.MISSING_OBJECT, f"object {short(name)} is not here", hint, detail=detail
        )


class ObjectReader:
    def __init__(self, git: Runner) -> None:
        self._git = git
        self._lock = RLock()
        self._running = ExitStack()
        self._process: subprocess.Popen[bytes] | None = None

    def info(self, name: str) -> ObjectInfo | None:
        """None when the name is missing or ambiguous."""
        return self._ask("info", name)[0]

    def read(self, name: str) -> bytes:
        info, content = self._ask("contents", name)
        if info is None:
            raise MissingObject(name, decode(content).strip())
        return content

    def close(self) -> None:
        with self._lock:
            self._running.close()
            self._process = None

    def _ask(self, command: str, name: str) -> tuple[ObjectInfo | None, bytes]:
        if "\n" in name or "\0" in name:
            return None, b""
        with self._lock:
            process = self._process = self._process or self._start()
            assert process.stdin
            assert process.stdout
            assert process.stderr
            with suppress(BrokenPipeError):
                process.stdin.write(encode(f"{command} {name}\n"))
                process.stdin.flush()
            header = decode(process.stdout.readline())
            # Drained as we go, or git would block once its warnings fill the pipe.
            complaints = process.stderr.read() or b""
            if not header:  # git dies when a partial clone cannot fetch an object
                is_misused = process.wait() == _USAGE_ERROR
                self.close()
                if is_misused:
                    raise too_old()
            if not header or header.endswith((" missing\n", " ambiguous\n", " submodule\n")):
                return None, complaints
            oid, kind, size = header.split()
            info = ObjectInfo(oid, kind, int(size))
            if command == "info":
                return info, b""
            content = process.stdout.read(info.size)
            if not process.stdout.read(1):
                self.close()
                return None, complaints
            return info, content

    def _start(self) -> "subprocess.Popen[bytes]":
        process = self._running.enter_context(self._git.start("cat-file", "--batch-command"))
        assert process.stderr
        os.set_blocking(process.stderr.fileno(), False)
        return process
