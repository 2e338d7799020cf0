"""`fork patches list`."""

import re
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

import click

from fork.cli import common, options
from fork.cli.editing import until_as_stored, until_option, warning_if_met, writing
from fork.commands import Command
from fork.criteria.judge import Judge
from fork.findings import Finding, Status, status_of
from fork.gate.run import prober
from fork.ledger.edit import typed_pattern
from fork.lifetime import Assessment
from fork.lock import Base
from fork.output.json import base_json, describe_assessment, fields, verdict_json
from fork.output.report import Report, Row
from fork.patches.add import Backport, add_commit, add_file
from fork.patches.capture import capture
from fork.patches.check import series_of
from fork.patches.drop import drop, drop_paths
from fork.patches.edit import Editing, abort_editing, edit, open_editing, write_back
from fork.patches.format.patch import Patch
from fork.patches.fuzz import FuzzedHunk
from fork.patches.offer import Offered, offer
from fork.patches.refresh import make_exact, refresh
from fork.patches.requests import add_range, add_request
from fork.patches.stack import SeriesEdit
from fork.tree import Fork
from fork.wording import count, shell_word, short

_ADVISORY = re.compile(r"(?i:cve|ghsa|go|pysec|rustsec|osv)-[\w-]+|[A-Z][A-Z0-9]*-[\w:-]+")
_until_option = until_option("When the patch ends.")


class ListedSeries(NamedTuple):
    patches: dict[Patch, Assessment]
    findings: list[Finding]
    problems: list[Finding]  # the files and lines that cannot be read
    others: list[str]  # in the same folder, and to other code


@click.group("patches", cls=common.ListingGroup)
def command() -> None:
    """Edits are staged, for you to commit."""


@command.command("list")
@options.at
@options.listing_rev
@options.offline
@common.reporting()
def list_(at: str | None, rev: str | None) -> Report:
    """List the patches, with their exit criteria and verdicts."""

    fork = common.fork_at(rev)
    base = common.base_named(fork, at)
    return present_series(base, list_patches(fork, base))


@command.command("add")
@click.argument("source", metavar="COMMIT|A..B|pr:N|ADVISORY|FILE")
@click.option("--name", metavar="NAME", help="The patch's name in the series.")
@_until_option
@options.database
@options.offline
@common.reporting()
@writing
def add(source: str, name: str | None, until: str | None, database: str | None) -> Report:
    """Backport a commit, a range, a pull request or an advisory's fix, or take in a patch file.

    The commit may be upstream's or the fork's own. Adding a request again takes its newer head.
    """
    until = until_as_stored(until)
    if (file := Path(common.from_start(source))).is_file():
        edit, landings = add_file(common.fork_at(), file, name, until)
        report = present_added_file(edit, landings)
        until = str(series_of(common.fork_at()).criteria.get(edit.name, ""))  # or its header's
    elif request := re.fullmatch(r"(?i)pr:#?([1-9][0-9]{0,9})", source):
        report = present_backport(add_request(common.fork_at(), request[1], name, until))
    elif re.fullmatch(r"[^.].*?[^./]\.\.[^./].*", source):
        report = present_backport(add_range(common.fork_at(), source, name, until))
    elif _ADVISORY.fullmatch(source) and not common.open_repository().find_commit(source):
        add_advisory = resolve_name("fork.advisories.backport:add_advisory")  # it is slow to load
        report = present_backport(add_advisory(common.fork_at(), source, name, until, database))
    else:
        report = present_backport(add_commit(common.fork_at(), source, name, until))
    return warning_if_met(report, until)


@command.command("offer")
@click.argument("name", metavar="NAME|PATH")
@click.option("--branch", metavar="NAME", required=True, help="The branch to make.")
@options.offline
@common.reporting()
@writing
def offer_(name: str, branch: str) -> Report:
    """Put a patch, or an edited file, on upstream's tip, for a pull request."""
    return present_offer(offer(common.fork_at(), name, branch))


@command.command("capture")
@click.argument("name")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--reason", metavar="TEXT", help="Why the fork needs the change.")
@_until_option
@options.offline
@common.reporting()
@writing
def capture_(name: str, paths: tuple[str, ...], reason: str | None, until: str | None) -> Report:
    """Record edits to upstream's files in a new or existing patch.

    It takes the staged and committed edits, or if there are none, the unstaged ones. Unless the
    config says `patches: applied`, the files then go back to upstream's version. A file that is
    declared `edit` moves from the ledger to the patch if it is named.
    """
    only, until = list(map(typed_pattern, paths)), until_as_stored(until)
    fork = common.fork_at(untracked=only)
    captured = capture(fork, name, only, reason, until)
    report = present_capture(*captured, is_applied=fork.config.patches_applied)
    return warning_if_met(report, until)


@command.command("refresh")
@click.option("--name", metavar="NAME", help="For the new patch of what belongs to no other.")
@click.option("--reason", metavar="TEXT", help="Why the fork needs that new patch.")
@_until_option
@options.offline
@common.reporting()
@writing
def refresh_(name: str | None, reason: str | None, until: str | None) -> Report:
    """Rewrite the series so that it applies exactly.

    With `patches: applied` it then explains the tree, even if patches hold conflict markers.
    Otherwise each hunk that needs fuzz is stored as it lands.
    """
    until, fork = until_as_stored(until), common.fork_at()
    if not fork.config.patches_applied:
        if name or reason or until:
            raise click.UsageError("--name, --reason and --until need `patches: applied`.")
        edit, fuzzed = make_exact(fork)
        headline = "Made the series exact" if edit.is_staged else "The series needs no fuzz"
        return _with_fuzzed(_saved(headline, edit), fuzzed)
    report = present_refresh(refresh(fork, name, reason, until))
    return warning_if_met(report, until)


@command.command("drop")
@click.argument("name")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@options.probes
@options.offline
@common.reporting()
@writing
def drop_(name: str, paths: tuple[str, ...], probes: bool) -> Report:
    """Remove a patch, or just its changes to some paths."""
    if paths and probes:
        raise click.UsageError("--probes judges a whole patch. Leave out the paths.")

    fork = common.fork_at()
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
@writing
def edit_(folder: str | None, abort: bool) -> Report:
    """Open a worktree with one commit a patch."""
    _leave_the_editing_worktree()
    if abort:
        return present_closed_editing(abort_editing(common.open_repository()))
    fork = common.fork_at()
    start = fork.upstream.view_commit(fork.base)
    return present_editing(fork.base, start, *edit(fork, common.typed_path(folder)))


@command.command("export")
@options.offline
@common.reporting()
@writing
def export() -> Report:
    """Write the commits of `fork patches edit` back as the series."""
    _leave_the_editing_worktree()
    return present_written_back(*write_back(common.fork_at()))


def _leave_the_editing_worktree() -> None:
    repo = common.open_repository()
    if (editing := open_editing(repo)) and repo.folder == editing.worktree:
        click.get_current_context().meta["fork.directory"] = editing.checkout
    if editing:
        common.default_upstream(editing.upstream)


def present_series(at: Base, series: ListedSeries) -> Report:
    rows, records = [], []
    for patch, assessment in series.patches.items():
        notes = [patch.title] if patch.title != patch.name else []
        notes += [assessment.evidence] if assessment.until.is_temporary else []
        text = f"{count(len(patch.paths), 'file')}, {describe_assessment(assessment)}"
        rows.append(Row(patch.name, text, notes))
        until = {"until": list(map(str, assessment.until))}
        records.append(fields(patch, "name title paths") | until | verdict_json(assessment))
    report = Report(f"{count(len(rows), 'patch', 'patches')}, judged at {at}")
    report.headline += "; the rest of the series cannot be read" if series.problems else ""
    report.findings = series.problems + series.findings
    report.status = Status.BAD_INPUT if series.problems else status_of(series.findings)
    report.add_section("Series", rows, limit=None)
    report.add_section("Left alone, since they are to other code", list(map(Row, series.others)))
    report.data = {"at": base_json(at), "patches": records}
    return report


def present_added_file(edit: SeriesEdit, fuzzed: list[FuzzedHunk]) -> Report:
    return _with_fuzzed(_saved(f"Added {edit.name}", edit), {edit.name: fuzzed})


def _with_fuzzed(report: Report, fuzzed: dict[str, list[FuzzedHunk]]) -> Report:
    hunks = [(name, each) for name in fuzzed for each in fuzzed[name]]
    rows = [
        Row(f"{x.path}:{x.line}", f"hunk {x.hunk} of {name}, with fuzz {x.fuzz}")
        for name, x in hunks
    ]
    report.add_section("Placed with fuzz, and stored exact; look at each", rows, limit=None)
    report.data["fuzzed"] = [
        {"patch": name} | fields(x, "path line hunk fuzz") for name, x in hunks
    ]
    return report


def present_backport(backport: Backport) -> Report:
    commit, name = backport.label, backport.edit.name
    headline = f"Backported {commit} as {name}"
    if not backport.edit.is_staged:
        headline = f"{name} has the newest head of {commit} already"
    report = _saved(headline if name else f"Backported {commit}; it needs no patch", backport.edit)
    report.add_section("Left out, since the ledger deletes them", list(map(Row, backport.left_out)))
    return report


def present_offer(offered: Offered) -> Report:
    patch, name, branch, commit, onto, findings = offered
    report = Report(
        f"The branch {branch} has {name} on upstream's {onto}, in commit {short(commit)}"
    )
    report.findings, report.data = findings, {"branch": branch, "commit": commit, "onto": onto}
    recording = f"`{Command('patches capture NAME', name)} --until pr:NUMBER`"
    if patch:
        recording = (
            f"the line `Until: pr:NUMBER` above the diff in {patch.path}, in place of any other"
        )
    report.next_steps = [
        f"`git push REMOTE {shell_word(branch)}` to your copy of upstream, and open a pull request",
        f"so that it leaves once upstream releases it, record the request with {recording}",
    ]
    return report


def present_capture(edit: SeriesEdit, paths: list[str], *, is_applied: bool) -> Report:
    verb = "Recorded" if is_applied else "Moved"
    report = _saved(f"{verb} the edits to {count(len(paths), 'file')} in {edit.name}", edit)
    report.data["paths"] = paths
    return report


def present_refresh(edit: SeriesEdit) -> Report:
    if not edit.is_staged:
        return _saved("The series explains the tree already", edit)
    return _saved("Rewrote the series so that it explains the tree", edit)


def present_drop(edit: SeriesEdit, assessment: Assessment | None) -> Report:
    report = _saved(f"Dropped {edit.name}", edit)
    report.lines += [assessment.evidence] if assessment else []
    return report


def present_dropped_paths(edit: SeriesEdit, paths: list[str]) -> Report:
    return _saved(f"Took {count(len(paths), 'file')} out of {edit.name}", edit)


def present_editing(base: Base, start: str, editing: Editing, patches: int | None) -> Report:
    headline, folder = "The series is already open for editing", editing.worktree
    if patches is not None:
        headline = f"Opened {count(patches, 'patch', 'patches')} as commits on {base}"
    report = Report(headline, lines=[f"Worktree: {folder}"], data={"worktree": folder})
    report.next_steps = [
        f"`cd {shell_word(folder)}`, and commit, amend or `git rebase -i {start[:12]}`",
        f"`{Command('patches export')}` writes the commits back; "
        f"`{Command('patches edit --abort')}` gives up",
    ]
    return report


def present_closed_editing(findings: list[Finding]) -> Report:
    return Report("Closed the editing worktree; the series is as it was", findings=findings)


def present_written_back(edit: SeriesEdit, patches: int) -> Report:
    headline = f"Wrote {count(patches, 'patch', 'patches')} back"
    return _saved(headline if edit.is_staged else f"{headline}: nothing changed", edit)


def _saved(headline: str, edit: SeriesEdit) -> Report:
    return add_series_edit(Report(headline), edit)


def add_series_edit(report: Report, edit: SeriesEdit) -> Report:
    report.findings += edit.findings
    fates = {
        name: change.verb if change.new else "removed" for name, change in edit.patches.items()
    }
    report.add_section("Patches", [Row(name, fate) for name, fate in fates.items()])
    report.add_section("Files updated in the work tree", list(map(Row, edit.files)))
    report.data["patches"] = [{"name": name, "outcome": fate} for name, fate in fates.items()]
    report.next_steps += (
        ["it is staged: `fork check --staged`, then commit"] if edit.is_staged else []
    )
    return report


def list_patches(fork: Fork, at: Base) -> ListedSeries:
    series, problems = fork.parsed_series
    judge = Judge(fork.upstream, at)
    judge.prepare(series.criteria.values())
    judged = {patch: judge.judge(series.criteria[patch.name]) for patch in series.patches}
    known = {patch.name for patch in judged} | {
        fork.places.patch_name(x.path or "") for x in problems
    }
    others = [name for name in series.listed if name not in known]
    return ListedSeries(judged, series.findings, problems, others)
