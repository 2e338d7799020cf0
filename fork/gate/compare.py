"""`fork gate compare`: the same probes on two revisions of the fork."""

import os
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from fork.build import workspace_of
from fork.core.fork_tree import ForkTree
from fork.core.progress import Progress
from fork.core.shell import run_command
from fork.core.workspace import Workspace
from fork.gate.metrics import METRICS, Metric, compare_metrics
from fork.gate.outputs import diff_lines, differing_files, files_in
from fork.gate.probing import ProbeResult, chosen_probes, results_folder, run_probe
from fork.gate.records import no_probes
from fork.gate.run import failure
from fork.model.config import Config
from fork.model.errors import Refused
from fork.model.findings import Finding, Rule
from fork.model.gate_config import DEFAULT_TIMEOUT, Probe

MAX_DIFF_LINES = 20

Turn = tuple[ProbeResult, ProbeResult]  # one run of the old arm, and one of the new


class Arm(NamedTuple):
    name: str
    fork: ForkTree
    workspace: Workspace


class Comparison(NamedTuple):
    name: str
    old_outcome: str
    new_outcome: str
    identical: bool | None  # None: neither arm wrote a file
    differing: list[str]
    diff: str
    comparable: bool
    agrees: bool  # its files are identical, but for metrics that are within their tolerance
    gating: bool
    metrics: list[Metric]
    old_seconds: float | None = None
    new_seconds: float | None = None
    ratio: float | None = None


class Compared(NamedTuple):
    folder: Path  # of logs and output
    stack_diff: str | None  # None: no stack was compared
    probes: list[Comparison]
    findings: list[Finding]


def compare(
    old: ForkTree,
    new: ForkTree,
    names: Sequence[str],
    runs: int,
    parent: Path | None,
    progress: Progress,
) -> Compared:
    """Both arms run the new revision's probes, so that both are measured alike."""
    probes = chosen_probes(new.config, names)
    if not probes:
        raise Refused.of([no_probes(new)])
    arms = [
        Arm("old", old, workspace_of(old, progress)),
        Arm("new", new, workspace_of(new, progress)),
    ]
    folder = results_folder(new.repo, parent)
    stack_diff, findings = _compare_stacks(arms, new.config, folder)
    results = [_take_turns(probe, arms, runs, folder, progress) for probe in probes]
    for arm, result in (pair for each in results for pair in zip(arms, each[-1], strict=True)):
        if not result.has_passed:
            findings.append(failure(result, f" on the {arm.name} arm"))
    return Compared(folder, stack_diff, list(map(_compare_turns, probes, results)), findings)


def _take_turns(
    probe: Probe, arms: list[Arm], runs: int, folder: Path, progress: Progress
) -> list[Turn]:
    """A first turn, which warms up, and then the timed ones, until a run does not pass."""

    def run(arm: Arm, turn: int) -> ProbeResult:
        stage = f"run {turn} of {runs}" if turn else "first run"
        progress.step(f"{probe.name}, {arm.name}: {stage}")
        return run_probe(
            probe, arm.workspace, arm.fork.locked_base().env, folder / f"{arm.name}-{turn}"
        )

    turns: list[Turn] = []
    while len(turns) <= runs and (not turns or all(each.has_passed for each in turns[-1])):
        turns.append((run(arms[0], len(turns)), run(arms[1], len(turns))))
    return turns


def _compare_turns(probe: Probe, turns: list[Turn]) -> Comparison:
    old, new = turns[-1]
    differing = {
        path: diff_lines(f"old/{path}", a.output / path, f"new/{path}", b.output / path)
        for a, b in turns
        for path in differing_files(a.output, b.output)
    }
    have_passed, unexplained, metrics = (
        old.has_passed and new.has_passed,
        set(differing),
        list[Metric](),
    )
    if probe.tolerances:
        compared = [compare_metrics(probe.tolerances, a.output, b.output) for a, b in turns]
        metrics, agree = next((each for each in compared if not each.agree), compared[-1])
        unexplained = unexplained - {METRICS} if agree else unexplained | {METRICS}
    comparison = Comparison(
        name=old.name,
        old_outcome=old.outcome,
        new_outcome=new.outcome,
        identical=not differing if differing or files_in(old.output) else None,
        differing=list(differing),
        diff="\n".join([line for lines in differing.values() for line in lines][:MAX_DIFF_LINES]),
        comparable=have_passed and not unexplained,
        agrees=not unexplained,
        gating=probe.is_gating,
        metrics=metrics,
    )
    if len(turns) == 1 or not have_passed:
        return comparison
    before, after = (median(turn[arm].seconds for turn in turns[1:]) for arm in (0, 1))
    return comparison._replace(old_seconds=before, new_seconds=after, ratio=after / before)


def _compare_stacks(
    arms: list[Arm], config: Config, folder: Path
) -> tuple[str | None, list[Finding]]:
    if not config.gate.stack:
        return None, []
    logs, findings = [folder / f"{arm.name}.stack" for arm in arms], []
    for arm, log in zip(arms, logs, strict=True):
        with arm.workspace.checked_out() as (checkout, source):
            env = arm.fork.locked_base().env | source
            ran = run_command(config.gate.stack, checkout, env, DEFAULT_TIMEOUT, log)
        # The checkout's name is new each time, and is no difference between the arms.
        text = log.read_bytes().replace(os.fsencode(checkout), b"<checkout>")
        log.write_bytes(text.replace(os.fsencode(source["FORK_SOURCE"]), b"<source>"))
        if ran.code != 0:
            message = f"the stack command {ran.describe()} on the {arm.name} arm"
            hint, path = f"Its log is {log}", config.places.config
            findings.append(Rule.STACK_FAILED.error(message, hint, path, detail=ran.tail()))
    if findings:
        return None, findings
    diff = "\n".join(diff_lines("old", logs[0], "new", logs[1]))
    old, new = ((arm.fork.lock, {pin.spec for pin in arm.fork.pins}) for arm in arms)
    if not diff and old != new:
        message = "both arms have the same stack, though their pins or bases differ"
        hint = (
            "They may share one environment, and then this compares nothing. Have each arm "
            "install its own."
        )
        findings.append(Rule.SAME_STACK.warning(message, hint))
    return diff, findings
