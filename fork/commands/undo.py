import click

from fork.commands import common
from fork.model.report import Report


@click.command("undo")
@common.reporting()
def command() -> Report:
    """Take back the last sync, unless later work would be lost."""
    from fork.sync.undo import undo

    return undo(common.open_repository())
