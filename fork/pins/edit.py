"""`fork pins add` and `retire`."""

from collections.abc import Sequence

from fork.core.fork import Fork
from fork.core.upgrade import Prober
from fork.core.workfiles import WorkFiles, require_within
from fork.criteria.judge import Judge, require_due
from fork.git.building import store_files
from fork.model.criteria import Assessment, Judgement, Lifetime, parse_criteria
from fork.model.errors import BadInput, Refused, from_the_command_line
from fork.model.findings import Finding, Rule
from fork.model.patterns import Pattern
from fork.model.pins import Pin, normalised, with_pin
from fork.model.wording import excerpt
from fork.model.yaml_nodes import MAX_BYTES
from fork.patches.check import patched_source
from fork.pins.check import files_holding, missing_specs
from fork.pins.mentions import requirements_in
from fork.pins.retiring import find_pin, retirement


def add_pin(
    fork: Fork,
    spec: str,
    name: str | None,
    reason: str,
    until: Sequence[str],
    files: Sequence[Pattern],
) -> tuple[Pin, list[Finding]]:
    requirement, path = next(requirements_in(spec), None), fork.places.pins
    name = name or (requirement.name if requirement else None)
    if not name:
        message = f"{excerpt(spec)} is no requirement with a version"
        raise BadInput(Rule.BAD_USAGE, message, "Write one such as torch==2.12.0, or give --name.")
    if not reason.strip():
        raise BadInput(Rule.BAD_USAGE, "a pin needs a reason", "Give one with --reason WHY.")
    with from_the_command_line():
        lifetime = Lifetime(criterion for text in until for criterion in parse_criteria(text))
    for present in fork.pins:
        if normalised(present.name) == normalised(name):
            message = f"already has the pin {present.name}"
            hint = "Edit it there, or give another --name."
            raise Refused(Rule.DUPLICATE_ENTRY, message, hint, path, present.line)
    pin = Pin(name, spec.strip(), " ".join(reason.split()), tuple(files), lifetime)
    pin = pin._replace(files=pin.files or files_holding(pin, fork.source({}), fork.places))
    work = WorkFiles(fork.repo)
    content = with_pin(work.read(path), pin, fork.places)
    require_within(path, content, MAX_BYTES)
    hint = "Write it there before you commit, or the check fails."
    findings = [each.as_warning()._replace(hint=hint) for each in missing_specs(fork, pin)]
    if not pin.files:
        hint = "Write it in a fork-owned file, and list that under the pin's `files`."
        findings.append(Rule.PIN_MISSING.warning(f"no file holds {pin.spec}", hint, path))
    work.write({path: content})
    return pin, findings


def retire_pin(
    fork: Fork, name: str, prober: Prober | None, *, unmet: bool
) -> tuple[Pin, Assessment, list[str]]:
    """Also returns the files that it edited."""
    pin, work = find_pin(fork.pins, name), WorkFiles(fork.repo)
    edits = retirement(pin, fork.source({}), fork.places, work.read)

    def probe(probe_name: str) -> Judgement:
        assert prober
        source = patched_source(fork).with_files(store_files(fork.repo, fork.owned, edits))
        return prober(probe_name, source, fork.base)

    assessment = Judge(fork.upstream, fork.base).judge(pin.until, probe if prober else None)
    if not (assessment.is_up_to_a_person or unmet):  # such a person has just decided
        hint = "Add --probes to run its probe. " if pin.until.has("probe") and not prober else ""
        hint += "If you know better, add --unmet."
        message = f"{pin.spec} stays: {pin.until} is {assessment.label} at {fork.base.name}"
        require_due(assessment, message, hint, fork.places.pins, pin.line)
    work.write(edits)
    return pin, assessment, list(edits)
