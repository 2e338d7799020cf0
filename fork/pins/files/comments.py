"""Whole lines that go with a pin, and the comment above them if it is plainly the pin's."""

import re

from fork.model.pins import Pin, normalised
from fork.model.text import Splice
from fork.pins.mentions import package_of, requirements_by_name, times_named

_NOT_PROSE = re.compile(
    r"(?i)#!|\b(?:spdx|copyright|licen[cs]ed?|fork-pin|shellcheck)\b|^\W*(?:syntax|escape|check) *="
)
_OF_A_PIN = re.compile(r"(?i)\d\.\d|\b(?:pin|pinned|until|temporar\w+|workaround)\b")


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def line_end(text: str, offset: int) -> int:
    """After the line break."""
    return text.find("\n", offset) + 1 or len(text)


def lines_with_comment(text: str, start: int, end: int, pin: Pin, opener: str = "#") -> Splice:
    """`start` and `end` are those of whole lines."""
    top = start
    while top:
        line = text[line_start(text, top - 1) : top].strip()
        if not line.startswith(opener) or not line.strip(opener + " -=") or _NOT_PROSE.search(line):
            break
        top = line_start(text, top - 1)
    above = text[line_start(text, top - 1) : top] if top else "the file's start"
    stands_alone = not above.strip() and not text[end : line_end(text, end)].strip()
    return Splice(top if _belongs(text[top:start], pin, text, stands_alone) else start, end)


def _belongs(comment: str, pin: Pin, text: str, stands_alone: bool) -> bool:
    names = {pin.name, package_of(pin.spec) or pin.name}
    if not comment:
        return False
    if stands_alone and _OF_A_PIN.search(comment):
        return True
    words = {normalised(word) for word in re.findall(r"\w(?:[\w.-]*\w)?", comment)}
    others = (words & requirements_by_name(text).keys()) - set(map(normalised, names))
    is_named = any(times_named(name, comment) for name in names)
    is_the_reason = len(pin.reason.split()) > 2 and pin.reason in comment
    return is_the_reason or (is_named and (stands_alone or not others))
