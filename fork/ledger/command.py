import click

from fork.cli import common, options
from fork.cli.editing import typed_lifetime, until_as_stored, until_option, warning_if_met, writing
from fork.commands import Command
from fork.ledger.declare import Declared, declare
from fork.ledger.edit import (
    LedgerFile,
    Restored,
    entry_from_arguments,
    rationale_and_lifetime,
    restore,
    typed_pattern,
)
from fork.ledger.format import DEL, Entry
from fork.output.json import entry_json
from fork.output.report import Report, Row
from fork.patches.command import add_series_edit
from fork.tree import Fork
from fork.wording import count


@click.group("ledger", cls=common.ListingGroup)
def command() -> None:
    """Edits go to the work tree, for you to commit."""


@command.command("list")
@options.listing_rev
@options.offline
@common.reporting()
def list_(rev: str | None) -> Report:
    """List the entries, with the number of paths that each covers."""

    return present_entries(common.fork_at(rev))


@command.command("add")
@click.argument(
    "kind",
    metavar="CLASS",
    type=click.Choice(["add", "del", "edit", "keep", "own"], case_sensitive=False),
)
@click.argument("path")
@click.argument("words", metavar="[LIFETIME] [RATIONALE]...", nargs=-1)
@click.option("--reason", metavar="TEXT", help="Why the path differs from upstream.")
@until_option("When that ends. Without it: permanent.")
@options.offline
@common.reporting()
@writing
def add(
    kind: str, path: str, words: tuple[str, ...], reason: str | None, until: str | None
) -> Report:
    """Declare a PATH or pattern, from the repository's root, as add, del, edit, keep or own.

    The rest of the entry may follow as in the ledger, or come from --until and --reason.
    """
    entry = entry_from_arguments(kind, path, words, reason, until)
    entry = entry._replace(until=typed_lifetime(str(entry.until)))
    repo = common.open_repository()
    file = LedgerFile(repo, common.places(repo))
    report = present_added_entry(file.path, *file.add(entry))
    return warning_if_met(report, str(entry.until))


@command.command("declare")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--reason", metavar="TEXT", required=True, help="Why they differ from upstream.")
@until_option("When that ends. Without it: permanent.")
@options.offline
@common.reporting()
@writing
def declare_(paths: tuple[str, ...], reason: str, until: str | None) -> Report:
    """Declare every undeclared add, delete and edit, or those under these PATHs.

    A file that is named by its own path also moves out of its patches.
    """
    until = until_as_stored(until)
    grounds, only = rationale_and_lifetime((), reason, until), list(map(typed_pattern, paths))
    fork = common.fork_at(untracked=only)
    report = present_declared(fork.places.ledger, declare(fork, only, *grounds))
    return warning_if_met(report, until)


@command.command("remove")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@common.reporting()
@writing
def remove(paths: tuple[str, ...]) -> Report:
    """Remove the entries that are written with these paths."""
    repo = common.open_repository()
    file = LedgerFile(repo, common.places(repo))
    file.remove(entries := [entry for path in paths for entry in file.written_as(path)])
    return present_removed_entries(file.path, entries)


@command.command("restore")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@options.offline
@common.reporting()
@writing
def restore_(paths: tuple[str, ...]) -> Report:
    """Let in upstream's files that the ledger deletes, and stage them."""
    fork = common.fork_at()
    return present_restored(fork.places.ledger, restore(fork, paths))


@command.command("prune")
@options.offline
@common.reporting()
@writing
def prune() -> Report:
    """Remove the entries that match nothing."""
    fork = common.fork_at()
    if stale := [entry for entry, paths in fork.covered.items() if not paths]:
        # By name, since git may see other lines than the file has, as under assume-unchanged.
        file, labels = LedgerFile(fork.repo, fork.places), {entry.label for entry in stale}
        file.remove([entry for entry in file.entries if entry.label in labels])
    return present_removed_entries(fork.places.ledger, stale)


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
    report.next_steps += [] if all(covered.values()) else [str(Command("ledger prune"))]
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
    report = _edited(headline if added else "The ledger needs no new entry", path, "added", added)
    report.add_section("Replaced", [Row(entry.label, entry.rationale) for entry in replaced])
    report.data |= {"removed": list(map(entry_json, replaced)), "patches": []}
    if series:
        report.headline = f"Moved the changes from the series to {path}"
        report.next_steps = []
        add_series_edit(report, series)
    elif not added:
        report.next_steps.append("a new file counts once it is named, or staged with `git add`")
        report.next_steps.append(f"an edit to a patched file needs `{Command('patches refresh')}`")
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
