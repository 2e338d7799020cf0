from functools import partial

import click

from fork.commands import common, completion, options
from fork.output.report import Report


@click.command("preflight")
@click.argument("tag", shell_complete=completion.complete_tags)
@options.waive
@options.host
@options.keep_pin
@options.offline
@common.reporting("text", "json", "markdown")
def command(tag: str, waive: tuple[str, ...], host: bool, keep_pins: tuple[str, ...]) -> Report:
    """Hold a release against the fork's pins, settings and wheels."""
    from fork.core.upgrade import Upgrade
    from fork.present.preflight import present_preflight
    from fork.sync.options import SyncOptions
    from fork.sync.plan import Stage, plan_sync
    from fork.sync.preflight import is_read_by_preflight

    fork = common.open_fork("HEAD")
    chosen = SyncOptions(tag, dry_run=True, host=host, waive=waive, keep_pins=keep_pins)
    upgrade = Upgrade.of(fork, common.base_named(fork, tag))
    report = present_preflight(plan_sync(upgrade, chosen, Stage.EDIT | Stage.PREFLIGHT))
    return common.noting_edits(report, fork, partial(is_read_by_preflight, fork))
