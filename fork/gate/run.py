"""`fork gate run`."""

from collections.abc import Sequence
from pathlib import Path

from fork.build import workspace_of
from fork.check.uncommitted import has_uncommitted_edits
from fork.core.fork_tree import ForkTree
from fork.core.progress import Progress
from fork.gate.probing import ProbeResult, chosen_probes, results_folder, run_probe
from fork.gate.records import no_probes, ungated, write_records
from fork.model.findings import Finding, Rule


def run_gate(
    fork: ForkTree,
    together: Sequence[ForkTree],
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
    findings += ungated(fork, together)
    if fork.commit == fork.repo.find_commit("HEAD") and has_uncommitted_edits(fork):
        message = "uncommitted edits were not probed"
        findings.append(Rule.UNCOMMITTED_EDITS.note(message, "Commit them first."))
    return results, findings


def failure(result: ProbeResult, where: str = "") -> Finding:
    rule = Rule.PROBE_MISMATCH if result.outcome == "mismatch" else Rule.PROBE_FAILED
    message = f"{result.name}{where}: {result.reason}"
    finding = rule.error(message, f"Its log is {result.log}", detail=result.tail)
    return finding if result.is_gating else finding.as_warning()
