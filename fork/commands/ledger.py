import click

from fork.commands import common, criteria, options
from fork.output.report import Report


@click.group("ledger", cls=common.ListingGroup)
def command() -> None:
    """Show and edit the ledger. Edits go to the work tree, for you to commit."""


@command.command("list")
@options.listing_rev
@options.offline
@common.reporting()
def list_(rev: str | None) -> Report:
    """List the entries, with the number of paths that each covers."""
    from fork.present.ledger import present_entries

    return present_entries(common.open_fork(rev))


@command.command("add")
@click.argument(
    "kind",
    metavar="CLASS",
    type=click.Choice(["add", "del", "edit", "keep", "own"], case_sensitive=False),
)
@click.argument("path")
@click.argument("words", metavar="[LIFETIME] [RATIONALE]...", nargs=-1)
@click.option("--reason", metavar="TEXT", help="Why the path differs from upstream.")
@criteria.option("When that ends. Without it: permanent.")
@options.offline
@common.reporting()
@common.writing
def add(
    kind: str, path: str, words: tuple[str, ...], reason: str | None, until: str | None
) -> Report:
    """Declare a PATH or pattern, from the repository's root, as add, del, edit, keep or own.

    The rest of the entry may follow as in the ledger, or come from --until and --reason.
    """
    from fork.ledger.edit import LedgerFile, entry_from_arguments
    from fork.present.ledger import present_added_entry

    entry = entry_from_arguments(kind, path, words, reason, until)
    entry = entry._replace(until=criteria.lifetime(str(entry.until)))
    repo = common.open_repository()
    file = LedgerFile(repo, common.places(repo))
    report = present_added_entry(file.path, *file.add(entry))
    return criteria.warning_if_met(report, str(entry.until))


@command.command("declare")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--reason", metavar="TEXT", required=True, help="Why they differ from upstream.")
@criteria.option("When that ends. Without it: permanent.")
@options.offline
@common.reporting()
@common.writing
def declare(paths: tuple[str, ...], reason: str, until: str | None) -> Report:
    """Declare every undeclared add, delete and edit, or those under these PATHs.

    A file that is named by its own path also moves out of its patches.
    """
    from fork.declare import declare
    from fork.ledger.edit import rationale_and_lifetime, typed_pattern
    from fork.present.ledger import present_declared

    until = criteria.as_stored(until)
    grounds, only = rationale_and_lifetime((), reason, until), list(map(typed_pattern, paths))
    fork = common.open_fork(untracked=only)
    report = present_declared(fork.places.ledger, declare(fork, only, *grounds))
    return criteria.warning_if_met(report, until)


@command.command("remove")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@common.reporting()
@common.writing
def remove(paths: tuple[str, ...]) -> Report:
    """Remove the entries that are written with these paths."""
    from fork.ledger.edit import LedgerFile
    from fork.present.ledger import present_removed_entries

    repo = common.open_repository()
    file = LedgerFile(repo, common.places(repo))
    file.remove(entries := [entry for path in paths for entry in file.written_as(path)])
    return present_removed_entries(file.path, entries)


@command.command("restore")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@options.offline
@common.reporting()
@common.writing
def restore(paths: tuple[str, ...]) -> Report:
    """Let in upstream's files that the ledger deletes, and stage them."""
    from fork.ledger.restore import restore
    from fork.present.ledger import present_restored

    fork = common.open_fork()
    return present_restored(fork.places.ledger, restore(fork, paths))


@command.command("prune")
@options.offline
@common.reporting()
@common.writing
def prune() -> Report:
    """Remove the entries that match nothing."""
    from fork.ledger.edit import LedgerFile
    from fork.present.ledger import present_removed_entries

    fork = common.open_fork()
    if stale := [entry for entry, paths in fork.covered.items() if not paths]:
        # By name, since git may see other lines than the file has, as under assume-unchanged.
        file, labels = LedgerFile(fork.repo, fork.places), {entry.label for entry in stale}
        file.remove([entry for entry in file.entries if entry.label in labels])
    return present_removed_entries(fork.places.ledger, stale)
