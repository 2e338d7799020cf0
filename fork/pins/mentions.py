"""Finds requirements in the text of a file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fork.model.pins import Pin, normalised

_CLAUSE = r"(?:===?|[<>!~]=|[<>])[ \t]*\d[\w.*+!-]*+"
_REQUIREMENT = re.compile(
    r"(?<![\w.$/{-])([A-Za-z0-9][\w.-]*+)(?:[ \t]*+\[[\w ,.-]*+\])?[ \t]*+"
    rf"({_CLAUSE}(?:[ \t]*,[ \t]*{_CLAUSE})*)"
)
_COMMENT = re.compile(r"(?:^|(?<=\s))#[^\r\n]*")


class SpecMention(NamedTuple):
    start: int
    end: int
    name: str = ""  # normalised; empty for a spec that is not a Python requirement
    clauses: frozenset[str] = frozenset()

    @property
    def is_exact(self) -> bool:
        return any(clause.startswith("==") and "*" not in clause for clause in self.clauses)


def without_comments(text: str) -> str:
    """The same length, so that offsets hold for both."""
    return _COMMENT.sub(lambda comment: " " * len(comment[0]), text)


def requirements_in(text: str) -> Iterator[SpecMention]:
    for found in _REQUIREMENT.finditer(without_comments(text)):
        # 1.4 and 1.4.0 are one version, except after ~=, where the length sets the range.
        clauses = (re.sub(r"\s", "", clause).lower() for clause in found[2].split(","))
        plain = (
            c if c.startswith("~") else re.sub(r"(?:\.0)+(?=$|[+a-z])", "", c) for c in clauses
        )
        yield SpecMention(found.start(), found.end(), normalised(found[1]), frozenset(plain))


def mentions_of(pin: Pin, text: str) -> list[SpecMention]:
    own = next(requirements_in(pin.spec), None)
    if own and own.start == 0 and pin.spec[own.end :].strip()[:1] in ("", ";"):
        marker = _marker_after(pin.spec, own.end)
        return [
            mention
            for mention in requirements_in(text)
            if (mention.name, mention.clauses) == (own.name, own.clauses)
            and _marker_after(text, mention.end).startswith(marker)
        ]
    literal = rf"(?<![\w-]){re.escape(pin.spec)}(?!\w|[.+-]\w)"
    return [SpecMention(*found.span()) for found in re.finditer(literal, without_comments(text))]


def _marker_after(text: str, end: int) -> str:
    return re.sub(r"""[\s"'\\]""", "", text[end : end + 300].partition("\n")[0])
