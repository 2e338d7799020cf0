"""Ledger entries whose `until:` is met. They are reported, and never removed unasked."""

from fork.core.draft import Draft
from fork.criteria.judge import Judge
from fork.model.report import Row


def report_due_entries(draft: Draft) -> None:
    entries, judge = (
        [entry for entry in draft.ledger.entries if entry.until],
        Judge(draft.upstream, draft.new),
    )
    judge.prepare(entry.until for entry in entries)
    due = {
        entry: answer for entry in entries if (answer := judge.judge(entry.until)).verdict == "met"
    }
    rows = [Row(entry.label, entry.lifetime, [answer.evidence]) for entry, answer in due.items()]
    draft.report.add_section(
        "Entries that are due (end them, then `fork ledger remove PATH`)", rows
    )
    draft.report.data["due_entries"] = [
        entry.as_json() | answer._asdict() for entry, answer in due.items()
    ]
