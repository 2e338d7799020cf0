"""Text files as people save them, read in any common encoding and edited without collateral."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from fork.findings import BadInput, Rule

_ESCAPED = re.compile("[\udc80-\udcff]")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
CONFLICT_MARKER = re.compile(r"(?:<{7}|>{7}|\|{7})(?: |$)|={7}$")


class Splice(NamedTuple):
    """Replaces `text[start:end]`."""

    start: int
    end: int
    replacement: str = ""


class TextFile:
    def __init__(self, content: bytes, path: str) -> None:
        self.path, self._content, self._encoding = path, content, json.detect_encoding(content)
        # Only UTF-8 can write an escaped byte back.
        self._errors = "surrogateescape" if self._encoding.startswith("utf-8") else "strict"
        try:
            self._exact = content.decode(self._encoding, self._errors)
        except UnicodeError:
            message = f"looks like {self._encoding.upper()}, but is damaged"
            raise BadInput(Rule.BAD_ENCODING, message, "Save it as UTF-8.", path, 1) from None
        # One character for one, so that offsets into `text` hold for the exact form too.
        self.text = _ESCAPED.sub(_as_windows_1252, self._exact)
        first_break = re.search(r"\r\n|\r|\n", self.text)
        self.newline = first_break[0] if first_break else "\n"

    def lines(self) -> list[str]:
        return split_lines(self.text)

    def line_splice(self, number: int, replacement: str = "") -> Splice:
        """Replaces a whole line, counted from 1, with its end."""
        return Splice(self._line_starts[number - 1], self._line_starts[number], replacement)

    def line_at(self, offset: int) -> int:
        return min(bisect_right(self._line_starts, offset), max(len(self._line_starts) - 1, 1))

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.lines()))]

    def edited(self, splices: Iterable[Splice]) -> bytes:
        """The file's bytes with these splices. Their `\\n` become the file's own line end."""
        pieces, position = [], 0
        for start, end, replacement in sorted(splices):
            pieces += [self._exact[position:start], self._in_own_style(replacement)]
            position = end
        pieces.append(self._exact[position:])
        if self._encoding in ("utf-16", "utf-32"):  # these would write the machine's byte order
            order = "-le" if self._content.startswith(b"\xff") else "-be"
            return "".join(["\ufeff", *pieces]).encode(self._encoding + order)
        return "".join(pieces).encode(self._encoding, self._errors)

    def append(self, lines: str) -> Splice:
        is_open = bool(self.text) and not self.text.endswith(("\n", "\r"))
        return Splice(len(self.text), len(self.text), "\n" + lines if is_open else lines)

    def _in_own_style(self, text: str) -> str:
        text = re.sub(r"\r?\n", self.newline, text)
        if self.text == self._exact:
            return text
        legacy = text.encode("cp1252", "replace").decode("utf-8", "surrogateescape")
        # Some text has no form in Windows-1252, or one that would read back as UTF-8.
        return legacy if _ESCAPED.sub(_as_windows_1252, legacy) == text else text


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, a form feed breaks no line."""
    return _LINE.findall(text)


def _as_windows_1252(escaped: re.Match[str]) -> str:
    return escaped[0].encode("ascii", "surrogateescape").decode("cp1252", "replace")
