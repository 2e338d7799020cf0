import click

from fork.commands import common, options
from fork.output.report import Report


@click.command("export")
@click.argument("folder", metavar="[DIR]", required=False)
@click.option("--ref", metavar="NAME", help="Make a branch with one commit a patch.")
@click.option("--with-fork-files", is_flag=True, help="Also apply the ledger: adds, deletes, own.")
@click.option("--rev", metavar="REV", default="HEAD", help="Export this commit of the fork.")
@options.offline
@common.reporting()
def command(folder: str | None, ref: str | None, with_fork_files: bool, rev: str) -> Report:
    """Write the tag with the series and the edits applied, for a build."""
    if not (folder or ref):
        raise click.UsageError("Give a DIR, or --ref NAME.")

    from fork.export import export
    from fork.present.export import present_export

    fork, place = common.open_fork(rev), common.typed_path(folder)
    exported = export(fork, place, ref, with_fork=with_fork_files)

    def is_exported(path: str) -> bool:
        is_upstreams = fork.view.get(path) is not None and fork.concerns(path)
        return is_upstreams or (fork.places.is_declaration(path) and path != fork.places.pins)

    report = present_export(fork.base, place, ref, exported)
    return common.noting_edits(report, fork, None if with_fork_files else is_exported)
