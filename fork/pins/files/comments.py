"""Whole lines that go with a pin, and the comment above them if it is plainly the pin's."""

import re
from functools import lru_cache

from fork.model.pins import Pin, normalised
from fork.model.text import Splice
from fork.pins.files.plain import Span
from fork.pins.mentions import package_of, requirements_by_name, times_named

_NOT_PROSE = re.compile(
    r"(?i)#!|\b(?:spdx|copyright|licen[cs]ed?|fork-pin|shellcheck)\b|^\W*(?:syntax|escape|check) *="
)
_OF_A_PIN = re.compile(r"(?i)\d\.\d|\b(?:pin|pinned|until|temporar\w+|workaround)\b")
_BARE_NAME = re.compile(r"""(?m)^[ \t-]*["']?([A-Za-z][\w.-]*)["',\\ \t\r]*$""")


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def line_end(text: str, offset: int) -> int:
    """After the line break."""
    return text.find("\n", offset) + 1 or len(text)


def lines_with_comment(text: str, start: int, end: int, span: Span, opener: str = "#") -> Splice:
    """`start` and `end` are those of whole lines."""
    top = start
    while top:
        line = text[line_start(text, top - 1) : top].strip()
        is_prose = line.startswith(opener) and line.strip(opener + " -=")
        if not is_prose or _NOT_PROSE.search(line) or line in span.upstreams_lines:
            break
        top = line_start(text, top - 1)
    above = text[line_start(text, top - 1) : top] if top else "the file's start"
    stands_alone = not above.strip() and not text[end : line_end(text, end)].strip()
    return Splice(top if _belongs(text[top:start], span.pin, text, stands_alone) else start, end)


def _belongs(comment: str, pin: Pin, text: str, stands_alone: bool) -> bool:
    if not comment or (len(pin.reason.split()) > 2 and pin.reason in comment):
        return bool(comment)
    names = {pin.name, package_of(pin.spec) or pin.name}
    words = {normalised(word) for word in re.findall(r"\w(?:[\w.-]*\w)?", comment)}
    others = (words & _packages_in(text)) - set(map(normalised, names))
    if any(times_named(name, comment) for name in names):
        return stands_alone or not others
    return stands_alone and not others and _OF_A_PIN.search(comment) is not None


@lru_cache(maxsize=4)
def _packages_in(text: str) -> set[str]:
    bare = set(map(normalised, _BARE_NAME.findall(text))) - {"else", "done", "then", "do"}
    return bare | requirements_by_name(text).keys()
