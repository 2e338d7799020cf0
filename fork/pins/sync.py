"""The pins' part in a sync: those that are due retire."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from fork.core.upgrade import Prober, Step, Upgrade
from fork.criteria.judge import Judge
from fork.model.criteria import Assessment, Judgement
from fork.model.errors import Refused
from fork.model.pins import Pin, parse_pins
from fork.pins.retiring import find_pin, retirement


class JudgedPin(NamedTuple):
    pin: Pin
    assessment: Assessment
    is_retired: bool


def pins_of(upgrade: Upgrade) -> list[Pin]:
    return parse_pins(upgrade.read(upgrade.config.places.pins), upgrade.config.places)


def retire_due_pins(
    upgrade: Upgrade, judge: Judge, keep: Sequence[str], prober: Prober | None
) -> Step[list[JudgedPin]]:
    pins, judged, findings = pins_of(upgrade), [], []
    held_back = [find_pin(pins, name) for name in keep]
    judge.prepare(pin.until for pin in pins)

    def without(pin: Pin) -> Upgrade:
        edits = retirement(pin, upgrade.source, upgrade.config.places, upgrade.read)
        return upgrade.with_contents(edits)

    def probe(pin: Pin, name: str) -> Judgement:
        assert prober
        return prober(name, without(pin).source, upgrade.new)

    for pin in pins:
        assessment, is_retired = judge.judge(pin.until), False
        try:
            if prober and pin not in held_back:
                assessment = judge.judge(pin.until, partial(probe, pin))
            if assessment.is_due and pin not in held_back:
                upgrade, is_retired = without(pin), True
        except Refused as unsafe_edit:
            findings.append(unsafe_edit.findings[0].as_warning())
        judged.append(JudgedPin(pin, assessment, is_retired))
    return Step(upgrade, judged, findings)
