"""The language of exit criteria, shared by ledger entries, pins and patches."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from fork.model.patterns import Pattern
from fork.model.wording import excerpt, nearest

Verdict = Literal["met", "unmet", "unknown"]

EXAMPLES = {
    "commit": "commit:70b84f0bcb",
    "pr": "pr:4711",
    "release": "release:0.28.0",
    "requires": "requires:transformers>=5.15",
    "path": "path:docs/guide.md",
    "date": "date:2030-01-31",
    "probe": "probe:boots",
}
MANUAL = "manual"
MAX_JOINED = 32

# A comma inside a requirement's range or extras joins nothing.
_JOINING_COMMA = re.compile(r",(?!\s*[<>=!~])(?![\w\s,.-]{0,200}\])")


class CriterionError(ValueError):
    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message)
        self.hint = hint


class Criterion(NamedTuple):
    kind: str  # a key of EXAMPLES, or MANUAL
    value: str

    def __str__(self) -> str:
        return self.value if self.kind == MANUAL else f"{self.kind}:{self.value}"


Criteria = tuple[Criterion, ...]


class Judgement(NamedTuple):
    verdict: Verdict
    evidence: str


def spell(criteria: Iterable[Criterion]) -> str:
    return ",".join(map(str, criteria))


def parse_criteria(text: str) -> Criteria:
    parts = [part.strip() for part in _JOINING_COMMA.split(text, maxsplit=MAX_JOINED)]
    if len(parts) > MAX_JOINED:
        raise CriterionError(f"over {MAX_JOINED} criteria are joined", "Split the divergence.")
    if not all(parts):
        raise CriterionError("a criterion is empty", f"Write one such as {EXAMPLES['pr']}.")
    return tuple(map(_parse_criterion, parts))


def _parse_criterion(text: str) -> Criterion:
    kind, colon, value = (part.strip() for part in text.partition(":"))
    kind = kind.lower()
    if colon and kind in EXAMPLES:
        try:
            return Criterion(kind, _checked_value(kind, value))
        except ValueError:
            message = f"{excerpt(text)} is not a valid {kind} criterion"
            raise CriterionError(message, f"Write it like {EXAMPLES[kind]}.") from None
    if colon and (meant := nearest(kind, EXAMPLES, cutoff=0.72)):
        message = f"{excerpt(kind)} is not a kind of criterion"
        raise CriterionError(message, f"Did you mean {excerpt(f'{meant[0]}:{value}')}?")
    return Criterion(MANUAL, text)


def _checked_value(kind: str, value: str) -> str:
    match kind:
        case "commit":
            return _shaped(r"[0-9a-f]{4,64}", value.lower())
        case "pr":
            return _shaped(r"[1-9][0-9]{0,9}", value.removeprefix("#"))
        case "release":
            from packaging.version import Version

            Version(re.sub(r"^[A-Za-z/_-]*", "", value).replace("_", "."))
        case "requires":
            from packaging.requirements import Requirement

            Requirement(_shaped(r"[^(]*(\([^(]*){0,20}", value))  # its parser recurses on "("
        case "path":
            Pattern.parse(value)
        case "date":
            from datetime import date

            date.fromisoformat(_shaped(r"\d{4}-\d\d-\d\d", value))
    return _shaped(r".+", value)


def _shaped(shape: str, value: str) -> str:
    if not re.fullmatch(shape, value):
        raise ValueError(value)
    return value


def has_probe(criteria: Iterable[Criterion]) -> bool:
    return any(criterion.kind == "probe" for criterion in criteria)
