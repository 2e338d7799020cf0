from functools import partial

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
    """Write the tag with the series and the edits applied, for a build.

    Without -u it writes every upstream that has a place in the repository.
    """
    if not (folder or ref):
        raise click.UsageError("Give a DIR, or --ref NAME.")

    from fork.core.bases import open_fork
    from fork.core.fork import Fork
    from fork.export import export
    from fork.present.export import present_export

    trees, place = common.open_trees(rev), common.typed_path(folder)
    placed = [each for each in trees if each.config.has_a_place]
    if len(trees) > 1 and not placed:
        common.places(trees[0].repo, rev)  # which asks for -u
    forks = [open_fork(each, common.base_options()) for each in placed or trees]
    exported = export(forks, place, ref, common.progress(), with_fork=with_fork_files)

    def is_exported(fork: Fork, path: str) -> bool:
        is_upstreams = fork.view.get(path) is not None and fork.concerns(path)
        return is_upstreams or (fork.places.is_declaration(path) and path != fork.places.pins)

    report = present_export(forks, place, ref, exported)
    for each in (each for each in trees if placed and not each.config.has_a_place):
        label = each.places.label
        report.next_steps.append(
            f"upstream {label} has no place in this tree, so export it with `-u {label}`"
        )
    for fork in forks:
        common.noting_edits(report, fork, None if with_fork_files else partial(is_exported, fork))
    return report
