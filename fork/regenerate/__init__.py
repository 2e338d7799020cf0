"""Files that a command derives, such as lock files, are made anew at each sync."""

from enum import auto
from typing import NamedTuple

from fork.capabilities import Capability
from fork.findings import RuleId
from fork.parsing.schema import Document, Key, list_of, record, seconds
from fork.patterns import Pattern

DEFAULT_TIMEOUT = 1800.0


class RegenerateRule(RuleId):
    REGENERATE_FAILED = auto()
    REGENERATE_STRAY = auto()
    REGENERATE_RESET = auto()


class Regenerate(NamedTuple):
    paths: tuple[Pattern, ...]
    run: str
    timeout: float
    line: int


def _summary(rules: tuple[Regenerate, ...]) -> dict[str, str]:
    settings = {}
    for number, rule in enumerate(rules, 1):
        settings[f"regenerate.{number}.run"] = rule.run
        settings[f"regenerate.{number}.paths"] = ", ".join(map(str, rule.paths))
    return settings


_RULE = record(
    Regenerate,
    required={"paths": Document.patterns, "run": Document.text},
    optional={"timeout": seconds(DEFAULT_TIMEOUT)},
)
REGENERATE = Key("regenerate", list_of(_RULE), _summary)

CAPABILITY = Capability(
    keys=[REGENERATE],
    finish="fork.regenerate.run:regenerate_all",
    json={"sync": {"regenerated": []}},
)
