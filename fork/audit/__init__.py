"""Holds the keys that the fork sets against upstream's source."""

from enum import auto
from typing import NamedTuple

from fork.capabilities import Capability
from fork.findings import RuleId
from fork.parsing.schema import Document, Key, list_of, pattern_template, record
from fork.patterns import Pattern


class AuditRule(RuleId):
    SETTING_REMOVED = auto()
    SETTING_VALUE_REMOVED = auto()
    SETTING_CODE_CHANGED = auto()
    SETTING_MISSPELT = auto()
    SETTINGS_UNREAD = auto()
    SETTING_UNCONFIRMED = auto()
    DEFAULT_CHANGED = auto()
    UNSET_DEFAULT_CHANGED = auto()
    AUDIT_EMPTY = auto()
    BAD_SETTINGS = auto()


class Audit(NamedTuple):
    files: tuple[str, ...]
    against: tuple[Pattern, ...]
    line: int


def _summary(audits: tuple[Audit, ...]) -> dict[str, str]:
    return {
        "audit": ", ".join(path for each in audits for path in each.files),
        "audit.against": ", ".join(str(x) for each in audits for x in each.against),
    }


_RULE = record(Audit, {"files": list_of(pattern_template), "against": Document.patterns})
AUDIT = Key("audit", list_of(_RULE), _summary, has_placeholders=True)

CAPABILITY = Capability(
    keys=[AUDIT],
    preflight="fork.audit.audit:preflight_settings",
    waivable=[AuditRule.SETTING_REMOVED, AuditRule.SETTING_VALUE_REMOVED],
    json={"preflight": {"settings": []}},
)
