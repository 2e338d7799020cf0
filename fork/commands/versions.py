import click

from fork.commands import common, options
from fork.model.report import Report


@click.group("versions", cls=common.ListingGroup)
def command() -> None:
    """Keep version strings in step. Edits go to the work tree, for you to commit."""


@command.command("list")
@options.listing_rev
@options.offline
@common.reporting()
def list_(rev: str | None) -> Report:
    """List the sites, and the mentions that no site guards."""
    from fork.versions.rewrite import list_versions

    return list_versions(common.open_fork(rev))


@command.command("set")
@click.argument("name")
@click.argument("value")
@options.offline
@common.reporting()
def set_(name: str, value: str) -> Report:
    """Change a named value in the config and at all of its sites."""
    from fork.versions.rewrite import set_value

    return set_value(common.open_fork(), name, value)
