"""`fork gate compare`: the same probes on two revisions of the fork."""

import difflib
import filecmp
import json
import os
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

from fork.config import Config
from fork.findings import Finding, Refused
from fork.gate import DEFAULT_TIMEOUT, STACK, GateRule, Probe, Tolerance
from fork.gate.probing import ProbeResult, chosen_probes, results_folder, run_probe
from fork.gate.run import failure, no_probes
from fork.pins.format import pins_in
from fork.shell import run_command
from fork.tree import ForkTree
from fork.wording import Progress
from fork.workspace import Workspace, workspace_of

MAX_DIFF_LINES = 20

Turn = tuple[ProbeResult, ProbeResult]  # one run of the old arm, and one of the new

METRICS = "metrics.json"
MAX_BYTES = 16 << 20
MAX_DIFFED_BYTES = 1 << 20


class Arm(NamedTuple):
    name: str
    fork: ForkTree
    workspace: Workspace


class Metric(NamedTuple):
    name: str
    old: float | None  # None: that arm wrote no such number
    new: float | None
    tolerance: Tolerance
    is_within: bool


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
    if not config[STACK]:
        return None, []
    logs, findings = [folder / f"{arm.name}.stack" for arm in arms], []
    for arm, log in zip(arms, logs, strict=True):
        with arm.workspace.checked_out() as (checkout, source):
            env = arm.fork.locked_base().env | source
            ran = run_command(config[STACK], checkout, env, DEFAULT_TIMEOUT, log)
        # The checkout's name is new each time, and is no difference between the arms.
        text = log.read_bytes().replace(os.fsencode(checkout), b"<checkout>")
        log.write_bytes(text.replace(os.fsencode(source["FORK_SOURCE"]), b"<source>"))
        if ran.code != 0:
            message = f"the stack command {ran.describe()} on the {arm.name} arm"
            hint, path = f"Its log is {log}", config.places.config
            findings.append(GateRule.STACK_FAILED.error(message, hint, path, detail=ran.tail()))
    if findings:
        return None, findings
    diff = "\n".join(diff_lines("old", logs[0], "new", logs[1]))
    old, new = ((arm.fork.lock, {pin.label for pin in pins_in(arm.fork)}) for arm in arms)
    if not diff and old != new:
        message = "both arms have the same stack, though their pins or bases differ"
        hint = (
            "They may share one environment, and then this compares nothing. Have each arm "
            "install its own."
        )
        findings.append(GateRule.SAME_STACK.warning(message, hint))
    return diff, findings


class ComparedMetrics(NamedTuple):
    metrics: list[Metric]
    agree: bool  # each is within its tolerance, and all else in the file is equal


def compare_metrics(tolerances: Sequence[Tolerance], old: Path, new: Path) -> ComparedMetrics:
    before, after, metrics = _read(old / METRICS), _read(new / METRICS), []
    for tolerance in tolerances:
        was, now = (_number(values.pop(tolerance.metric, None)) for values in (before, after))
        is_within = was is not None and now is not None and _is_within(was, now, tolerance)
        shown = (None if number is None else float(number) for number in (was, now))
        metrics.append(Metric(tolerance.metric, next(shown), next(shown), tolerance, is_within))
    # In Python, True equals 1.
    rest = [{name: (type(x), x) for name, x in values.items()} for values in (before, after)]
    return ComparedMetrics(metrics, rest[0] == rest[1] and all(each.is_within for each in metrics))


def _is_within(old: Decimal, new: Decimal, tolerance: Tolerance) -> bool:
    """In decimals, since 0.91 - 0.9 is more than 0.01 in binary."""
    amount = Decimal(str(tolerance.amount))
    return abs(new - old) <= (abs(old) * amount / 100 if tolerance.is_relative else amount)


def _number(value: object) -> Decimal | None:
    return value if isinstance(value, Decimal) and abs(value.adjusted()) < 300 else None


def _read(file: Path) -> dict[str, object]:
    """A file that cannot be read has none of the numbers, so it agrees with nothing."""
    try:
        content = file.read_bytes() if file.stat().st_size <= MAX_BYTES else b""
        return dict(_flat(json.loads(content, parse_float=Decimal, parse_int=Decimal), ()))
    except (OSError, ValueError, ArithmeticError, RecursionError):
        return {}


def _flat(value: object, keys: tuple[str, ...]) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict | list) and value:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flat(inner, (*keys, str(key)))
    else:
        yield ".".join(keys), value


def files_in(folder: Path) -> set[str]:
    return {
        os.path.relpath(os.path.join(top, name), folder)
        for top, _, names in os.walk(folder, followlinks=True)
        for name in names
    }


def differing_files(old: Path, new: Path) -> list[str]:
    _, unequal, unreadable = filecmp.cmpfiles(
        old, new, sorted(files_in(old) | files_in(new)), shallow=False
    )
    return sorted(unequal + unreadable)


def diff_lines(old_label: str, old: Path, new_label: str, new: Path) -> list[str]:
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
