"""Which of upstream's known vulnerabilities the fork still has."""

from collections.abc import Mapping
from enum import auto
from typing import NamedTuple

from fork.capabilities import Capability, Verb
from fork.findings import RuleId
from fork.parsing.schema import Document, Key
from fork.parsing.yaml_nodes import Node


class AdvisoryRule(RuleId):
    ADVISORY_REOPENED = auto()
    ADVISORY_OPENED = auto()
    DATABASE_UNREACHABLE = auto()
    BAD_ADVISORY = auto()
    UNKNOWN_ADVISORY = auto()
    FIX_UNKNOWN = auto()


class Settings(NamedTuple):
    database: str
    not_affected: Mapping[str, str]  # each id's reason


def _settings(document: Document, node: Node | None) -> Settings:
    fields = document.fields(node, required=(), optional=("database", "not_affected"))
    reasons = {
        name.upper(): document.shaped(reason, r"(?s)\s*\S.*", "the reason")
        for name, reason in document.named(fields.get("not_affected")).items()
    }
    return Settings(document.text(fields.get("database")), reasons)


def _summary(settings: Settings) -> dict[str, str]:
    reasons = {f"advisories.not_affected.{x}": why for x, why in settings.not_affected.items()}
    return {"advisories.database": settings.database} | reasons


ADVISORIES = Key("advisories", _settings, _summary)

CAPABILITY = Capability(
    keys=[ADVISORIES],
    is_asked_for=lambda config: bool(config.package),
    preflight="fork.advisories.moves:preflight_advisories",
    review="fork.advisories.moves:review_advisories",
    outlook="fork.advisories.moves:show_outlook",
    verb=Verb(
        "advisories", "fork.advisories.command", "Say which known vulnerabilities the fork has."
    ),
    waivable=[AdvisoryRule.ADVISORY_REOPENED],
    json={verb: {"advisories": None} for verb in ("sync", "review", "status", "report")},
)
