"""A `rewrite` rule: text that is replaced in upstream's files. It is data, and runs no command."""

import re
from collections.abc import Iterator
from functools import cache
from time import monotonic
from typing import Any, NamedTuple

from fork.model.errors import InvalidText
from fork.model.paths import encode
from fork.model.patterns import Pattern, matches_any

MAX_RULES = 200

_REFERENCE = re.compile(r"\\(?:([0-9])|g<(\w{1,60})>|(.?))", re.DOTALL)
_ESCAPES = {"n": b"\n", "r": b"\r", "t": b"\t", "\\": b"\\"}


class OverLimit(Exception):
    """Carries what the rule does too much of."""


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
            _template(self.find, self.replace)

    def applied(self, content: bytes, most: int, deadline: float) -> tuple[bytes, int]:
        """The result, of at most `most` bytes, and the number of matches."""
        if not self.is_regex:
            find, replace = encode(self.find), encode(self.replace)
            matches = content.count(find)
            if len(content) + matches * (len(replace) - len(find)) > most:
                raise OverLimit("makes it too large")
            return content.replace(find, replace), matches
        pieces, done, size, matches = [], 0, len(content), 0
        template = _template(self.find, self.replace)
        for found in _compiled(self.find).finditer(content):
            new = b"".join(x if isinstance(x, bytes) else found.group(x) or b"" for x in template)
            start, end = found.span()
            pieces += [content[done:start], new]
            done, size, matches = end, size + len(new) - (end - start), matches + 1
            if size > most:
                raise OverLimit("makes it too large")
            # Each search is linear, but one that looks far ahead can be repeated for every byte.
            if monotonic() > deadline:
                raise OverLimit("takes too long")
        return b"".join([*pieces, content[done:]]), matches


@cache
def _compiled(regex: str) -> Any:
    """By RE2, since a stranger's pull request can bring one that would backtrack for ever."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(b"(?m)" + encode(regex), options)
    except re2.error as error:
        cause = (
            error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        )
        hint = "The syntax is RE2's, which has no lookaround and no backreferences."
        raise InvalidText(f"the regex does not parse: {cause}", hint) from None


@cache
def _template(regex: str, replace: str) -> list[bytes | int]:
    """Text, and the numbers of groups."""
    compiled = _compiled(regex)
    groups = {str(number): number for number in range(compiled.groups + 1)}
    groups |= {name.decode(): number for name, number in compiled.groupindex.items()}

    def pieces() -> Iterator[bytes | int]:
        done = 0
        for found in _REFERENCE.finditer(replace):
            yield encode(replace[done : found.start()])
            piece = groups.get(name) if (name := found[1] or found[2]) else _ESCAPES.get(found[3])
            if piece is None:
                hint = r"Write \1 or \g<name> for a group of the regex, and \\ for a backslash."
                raise InvalidText(f"{found[0]} in the replacement stands for nothing", hint)
            yield piece
            done = found.end()
        yield encode(replace[done:])

    return list(pieces())
