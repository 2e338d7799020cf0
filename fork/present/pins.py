from collections.abc import Sequence

from fork.core.fork import Fork
from fork.model.criteria import Assessment
from fork.model.findings import Finding, status_of
from fork.model.lock import Base
from fork.model.wording import count, describe_age, shell_word
from fork.output.report import Report, Row
from fork.pins.edit import PinEdit
from fork.pins.files.editing import Ending
from fork.pins.listing import ListedPin
from fork.pins.verify import Installed
from fork.present.schema import (
    base_json,
    describe_assessment,
    describe_retirement,
    endings_json,
    fields,
    pin_json,
    verdict_json,
)


def present_pins(fork: Fork, at: Base, pins: list[ListedPin], findings: list[Finding]) -> Report:
    report = Report(
        f"{count(len(pins), 'pin')}, judged at {at}", status_of(findings), findings=findings
    )
    rows, records = [], []
    for pin, assessment, age, first in pins:
        notes = [f"{pin.reason} ({describe_age(age)})", assessment.evidence]
        notes += [f"first met in {first.name}"] if first else []
        rows.append(Row(pin.spec, describe_assessment(assessment), notes))
        history = {"age_days": age, "first_release": first and first.name}
        records.append(pin_json(pin) | verdict_json(assessment) | history)
        if assessment.is_due and at == fork.base:
            report.next_steps.append(f"fork pins retire {shell_word(pin.name)}")
    report.add_section("Pins", rows, limit=None)
    report.data = {"at": base_json(at), "pins": records}
    return report


def present_added_pin(added: PinEdit) -> Report:
    pin, [path], findings, endings = added
    report = Report(
        f"Added the pin {pin.spec} to {path}",
        findings=findings,
        data={"added": pin_json(pin) | endings_json(endings)},
    )
    if endings:
        report.add_section("Its files, and what retiring it would do at this base", _rows(endings))
    else:
        report.add_section("Its files", [Row(str(pattern)) for pattern in pin.files])
    report.next_steps.append(f"`git add {path} && fork check --staged`, then commit")
    return report


def present_moved_pin(moved: PinEdit) -> Report:
    verb = "is now" if moved.files else "is already"
    return _edited(f"The pin {moved.pin.name} {verb} {moved.pin.spec}", moved, "set")


def present_removed_pin(removed: PinEdit) -> Report:
    return _edited(f"The pin {removed.pin.spec} is no longer tracked", removed, "removed")


def present_retired_pin(base: Base, retired: PinEdit, assessment: Assessment) -> Report:
    pin = retired.pin
    report = _edited(f"Retired the pin {describe_retirement(pin)}", retired, "retired")
    report.data["retired"] = (
        pin_json(pin) | verdict_json(assessment) | endings_json(retired.endings)
    )
    report.lines.append(f"{pin.until} is {assessment.label} at {base.name}: {assessment.evidence}")
    return report


def _edited(headline: str, edit: PinEdit, key: str) -> Report:
    report = Report(headline, findings=edit.findings, data={key: pin_json(edit.pin)})
    explained = {each.path for each in edit.endings}
    others = [Row(path) for path in edit.files if path not in explained]
    report.add_section("Edited", [*_rows(edit.endings), *others])
    report.next_steps += ["look at `git diff`, then commit"] if edit.files else []
    return report


def _rows(endings: Sequence[Ending]) -> list[Row]:
    return [Row(each.path, f"{each.how}: {each.reason}") for each in endings]


def present_installed(python: str, pins: list[Installed], findings: list[Finding]) -> Report:
    headline = (
        f"{sum(each.holds is True for each in pins)} of {count(len(pins), 'pin')} hold in {python}"
    )
    report = Report(headline, status_of(findings), findings=findings)
    unchecked = "not checked: it names no version for this interpreter"
    rows = [
        Row(pin.spec, f"holds: {version} is installed" if holds else unchecked)
        for pin, version, holds in pins
        if holds is not False
    ]
    report.add_section("Pins", rows, limit=None)
    report.data["pins"] = [
        fields(x.pin, "name spec") | {"installed": x.version, "holds": x.holds} for x in pins
    ]
    return report
