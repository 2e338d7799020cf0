"""`fork gate run`."""

from collections.abc import Sequence
from pathlib import Path

from fork.check.places import submodule_mismatches
from fork.check.uncommitted import has_uncommitted_edits
from fork.core.bases import BaseOptions, open_fork
from fork.core.fork_tree import ForkTree
from fork.core.progress import Progress
from fork.core.series import read_series
from fork.core.source import Source
from fork.core.workspace import Workspace
from fork.gate.probing import ProbeResult, chosen_probes, results_folder, run_probe
from fork.gate.records import no_probes, write_records
from fork.git.trees import EditedTree
from fork.model.errors import Refused
from fork.model.findings import Finding, Rule, errors_in
from fork.patches.applying import DoesNotApply, apply_patches
from fork.patches.check import patched_source


def workspace_of(fork: ForkTree, progress: Progress) -> Workspace:
    """What a build of this commit would see. Upstream is asked only where that takes its files."""
    if fork.config.patches_applied:
        return Workspace.holding(fork.tree, fork.places)
    if not fork.config.holds_upstream or fork.config.rewrites:
        opened = open_fork(fork, BaseOptions(progress=progress.transient))
        if errors := submodule_mismatches(opened):
            raise Refused.of(errors)
        return Workspace.of(patched_source(opened), fork.places)
    series = read_series(fork.tree, fork.places, fork.config.url or "")
    if errors := errors_in(series.findings):
        raise Refused.of(errors)
    try:
        patched = apply_patches(EditedTree(fork.tree, {}), series.patches)
    except DoesNotApply as failure:
        message, hint = "the series does not apply", "`fork check` names the patch."
        raise Refused(Rule.PATCH_DOES_NOT_APPLY, message, hint, detail=str(failure)) from None
    return Workspace.holding(Source(fork.tree, patched=patched).tree(), fork.places)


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
    workspace, folder = workspace_of(fork, progress), results_folder(fork.repo, parent)
    env = fork.locked_base().env | {"FORK_ARTIFACT": artifact or ""}
    for number, probe in enumerate(probes, 1):
        label = f"[{number}/{len(probes)}] {probe.name}"
        progress.step(f"{label}: running; its log is {folder / probe.name / 'log'}")
        results.append(result := run_probe(probe, workspace, env, folder))
        write_records(fork, [result], artifact)
        progress.step(f"{label}: {result.outcome} in {result.seconds:.1f} s")
    findings = [failure(result) for result in results if not result.has_passed]
    findings += [] if fork.config.gate.gating else [no_probes(fork)]
    if fork.commit == fork.repo.find_commit("HEAD") and has_uncommitted_edits(fork):
        message = "uncommitted edits were not probed"
        findings.append(Rule.UNCOMMITTED_EDITS.note(message, "Commit them first."))
    return results, findings


def failure(result: ProbeResult, where: str = "") -> Finding:
    rule = Rule.PROBE_MISMATCH if result.outcome == "mismatch" else Rule.PROBE_FAILED
    message = f"{result.name}{where}: {result.reason}"
    finding = rule.error(message, f"Its log is {result.log}", detail=result.tail)
    return finding if result.is_gating else finding.as_warning()
