from pathlib import Path

import click

from fork.commands import common, options
from fork.model.report import Report


@click.command("export")
@click.argument("folder", metavar="[DIR]", required=False)
@click.option("--ref", metavar="NAME", help="Make a branch with one commit a patch.")
@click.option("--with-fork-files", is_flag=True, help="Also apply the ledger: adds, deletes, own.")
@click.option("--rev", metavar="REV", default="HEAD", help="Export this commit of the fork.")
@options.offline
@common.reporting()
def command(folder: str | None, ref: str | None, with_fork_files: bool, rev: str) -> Report:
    """Write the tag with the series applied, for a build."""
    if not (folder or ref):
        raise click.UsageError("Give a DIR, or --ref NAME.")

    from fork.patches.exporting import export

    place = Path(common.from_start(folder)) if folder else None
    return export(common.open_fork(rev), place, ref, with_fork=with_fork_files)
