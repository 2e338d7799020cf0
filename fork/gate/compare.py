"""`fork gate compare`: the same probes on two revisions of the fork."""

import os
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from fork.core.fork_tree import ForkTree
from fork.core.progress import Progress
from fork.core.shell import run_command
from fork.gate.outputs import diff_lines, differing_files, files_in
from fork.gate.probing import ProbeResult, chosen_probes, results_folder, run_probe
from fork.gate.records import no_probes
from fork.gate.run import failure, probed_tree
from fork.git.trees import Tree
from fork.git.worktrees import scratch_checkout
from fork.model.errors import Refused
from fork.model.findings import Rule, Status, errors_in
from fork.model.gate_config import DEFAULT_TIMEOUT, Probe
from fork.model.paths import CONFIG
from fork.model.report import Report, Row
from fork.model.wording import count, short
from fork.pins.check import pins_in

MAX_DIFF_LINES = 20

Turn = tuple[ProbeResult, ProbeResult]  # one run of the old arm, and one of the new


class Side(NamedTuple):
    name: str
    fork: ForkTree
    source: Tree

    @property
    def env(self) -> dict[str, str]:
        return {"FORK_TAG": self.fork.locked_base().tag}


class Comparison(NamedTuple):
    """Its fields are JSON keys."""

    name: str
    old_outcome: str
    new_outcome: str
    identical: bool | None  # None: neither arm wrote a file
    differing: list[str]
    diff: str
    comparable: bool
    old_seconds: float | None = None
    new_seconds: float | None = None
    ratio: float | None = None


def compare(
    old: ForkTree,
    new: ForkTree,
    names: Sequence[str],
    runs: int,
    parent: Path | None,
    progress: Progress,
) -> Report:
    """Both arms run the new revision's probes, so that both are measured alike."""
    probes = chosen_probes(new.config.gate, names)
    if not probes:
        raise Refused.of([no_probes()])
    arms = [
        Side(name, fork, probed_tree(fork, progress)) for name, fork in (("old", old), ("new", new))
    ]
    folder = results_folder(new.repo, parent)
    report = _compare_stacks(arms, new.config.gate.stack, folder)
    results = [_take_turns(probe, arms, runs, folder, progress) for probe in probes]
    for arm, result in (pair for each in results for pair in zip(arms, each[-1], strict=True)):
        if not result.has_passed:
            report.findings.append(failure(result, f" on the {arm.name} arm"))
    comparisons = list(map(_compare_turns, results))
    differing = sum(each.identical is False for each in comparisons)
    report.status = Status.NO if differing or errors_in(report.findings) else Status.OK
    labels = [f"{short(arm.fork.commit or '')} ({arm.fork.locked_base().tag})" for arm in arms]
    report.headline = (
        f"{labels[0]} against {labels[1]}: the output differs for {differing} of "
        f"{count(len(probes), 'probe')}"
    )
    if silent := sum(each.identical is None for each in comparisons):
        report.headline += f", and {silent:,} wrote nothing to $FORK_OUTPUT"
    report.lines.append(f"Logs and output are in {folder}")
    report.add_section("Probes", list(map(_row, comparisons)), limit=None)
    report.data |= {
        "old": old.commit,
        "new": new.commit,
        "probes": [c._asdict() for c in comparisons],
    }
    return report


def _take_turns(
    probe: Probe, arms: list[Side], runs: int, folder: Path, progress: Progress
) -> list[Turn]:
    """A first turn, which warms up, and then the timed ones, until a run does not pass."""

    def run(arm: Side, turn: int) -> ProbeResult:
        stage = f"run {turn} of {runs}" if turn else "first run"
        progress.step(f"{probe.name}, {arm.name}: {stage}")
        return run_probe(probe, arm.source, arm.env, folder / f"{arm.name}-{turn}")

    turns: list[Turn] = []
    while len(turns) <= runs and (not turns or all(each.has_passed for each in turns[-1])):
        turns.append((run(arms[0], len(turns)), run(arms[1], len(turns))))
    return turns


def _compare_turns(turns: list[Turn]) -> Comparison:
    old, new = turns[-1]
    differing = {
        path: diff_lines(f"old/{path}", a.output / path, f"new/{path}", b.output / path)
        for a, b in turns
        for path in differing_files(a.output, b.output)
    }
    have_passed = old.has_passed and new.has_passed
    comparison = Comparison(
        name=old.name,
        old_outcome=old.outcome,
        new_outcome=new.outcome,
        identical=not differing if differing or files_in(old.output) else None,
        differing=list(differing),
        diff="\n".join([line for lines in differing.values() for line in lines][:MAX_DIFF_LINES]),
        comparable=have_passed and not differing,
    )
    if len(turns) == 1 or not have_passed:
        return comparison
    before, after = (median(turn[arm].seconds for turn in turns[1:]) for arm in (0, 1))
    return comparison._replace(old_seconds=before, new_seconds=after, ratio=after / before)


def _row(each: Comparison) -> Row:
    output = {
        True: "the output is identical",
        False: f"the output differs: {', '.join(each.differing)}",
        None: "it wrote no output files, so nothing was compared",
    }[each.identical]
    notes = []
    if each.ratio is not None:
        times = f"median {each.old_seconds:.3f} s, then {each.new_seconds:.3f} s"
        caveat = "" if each.comparable else "; not comparable, since the outputs differ"
        notes.append(f"{times}; ratio {each.ratio:.2f}{caveat}")
    return Row(
        each.name, f"{each.old_outcome}, then {each.new_outcome}; {output}", notes, each.diff
    )


def _compare_stacks(arms: list[Side], command: str, folder: Path) -> Report:
    report = Report(data={"stack": None})
    if not command:
        return report
    logs = [folder / f"{arm.name}.stack" for arm in arms]
    for arm, log in zip(arms, logs, strict=True):
        with scratch_checkout(arm.source) as checkout:
            ran = run_command(command, checkout, arm.env, DEFAULT_TIMEOUT, log)
        # The checkout's name is new each time, and is no difference between the arms.
        log.write_bytes(log.read_bytes().replace(os.fsencode(checkout), b"<checkout>"))
        if ran.code != 0:
            message = f"the stack command {ran.describe()} on the {arm.name} arm"
            report.findings.append(
                Rule.STACK_FAILED.error(message, f"Its log is {log}", CONFIG, detail=ran.tail())
            )
    if report.findings:
        return report
    diff = "\n".join(diff_lines("old", logs[0], "new", logs[1]))
    report.add_section(
        "Stack", [Row(command, "differs" if diff else "is the same on both arms", diff=diff)]
    )
    report.data["stack"] = {"identical": not diff, "diff": diff}
    promised = [(arm.fork.lock, {pin.spec for pin in pins_in(arm.fork.tree)}) for arm in arms]
    if not diff and promised[0] != promised[1]:
        message = "both arms have the same stack, though their pins or bases differ"
        hint = (
            "They may share one environment, and then this compares nothing. Have each arm "
            "install its own."
        )
        report.findings.append(Rule.SAME_STACK.warning(message, hint))
    return report
