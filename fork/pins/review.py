"""What a pull request does to the pins."""

from collections.abc import Iterator
from typing import NamedTuple

from fork.criteria.judge import Judge
from fork.findings import Finding
from fork.lifetime import Assessment
from fork.output.json import describe_verdict, verdict_json
from fork.output.report import MAX_ROWS, Report, Row
from fork.paths import Places
from fork.pins import PinRule
from fork.pins.format import Pin, pin_json, pins_in
from fork.plan import PullRequest
from fork.tree import Fork


class PinChange(NamedTuple):
    pin: Pin
    earlier: Pin | None
    assessment: Assessment
    is_retired: bool


def review_pins(request: PullRequest, report: Report) -> None:
    changes = _changes(request.before, request.after, request.judge)
    report.findings += _retired_early(changes, request.after.places)
    _add_pins(report, changes)


def _changes(before: Fork | None, after: Fork, judge: Judge) -> list[PinChange]:
    was = {pin.name: pin for pin in pins_in(before)} if before else {}
    now = {pin.name: pin for pin in pins_in(after)}
    same = {name for name in was.keys() & now.keys() if was[name].says_the_same_as(now[name])}
    changed = [pin for name, pin in (was | now).items() if name not in same]
    judge.prepare(pin.until for pin in changed)
    return [PinChange(p, was.get(p.name), judge.judge(p.until), p.name not in now) for p in changed]


def _retired_early(changes: list[PinChange], places: Places) -> Iterator[Finding]:
    for pin, _, assessment, is_retired in changes:
        if is_retired and not (assessment.is_due or assessment.is_up_to_a_person):
            message = f"the pin {pin.label} is gone, though {pin.until} is {assessment.label}"
            yield PinRule.RETIRED_EARLY.warning(message, "Ask why.", places.pins)


def _add_pins(report: Report, changes: list[PinChange]) -> None:
    rows, records = [], []
    for pin, old, assessment, is_retired in changes:
        verb, notes = (
            "retired" if is_retired else "changed" if old else "added",
            describe_verdict(assessment),
        )
        if old and not is_retired:
            notes.append(f"was {old.label} in {', '.join(map(str, old.files))}, until {old.until}")
        rows.append(Row(pin.label, f"{verb}: {pin.reason}", notes))
        records.append(pin_json(pin) | {"change": verb} | verdict_json(assessment))
    report.add_section("Pins", rows, MAX_ROWS)
    report.data["pins"] = records
