"""The ledger's part in a sync: new deletes, clashes with upstream, and entries that are due."""

from fork.core.draft import Draft
from fork.criteria.judge import Judge
from fork.ledger.actions import typed_pattern
from fork.model.errors import BadInput
from fork.model.findings import Rule
from fork.model.ledger import DEL, Entry
from fork.model.ledger_edit import with_entries
from fork.model.paths import LEDGER, parents
from fork.model.patterns import Pattern
from fork.model.report import Row

_DROPPED = "not wanted in this fork (fork sync --drop)"


def declare_drops(draft: Draft) -> None:
    entries: dict[Pattern, Entry] = {}
    for typed in draft.options.drop:
        pattern = Pattern(typed) if draft.view.get(typed) else typed_pattern(typed)
        rulings = [draft.ledger.ruling(p, shipped=True) for p in draft.view.matching([pattern])]
        if not rulings:
            message = f"is not in {draft.new.tag}, so it cannot be dropped"
            hint = "Give a path as the tag has it, from the repository's root; end a folder with /."
            raise BadInput(Rule.BAD_USAGE, message, hint, typed)
        if None in rulings:
            entries[pattern] = Entry(DEL, pattern, (), _DROPPED)
        elif others := [entry for entry in rulings if entry and entry.kind != DEL]:
            message = f"'{others[0].label}' stands against --drop {typed}"
            raise BadInput(
                Rule.BAD_USAGE, message, "Remove that entry first.", LEDGER, others[0].line
            )
    if entries:
        draft.write({LEDGER: with_entries(draft.read(LEDGER) or b"", list(entries.values()))})
    draft.report.add_section("Declared deleted", [Row(str(pattern)) for pattern in entries])
    draft.report.data["declared_deleted"] = [str(pattern) for pattern in entries]


def refuse_clashes(draft: Draft) -> None:
    """A file of the fork's where upstream now has a folder, or the reverse."""
    arrived = {path for path in draft.arrivals if not draft.ledger.deletes(path)}
    folders = {folder for path in arrived for folder in parents(path)}
    for path in sorted(draft.owned):
        clash = path if path in folders else next(filter(arrived.__contains__, parents(path)), None)
        if clash:
            kind = "folder" if clash == path else "file"
            message = f"cannot stay: {draft.new.tag} has a {kind} at {clash}"
            hint = "Rename the fork's file and commit, or leave upstream's out with --drop."
            draft.report.findings.append(Rule.PATH_CLASH.error(message, hint, path))


def report_due_entries(draft: Draft) -> None:
    """They are reported, and never removed unasked."""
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
