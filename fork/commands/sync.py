from collections.abc import Callable
from typing import Any

import click

from fork.commands import common, completion, options
from fork.model.report import Report


def _decision(name: str, what: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    help_text = f"For `own` files that upstream changed: {what}. A path, a pattern or `all`."
    return click.option(name, metavar="PATH", multiple=True, help=help_text)


@click.command("sync")
@click.argument("tag", required=False, default="", shell_complete=completion.complete_tags)
@click.option("--dry-run", is_flag=True, help="Print the plan; change no branch, index or file.")
@click.option("--branch", metavar="NAME", help="Commit to this branch; leave the checkout alone.")
@click.option("--rev", metavar="REV", help="With --branch or --dry-run: start from REV, not HEAD.")
@click.option("--squash", is_flag=True, help="Make a commit with one parent.")
@click.option("--drop", metavar="PATH", multiple=True, help="Declare upstream's PATH deleted.")
@click.option("--allow-downgrade", is_flag=True, help="Allow a tag older than the base.")
@click.option("--accept-moved-tag", is_flag=True, help="Follow a tag that upstream moved.")
@options.keep_pin
@_decision("--ours", "keep the fork's")
@_decision("--theirs", "take upstream's")
@_decision("--merge", "merge three-way")
@options.waive
@options.host
@options.probes
@options.offline
@click.option(
    "--continue", "resume", is_flag=True, help="Go on after a conflict or an interruption."
)
@click.option("--skip", is_flag=True, help="Drop the patch that conflicts, and go on.")
@click.option("--abort", is_flag=True, help="Give up a sync that waits or was interrupted.")
@common.reporting("text", "json", "markdown")
def command(resume: bool, skip: bool, abort: bool, **given: Any) -> Report:
    """Move the fork to a TAG, or to `latest`, in one commit."""
    if sum(map(bool, (given["tag"], resume, skip, abort))) != 1:
        raise click.UsageError("Give one of: a TAG, `latest`, --continue, --skip, --abort.")
    if given["dry_run"] and not given["tag"]:
        raise click.UsageError("--dry-run needs a TAG.")
    if given["rev"] and not (given["branch"] or given["dry_run"]):
        raise click.UsageError("--rev needs --branch or --dry-run.")

    from fork.core.draft import SyncOptions
    from fork.sync import sync as flow

    given |= {name: list(value) for name, value in given.items() if isinstance(value, tuple)}
    chosen = SyncOptions(**given)
    repo = common.open_repository()
    if abort:
        return flow.abort(repo)
    if resume or skip:
        return flow.resume(repo, chosen, common.progress(), skip=skip)
    return flow.sync(repo, chosen, common.progress())
