"""What outweighs "aligned" in a review: the gate, errors, waivers, stray patches, workflows."""

from fork.model.findings import Finding, Rule, errors_in
from fork.model.paths import Changes
from fork.model.wording import count
from fork.output.report import Concern, Report, Row, Section
from fork.output.text import place_of
from fork.present.gate import present_gate_state
from fork.review.review import Effects


def add_concerns(report: Report, effects: Effects, findings: list[Finding]) -> None:
    standing, waived = effects.preflight
    waived_rows = [_row(x, f"waived: {waiver}") for waiver, found in waived.items() for x in found]
    waived_rows += [Row(waiver, "see the sync's commit") for waiver in waived if not waived[waiver]]
    _add(report, "Errors of the preflight", [_row(each, each.rule) for each in standing])
    _add(report, "Errors that were waived", waived_rows)
    report.in_sections = [*standing, *(each for found in waived.values() for each in found)]
    report.data["waived"] = list(waived)

    report.sections += run_sections(effects.runs, effects.run_diffs)
    report.data["changed_runs"] = list(effects.runs)

    gate = effects.gate and present_gate_state(effects.gate)
    report.data["gate"] = gate and gate.data
    gate_errors = errors_in(gate.findings) if gate else []
    if gate:
        hints = dict.fromkeys(each.hint for each in gate_errors)
        _add(report, "Gate", [Row("", gate.headline, list(hints)), *gate.sections[0].rows])

    has_failed = any(each.rule is Rule.PROBE_FAILED for each in gate_errors)
    astray = sum(each.verb in ("moved", "ambiguous") for each in effects.patches)
    is_blind = any(each.rule is Rule.BASE_UNREADABLE for each in findings)
    worst_first = [
        (has_failed, "The gate failed", True),
        (standing, f"The preflight found {count(len(standing), 'error')}", True),
        (waived_rows, f"{count(len(waived_rows), 'error was', 'errors were')} waived", False),
        (effects.is_downgrade, "The base goes back to an older one", False),
        (is_blind, "There is no readable fork to compare with", False),
        (astray, f"{count(astray, 'patch', 'patches')} may land on other code", False),
        (effects.runs, "What the forge runs has changed", False),
        (gate_errors, "The gate has not passed yet", False),
    ]
    for rank, (holds, words, is_failure) in enumerate(worst_first):
        if holds:
            report.lead_with(Concern(rank, words, is_failure))
            return


def run_sections(changes: Changes, diffs: dict[str, str]) -> list[Section]:
    rows = [
        Row(path, "is new here" if change.old is None else change.verb, diff=diffs.get(path, ""))
        for path, change in changes.items()
    ]
    title = "Workflows and local actions that change"
    return [Section(title, rows, None, is_urgent=True, has_whole_diffs=True)] if rows else []


def _row(finding: Finding, cause: str) -> Row:
    notes = [finding.hint] if finding.hint else []
    return Row(place_of(finding), f"{finding.message} ({cause})", notes, finding.detail)


def _add(report: Report, title: str, rows: list[Row]) -> None:
    report.sections += [Section(title, rows, None, is_urgent=True)] if rows else []
