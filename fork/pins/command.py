"""`fork pins list`."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import click

from fork.cli import common, options
from fork.cli.editing import typed_lifetime, until_option, warning_if_met, writing
from fork.commands import Command
from fork.criteria.judge import Judge, first_releases
from fork.findings import Finding, status_of
from fork.gate.run import prober
from fork.git.log import line_ages
from fork.git.network import Unreachable
from fork.ledger.edit import typed_pattern
from fork.lifetime import Assessment
from fork.lock import Base
from fork.output.json import base_json, describe_assessment, fields, verdict_json
from fork.output.report import Report, Row
from fork.pins.edit import PinEdit, add_pin, remove_pin, retire_pin, set_pin
from fork.pins.files.editing import Ending
from fork.pins.format import Pin, describe_retirement, pin_json, pins_in
from fork.pins.retiring import endings_json
from fork.pins.verify import Installed, verify
from fork.tree import Fork
from fork.wording import count, describe_age


class ListedPin(NamedTuple):
    pin: Pin
    assessment: Assessment
    age_days: int | None
    first_release: Base | None  # that meets it


@click.group("pins", cls=common.ListingGroup)
def command() -> None:
    """Edits go to the work tree, for you to commit."""


@command.command("list")
@options.at
@options.listing_rev
@options.offline
@common.reporting()
def list_(at: str | None, rev: str | None) -> Report:
    """List the pins, with their verdicts and the first release that meets each."""

    fork = common.fork_at(rev)
    base = common.base_named(fork, at)
    return present_pins(fork, base, *list_pins(fork, base))


@command.command("add")
@click.argument("spec")
@click.option("--reason", metavar="TEXT", required=True, help="What breaks without the pin.")
@until_option("When it ends.", required=True, multiple=True)
@click.option("--then", metavar="TEXT", help="What takes the spec's place then. Default: its name.")
@click.option(
    "--file",
    "files",
    metavar="PATH",
    multiple=True,
    help="A file that holds it. Default: the fork's files that do.",
)
@click.option("--name", metavar="NAME", help="The pin's name. Default: the package's.")
@options.offline
@common.reporting()
@writing
def add(
    spec: str,
    reason: str,
    until: tuple[str, ...],
    then: str | None,
    files: tuple[str, ...],
    name: str | None,
) -> Report:
    """Track a pin such as transformers==5.14.1, python:3.12.4 or lodash@4.17.20."""
    lifetime, paths = typed_lifetime(*until), list(map(typed_pattern, files))
    added = add_pin(common.fork_at(), spec, name, reason, lifetime, paths, then)
    return warning_if_met(present_added_pin(added), str(lifetime))


@command.command("set")
@click.argument("name", shell_complete=options.complete_pins)
@click.argument("spec")
@options.offline
@common.reporting()
@writing
def set_(name: str, spec: str) -> Report:
    """Move a pin to another SPEC, in all of its files and in pins.yaml."""
    return present_moved_pin(set_pin(common.fork_at(), name, spec))


@command.command("remove")
@click.argument("name", shell_complete=options.complete_pins)
@options.offline
@common.reporting()
@writing
def remove(name: str) -> Report:
    """Stop tracking a pin. Its files stay as they are."""
    return present_removed_pin(remove_pin(common.fork_at(), name))


@command.command("retire")
@click.argument("name", shell_complete=options.complete_pins)
@click.option("--unmet", is_flag=True, help="Retire it though its criterion is not met.")
@options.probes
@options.offline
@common.reporting()
@writing
def retire(name: str, unmet: bool, probes: bool) -> Report:
    """Let go of a pin that is met, in its files and in pins.yaml."""
    fork = common.fork_at()
    probing = prober(fork.config, common.progress()) if probes else None
    return present_retired_pin(fork.base, *retire_pin(fork, name, probing, unmet=unmet))


@command.command("verify")
@click.option("--python", metavar="PATH", required=True, help="The environment's interpreter.")
@click.option("--rev", metavar="REV", default="HEAD", help="Read the pins of this commit.")
@common.reporting()
def verify_(python: str, rev: str) -> Report:
    """Hold a real environment against the pins."""
    python = common.from_start(python) if os.sep in python else python
    fork = common.open_tree(rev)
    report = present_installed(python, *verify(fork, python))
    return common.noting_edits(report, fork, lambda path: path == fork.places.pins)


def present_pins(fork: Fork, at: Base, pins: list[ListedPin], findings: list[Finding]) -> Report:
    report = Report(
        f"{count(len(pins), 'pin')}, judged at {at}", status_of(findings), findings=findings
    )
    rows, records = [], []
    for pin, assessment, age, first in pins:
        notes = [f"{pin.reason} ({describe_age(age)})", assessment.evidence]
        notes += [f"first met in {first.name}"] if first else []
        rows.append(Row(pin.label, describe_assessment(assessment), notes))
        history = {"age_days": age, "first_release": first and first.name}
        records.append(pin_json(pin) | verdict_json(assessment) | history)
        if assessment.is_due and at == fork.base:
            report.next_steps.append(str(Command("pins retire", pin.name)))
    report.add_section("Pins", rows, limit=None)
    report.data = {"at": base_json(at), "pins": records}
    return report


def present_added_pin(added: PinEdit) -> Report:
    pin, [path], findings, endings = added
    report = Report(
        f"Added the pin {pin.label} to {path}",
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
    return _edited(f"The pin {moved.pin.name} {verb} {moved.pin.label}", moved, "set")


def present_removed_pin(removed: PinEdit) -> Report:
    return _edited(f"The pin {removed.pin.label} is no longer tracked", removed, "removed")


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
        Row(pin.label, f"holds: {version} is installed" if holds else unchecked)
        for pin, version, holds in pins
        if holds is not False
    ]
    report.add_section("Pins", rows, limit=None)
    report.data["pins"] = [
        fields(x.pin, "name spec") | {"installed": x.version, "holds": x.holds} for x in pins
    ]
    return report


def list_pins(fork: Fork, at: Base) -> tuple[list[ListedPin], list[Finding]]:
    pins = pins_in(fork)
    judge, lifetimes = Judge(fork.upstream, at), [pin.until for pin in pins]
    judge.prepare(lifetimes)
    try:
        first, findings = first_releases(fork.upstream, at, lifetimes, look_back=True), []
    except Unreachable as error:
        first, findings = {}, error.findings
    # No release of upstream's is the first to have a dependency's fix.
    first = {until: base for until, base in first.items() if not all(x.url for x in until)}
    ages = line_ages(fork.tree, fork.commit, fork.places.pins) if pins else {}
    listed = [
        ListedPin(pin, judge.judge(pin.until), ages.get(pin.line), first.get(pin.until))
        for pin in pins
    ]
    return listed, findings
