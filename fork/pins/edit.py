"""`fork pins add`, `set`, `remove` and `retire`."""

from collections.abc import Sequence
from itertools import filterfalse
from typing import NamedTuple

from fork.commands import Command
from fork.criteria.judge import Judge, require_due
from fork.findings import BadInput, Finding, Refused, Rule
from fork.git.building import store_files
from fork.git.workfiles import FileEdits, WorkFiles, require_within
from fork.lifetime import Assessment, Judgement, Lifetime
from fork.parsing.text import TextFile
from fork.parsing.yaml_nodes import MAX_BYTES
from fork.patches.check import check_series, patched_build
from fork.patterns import Pattern
from fork.pins import PinRule
from fork.pins.check import missing_specs, with_their_files
from fork.pins.files.editing import Ending
from fork.pins.format import Pin, pins_in, with_changed_pins, with_pin, without_pins
from fork.pins.mentions import mentions_of, package_of
from fork.pins.retiring import (
    Held,
    PinFiles,
    Surroundings,
    find_pin,
    leftovers,
    retirement,
    retirement_of,
)
from fork.plan import Prober
from fork.tree import Fork
from fork.wording import excerpt, normalised


class PinEdit(NamedTuple):
    pin: Pin
    files: list[str]  # that were written
    findings: list[Finding]
    endings: Sequence[Ending] = ()  # of a pin that is added: those that it would have today


def add_pin(
    fork: Fork,
    spec: str,
    name: str | None,
    reason: str,
    until: Lifetime,
    files: Sequence[Pattern],
    then: str | None,
) -> PinEdit:
    spec, places, work = _one_line(spec, "a spec"), fork.places, WorkFiles(fork.repo)
    name, path = name or package_of(spec), places.pins
    if not name:
        message = f"{excerpt(spec)} is no name with a version"
        hint = "Write one such as torch==2.12.0 or python:3.12.4, or give --name."
        raise BadInput(Rule.BAD_USAGE, message, hint)
    if not reason.strip():
        raise BadInput(Rule.BAD_USAGE, "a pin needs a reason", "Give one with --reason WHY.")
    for present in pins_in(fork):
        if normalised(present.name) == normalised(name):
            message = f"already has the pin {present.name}"
            hint = f"Move it with `{Command('pins set')}`, or give another --name."
            raise Refused(Rule.DUPLICATE_ENTRY, message, hint, path, present.line)
    pin = Pin(name, spec, " ".join(reason.split()), tuple(files), until)
    pin = pin if then is None else pin._replace(then=_one_line(then, "--then"))
    [pin] = with_their_files([pin], fork.build({}), places)
    content = with_pin(work.read(path), pin, places)
    require_within(path, content, MAX_BYTES)
    hint = "Write it there before you commit, or the check fails."
    findings = [each.as_warning()._replace(hint=hint) for each in missing_specs(fork, [pin])]
    if not pin.files:
        hint = "Write it in a fork-owned or `edit` file, and list that under the pin's `files`."
        findings.append(PinRule.PIN_MISSING.warning(f"no file holds {pin.spec}", hint, path))
    work.write({path: content})
    if findings:
        return PinEdit(pin, [path], findings)
    expected = retirement([pin], _around(fork), work.read)
    for refusal in expected.refusals:  # now is the time to hear that it could not retire
        message = refusal.message.replace(" stays: ", " will stay when it is due: ", 1)
        findings.append(refusal.as_warning()._replace(message=message))
    return PinEdit(pin, [path], findings, expected.endings)


def set_pin(fork: Fork, name: str, spec: str) -> PinEdit:
    old, files = find_pin(pins_in(fork), name), PinFiles(_around(fork), WorkFiles(fork.repo).read)
    new = old._replace(spec=_one_line(spec, "a spec"))
    if package_of(old.spec) and not package_of(new.spec):
        hint = f"Give the whole spec, in the form of {old.spec}."
        raise BadInput(Rule.BAD_USAGE, f"{excerpt(spec)} is no name with a version", hint)
    edits = FileEdits()
    try:
        for path in filterfalse(files.is_locked, files.holding([old])):
            edits[path] = content = files.moved(path, old, new.spec)
            if not mentions_of(new, TextFile(content, path)):
                raise Held(old, f"this file would not hold {new.spec}", path, None, "")
    except Held as held:
        by_hand = f"Change the spec by hand, in its files and in {fork.places.pins}."
        raise Refused.of([held.finding(by_hand)._replace(hint=by_hand)]) from None
    edits[fork.places.pins] = with_changed_pins(files.listing, [new], fork.places)
    edits = {path: content for path, content in edits.items() if content != files.read(path)}
    return _write(fork, new, edits, [old] if edits else [])


def remove_pin(fork: Fork, name: str) -> PinEdit:
    pin, path = find_pin(pins_in(fork), name), fork.places.pins
    listing = without_pins(WorkFiles(fork.repo).read(path) or b"", [pin.name], fork.places)
    return _write(fork, pin, {path: listing}, [pin])


def retire_pin(
    fork: Fork, name: str, prober: Prober | None, *, unmet: bool
) -> tuple[PinEdit, Assessment]:
    pin = find_pin(pins_in(fork), name)
    edits, endings, *_ = retirement_of(pin, _around(fork), WorkFiles(fork.repo).read)

    def probe(probe_name: str) -> Judgement:
        assert prober
        build = patched_build(fork).with_files(store_files(fork.repo, fork.owned, edits))
        return prober(probe_name, build, fork.base)

    assessment = Judge(fork.upstream, fork.base).judge(pin.until, probe if prober else None)
    if not (assessment.is_up_to_a_person or unmet):  # such a person has just decided
        hint = "Add --probes to run its probe. " if pin.until.has("probe") and not prober else ""
        hint += "If you know better, add --unmet."
        message = f"{pin.spec} stays: {pin.until} is {assessment.label} at {fork.base.name}"
        require_due(assessment, message, hint, fork.places.pins, pin.line)
    return _write(fork, pin, edits, [pin])._replace(endings=endings), assessment


def _around(fork: Fork) -> Surroundings:
    build = fork.build(check_series(fork).patched)
    return Surroundings(build, fork.config, fork.upstream.tree(fork.base))


def _write(fork: Fork, pin: Pin, edits: FileEdits, ended: list[Pin]) -> PinEdit:
    build = fork.build({}).with_files(store_files(fork.repo, fork.owned, edits))
    findings = list(leftovers(ended, edits, build, fork.config, regenerates=False))
    WorkFiles(fork.repo).write(edits)
    return PinEdit(pin, list(edits), findings)


def _one_line(text: str, what: str) -> str:
    if len(text.strip().splitlines()) != 1:
        raise BadInput(Rule.BAD_USAGE, f"{what} is one line of text", "Give that line.")
    return text.strip()
