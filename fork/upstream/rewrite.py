"""A `rewrite` rule: text that is replaced in upstream's files. It is data, and runs no command."""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from fork.findings import InvalidText
from fork.paths import encode
from fork.patterns import Pattern, matches_any

if TYPE_CHECKING:
    from fork.upstream.re2.search import Regex

MAX_RULES = 200

_Piece = bytes | str | int  # text, or a group
_NARROW = "Have it start with fixed text and repeat less, or list the file under its `except`."
_REFERENCE = re.compile(r"\\(?:([0-9])|g<(\w{1,60})>|(.?))", re.DOTALL)
_ESCAPES = {"n": b"\n", "r": b"\r", "t": b"\t", "\\": b"\\"}


class OverLimit(Exception):
    """Carries why the rule has no result on a file."""

    def __init__(self, message: str, hint: str = "Make it simpler.") -> None:
        super().__init__(message)
        self.hint = hint


class Rewrite(NamedTuple):
    files: tuple[Pattern, ...]
    find: str
    replace: str
    is_regex: bool
    line: int
    exceptions: tuple[Pattern, ...] = ()

    def __str__(self) -> str:
        files = ", ".join(map(str, self.files))
        files += f" except {', '.join(map(str, self.exceptions))}" if self.exceptions else ""
        return f"{'regex ' * self.is_regex}{self.find} -> {self.replace} in {files}"

    def covers(self, path: str) -> bool:
        return matches_any(self.files, path) and not matches_any(self.exceptions, path)

    def validate(self) -> None:
        if self.is_regex:
            _parsed(self.find, self.replace)

    def applied(self, content: bytes, most: int, deadline: float) -> tuple[bytes, int]:
        """The result, of at most `most` bytes, and the number of matches."""
        if not self.is_regex:
            find, replace = encode(self.find), encode(self.replace)
            matches = content.count(find)
            if len(content) + matches * (len(replace) - len(find)) > most:
                raise OverLimit("makes it too large")
            return content.replace(find, replace), matches
        regex, template = _parsed(self.find, self.replace)
        try:
            return _replaced(regex, template, content, most, deadline)
        except TimeoutError:
            raise OverLimit("takes too long", _NARROW) from None
        except MemoryError:
            raise OverLimit("takes too much memory", _NARROW) from None
        except InvalidText as error:
            raise OverLimit(str(error), error.hint) from None


def _replaced(
    regex: "Regex", template: list[_Piece], content: bytes, most: int, deadline: float
) -> tuple[bytes, int]:
    result, done, matches = bytearray(), 0, 0
    for found in regex.matches(content, deadline):
        result += content[done : found.start()]
        done, matches = found.end(), matches + 1
        for piece in template:
            result += piece if isinstance(piece, bytes) else content[slice(*found.span(piece))]
            if len(result) + len(content) - done > most:
                raise OverLimit("makes it too large")
    return bytes(result) + content[done:], matches


@cache
def _parsed(find: str, replace: str) -> tuple["Regex", list[_Piece]]:
    from fork.upstream.re2.search import Regex  # few forks need it

    references = list(_REFERENCE.finditer(replace))
    regex = Regex(find, {found[1] or found[2] or "" for found in references})
    template: list[_Piece] = []
    done = 0
    for found in references:
        name = found[1] or found[2]
        piece = regex.groups.get(name) if name else _ESCAPES.get(found[3])
        if piece is None:
            hint = r"Write \1 or \g<name> for a group of the regex, and \\ for a backslash."
            raise InvalidText(f"{found[0]} in the replacement stands for nothing", hint)
        template += [encode(replace[done : found.start()]), piece]
        done = found.end()
    return regex, [*template, encode(replace[done:])]
