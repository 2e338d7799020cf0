from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from fork.commands import common, completion, options
from fork.model.errors import ForkError, Refused
from fork.model.paths import Places
from fork.output.report import Report

if TYPE_CHECKING:
    from fork.git.repository import Repository
    from fork.sync.attempt import Session
    from fork.sync.options import SyncOptions
    from fork.sync.plan import Plan
    from fork.sync.sync import SyncResult


def _decision(name: str, what: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    help_text = f"For `own` files that upstream changed: {what}. A path, a pattern or `all`."
    return click.option(name, metavar="PATH", multiple=True, help=help_text)


@click.command("sync")
@click.argument("tag", required=False, default="", shell_complete=completion.complete_tags)
@click.option("--dry-run", is_flag=True, help="Print the plan; change no branch, index or file.")
@click.option("--branch", metavar="NAME", help="Commit to this branch; leave the checkout alone.")
@click.option(
    "--hand-over", metavar="DIR", help="With --branch: save the result for `propose --handed-over`."
)
@click.option("--rev", metavar="REV", help="With --branch or --dry-run: start from REV, not HEAD.")
@click.option("--squash", is_flag=True, help="Make a commit with one parent.")
@click.option("--drop", metavar="PATH", multiple=True, help="Declare upstream's PATH deleted.")
@click.option("--drop-watched", is_flag=True, help="Drop every new file under `watch`.")
@click.option("--allow-downgrade", is_flag=True, help="Allow a tag or commit older than the base.")
@click.option(
    "--accept-moved-tag",
    "--accept-rewrite",
    is_flag=True,
    help="Follow a tag that upstream moved, or a branch that it rewrote.",
)
@options.keep_pin
@_decision("--ours", "keep the fork's")
@_decision("--theirs", "take upstream's")
@_decision("--merge", "merge three-way")
@click.option("--no-reuse", is_flag=True, help="Resolve conflicts afresh, not as before.")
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
def command(resume: bool, skip: bool, abort: bool, hand_over: str | None, **given: Any) -> Report:
    """Move the fork to a TAG, a commit of upstream's, or `latest`, in one commit."""
    if sum(map(bool, (given["tag"], resume, skip, abort))) != 1:
        raise click.UsageError(
            "Give one of: a TAG, a commit, `latest`, --continue, --skip, --abort."
        )
    if given["dry_run"] and not given["tag"]:
        raise click.UsageError("--dry-run needs a TAG.")
    if given["rev"] and not (given["branch"] or given["dry_run"]):
        raise click.UsageError("--rev needs --branch or --dry-run.")
    if hand_over and not (given["tag"] and given["branch"] and not given["dry_run"]):
        raise click.UsageError("--hand-over needs a TAG and --branch, and no --dry-run.")

    from fork.sync import sync
    from fork.sync.attempt import Session
    from fork.sync.options import SyncOptions

    common.import_meanwhile("fork.sync.committing", "fork.present.sync", "fork.output.text")
    chosen = SyncOptions(**given)
    repo = common.open_repository()
    places = common.places(repo, chosen.rev or "HEAD") if chosen.tag else _of_the_waiting_sync(repo)
    session = Session(repo, places, common.progress(), _summarise)
    result: SyncResult
    if abort:
        result = sync.abort(repo)
    elif resume or skip:
        result = sync.resume(session, chosen, skip=skip)
        if result.branch:
            from fork.propose.outcomes import forget_outcome

            forget_outcome(repo, result.branch)
    elif chosen.branch and not chosen.dry_run:
        from fork.propose.syncing import sync_for_a_proposal

        folder = common.typed_path(hand_over)
        result = sync_for_a_proposal(session, chosen, _describe_refusal, folder)
    else:
        result = sync.sync(session, chosen)
    return _report(session, chosen, result)


def _summarise(plan: "Plan") -> list[list[str]]:
    from fork.present.plan import summarise

    return summarise(plan)


def _describe_refusal(
    error: Refused, plan: "Plan | None", chosen: "SyncOptions", base: str | None
) -> object:
    from fork.present.refusal import as_plain_data, present_refusal

    return as_plain_data(common.with_addressed_hints(present_refusal(error, plan, chosen, base)))


def _report(session: "Session", chosen: "SyncOptions", result: "SyncResult") -> Report:
    from fork.core.fork_tree import ForkTree
    from fork.present.sync import present_sync

    report = present_sync(result, dry_run=chosen.dry_run)
    if chosen.rev or not chosen.tag:
        return report
    from fork.check.uncommitted import has_uncommitted_declarations

    with suppress(ForkError):
        fork = ForkTree.at(session.repo, session.places)
        # In place, edits to tracked files refuse the sync.
        if chosen.branch or has_uncommitted_declarations(fork):
            return common.noting_edits(report, fork)
    return report


def _of_the_waiting_sync(repo: "Repository") -> Places:
    from fork.core import upstreams
    from fork.sync import waiting

    if (state := waiting.load(repo)) is None:
        return Places()  # an interrupted sync is finished from its commit alone
    places = Places(state.upstream)
    if common.setting("upstream_name") not in (None, places.label):
        raise click.UsageError(f"The sync that waits is of {places.label}. Leave out -u.")
    if len(upstreams.in_checkout(repo)) > 1:
        common.address_hints_to(places)
    return places
