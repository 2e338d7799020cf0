from pathlib import Path

import click

from fork.commands import common, criteria, options
from fork.output.report import Report

_until_option = criteria.option("When the patch ends.")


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
    from fork.patches.listing import list_patches
    from fork.present.patches import present_series

    fork = common.open_fork(rev)
    base = common.base_named(fork, at)
    return present_series(base, list_patches(fork, base))


@command.command("add")
@click.argument("source", metavar="COMMIT|FILE")
@click.option("--name", metavar="NAME", help="The patch's name in the series.")
@_until_option
@options.offline
@common.reporting()
@common.writing
def add(source: str, name: str | None, until: str | None) -> Report:
    """Backport a commit, upstream's or the fork's own, or take in a patch file."""
    from fork.patches.add import add_commit, add_file
    from fork.patches.check import series_of
    from fork.present.patches import present_added_file, present_backport

    until = criteria.as_stored(until)
    if (file := Path(common.from_start(source))).is_file():
        edit, landings = add_file(common.open_fork(), file, name, until)
        report = present_added_file(edit, landings)
        until = str(series_of(common.open_fork()).criteria.get(edit.name, ""))  # or its header's
    else:
        report = present_backport(add_commit(common.open_fork(), source, name, until))
    return criteria.warning_if_met(report, until)


@command.command("capture")
@click.argument("name")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--reason", metavar="TEXT", help="Why the fork needs the change.")
@_until_option
@options.offline
@common.reporting()
@common.writing
def capture(name: str, paths: tuple[str, ...], reason: str | None, until: str | None) -> Report:
    """Record edits to upstream's files in a new or existing patch.

    It takes the staged and committed edits, or if there are none, the unstaged ones. Unless the
    config says `patches: applied`, the files then go back to upstream's version. A file that is
    declared `edit` moves from the ledger to the patch if it is named.
    """
    from fork.ledger.edit import typed_pattern
    from fork.patches.capture import capture
    from fork.present.patches import present_capture

    only, until = list(map(typed_pattern, paths)), criteria.as_stored(until)
    fork = common.open_fork(untracked=only)
    captured = capture(fork, name, only, reason, until)
    report = present_capture(*captured, is_applied=fork.config.patches_applied)
    return criteria.warning_if_met(report, until)


@command.command("refresh")
@click.option("--name", metavar="NAME", help="For the new patch of what belongs to no other.")
@click.option("--reason", metavar="TEXT", help="Why the fork needs that new patch.")
@_until_option
@options.offline
@common.reporting()
@common.writing
def refresh(name: str | None, reason: str | None, until: str | None) -> Report:
    """Rewrite the series so that it explains the tree.

    It needs `patches: applied`, and works where patches do not apply or hold conflict markers.
    """
    from fork.patches.refresh import refresh
    from fork.present.patches import present_refresh

    until = criteria.as_stored(until)
    report = present_refresh(refresh(common.open_fork(), name, reason, until))
    return criteria.warning_if_met(report, until)


@command.command("drop")
@click.argument("name")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@options.probes
@options.offline
@common.reporting()
@common.writing
def drop(name: str, paths: tuple[str, ...], probes: bool) -> Report:
    """Remove a patch, or just its changes to some paths."""
    if paths and probes:
        raise click.UsageError("--probes judges a whole patch. Leave out the paths.")

    from fork.gate.criterion import prober
    from fork.ledger.edit import typed_pattern
    from fork.patches.drop import drop, drop_paths
    from fork.present.patches import present_drop, present_dropped_paths

    fork = common.open_fork()
    if paths:
        return present_dropped_paths(*drop_paths(fork, name, list(map(typed_pattern, paths))))
    return present_drop(
        *drop(fork, name, prober(fork.config, common.progress()) if probes else None)
    )


@command.command("edit")
@click.argument("folder", metavar="[DIR]", required=False)
@click.option("--abort", is_flag=True, help="Close the worktree; write nothing back.")
@options.offline
@common.reporting()
@common.writing
def edit(folder: str | None, abort: bool) -> Report:
    """Open a worktree with one commit a patch."""
    from fork.patches.edit import abort_editing, edit
    from fork.present.patches import present_closed_editing, present_editing

    _leave_the_editing_worktree()
    if abort:
        return present_closed_editing(abort_editing(common.open_repository()))
    fork = common.open_fork()
    start = fork.upstream.view_commit(fork.base)
    return present_editing(fork.base, start, *edit(fork, common.typed_path(folder)))


@command.command("export")
@options.offline
@common.reporting()
@common.writing
def export() -> Report:
    """Write the commits of `fork patches edit` back as the series."""
    from fork.patches.edit import write_back
    from fork.present.patches import present_written_back

    _leave_the_editing_worktree()
    return present_written_back(*write_back(common.open_fork()))


def _leave_the_editing_worktree() -> None:
    from fork.patches.edit import open_editing

    repo = common.open_repository()
    if (editing := open_editing(repo)) and repo.folder == editing.worktree:
        click.get_current_context().meta["fork.directory"] = editing.checkout
    if editing:
        common.default_upstream(editing.upstream)
