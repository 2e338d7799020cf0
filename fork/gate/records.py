"""Gate records: lines of JSON in a git note on the tree that was probed."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from fork.core.fork_tree import ForkTree
from fork.gate.probing import PASSING, ProbeResult
from fork.git.refs import append_note, read_note
from fork.model.findings import Finding, Rule, Status
from fork.model.paths import CONFIG
from fork.model.report import Report, Row
from fork.model.wording import count, shell_word, short

NOTES = "refs/notes/fork-gate"
FETCH_RECORDS = (
    f"git fetch origin {NOTES} && git notes --ref={NOTES} merge -s cat_sort_uniq FETCH_HEAD"
)
FORMAT = 1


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
    lines = "".join(json.dumps(record._asdict()) + "\n" for record in records)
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
        if (record.format, record.tree) == (FORMAT, fork.tree.oid):
            records.append(record)
    return sorted(records, key=lambda record: str(record.time))


def no_probes() -> Finding:
    hint = "Add one under `probes`, such as: boots: {run: fork/probes/boot.sh}"
    return Rule.GATE_EMPTY.error("has no probes, and a gate with none does not pass", hint, CONFIG)


def verify(fork: ForkTree, artifact: str | None) -> Report:
    """The latest record of each probe decides, so an old pass cannot outvote a new failure."""
    records = read_records(fork)
    # Passes on different artifacts add up to nothing, so the last one that was probed decides.
    probed = artifact or (records[-1].artifact if records else None)
    latest = {str(record.probe): record for record in records if record.artifact == probed}
    probes = fork.config.gate.probes
    report = Report(findings=[] if probes else [no_probes()])
    rerun = "fork gate run" + (f" --artifact {shell_word(str(probed))}" if probed else "")
    rows, states = [], []
    for probe in probes:
        record = latest.get(probe.name)
        rows.append(
            Row(
                probe.name,
                f"{record.outcome} at {str(record.time)[:19]}Z" if record else "no record",
            )
        )
        states.append(
            {
                "name": probe.name,
                "outcome": record and record.outcome,
                "time": record and record.time,
            }
        )
        if record is None:
            message = f"{probe.name} has no record for this tree" + (
                " and artifact" if probed else ""
            )
            hint = f"Run `{rerun}`, or fetch the records: `{FETCH_RECORDS}`"
            report.findings.append(Rule.GATE_UNRECORDED.error(message, hint))
        elif record.outcome not in PASSING:
            message = f"the last run of {probe.name} on this tree ended in: {record.outcome}"
            report.findings.append(Rule.PROBE_FAILED.error(message, f"Mend it, and run `{rerun}`."))
    passed = sum(state["outcome"] in PASSING for state in states)
    report.status = Status.NO if report.findings else Status.OK
    report.headline = (
        f"{'Not gated' if report.findings else 'Gated'}: {passed} of "
        f"{count(len(probes), 'probe')} on record as passed for tree {short(fork.tree.oid)}"
    )
    report.add_section("Probes", rows, limit=None)
    report.data |= {
        "passed": not report.findings,
        "tree": fork.tree.oid,
        "artifact": artifact,
        "probes": states,
    }
    return report
