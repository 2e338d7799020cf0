"""`fork gate run`."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from fork.check.check import has_uncommitted_edits
from fork.commands import Command
from fork.config import Config
from fork.equation import Build
from fork.findings import Finding, Rule, errors_in
from fork.gate import PROBES, GateRule, names_that_gate
from fork.gate.probing import PASSING, ProbeResult, chosen_probes, results_folder, run_probe
from fork.git.locking import locked
from fork.git.refs import append_note, read_note
from fork.lifetime import Judgement
from fork.lock import Base
from fork.plan import Plan, Prober
from fork.tree import ForkTree
from fork.wording import Progress, shell_word
from fork.workspace import workspace_for, workspace_of

NOTES = "refs/notes/fork-gate"
FETCH_RECORDS = (
    f"git fetch origin {NOTES} && git notes --ref={NOTES} merge -s cat_sort_uniq FETCH_HEAD"
)
FORMAT = 1
_PATIENCE = 3600.0  # a probe's result is too dear to give up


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
    rule = GateRule.PROBE_MISMATCH if result.outcome == "mismatch" else GateRule.PROBE_FAILED
    message = f"{result.name}{where}: {result.reason}"
    finding = rule.error(message, f"Its log is {result.log}", detail=result.tail)
    return finding if result.is_gating else finding.as_warning()


def offer_probes(plan: Plan) -> None:
    """To the later steps, for criteria that name one."""
    if plan.options.probes:
        plan.prober = prober(plan.upgrade.old.config, plan.progress)


def prober(config: Config, progress: Progress) -> Prober:
    def judge(name: str, build: Build, base: Base) -> Judgement:
        probe = next((each for each in config[PROBES] if each.name == name), None)
        if probe is None:
            return Judgement("unknown", f"the config has no probe {name}")
        if probe.evidence is not None:
            # Its expected failure shows that the bug is still there, which is no reason to retire.
            return Judgement("unknown", f"probe {name} expects a failure, so it cannot show a fix")
        progress.step(f"Running probe {name} without the divergence")
        workspace = workspace_for(build, config.places, progress)
        result = run_probe(probe, workspace, base.env, results_folder(build.view.repo))
        if result.has_passed:
            return Judgement("met", f"probe {name} passes without it")
        progress.step(f"Probe {name} failed; its log is {result.log}")
        if not result.has_finished:
            return Judgement("unknown", f"probe {name} shows nothing: {result.reason}")
        return Judgement("unmet", f"probe {name} fails without it: {result.reason}")

    return judge


class Record(NamedTuple):
    time: str  # first, so that sorting the lines, as a merge of notes does, keeps them in order
    format: int
    tree: str
    probe: str
    outcome: str
    artifact: str | None


def write_records(fork: ForkTree, results: Sequence[ProbeResult], artifact: str | None) -> None:
    now = datetime.now(UTC).isoformat(timespec="microseconds")
    records = [
        Record(now, FORMAT, fork.tree.oid, each.name, each.outcome, artifact) for each in results
    ]
    upstream = {"upstream": fork.places.name} if fork.places.name else {}
    lines = "".join(json.dumps(record._asdict() | upstream) + "\n" for record in records)
    with locked(fork.repo, _PATIENCE):  # of two appends at once, git keeps one
        append_note(fork.repo, NOTES, fork.tree.oid, lines)


def read_records(fork: ForkTree) -> list[Record]:
    """Oldest first. A line that is no record of this format and tree is no evidence."""
    records = []
    for line in read_note(fork.repo, NOTES, fork.tree.oid).splitlines():
        try:
            stored = json.loads(line)
            record = Record(*(stored[field] for field in Record._fields))
        except (ValueError, LookupError, TypeError, RecursionError):
            continue
        is_this_upstreams = stored.get("upstream", "") == fork.places.name
        if (record.format, record.tree) == (FORMAT, fork.tree.oid) and is_this_upstreams:
            records.append(record)
    return sorted(records, key=lambda record: str(record.time))


def no_probes(fork: ForkTree) -> Finding:
    kind = "probes that gate" if fork.config[PROBES] else "probes"
    message = f"has no {kind}, and a gate with none does not pass"
    hint = f"Add one under `probes`, such as: boots: {{run: {fork.places.folder}/probes/boot.sh}}"
    return GateRule.GATE_EMPTY.error(message, hint, fork.places.config)


class GateState(NamedTuple):
    tree: str
    artifact: str | None  # as it was asked for
    latest: dict[str, Record | None]  # by probe
    findings: list[Finding]
    gating: list[str]  # the probes that decide

    @property
    def has_passed(self) -> bool:
        return not errors_in(self.findings)


def _last_probed(forks: Sequence[ForkTree]) -> str | None:
    """Passes on different artifacts add up to nothing, so the last one that was probed decides."""
    found = [
        (x.probe in names_that_gate(fork.config[PROBES]), x)
        for fork in forks
        for x in read_records(fork)
    ]
    return max(found, key=lambda x: (x[0], str(x[1].time)))[1].artifact if found else None


def ungated(fork: ForkTree, together: Sequence[ForkTree]) -> list[Finding]:
    """Of upstreams that are gated together, one must have a probe that gates."""
    return (
        [] if any(names_that_gate(each.config[PROBES]) for each in together) else [no_probes(fork)]
    )


def verify(fork: ForkTree, artifact: str | None, together: Sequence[ForkTree] = ()) -> GateState:
    """The latest record of each probe decides, so an old pass cannot outvote a new failure."""
    records, gating, together = (
        read_records(fork),
        names_that_gate(fork.config[PROBES]),
        together or [fork],
    )
    probed = artifact or _last_probed(together)
    by_probe = {str(record.probe): record for record in records if record.artifact == probed}
    latest = {probe.name: by_probe.get(probe.name) for probe in fork.config[PROBES]}
    findings = ungated(fork, together)
    rerun = str(Command("gate run")) + (f" --artifact {shell_word(str(probed))}" if probed else "")
    for name, record in latest.items():
        if record is None and name in gating:
            message = f"{name} has no record for this tree{' and artifact' if probed else ''}"
            hint = f"Run `{rerun}`, or fetch the records: `{FETCH_RECORDS}`"
            findings.append(GateRule.GATE_UNRECORDED.error(message, hint))
        elif record and record.outcome not in PASSING:
            message = f"the last run of {name} on this tree ended in: {record.outcome}"
            finding = GateRule.PROBE_FAILED.error(message, f"Mend it, and run `{rerun}`.")
            findings.append(finding if name in gating else finding.as_warning())
    return GateState(fork.tree.oid, artifact, latest, findings, gating)
