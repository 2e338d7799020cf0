import click

from fork.commands import common, options
from fork.model.report import Report


@click.command("status")
@options.offline
@common.reporting()
def command() -> Report:
    """Show the base, newer releases, the divergence and what is due."""
    from fork.status import status

    return status(common.open_repository(), common.base_options())
