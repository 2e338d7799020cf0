"""The pins' part in a sync: those that are due retire."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from fork.criteria.judge import Judge
from fork.findings import Finding, Refused
from fork.git.workfiles import FileEdits
from fork.lifetime import Assessment, Judgement
from fork.patterns import Pattern
from fork.pins.files.editing import Ending
from fork.pins.format import Pin, parse_pins, with_changed_pins
from fork.pins.retiring import (
    Surroundings,
    find_pin,
    leftovers,
    locks_of,
    retirement,
    retirement_of,
)
from fork.plan import Prober, Step, Upgrade

# Runs the `regenerate` rules of these files. None if one fails.
Relock = Callable[[Upgrade, Collection[str]], Upgrade | None]


class JudgedPin(NamedTuple):
    pin: Pin
    assessment: Assessment
    is_retired: bool
    endings: Sequence[Ending] = ()


def pins_of(upgrade: Upgrade) -> list[Pin]:
    return parse_pins(upgrade.read(upgrade.config.places.pins), upgrade.config.places)


def follow_renamed_files(upgrade: Upgrade, renamed: Mapping[str, str]) -> Step[None]:
    """For a pin in an `edit` file that upstream has moved."""
    places, moves = upgrade.config.places, {Pattern(a): Pattern(b) for a, b in renamed.items()}
    changed = [
        pin._replace(files=tuple(moves.get(path, path) for path in pin.files))
        for pin in (pins_of(upgrade) if moves else ())
        if moves.keys() & pin.files
    ]
    if changed:
        listing = with_changed_pins(upgrade.read(places.pins) or b"", changed, places)
        upgrade = upgrade.with_contents({places.pins: listing})
    return Step(upgrade, None)


def retire_due_pins(
    upgrade: Upgrade, judge: Judge, keep: Sequence[str], prober: Prober | None, relock: Relock
) -> Step[list[JudgedPin]]:
    pins, findings = pins_of(upgrade), list[Finding]()
    held_back = [find_pin(pins, name) for name in keep]
    judge.prepare(pin.until for pin in pins)
    assessments = {pin: judge.judge(pin.until) for pin in pins}
    retired, edits, endings = list[Pin](), FileEdits(), defaultdict[str, list[Ending]](list)

    def around() -> Surroundings:
        return Surroundings(upgrade.build, upgrade.config, upgrade.old.upstream.tree(upgrade.new))

    def retire(due: list[Pin]) -> None:
        nonlocal upgrade
        if due:
            done = retirement(due, around(), upgrade.read)
            upgrade = upgrade.with_contents(done.edits)
            edits.update(done.edits)
            retired.extend(done.retired)
            for ending in done.endings:
                endings[ending.pin].append(ending)
            findings.extend(map(Finding.as_warning, done.refusals))

    def probe(pin: Pin, name: str) -> Judgement:
        assert prober
        changes, config = retirement_of(pin, around(), upgrade.read).edits, upgrade.config
        unlocked = upgrade.with_contents(changes)
        # With the old version still locked, a probe would pass for the wrong reason.
        locks = locks_of([pin], changes, unlocked.build, config)
        for path in locks:
            if not (config.is_regenerated(path) or path.endswith(".sum")):
                return Judgement(
                    "unknown", f"{path} locks its version, and has no `regenerate` rule"
                )
        if not (without := relock(unlocked, locks)):
            return Judgement("unknown", "a `regenerate` rule fails without it")
        for path in locks_of([pin], {}, without.build, config):
            return Judgement("unknown", f"{path} keeps its version, even when regenerated")
        return prober(name, without.build, upgrade.new)

    free = [pin for pin in pins if pin not in held_back]
    retire([pin for pin in free if assessments[pin].is_due])
    # One at a time and last, so that each probe sees what the others' retirement has left.
    for pin in (pin for pin in free if prober and pin.until.has("probe")):
        try:
            assessments[pin] = judge.judge(pin.until, partial(probe, pin))
            retire([pin] if assessments[pin].is_due else [])
        except Refused as unsafe_edit:
            findings.append(unsafe_edit.findings[0].as_warning())
    findings += leftovers(retired, edits, upgrade.build, upgrade.config, regenerates=True)
    names = {pin.name for pin in retired}
    judged = [JudgedPin(x, assessments[x], x.name in names, endings[x.name]) for x in pins]
    return Step(upgrade, judged, findings)
