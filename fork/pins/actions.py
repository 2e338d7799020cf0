"""`fork pins list`, `add` and `retire`."""

from collections.abc import Sequence

from fork.core.draft import Prober, store, with_edits
from fork.core.fork import Fork
from fork.core.workfiles import WorkFiles, require_within
from fork.criteria.judge import Judge, first_releases, verdict_label
from fork.git.log import line_ages
from fork.git.network import Unreachable
from fork.model.criteria import CriterionError, Judgement, has_probe, parse_criteria, spell
from fork.model.errors import BadInput, CannotTell, Refused
from fork.model.findings import Rule, status_of
from fork.model.lock import Base
from fork.model.paths import PINS
from fork.model.patterns import Pattern
from fork.model.pins import Pin, normalised, with_pin
from fork.model.report import Report, Row
from fork.model.wording import count, describe_age, excerpt, shell_word
from fork.model.yaml_nodes import MAX_BYTES
from fork.patches.check import check_series
from fork.pins.check import files_holding, missing_specs, pins_in
from fork.pins.mentions import requirements_in
from fork.pins.retiring import find_pin, retirement


def list_pins(fork: Fork, at: Base) -> Report:
    pins, judge = pins_in(fork.tree), Judge(fork.upstream, at)
    report = Report(f"{count(len(pins), 'pin')}, judged at {at}")
    judge.prepare(pin.until for pin in pins)
    try:
        first = first_releases(fork.upstream, at, (pin.until for pin in pins), look_back=True)
    except Unreachable as error:
        first, report.findings = {}, error.findings
    ages = line_ages(fork.tree, fork.commit, PINS) if pins else {}
    rows, records = [], []
    for pin in pins:
        judgement, release = judge.judge(pin.until), first.get(pin.until)
        notes = [f"{pin.reason} ({describe_age(ages.get(pin.line))})", judgement.evidence]
        notes += [f"first met in {release}"] if release else []
        rows.append(
            Row(pin.spec, f"until {spell(pin.until)}: {verdict_label(pin.until, judgement)}", notes)
        )
        records.append(
            pin.as_json()
            | judgement._asdict()
            | {"age_days": ages.get(pin.line), "first_release": release}
        )
        if judgement.verdict == "met" and at == fork.base:
            report.next_steps.append(f"fork pins retire {shell_word(pin.name)}")
    report.add_section("Pins", rows, limit=None)
    report.status = status_of(report.findings)
    report.data |= {"at": at.as_json(), "pins": records}
    return report


def add_pin(
    fork: Fork,
    spec: str,
    name: str | None,
    reason: str,
    until: Sequence[str],
    files: Sequence[Pattern],
) -> Report:
    requirement = next(requirements_in(spec), None)
    name = name or (requirement.name if requirement else None)
    if not name:
        raise BadInput(
            Rule.BAD_USAGE,
            f"{excerpt(spec)} is no requirement with a version",
            "Write one such as torch==2.12.0, or give --name.",
        )
    if not reason.strip():
        raise BadInput(Rule.BAD_USAGE, "a pin needs a reason", "Give one with --reason WHY.")
    try:
        criteria = tuple(criterion for text in until for criterion in parse_criteria(text))
    except CriterionError as error:
        raise BadInput(Rule.BAD_USAGE, str(error), error.hint) from None
    for present in pins_in(fork.tree):
        if normalised(present.name) == normalised(name):
            raise Refused(
                Rule.DUPLICATE_ENTRY,
                f"already has the pin {present.name}",
                "Edit it there, or give another --name.",
                PINS,
                present.line,
            )
    pin = Pin(name, spec.strip(), " ".join(reason.split()), tuple(files), criteria)
    pin = pin._replace(files=pin.files or files_holding(pin, fork.tree, fork.owned))
    work = WorkFiles(fork.repo)
    content = with_pin(work.read(PINS), pin)
    require_within(PINS, content, MAX_BYTES)

    report = Report(f"Added the pin {pin.spec} to {PINS}", data={"added": pin.as_json()})
    report.add_section("Its files", [Row(str(pattern)) for pattern in pin.files])
    hint = "Write it there before you commit, or the check fails."
    report.findings += [f._replace(severity="warning", hint=hint) for f in missing_specs(fork, pin)]
    if not pin.files:
        hint = "Write it in a fork-owned file, and list that under the pin's `files`."
        report.findings.append(Rule.PIN_MISSING.warning(f"no file holds {pin.spec}", hint, PINS))
    report.next_steps.append(f"git add {PINS} && fork check --staged, then commit")
    work.write({PINS: content})
    return report


def retire_pin(fork: Fork, name: str, prober: Prober | None, *, unmet: bool) -> Report:
    pin, work = find_pin(pins_in(fork.tree), name), WorkFiles(fork.repo)
    edits = retirement(pin, fork.tree, fork.owned, work.read)

    def probe(probe_name: str) -> Judgement:
        assert prober
        owned = with_edits(fork.owned, store(fork.repo, fork.owned, edits))
        source = fork.source_tree(check_series(fork).patched, owned)
        return prober(probe_name, source, fork.base)

    judgement = Judge(fork.upstream, fork.base).judge(pin.until, probe if prober else None)
    label = verdict_label(pin.until, judgement)
    # A manual criterion is a person's to decide, and a person has just done so.
    if label not in ("met", "manual") and not unmet:
        hint = "If you know better, add --unmet."
        hint = (
            f"Add --probes to run its probe. {hint}"
            if has_probe(pin.until) and not prober
            else hint
        )
        error = Refused if judgement.verdict == "unmet" else CannotTell
        message = (
            f"{pin.spec} stays: {spell(pin.until)} is {label} at {fork.base.tag}: "
            f"{judgement.evidence}"
        )
        raise error(Rule.CRITERION_NOT_MET, message, hint, PINS, pin.line)
    work.write(edits)
    report = Report(
        f"Retired the pin {pin.spec}", data={"retired": pin.as_json() | judgement._asdict()}
    )
    report.lines.append(f"{spell(pin.until)} is {label} at {fork.base.tag}: {judgement.evidence}")
    report.add_section("Edited", [Row(path) for path in edits])
    report.next_steps.append("look at `git diff`, then commit")
    return report
