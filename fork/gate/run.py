"""`fork gate run`."""

from collections.abc import Sequence
from pathlib import Path

from fork.check.uncommitted import has_uncommitted_edits
from fork.core.bases import BaseOptions, open_fork
from fork.core.fork_tree import ForkTree
from fork.core.progress import Progress
from fork.core.series import read_series
from fork.core.source import Source
from fork.gate.probing import ProbeResult, chosen_probes, results_folder, run_probe
from fork.gate.records import no_probes, write_records
from fork.git.trees import EditedTree, Tree
from fork.model.errors import Refused
from fork.model.findings import Finding, Rule, errors_in
from fork.patches.applying import DoesNotApply, apply_patches
from fork.patches.check import patched_source


def probed_tree(fork: ForkTree, progress: Progress) -> Tree:
    """What a build of this commit would see. Only an overlay needs upstream for that."""
    if fork.config.is_overlay:
        return patched_source(open_fork(fork, BaseOptions(progress=progress.transient))).tree()
    if fork.config.patches_applied:
        return fork.tree
    series = read_series(fork.tree, fork.places, fork.config.url or "")
    if errors := errors_in(series.findings):
        raise Refused.of(errors)
    try:
        patched = apply_patches(EditedTree(fork.tree, {}), series.patches)
    except DoesNotApply as failure:
        message, hint = "the series does not apply", "`fork check` names the patch."
        raise Refused(Rule.PATCH_DOES_NOT_APPLY, message, hint, detail=str(failure)) from None
    return Source(fork.tree, patched=patched).tree()


def run_gate(
    fork: ForkTree,
    names: Sequence[str],
    artifact: str | None,
    parent: Path | None,
    progress: Progress,
) -> tuple[list[ProbeResult], list[Finding]]:
    probes, results = chosen_probes(fork.config, names), []
    if not probes:
        return [], [no_probes(fork)]
    source, folder = probed_tree(fork, progress), results_folder(fork.repo, parent)
    env = fork.locked_base().env | {"FORK_ARTIFACT": artifact or ""}
    for number, probe in enumerate(probes, 1):
        label = f"[{number}/{len(probes)}] {probe.name}"
        progress.step(f"{label}: running; its log is {folder / probe.name / 'log'}")
        results.append(result := run_probe(probe, source, env, folder))
        write_records(fork, [result], artifact)
        progress.step(f"{label}: {result.outcome} in {result.seconds:.1f} s")
    findings = [failure(result) for result in results if not result.has_passed]
    if fork.commit == fork.repo.find_commit("HEAD") and has_uncommitted_edits(fork):
        message = "uncommitted edits were not probed"
        findings.append(Rule.UNCOMMITTED_EDITS.note(message, "Commit them first."))
    return results, findings


def failure(result: ProbeResult, where: str = "") -> Finding:
    rule = Rule.PROBE_MISMATCH if result.outcome == "mismatch" else Rule.PROBE_FAILED
    message = f"{result.name}{where}: {result.reason}"
    return rule.error(message, f"Its log is {result.log}", detail=result.tail)
