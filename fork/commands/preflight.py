import click

from fork.commands import common, completion, options
from fork.model.report import Report


@click.command("preflight")
@click.argument("tag", shell_complete=completion.complete_tags)
@options.waive
@options.host
@options.keep_pin
@options.offline
@common.reporting("text", "json", "markdown")
def command(tag: str, waive: tuple[str, ...], host: bool, keep_pins: tuple[str, ...]) -> Report:
    """Hold a release against the fork's pins, settings and wheels."""
    from fork.core.draft import SyncOptions
    from fork.sync.preflight import preflight

    chosen = SyncOptions(tag, dry_run=True, host=host, waive=list(waive), keep_pins=list(keep_pins))
    return preflight(common.open_fork("HEAD"), chosen, common.progress())
