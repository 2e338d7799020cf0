from fork.core.fork import Fork
from fork.declare import Declared
from fork.ledger.restore import Restored
from fork.model.ledger import DEL, Entry
from fork.model.wording import count
from fork.output.report import Report, Row
from fork.present.patches import add_series_edit
from fork.present.schema import entry_json


def present_entries(fork: Fork) -> Report:
    covered, rows = fork.covered, []
    report = Report(f"{count(len(covered), 'entry', 'entries')} against {fork.base}")
    for entry in fork.ledger.entries:
        paths = count(len(covered[entry]), "path") if covered[entry] else "stale"
        rows.append(
            Row(
                f"{entry.kind:4} {entry.pattern}",
                f"{paths:>11}  {entry.lifetime}  {entry.rationale}",
            )
        )
    report.add_section(fork.places.ledger, rows, limit=None)
    report.next_steps += [] if all(covered.values()) else ["fork ledger prune"]
    report.data["entries"] = [entry_json(e) | {"paths": len(paths)} for e, paths in covered.items()]
    return report


def present_added_entry(path: str, entry: Entry, is_new: bool) -> Report:
    if not is_new:
        return _edited(f"'{entry.label}' is already on line {entry.line}", path, "added", [])
    report = _edited(f"Added line {entry.line} to {path}", path, "added", [entry])
    if entry.kind == DEL:
        report.next_steps.insert(0, "git rm the files that it covers, if they are still here")
    return report


def present_declared(path: str, declared: Declared) -> Report:
    added, replaced, series = declared
    headline = f"Added {count(len(added), 'entry', 'entries')} to {path}"
    report = _edited(headline if added else "Nothing is undeclared", path, "added", added)
    report.add_section("Replaced", [Row(entry.label, entry.rationale) for entry in replaced])
    report.data |= {"removed": list(map(entry_json, replaced)), "patches": []}
    if series:
        report.headline = f"Moved the changes from the series to {path}"
        report.next_steps = []
        add_series_edit(report, series)
    elif not added:
        report.next_steps.append("a new file counts once it is named, or staged with `git add`")
        report.next_steps.append("an edit to a patched file needs `fork patches refresh`")
    return report


def present_removed_entries(path: str, entries: list[Entry]) -> Report:
    headline = f"Removed {count(len(entries), 'entry', 'entries')} from {path}"
    return _edited(headline, path, "removed", entries)


def present_restored(path: str, restored: Restored) -> Report:
    paths, removed, added = restored
    report = _edited(f"Restored {count(len(paths), 'file')}", path, "removed", removed)
    report.add_section("Added", [Row(entry.label, entry.rationale) for entry in added])
    report.next_steps = [f"`git add {path} && fork check --staged`, then commit"]
    report.data |= {"added": list(map(entry_json, added)), "restored": paths}
    return report


def _edited(headline: str, path: str, key: str, entries: list[Entry]) -> Report:
    report = Report(headline, data={key: list(map(entry_json, entries))})
    report.add_section(
        key.capitalize(), [Row(e.label, f"{e.lifetime}  {e.rationale}") for e in entries]
    )
    report.next_steps += (
        [f"`git add {path} && fork check --staged`, then commit"] if entries else []
    )
    return report
