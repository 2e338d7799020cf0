"""`fork gate compare`: the same probes on two revisions of the fork."""

import difflib
import filecmp
import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

from fork.core.commands import run_command
from fork.core.snapshot import Snapshot
from fork.core.voice import Voice
from fork.gate.probing import ProbeResult, chosen_probes, results_folder, run_probe
from fork.gate.records import no_probes
from fork.gate.running import failure, probed_tree
from fork.git.trees import Tree
from fork.git.worktrees import scratch_checkout
from fork.model.errors import Refused
from fork.model.findings import Finding, Status, errors_in
from fork.model.gate_config import DEFAULT_TIMEOUT, Probe
from fork.model.paths import CONFIG
from fork.model.report import Report, Row
from fork.model.wording import count, short
from fork.pins.check import pins_in

MAX_DIFF_LINES = 20
MAX_DIFFED_BYTES = 1 << 20


class Arm(NamedTuple):
    name: str
    fork: Snapshot
    source: Tree

    @property
    def env(self) -> dict[str, str]:
        return {"FORK_TAG": self.fork.base().tag}


def compare(
    old: Snapshot, new: Snapshot, names: Sequence[str], runs: int, parent: Path | None, voice: Voice
) -> Report:
    """Both arms run the new revision's probes, so that both are measured alike."""
    probes = chosen_probes(new.config.gate, names)
    if not probes:
        raise Refused.of([no_probes()])
    arms = [
        Arm(name, fork, probed_tree(fork, voice)) for name, fork in (("old", old), ("new", new))
    ]
    folder = results_folder(new.repo, parent)
    report = _compare_stacks(arms, new.config.gate.stack, folder)
    rows, records = [], []
    for probe in probes:
        row, record = _compare_probe(
            probe, _take_turns(probe, arms, runs, folder, voice), report.findings
        )
        rows.append(row)
        records.append(record)
    differing = sum(record["identical"] is False for record in records)
    report.status = Status.NO if differing or errors_in(report.findings) else Status.OK
    labels = [f"{short(arm.fork.commit or '')} ({arm.fork.base().tag})" for arm in arms]
    report.headline = (
        f"{labels[0]} against {labels[1]}: the output differs for {differing} of "
        f"{count(len(probes), 'probe')}"
    )
    if silent := sum(record["identical"] is None for record in records):
        report.headline += f", and {silent:,} wrote nothing to $FORK_OUTPUT"
    report.lines.append(f"Logs and output are in {folder}")
    report.add_section("Probes", rows, limit=None)
    report.data |= {"old": old.commit, "new": new.commit, "probes": records}
    return report


def _take_turns(
    probe: Probe, arms: list[Arm], runs: int, folder: Path, voice: Voice
) -> list[list[ProbeResult]]:
    """For each arm: a first run, which warms up, and then the timed ones."""
    results: list[list[ProbeResult]] = [[] for _ in arms]
    for turn in range(runs + 1):
        for arm, own in zip(arms, results, strict=True):
            voice.step(
                f"{probe.name}, {arm.name}: "
                + (f"run {turn} of {runs}" if turn else "warm-up" if runs else "running")
            )
            own.append(run_probe(probe, arm.source, arm.env, folder / f"{arm.name}-{turn}"))
        if not all(own[-1].has_passed for own in results):
            break
    return results


def _compare_probe(
    probe: Probe, results: list[list[ProbeResult]], findings: list[Finding]
) -> tuple[Row, dict[str, object]]:
    old, new = (own[-1] for own in results)
    failures = [
        failure(result, f" on the {arm} arm")
        for arm, result in (("old", old), ("new", new))
        if not result.has_passed
    ]
    findings += failures
    files = sorted(_files_in(old.output) | _files_in(new.output))
    pairs = list(zip(*results, strict=True))
    differing = {
        path: (a.output, b.output) for a, b in pairs for path in _differing(a.output, b.output)
    }
    identical = not differing if files or differing else None
    text = {
        True: f"{count(len(files), 'output file')} identical",
        False: f"output differs: {', '.join(differing)}",
        None: "wrote no output files, so nothing was compared",
    }[identical]
    diff = [
        line
        for path, (a, b) in differing.items()
        for line in _diff(f"old/{path}", a / path, f"new/{path}", b / path)
    ]
    record: dict[str, object] = {
        "name": probe.name,
        "old_outcome": old.outcome,
        "new_outcome": new.outcome,
    }
    record |= {
        "identical": identical,
        "differing": list(differing),
        "diff": "\n".join(diff[:MAX_DIFF_LINES]),
    }
    record |= {
        "old_seconds": None,
        "new_seconds": None,
        "ratio": None,
        "comparable": not (differing or failures),
    }
    notes = []
    if len(pairs) > 1 and not failures:
        before, after = (median(result.seconds for result in own[1:]) for own in results)
        caveat = "; not comparable, since the outputs differ" if differing else ""
        notes.append(
            f"median of {len(pairs) - 1}: {before:.3f} s, then {after:.3f} s; ratio "
            f"{after / before:.2f}{caveat}"
        )
        record |= {"old_seconds": before, "new_seconds": after, "ratio": after / before}
    return Row(
        probe.name, f"{old.outcome}, then {new.outcome}; {text}", notes, str(record["diff"])
    ), record


def _compare_stacks(arms: list[Arm], command: str, folder: Path) -> Report:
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
                Finding(
                    "stack-failed", "error", message, f"Its log is {log}", CONFIG, detail=ran.tail()
                )
            )
    if report.findings:
        return report
    diff = "\n".join(_diff("old", logs[0], "new", logs[1]))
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
        report.findings.append(Finding("same-stack", "warning", message, hint))
    return report


def _files_in(folder: Path) -> set[str]:
    return {
        os.path.relpath(os.path.join(top, name), folder)
        for top, _, names in os.walk(folder, followlinks=True)
        for name in names
    }


def _differing(old: Path, new: Path) -> list[str]:
    _, unequal, unreadable = filecmp.cmpfiles(
        old, new, sorted(_files_in(old) | _files_in(new)), shallow=False
    )
    return sorted(unequal + unreadable)


def _diff(old_label: str, old: Path, new_label: str, new: Path) -> list[str]:
    contents = []
    for file in (old, new):
        if file.is_file() and file.stat().st_size > MAX_DIFFED_BYTES:
            return [f"{new_label} is too large to show"]
        contents.append(file.read_bytes() if file.is_file() else b"")
    if contents[0] != contents[1] and any(b"\0" in content for content in contents):
        return [f"{new_label} is binary"]
    before, after = (
        content.decode("utf-8", "backslashreplace").split("\n") for content in contents
    )
    return list(
        islice(difflib.unified_diff(before, after, old_label, new_label, n=1, lineterm=""), 200)
    )
