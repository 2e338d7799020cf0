import click

from fork.commands import common, options
from fork.output.report import Report


@click.group("versions", cls=common.ListingGroup)
def command() -> None:
    """Keep version strings in step. Edits go to the work tree, for you to commit."""


@command.command("list")
@options.listing_rev
@options.offline
@common.reporting()
def list_(rev: str | None) -> Report:
    """List the sites, and the mentions that no site guards."""
    from fork.present.versions import present_versions
    from fork.versions.check import check_versions
    from fork.versions.mentions import values_in_use

    fork = common.open_fork(rev)
    return present_versions(list(values_in_use(fork)), check_versions(fork))


@command.command("set")
@click.argument("name")
@click.argument("value")
@options.waive
@options.offline
@common.reporting()
@common.writing
def set_(name: str, value: str, waive: tuple[str, ...]) -> Report:
    """Change a named value in the config and at all of its sites."""
    from fork.model.findings import Rule
    from fork.present.versions import present_set_value
    from fork.sync.preflight import require_waivable, waiving
    from fork.versions.rewrite import set_value

    require_waivable(waive, [Rule.VERSION_HASH_STALE])
    done = set_value(common.open_fork(), name, value, lambda found: waiving(found, waive)[0])
    return present_set_value(name, value, *done)
