from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

from fork import upstreams
from fork.check.check import has_uncommitted_declarations
from fork.cli import common, options
from fork.cli.undo import add_submodules
from fork.commands import Command
from fork.findings import ForkError, errors_in, status_of
from fork.git.repository import Repository
from fork.output.json import base_json, fields
from fork.output.report import Report, Row, Stopped
from fork.output.several import combined
from fork.paths import Places
from fork.plan import SyncOptions
from fork.sync import waiting
from fork.sync.blame import add_conflicts, explain_conflicts
from fork.sync.outcome import forget_outcome
from fork.sync.refusal import sync_for_a_proposal
from fork.sync.resume import Ended, SyncResult, abort_sync, continue_sync, start_sync
from fork.sync.sync import Attempted, Session, UpToDate, is_merge
from fork.sync.words import present_plan
from fork.tree import ForkTree
from fork.upstream.protocol import LATEST
from fork.wording import count, shell_word, short


def _decision(name: str, what: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    help_text = f"For `own` files that upstream changed: {what}. A path, a pattern or `all`."
    return click.option(name, metavar="PATH", multiple=True, help=help_text)


@click.command("sync")
@click.argument("tag", required=False, default="", shell_complete=options.complete_tags)
@click.option("--dry-run", is_flag=True, help="Print the plan; change no branch, index or file.")
@click.option("--branch", metavar="NAME", help="Commit to this branch; leave the checkout alone.")
@click.option(
    "--hand-over", metavar="DIR", help="With --branch: save the result for `propose --handed-over`."
)
@click.option("--rev", metavar="REV", help="With --branch or --dry-run: start from REV, not HEAD.")
@click.option("--squash", is_flag=True, help="Make a commit with one parent.")
@click.option("--rebase", is_flag=True, help="Replay the fork's commits on the new base.")
@click.option(
    "--in-place/--no-in-place",
    default=None,
    help="Stop on a conflict in this checkout. The git setting fork.inPlace makes it the default.",
)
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
@options.database
@options.offline
@click.option(
    "--continue", "resume", is_flag=True, help="Go on after a conflict or an interruption."
)
@click.option("--skip", is_flag=True, help="Drop the patch or commit that conflicts, and go on.")
@click.option("--abort", is_flag=True, help="Give up a sync that waits or was interrupted.")
@common.reporting("text", "json", "markdown")
def command(resume: bool, skip: bool, abort: bool, hand_over: str | None, **given: Any) -> Report:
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

    if given["rebase"] and (given["squash"] or not given["tag"]):
        raise click.UsageError("--rebase needs a TAG, and no --squash.")
    if given["in_place"] and given["branch"]:
        raise click.UsageError("--branch leaves the checkout alone, so it cannot be --in-place.")

    repo = common.open_repository()
    if given["in_place"] is None:
        given["in_place"] = bool(given["tag"]) and repo.is_enabled("fork.inplace")
    chosen = SyncOptions(**given)
    present = upstreams.in_commits(repo, chosen.rev or "HEAD") if chosen.tag == LATEST else []
    if len(present) > 1 and not (common.setting("upstream_name") or hand_over):
        return _sync_all(repo, present, chosen)
    places = common.places(repo, chosen.rev or "HEAD") if chosen.tag else _of_the_waiting_sync(repo)
    session = Session(repo, places, common.progress())
    result: SyncResult
    if abort:
        result = abort_sync(repo)
    elif resume or skip:
        result = continue_sync(session, chosen, skip=skip)
        if result.branch:
            forget_outcome(repo, result.branch)
    elif chosen.branch and not chosen.dry_run:
        folder = common.typed_path(hand_over)
        result = sync_for_a_proposal(session, chosen, folder)
    else:
        result = start_sync(session, chosen)
    return _report(session, chosen, result)


def _sync_all(repo: Repository, present: list[Places], chosen: SyncOptions) -> Report:
    """Each sync starts from the one before. Only one can wait on a conflict, so that ends it."""
    if chosen.drop or chosen.keep_pins or any(chosen.decisions.values()):
        raise click.UsageError("Those paths and pins are one upstream's. Name it with -u NAME.")
    has_stopped, start = False, chosen.rev

    def sync_one(places: Places) -> Report:
        nonlocal chosen, has_stopped
        if has_stopped:
            words = ["--branch", chosen.branch, "--rev", chosen.branch] if chosen.branch else []
            again = Command("sync latest", *words)
            return Report("Not tried", next_steps=[f"once that conflict is settled: {again}"])
        try:
            result = start_sync(Session(repo, places, common.progress()), chosen)
        except Stopped as refusal:
            has_stopped = bool(refusal.details.data.get("worktree"))
            raise
        report = present_sync(result, dry_run=chosen.dry_run)
        if chosen.branch and result.commit:
            forget_outcome(repo, chosen.branch)
            if (
                isinstance(result, Attempted) and chosen.rev != start
            ):  # the first one's review covers them all
                report.next_steps.pop()
            chosen = chosen._replace(rev=result.commit)
        return report

    def combine(reports: dict[str, Report]) -> Report:
        synced = sum(bool(each.data.get("changed")) for each in reports.values())
        headline = f"Synced {synced} of {len(reports)} upstreams"
        whole = combined(reports, "Dry run" if chosen.dry_run else headline, {"changed": False})
        whole.data["changed"] = bool(synced)
        return whole

    return common.for_each_upstream(repo, present, sync_one, combine)


def _report(session: Session, chosen: SyncOptions, result: SyncResult) -> Report:
    report = present_sync(result, dry_run=chosen.dry_run)
    if chosen.rev or not chosen.tag:
        return report
    with suppress(ForkError):
        fork = ForkTree.at(session.repo, session.places)
        # In place, edits to tracked files refuse the sync.
        if chosen.branch or has_uncommitted_declarations(fork):
            return common.noting_edits(report, fork)
    return report


def _of_the_waiting_sync(repo: Repository) -> Places:
    if (state := waiting.Waiting.load(repo)) is None:
        return Places()  # an interrupted sync is finished from its commit alone
    places = Places(state.upstream)
    if common.setting("upstream_name") not in (None, places.label):
        raise click.UsageError(f"The sync that waits is of {places.label}. Leave out -u.")
    if len(upstreams.in_checkout(repo)) > 1:
        common.address_hints_to(places)
    return places


def present_sync(result: SyncResult, *, dry_run: bool) -> Report:
    if isinstance(result, Ended):
        return _ended(result)
    if isinstance(result, UpToDate):
        headline = f"Already on {result.new}: nothing to do"
        if result.branch:
            headline = f"{result.branch} already has this sync to {result.new}"
        report = Report(headline, data={"old": base_json(result.old), "new": base_json(result.new)})
    else:
        report = present_plan(result.plan)
        (_forecast if dry_run else _landed)(report, result)
    is_changed = isinstance(result, Attempted) and not dry_run
    report.data |= {"dry_run": dry_run, "changed": is_changed} | fields(result, "commit branch")
    report.data.setdefault("conflicts", [])
    report.findings = result.findings
    return report


def _forecast(report: Report, result: Attempted) -> None:
    left = [stop.conflict for stop in result.plan.stops if stop.conflict]
    add_conflicts(report, explain_conflicts(result.plan, left))
    title = "A plain merge would have kept stale hunks here, without a conflict"
    report.add_section(title, list(map(Row, result.merge_leaks)), limit=40)
    report.data["merge_leaks"], report.status = result.merge_leaks, status_of(result.findings)
    errors = len(errors_in(result.findings))
    outcome = f"stop on {count(errors, 'error')}" if errors else "succeed"
    report.headline = f"Dry run: the sync to {result.plan.upgrade.new} would {outcome}"
    new, step = result.plan.upgrade.new, "run the same command without --dry-run"
    if result.plan.options.tag == new.branch != result.plan.upgrade.config.branch:
        step = f"wait for the release, or take this very commit with `{Command('sync', new.name)}`"
    report.next_steps += [] if errors else [step]


def _landed(report: Report, result: Attempted) -> None:
    upgrade, branch = result.plan.upgrade, shell_word(result.branch or "")
    commit = short(result.commit or "")
    report.headline = f"Synced {result.branch} to {upgrade.new} in commit {commit}"
    if not result.is_checkout:
        report.headline = (
            f"The branch {result.branch} has the sync to {upgrade.new}, in commit {commit}"
        )
    is_go = any(
        x.way in ("requirements", "union") and not upgrade.config.is_regenerated(x.path)
        for x in result.plan.resolved_files
    )
    if is_go:
        is_vendored = result.plan.result and result.plan.result.tree.get("vendor/modules.txt")
        command = "go mod tidy && go mod vendor" if is_vendored else "go mod tidy"
        report.next_steps.append(f"run `{command}`, and commit what it changes")
    if server := result.large_files.server:
        url, scope = (
            shell_word(server.url),
            "--all " * (is_merge(result.plan) or bool(result.plan.stack)),
        )
        fetch = f"git -c lfs.url={url} lfs fetch {scope}{url} {upgrade.new.commit}"
        report.next_steps.append(
            f"LFS objects stay on the server that .lfsconfig names; for a local copy: {fetch}"
            if server.is_the_forks_too
            else f"before you push, copy upstream's LFS objects to your remote: {fetch} && "
            f"git lfs push origin {branch}"
        )
    if result.is_checkout:
        add_submodules(report, result.submodules)
        pushing = (
            "push it as a new branch, or with --force-with-lease" if result.plan.stack else "push"
        )
        report.next_steps.append(f"test it and {pushing}; `fork undo` takes it back")
    else:
        start = short(upgrade.old.commit or "")
        report.next_steps.append(
            f"`fork review {start} {branch}`, then push it, or `fork propose {branch}`"
        )


def _ended(result: Ended) -> Report:
    how, name, findings, branch, commit = result
    at = short(commit or "")
    headline = {
        "finished": f"Finished the interrupted sync of {branch} to {name}, commit {at}",
        "had-finished": f"The sync of {branch} to {name} had already finished",
        "taken-back": f"Gave up the interrupted sync to {name}; {branch} is as it was",
        "given-up": f"Gave up the sync to {name}; the fork is as it was",
    }[how]
    report = Report(headline, findings=findings, data={"changed": commit is not None})
    report.data |= fields(result, "branch commit") if branch else {}
    report.next_steps += [f"`fork undo` on {branch} takes it back"] if how == "had-finished" else []
    return report
