"""Text files as people save them, read in any common encoding and edited without collateral."""

import codecs
import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from fork.findings import BadInput, Rule

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_AS_WINDOWS_1252 = {0xDC00 + n: bytes([n]).decode("cp1252", "replace") for n in range(128, 256)}
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
CONFLICT_MARKER = re.compile(r"(?:<{7}|>{7}|\|{7})(?: |$)|={7}$")


class Splice(NamedTuple):
    """Replaces `text[start:end]`."""

    start: int
    end: int
    replacement: str = ""


class TextFile:
    def __init__(self, content: bytes, path: str) -> None:
        self.path = path
        self._mark, self._encoding = _detect_encoding(content)
        self._errors = "surrogateescape" if self._encoding == "utf-8" else "strict"
        try:
            self._exact = content[len(self._mark) :].decode(self._encoding, self._errors)
        except UnicodeError:
            message = f"looks like {self._encoding.upper()}, but is damaged"
            raise BadInput(Rule.BAD_ENCODING, message, "Save it as UTF-8.", path, 1) from None
        # One character for one, so that offsets into `text` hold for the exact form too.
        is_legacy = not content.isascii() and re.search("[\udc80-\udcff]", self._exact)
        self.text = self._exact.translate(_AS_WINDOWS_1252) if is_legacy else self._exact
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
        return self._mark + "".join(pieces).encode(self._encoding, self._errors)

    def append(self, lines: str) -> Splice:
        is_open = bool(self.text) and not self.text.endswith(("\n", "\r"))
        return Splice(len(self.text), len(self.text), "\n" + lines if is_open else lines)

    def _in_own_style(self, text: str) -> str:
        text = re.sub(r"\r?\n", self.newline, text)
        if self.text == self._exact:
            return text
        legacy = text.encode("cp1252", "replace").decode("utf-8", "surrogateescape")
        # Some text has no form in Windows-1252, or one that would read back as UTF-8.
        return legacy if legacy.translate(_AS_WINDOWS_1252) == text else text


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, a form feed breaks no line."""
    return _LINE.findall(text)


def _detect_encoding(content: bytes) -> tuple[bytes, str]:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return mark, encoding
    if len(content) >= 2 and content[:2].count(0) == 1:
        return b"", "utf-16-le" if content[0] else "utf-16-be"
    return b"", "utf-8"
