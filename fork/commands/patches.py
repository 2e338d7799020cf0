from pathlib import Path

import click

from fork.commands import common, options
from fork.model.report import Report

_until_option = click.option("--until", metavar="CRITERION", help="The patch's exit criterion.")


@click.group("patches", cls=common.ListingGroup)
def command() -> None:
    """Work on the patch series. Edits are staged, for you to commit."""


@command.command("list")
@options.at
@options.listing_rev
@options.offline
@common.reporting()
def list_(at: str | None, rev: str | None) -> Report:
    """List the patches, with their exit criteria and verdicts."""
    from fork.patches.actions import list_patches

    fork = common.open_fork(rev)
    return list_patches(fork, fork.upstream.base(at) if at else fork.base)


@command.command("add")
@click.argument("source", metavar="COMMIT|FILE")
@click.option("--name", metavar="NAME", help="The patch's name in the series.")
@_until_option
@options.offline
@common.reporting()
def add(source: str, name: str | None, until: str | None) -> Report:
    """Backport an upstream commit, or take in a patch file."""
    from fork.patches.actions import add_commit, add_file

    file = Path(common.from_start(source))
    if file.is_file():
        return add_file(common.open_fork(), file, name, until)
    return add_commit(common.open_fork(), source, name, until)


@command.command("capture")
@click.argument("name")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--reason", metavar="TEXT", help="Why the fork needs the change.")
@_until_option
@options.offline
@common.reporting()
def capture(name: str, paths: tuple[str, ...], reason: str | None, until: str | None) -> Report:
    """Record edits to upstream's files in a new or existing patch.

    It takes the staged and committed edits, or if there are none, the unstaged ones. Unless the
    config says `patches: applied`, the files then go back to upstream's version.
    """
    from fork.ledger.actions import typed_pattern
    from fork.patches.capture import capture

    return capture(common.open_fork(), name, list(map(typed_pattern, paths)), reason, until)


@command.command("drop")
@click.argument("name")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@options.probes
@options.offline
@common.reporting()
def drop(name: str, paths: tuple[str, ...], probes: bool) -> Report:
    """Remove a patch, or just its changes to some paths."""
    if paths and probes:
        raise click.UsageError("--probes judges a whole patch. Leave out the paths.")

    from fork.gate.criterion import prober
    from fork.ledger.actions import typed_pattern
    from fork.patches.actions import drop, drop_paths

    fork = common.open_fork()
    if paths:
        return drop_paths(fork, name, list(map(typed_pattern, paths)))
    return drop(fork, name, prober(fork.config, common.progress()) if probes else None)


@command.command("edit")
@click.argument("folder", metavar="[DIR]", required=False)
@click.option("--abort", is_flag=True, help="Close the worktree; write nothing back.")
@options.offline
@common.reporting()
def edit(folder: str | None, abort: bool) -> Report:
    """Open a worktree with one commit a patch."""
    from fork.patches import edit as editing

    _leave_the_editing_worktree()
    if abort:
        return editing.abort(common.open_repository())
    return editing.edit(common.open_fork(), Path(common.from_start(folder)) if folder else None)


@command.command("export")
@options.offline
@common.reporting()
def export() -> Report:
    """Write the commits of `fork patches edit` back as the series."""
    from fork.patches.edit import write_back

    _leave_the_editing_worktree()
    return write_back(common.open_fork())


def _leave_the_editing_worktree() -> None:
    from fork.patches.edit import open_editing

    repo = common.open_repository()
    if (editing := open_editing(repo)) and repo.folder == editing.worktree:
        click.get_current_context().meta["fork.directory"] = editing.checkout
