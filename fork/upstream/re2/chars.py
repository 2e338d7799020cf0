"""Sets of characters. Each is an int, with one bit for each code point."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache, reduce
from operator import or_

from fork.upstream.re2.unicode import CATEGORIES, SCRIPTS

LAST = 0x10FFFF

_POSIX = """
alnum: 30-39 41-5a 61-7a
alpha: 41-5a 61-7a
ascii: 0-7f
blank: 9 20
cntrl: 0-1f 7f
digit: 30-39
graph: 21-7e
lower: 61-7a
print: 20-7e
punct: 21-2f 3a-40 5b-60 7b-7e
space: 9-d 20
upper: 41-5a
word: 30-39 41-5a 5f 61-7a
xdigit: 30-39 41-46 61-66
"""
_PERL = """
d: 30-39
s: 9-a c-d 20
w: 30-39 41-5a 5f 61-7a
"""


def span(first: int, last: int) -> int:
    return ((2 << (last - first)) - 1) << first


def of(text: str) -> int:
    return sum(1 << ord(char) for char in text)


def spans(chars: int) -> Iterator[tuple[int, int]]:
    """The first and last of each run. The set must be finite, which `~chars` is not."""
    for run in re.finditer("1+", f"{chars:b}"[::-1]):
        yield run.start(), run.end() - 1


def posix(name: str) -> int:
    return _table(_POSIX).get(name, 0)


def perl(name: str) -> int:
    return _table(_PERL)[name]


def unicode(name: str) -> int:
    """A script, a category such as Lu, or a major one such as L. Empty for any other name."""
    if name == "Any":
        return ~0
    categories = (chars for key, chars in _table(CATEGORIES).items() if name in (key, key[0]))
    return reduce(or_, categories, _table(SCRIPTS).get(name, 0))


@lru_cache(256)
def in_any_case(chars: int) -> int:
    return reduce(or_, (cases for cases in _cases() if cases & chars), chars)


@cache
def _cases() -> list[int]:
    """Unicode never changes how a character folds, so only the later characters must be dropped."""
    known = reduce(or_, _table(CATEGORIES).values())
    cases: dict[str, int] = {}
    for char in map(chr, range(0x20000)):
        if (folded := char.casefold()) != char:
            cases[folded] = cases.get(folded, of(folded) if len(folded) == 1 else 0) | of(char)
    return [chars & known for chars in cases.values()]


@cache
def _table(text: str) -> dict[str, int]:
    table: dict[str, int] = {}
    for word in text.split():
        if word.endswith(":"):
            table[name := word[:-1]] = 0
        else:
            first, _, last = word.partition("-")
            table[name] |= span(int(first, 16), int(last or first, 16))
    return table
