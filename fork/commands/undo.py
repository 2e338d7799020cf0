import click

from fork.commands import common
from fork.output.report import Report


@click.command("undo")
@common.reporting()
def command() -> Report:
    """Take back the last sync, unless later work would be lost."""
    from fork.present.undo import present_undo
    from fork.sync.undo import undo

    return present_undo(undo(common.open_repository(), common.setting("upstream_name")))
