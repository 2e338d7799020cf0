from collections.abc import Callable, Mapping, Sequence
from typing import cast

import click

from fork.cli import common, options
from fork.findings import Finding, Status, errors_in, status_of
from fork.gate import PROBES, STACK, names_that_gate
from fork.gate.compare import Compared, Comparison, Metric, compare
from fork.gate.probing import ProbeResult, chosen_probes
from fork.gate.review import note_on_gating, present_gate_state
from fork.gate.run import FETCH_RECORDS, NOTES, run_gate, verify
from fork.output.json import Json, fields
from fork.output.report import Report, Row, TestCase
from fork.output.several import combined
from fork.tree import ForkTree
from fork.urls import redact
from fork.wording import count, short

_output_option = click.option(
    "--output", metavar="DIR", help="Keep logs and output files under DIR."
)
_rev_option = click.option(
    "--rev", metavar="REV", default="HEAD", help="The commit, instead of HEAD."
)
_SHARED_KEYS = ("tree", "artifact", "old", "new")


def _not_empty(ctx: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is not None and not value.strip():  # an unset shell variable must not lift the tie
        raise click.BadParameter("it is empty")
    return value


_artifact_option = click.option(
    "--artifact",
    metavar="DIGEST",
    callback=_not_empty,
    help="The image or wheel that the record is tied to.",
)


@click.group("gate")
def command() -> None:
    pass


@command.command("run")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@_artifact_option
@_output_option
@_rev_option
@options.offline
@common.reporting("text", "json", "junit")
def run(names: tuple[str, ...], artifact: str | None, output: str | None, rev: str) -> Report:
    """Run the probes in temporary checkouts, and record the outcome."""
    forks, folder = common.open_trees(rev), common.typed_path(output)

    def run_one(fork: ForkTree, own: list[str]) -> Report:
        outcome = run_gate(fork, forks, own, artifact, folder, common.progress())
        return present_gate_run(fork, artifact, *outcome)

    return _for_each_gate(forks, names, run_one)


@command.command("verify")
@_artifact_option
@_rev_option
@common.reporting()
def verify_(artifact: str | None, rev: str) -> Report:
    """Pass only if every probe has a passing record for this tree."""
    forks = common.open_trees(rev)

    def verify_one(fork: ForkTree, _: list[str]) -> Report:
        report = present_gate_state(verify(fork, artifact, forks))
        return common.noting_edits(report, fork, lambda _: True)

    return _for_each_gate(forks, (), verify_one)


@command.command("compare")
@click.argument("old")
@click.argument("new", default="HEAD")
@click.option("--probe", "names", metavar="NAME", multiple=True, help="Run only this probe.")
@click.option(
    "--runs",
    metavar="N",
    type=click.IntRange(0),
    default=0,
    help="Time N runs of each, after a warm-up.",
)
@_output_option
@options.offline
@common.reporting("text", "json", "markdown")
def compare_(old: str, new: str, names: tuple[str, ...], runs: int, output: str | None) -> Report:
    """Run the probes on two revisions, and compare output and time."""

    def compare_one(after: ForkTree, own: list[str]) -> Report:
        # Where this upstream came later, any other one's workspace is the whole repository.
        olds = common.open_trees(old)
        before = next((x for x in olds if x.places.name == after.places.name), olds[0])
        compared = compare(before, after, own, runs, common.typed_path(output), common.progress())
        report = present_comparison(before, after, compared)
        return common.noting_edits(report, after, lambda _: True)

    return _for_each_gate(common.open_trees(new), names, compare_one)


def _for_each_gate(
    forks: Sequence[ForkTree],
    names: Sequence[str],
    work: Callable[[ForkTree, list[str]], Report],
) -> Report:
    """The upstreams that have probes, or these probes, each with its share of the names."""
    known = {x.places.name: [probe.name for probe in x.config[PROBES]] for x in forks}
    if unknown := [name for name in names if not any(name in each for each in known.values())]:
        chosen_probes(max(forks, key=lambda x: len(known[x.places.name])).config, unknown)
    own = {key: [name for name in names if name in each] for key, each in known.items()}
    chosen = {x.places.name: x for x in forks if (own if names else known)[x.places.name]}
    chosen = chosen or {forks[0].places.name: forks[0]}  # which says that it has no probes
    return common.for_each_upstream(
        forks[0].repo,
        [each.places for each in chosen.values()],
        lambda places: work(chosen[places.name], own[places.name]),
        present_several_gates,
    )


def present_gate_run(
    fork: ForkTree, artifact: str | None, results: list[ProbeResult], findings: list[Finding]
) -> Report:
    has_passed, passed = not errors_in(findings), sum(each.has_passed for each in results)
    verdict = (
        "passed"
        if {x.name for x in results} >= set(names_that_gate(fork.config[PROBES]))
        else "passed in part"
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
                f"{outcome} in {each.seconds:.1f} s: {each.reason}{note_on_gating(each.is_gating)}",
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
        report.add_section("Stack", [Row(redact(new.config[STACK]), text, diff=diff)])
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
    text = f"{each.old_outcome}, then {each.new_outcome}; {output}{note_on_gating(each.gating)}"
    return Row(each.name, text, notes, "" if is_close else each.diff)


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
