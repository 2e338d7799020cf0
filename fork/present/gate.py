from collections.abc import Mapping
from typing import cast

from fork.core.fork_tree import ForkTree
from fork.gate.compare import Compared, Comparison
from fork.gate.metrics import Metric
from fork.gate.probing import PASSING, ProbeResult
from fork.gate.records import FETCH_RECORDS, NOTES, GateState
from fork.model.findings import Finding, Status, errors_in, status_of
from fork.model.wording import count, short
from fork.output.report import Report, Row, TestCase
from fork.present.schema import Json, fields
from fork.present.several import combined

_SHARED_KEYS = ("tree", "artifact", "old", "new")


def present_gate_run(
    fork: ForkTree, artifact: str | None, results: list[ProbeResult], findings: list[Finding]
) -> Report:
    has_passed, passed = not errors_in(findings), sum(each.has_passed for each in results)
    verdict = (
        "passed" if {x.name for x in results} >= set(fork.config.gate.gating) else "passed in part"
    )
    score = f"{passed} of {count(len(results), 'probe')} on tree {short(fork.tree.oid)}"
    report = Report(
        f"Gate {verdict if has_passed else 'failed'}: {score}",
        status_of(findings),
        findings=findings,
    )
    rows, records = [], []
    for each in results:
        outcome, seconds = each.outcome.replace("-", " "), round(each.seconds, 3)
        rows.append(
            Row(
                each.name,
                f"{outcome} in {each.seconds:.1f} s: {each.reason}{_aside(each.is_gating)}",
            )
        )
        places = {"log": str(each.log), "output": str(each.output)}
        records.append(
            fields(each, "name outcome reason")
            | {"seconds": seconds, "gating": each.is_gating, **places}
        )
        failure = (
            None
            if each.has_passed or not each.is_gating
            else (each.outcome, each.reason, each.tail)
        )
        output = f"{each.outcome}: {each.reason}\nLog: {each.log}"
        report.cases.append(TestCase(each.name, seconds, output, failure))
    report.add_section("Probes", rows, limit=None)
    if has_passed:
        report.next_steps.append(f"publish the record: git push origin {NOTES}")
        report.next_steps.append(f"if that is rejected, first: {FETCH_RECORDS}")
    report.data = {
        "passed": has_passed,
        "tree": fork.tree.oid,
        "artifact": artifact,
        "probes": records,
    }
    return report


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
            (f"{r.outcome} at {str(r.time)[:19]}Z" if r else "no record") + _aside(name in gating),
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


def present_comparison(old: ForkTree, new: ForkTree, compared: Compared) -> Report:
    folder, diff, probes, findings = compared
    differing = sum(not each.agrees for each in probes)
    arms = " against ".join(f"{short(x.commit or '')} ({x.locked_base().name})" for x in (old, new))
    headline = f"{arms}: the output differs for {differing} of {count(len(probes), 'probe')}"
    if silent := sum(each.identical is None and each.agrees for each in probes):
        headline += f", and {silent:,} wrote nothing to $FORK_OUTPUT"
    status = (
        Status.NO
        if any(each.gating and not each.agrees for each in probes)
        else status_of(findings)
    )
    report = Report(headline, status, [f"Logs and output are in {folder}"], findings=findings)
    if diff is not None:
        text = "differs" if diff else "is the same on both arms"
        report.add_section("Stack", [Row(new.config.gate.stack, text, diff=diff)])
    report.add_section("Probes", list(map(_comparison_row, probes)), limit=None)
    keys = "name old_outcome new_outcome identical differing diff comparable agrees gating"
    report.data = {
        "stack": None if diff is None else {"identical": not diff, "diff": diff},
        "old": old.commit,
        "new": new.commit,
        "probes": [
            fields(each, f"{keys} old_seconds new_seconds ratio")
            | {"metrics": list(map(_metric_json, each.metrics))}
            for each in probes
        ],
    }
    return report


def _comparison_row(each: Comparison) -> Row:
    output = {
        True: "the output is identical",
        False: f"the output differs: {', '.join(each.differing)}",
        None: "it wrote no output files, so nothing was compared",
    }[each.identical]
    is_close = each.agrees and each.identical is False
    output = "the metrics are within their tolerances" if is_close else output
    output = "it wrote no metrics.json" if each.metrics and each.identical is None else output
    notes = list(map(_describe_metric, each.metrics))
    if each.ratio is not None:
        times = f"median {each.old_seconds:.3f} s, then {each.new_seconds:.3f} s"
        caveat = "" if each.comparable else "; not comparable, since the outputs differ"
        notes.append(f"{times}; ratio {each.ratio:.2f}{caveat}")
    text = f"{each.old_outcome}, then {each.new_outcome}; {output}{_aside(each.gating)}"
    return Row(each.name, text, notes, "" if is_close else each.diff)


def _aside(is_gating: bool) -> str:
    return "" if is_gating else " (does not gate)"


def _describe_metric(metric: Metric) -> str:
    old, new = (
        "no number" if each is None else f"{each:.12g}" for each in (metric.old, metric.new)
    )
    verdict = "within" if metric.is_within else "not within"
    return f"{metric.name}: {old}, then {new}; {verdict} {metric.tolerance}"


def _metric_json(metric: Metric) -> Json:
    verdict: Json = {"tolerance": str(metric.tolerance), "within": metric.is_within}
    return fields(metric, "name old new") | verdict


def present_several_gates(reports: Mapping[str, Report]) -> Report:
    failed = sum(each.status is not Status.OK for each in reports.values())
    headline = f"The probes of all {len(reports)} upstreams pass"
    headline = (
        f"The probes of {failed} of {len(reports)} upstreams do not pass" if failed else headline
    )
    whole = combined(reports, headline, {"passed": False})
    probes = [
        probe | {"upstream": label}
        for label, each in reports.items()
        for probe in cast(list[Json], each.data.get("probes", []))
    ]
    shared = {k: v for x in reports.values() for k, v in x.data.items() if k in _SHARED_KEYS}
    whole.data |= shared | {"passed": not failed, "probes": probes}
    return whole
