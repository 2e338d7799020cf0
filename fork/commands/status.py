import click

from fork.commands import common, options
from fork.output.report import Report


@click.command("status")
@options.offline
@common.reporting()
def command() -> Report:
    """Show the base, newer releases, the divergence and what is due."""
    from fork.present.status import present_status
    from fork.status import status

    return present_status(status(common.open_repository(), common.places(), common.base_options()))
