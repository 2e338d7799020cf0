"""`fork gate run`."""

from collections.abc import Sequence
from pathlib import Path

from fork.check.uncommitted import has_uncommitted_edits
from fork.core.bases import BaseOptions, open_fork
from fork.core.fork_tree import ForkTree
from fork.core.progress import Progress
from fork.gate.probing import ProbeResult, chosen_probes, results_folder, run_probe
from fork.gate.records import FETCH_RECORDS, NOTES, no_probes, write_records
from fork.git.building import edit_tree
from fork.git.trees import EditedTree, Tree
from fork.model.errors import Refused
from fork.model.findings import Finding, Rule, errors_in, status_of
from fork.model.report import Report, Row
from fork.model.wording import count, short
from fork.patches.applying import DoesNotApply, apply_patches
from fork.patches.exporting import source_tree
from fork.patches.series import read_series


def probed_tree(fork: ForkTree, progress: Progress) -> Tree:
    """What a build of this commit would see."""
    if fork.config.is_overlay:
        return source_tree(
            open_fork(fork, BaseOptions(progress=progress.transient)), with_fork=True
        )
    if fork.config.patches_applied:
        return fork.tree
    series = read_series(fork.tree, fork.config.url or "")
    if errors := errors_in(series.findings):
        raise Refused.of(errors)
    try:
        return edit_tree(fork.tree, apply_patches(EditedTree(fork.tree, {}), series.patches))
    except DoesNotApply as failure:
        hint = "`fork check` names the patch."
        raise Refused(
            Rule.PATCH_DOES_NOT_APPLY, "the series does not apply", hint, detail=str(failure)
        ) from None


def run_gate(
    fork: ForkTree,
    names: Sequence[str],
    artifact: str | None,
    parent: Path | None,
    progress: Progress,
) -> Report:
    probes = chosen_probes(fork.config.gate, names)
    results: list[ProbeResult] = []
    report = Report(findings=[] if probes else [no_probes()])
    if probes:
        source, folder = probed_tree(fork, progress), results_folder(fork.repo, parent)
        env = {"FORK_TAG": fork.locked_base().tag, "FORK_ARTIFACT": artifact or ""}
        for number, probe in enumerate(probes, 1):
            progress.step(
                f"[{number}/{len(probes)}] {probe.name}: running; its log is "
                f"{folder / probe.name / 'log'}"
            )
            results.append(result := run_probe(probe, source, env, folder))
            write_records(fork, [result], artifact)
            progress.step(
                f"[{number}/{len(probes)}] {probe.name}: {result.outcome} in {result.seconds:.1f} s"
            )
    report.findings += [failure(result) for result in results if not result.has_passed]
    report.status = status_of(report.findings)
    passed = sum(result.has_passed for result in results)
    verdict = (
        "failed"
        if report.findings
        else "passed"
        if len(probes) == len(fork.config.gate.probes)
        else "passed in part"
    )
    report.headline = (
        f"Gate {verdict}: {passed} of {count(len(probes), 'probe')} on tree {short(fork.tree.oid)}"
    )
    report.add_section(
        "Probes",
        [
            Row(r.name, f"{r.outcome.replace('-', ' ')} in {r.seconds:.1f} s: {r.reason}")
            for r in results
        ],
        None,
    )
    if not report.findings:
        report.next_steps.append(f"publish the record: git push origin {NOTES}")
        report.next_steps.append(f"if that is rejected, first: {FETCH_RECORDS}")
    report.data |= {"passed": not report.findings, "tree": fork.tree.oid, "artifact": artifact}
    report.data["probes"] = [result.as_json() for result in results]
    if probes and fork.commit == fork.repo.find_commit("HEAD") and has_uncommitted_edits(fork):
        report.findings.append(
            Rule.UNCOMMITTED_EDITS.note(
                "uncommitted edits were not probed",
                "Commit them first.",
            )
        )
    return report


def failure(result: ProbeResult, where: str = "") -> Finding:
    rule = Rule.PROBE_MISMATCH if result.outcome == "mismatch" else Rule.PROBE_FAILED
    return rule.error(
        f"{result.name}{where}: {result.reason}",
        f"Its log is {result.log}",
        detail=result.tail,
    )
