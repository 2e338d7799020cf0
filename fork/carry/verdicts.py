"""What the proof says of one file, and what may account for a change that is gone."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Literal, NamedTuple

from fork.paths import decode

Side = Literal["fork", "upstream"]
SIDES: tuple[Side, Side] = ("fork", "upstream")

_CONTENT = re.compile(rb"[^\s()\[\]{},;]|\[\]|\{\}")
_NONE = Counter[bytes]()


class Fate(StrEnum):
    """Of one of the fork's changes: a hunk, or a whole file where that has no lines."""

    KEPT = auto()
    ADAPTED = auto()  # or moved
    UPSTREAMS = auto()
    RESOLVED = auto()
    ENDED = auto()  # by a decision
    LOST = auto()


class Fault(NamedTuple):
    kind: Literal["fork", "upstream", "twice"]  # whose change is undone, or that one is doubled
    words: str
    line: int | None = None  # in the result
    gone: Sequence[bytes] = ()
    present: Sequence[bytes] = ()  # the lines that are back, or that stand twice


class Dropped(NamedTuple):
    """One side of a conflict, of which the result has nothing."""

    side: Side
    line: int | None = None


@dataclass
class Verdict:
    fates: Counter[Fate] = field(default_factory=Counter)
    faults: list[Fault] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)


class Explanation(NamedTuple):
    """A decision that accounts for changes to a file, which it names as the old fork does."""

    path: str
    going: Counter[bytes] = _NONE  # the fork's lines that may be gone, by their `words`
    coming: Counter[bytes] = _NONE  # and those that may be back
    covers_entry: bool = False  # the file's mode, its existence, and content that has no lines
    covers_all: bool = False
    contested: Set[bytes] = frozenset()  # lines of either side that count as part of a conflict

    @classmethod
    def of_edit(cls, path: str, before: bytes, after: bytes) -> "Explanation":
        was, now = (worded(text.split(b"\n")) for text in (before, after))
        return cls(path, was - now, now - was)

    def plus(self, other: "Explanation") -> "Explanation":
        return Explanation(
            self.path,
            self.going + other.going,
            self.coming + other.coming,
            self.covers_entry or other.covers_entry,
            self.covers_all or other.covers_all,
            {*self.contested, *other.contested},
        )


def says_something(line: bytes) -> bool:
    """The other lines, such as a lone brace, recur everywhere, and follow the code around them."""
    return _CONTENT.search(line) is not None


def words(line: bytes) -> bytes:
    """What stays of a line when it is moved, indented or aligned."""
    return b" ".join(line.split())


def worded(lines: Iterable[bytes]) -> Counter[bytes]:
    return Counter(map(words, filter(says_something, lines)))


def shown(line: bytes) -> str:
    return f"`{decode(line).strip()[:120]}`"
