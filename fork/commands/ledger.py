import click

from fork.commands import common, options
from fork.model.report import Report


@click.group("ledger", cls=common.ListingGroup)
def command() -> None:
    """Show and edit the ledger. Edits go to the work tree, for you to commit."""


@command.command("list")
@options.listing_rev
@options.offline
@common.reporting()
def list_(rev: str | None) -> Report:
    """List the entries, with the number of paths that each covers."""
    from fork.ledger.actions import list_entries

    return list_entries(common.open_fork(rev))


@command.command("add")
@click.argument(
    "kind", metavar="CLASS", type=click.Choice(["add", "del", "keep", "own"], case_sensitive=False)
)
@click.argument("path")
@click.argument("words", metavar="[LIFETIME] [RATIONALE]...", nargs=-1)
@click.option("--reason", metavar="TEXT", help="Why the path differs from upstream.")
@click.option("--until", metavar="CRITERION", help="When that ends. Without it: permanent.")
@common.reporting()
def add(
    kind: str, path: str, words: tuple[str, ...], reason: str | None, until: str | None
) -> Report:
    """Declare a PATH or pattern, from the repository's root, as add, del, keep or own.

    The rest of the entry may follow as in the ledger, or come from --until and --reason.
    """
    from fork.ledger.actions import add_entry, entry_from_arguments

    return add_entry(
        common.open_repository(), entry_from_arguments(kind, path, words, reason, until)
    )


@command.command("remove")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@common.reporting()
def remove(paths: tuple[str, ...]) -> Report:
    """Remove the entries that are written with these paths."""
    from fork.ledger.actions import remove_entries

    return remove_entries(common.open_repository(), paths)


@command.command("prune")
@options.offline
@common.reporting()
def prune() -> Report:
    """Remove the entries that match nothing."""
    from fork.ledger.actions import prune_entries

    return prune_entries(common.open_fork())
