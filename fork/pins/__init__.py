"""Temporary pins: checking them, and retiring them when upstream has the fix."""

from enum import auto

from fork.capabilities import Capability, Verb
from fork.findings import RuleId
from fork.parsing.schema import Document, Key
from fork.parsing.yaml_nodes import Node
from fork.patterns import Pattern


class PinRule(RuleId):
    PIN_MISSING = auto()
    UNTRACKED_PIN = auto()
    PIN_NOT_REMOVED = auto()
    PIN_MENTIONED = auto()
    PIN_IN_LOCK_FILE = auto()
    PIN_CONFLICT = auto()
    PIN_VIOLATED = auto()
    RETIRED_EARLY = auto()
    BAD_PINS = auto()
    UNKNOWN_PIN = auto()


def _ignored(document: Document, node: Node | None) -> tuple[Pattern, ...]:
    return document.patterns(document.fields(node, optional=("ignore",)).get("ignore"))


IGNORED = Key("pins", _ignored, lambda paths: {"pins.ignore": ", ".join(map(str, paths))})

CAPABILITY = Capability(
    keys=[IGNORED],
    path=lambda places: places.pins,
    flags=["keep_pins"],
    check="fork.pins.check:check_pins",
    always_checks=True,  # for the pins that nobody tracks
    sync="fork.pins.sync:retire_due_pins",
    preflight="fork.pins.coherence:preflight_pins",
    finish="fork.pins.sync:report_still_locked",
    explain="fork.pins.sync:explain_retirements",
    review="fork.pins.review:review_pins",
    verb=Verb("pins", "fork.pins.command", "Work on temporary pins."),
    waivable=[PinRule.PIN_CONFLICT],
    json={verb: {"pins": []} for verb in ("sync", "preflight", "review")},
)
