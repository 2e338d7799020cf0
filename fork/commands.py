"""A command that the output suggests, which knows the upstream that it is for."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from fork.wording import shell_word

_ADDRESSED = ContextVar("addressed", default="")


@contextmanager
def addressing(label: str) -> Iterator[None]:
    """In a repository with several upstreams, while a verb works on this one."""
    token = _ADDRESSED.set(label)
    try:
        yield
    finally:
        _ADDRESSED.reset(token)


class Command:
    """`words` are ours, and may be placeholders. `arguments` are anyone's, and get quoted."""

    def __init__(self, words: str, *arguments: str, upstream: str = "") -> None:
        self._words, self._arguments = words, arguments
        self._upstream = upstream or _ADDRESSED.get()

    def __str__(self) -> str:
        choice = ["-u", shell_word(self._upstream)] if self._upstream else []
        return " ".join(["fork", *choice, self._words, *map(shell_word, self._arguments)])
