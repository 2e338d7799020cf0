"""The gate's records, as `gate verify` and a review show them."""

from fork.findings import errors_in, status_of
from fork.gate import PROBES, GateRule
from fork.gate.probing import PASSING
from fork.gate.run import GateState, verify
from fork.output.report import Concern, Report, Row, Section, Weight
from fork.plan import PullRequest
from fork.wording import count, short


def review_gate(request: PullRequest, report: Report) -> Concern | None:
    if not request.after.config[PROBES]:
        return None
    gate = present_gate_state(verify(request.after, None))
    errors = errors_in(gate.findings)
    hints = list(dict.fromkeys(each.hint for each in errors))
    report.data["gate"] = gate.data
    rows = [Row("", gate.headline, hints), *gate.sections[0].rows]
    report.sections.append(Section("Gate", rows, None, is_urgent=True))
    if any(each.rule is GateRule.PROBE_FAILED for each in errors):
        return Concern(Weight.FAILED, "The gate failed")
    return Concern(Weight.PENDING, "The gate has not passed yet") if errors else None


def present_gate_state(state: GateState) -> Report:
    tree, artifact, latest, findings, gating = state
    passed = sum(record is not None and record.outcome in PASSING for record in latest.values())
    score = f"{passed} of {count(len(latest), 'probe')} on record as passed for tree {short(tree)}"
    report = Report(
        f"{'Gated' if state.has_passed else 'Not gated'}: {score}",
        status_of(findings),
        findings=findings,
    )
    rows = [
        Row(
            name,
            (f"{r.outcome} at {str(r.time)[:19]}Z" if r else "no record")
            + note_on_gating(name in gating),
        )
        for name, r in latest.items()
    ]
    report.add_section("Probes", rows, limit=None)
    probes = [
        {"name": n, "outcome": r and r.outcome, "time": r and r.time, "gating": n in gating}
        for n, r in latest.items()
    ]
    report.data = {"passed": state.has_passed, "tree": tree, "artifact": artifact, "probes": probes}
    return report


def note_on_gating(is_gating: bool) -> str:
    return "" if is_gating else " (does not gate)"
