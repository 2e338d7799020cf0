"""`fork status`: where the fork stands, and what newer releases would do to it."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Literal, NamedTuple

import click

from fork import upstreams
from fork.capabilities import empty_json, hooks
from fork.carry.proof import prove_carry
from fork.check.check import Checked, check_checkout, unread_edits
from fork.check.words import present_check
from fork.cli import common, options
from fork.commands import Command
from fork.criteria.judge import first_releases
from fork.findings import Finding, ForkError, Rule, Status, errors_in, status_of
from fork.git.index import Index
from fork.git.network import Unreachable
from fork.git.repository import Repository
from fork.lifetime import Lifetime
from fork.lock import Base
from fork.output.json import fields
from fork.output.report import Report, Row
from fork.patches.check import check_series, series_of
from fork.patches.format.patch import Patch
from fork.patches.format.series import Series
from fork.paths import Places
from fork.pins.format import Pin, pins_in
from fork.plan import Outlook, Plan, Upgrade
from fork.sync.conflict_worktree import is_taken_back
from fork.sync.resume import present_waiting
from fork.sync.steps import edit_files
from fork.sync.waiting import Waiting, still_waiting
from fork.tree import BaseOptions, Fork
from fork.unfinished import unfinished_work
from fork.upstream.families import newest_in_line
from fork.upstream.order import Behind, Unordered, behind
from fork.wording import count, some_of

MAX_NAMED_RELEASES = 5
MAX_FINDINGS = 3
MAX_DUE = 6
_WAYS_OUT = {"pin": "pins retire", "patch": "patches drop", "entry": "ledger remove"}


class Due(NamedTuple):
    kind: Literal["pin", "patch", "entry"]
    name: str
    until: Lifetime
    release: Base  # the first that meets it
    retires: bool  # whether a sync to that release removes it


class Ahead(NamedTuple):
    """What a sync to the next release would meet while it merges."""

    name: str
    stops: list[Finding]


class Standing(NamedTuple):
    checked: Checked
    findings: list[Finding]
    newer: list[str] | None = None  # None: it cannot be told
    due: list[Due] | None = None  # None: upstream is unreachable
    behind: Behind | None = None  # where a branch is followed
    ahead: Ahead | None = None


def status(repo: Repository, places: Places, how: BaseOptions) -> Standing:
    checked = check_checkout(repo, places, how, staged=False)
    fork, series = checked.fork, series_of(checked.fork)
    findings = checked.findings
    if not any(each.rule is Rule.UNCOMMITTED_EDITS for each in findings):
        findings = findings + unread_edits(fork, fork.places.is_declaration)
    # Only the first few findings are shown, and this one may explain the others.
    findings = sorted(findings, key=lambda each: each.rule is not Rule.UNCOMMITTED_EDITS)
    standing = Standing(checked, findings)
    try:
        standing = _with_newer(standing, fork)
        common.progress().transient("Looking at what newer releases would do")
        forecast = cache(partial(_forecast, fork))
        standing = standing._replace(due=_due(fork, series, forecast))
        if standing.newer and checked.is_aligned:
            with suppress(ForkError):  # the dry run that is suggested says why
                return standing._replace(ahead=_ahead(fork, _next_of(standing), forecast))
        return standing
    except Unreachable as error:
        return standing._replace(findings=error.findings + findings)


def _with_newer(standing: Standing, fork: Fork) -> Standing:
    try:
        if not fork.upstream.config.branch:
            return standing._replace(newer=fork.upstream.newer_than(fork.base))
        distance = behind(fork.upstream.history, fork.base)
        return standing._replace(newer=distance.newer, behind=distance)
    except Unordered as error:
        doubts = [finding.as_warning() for finding in error.findings]
        return standing._replace(findings=[*doubts, *standing.findings])


def _forecast(fork: Fork, release: Base) -> Plan:
    edit_files(plan := Plan.forecast(Upgrade.of(fork, release)))
    return plan


def _next_of(standing: Standing) -> str:
    """The newest of the fork's own line, if that has one."""
    newer, base = standing.newer or [], standing.checked.fork.base
    return (not standing.behind and newest_in_line(base.last_release, newer)) or newer[-1]


def _ahead(fork: Fork, name: str, forecast: Callable[[Base], Plan]) -> Ahead:
    release = fork.upstream.resolve(fork.config.branch or name, fork.base).base
    plan = forecast(release)
    findings = plan.findings
    if not plan.has_errors:
        old_patched = check_series(fork).patched
        findings = prove_carry(
            plan.upgrade, old_patched, plan.trailers, has_regenerated=False
        ).findings
    return Ahead(release.label, errors_in(findings))


def _due(fork: Fork, series: Series, forecast: Callable[[Base], Plan]) -> list[Due]:
    everything = [
        *(Due("pin", pin.name, pin.until, fork.base, False) for pin in pins_in(fork)),
        *(Due("patch", name, until, fork.base, False) for name, until in series.criteria.items()),
        *(Due("entry", str(e.pattern), e.until, fork.base, False) for e in fork.ledger.entries),
    ]
    first = first_releases(fork.upstream, fork.base, (each.until for each in everything))

    @cache
    def retired_by(release: Base) -> set[tuple[str, str]]:
        plan = forecast(release)
        pins = {("pin", each.name) for each in plan.retired if isinstance(each, Pin)}
        return pins | {("patch", each.name) for each in plan.retired if isinstance(each, Patch)}

    due = []
    for each in everything:
        if release := first.get(each.until):
            may_retire = release != fork.base and each.kind != "entry"
            retires = may_retire and (each.kind, each.name) in retired_by(release)
            due.append(each._replace(release=release, retires=retires))
    return due


@click.command("status")
@options.database
@options.offline
@common.reporting()
def command(database: str | None) -> Report:
    repo = common.open_repository()
    is_here = any(x.rule is Rule.SYNC_WAITING for x in errors_in(unfinished_work(repo)))
    if is_here and (state := Waiting.load(repo)):
        return _present_conflict(repo, state)
    return common.for_each_upstream(
        repo,
        upstreams.in_commits(repo, "HEAD"),
        lambda places: present_status(status(repo, places, common.base_options()), database),
    )


def _present_conflict(repo: Repository, state: Waiting) -> Report:
    """HEAD there is no state of the fork, so there is nothing to check."""
    report = present_waiting(state)
    report.status, report.data["aligned"] = Status.NO, False
    report.headline = f"The sync to {state.options.tag} waits here on the conflict in {state.name}"
    if state.moving:
        report.headline = (
            f"The sync to {state.options.tag} was interrupted while it moved files here"
        )
        report.next_steps = ["`fork sync --continue` goes on; `fork sync --abort` gives up"]
        return report
    if is_taken_back(repo, state):
        report.lines.append("Git has taken the conflict back, and with it the fork's side.")
        report.next_steps = ["`fork sync --abort`, and sync again"]
        return report
    left = sorted(set(Index(repo).unmerged()))
    report.data["unresolved"], report.findings = left, still_waiting(state).findings
    report.lines.append(f"Still unmerged: {some_of(left, 10)}." if left else "No file is unmerged.")
    return report


def present_status(standing: Standing, database: str | None) -> Report:
    checked, findings, newer, due, behind, ahead = standing
    report, fork = present_check(checked), checked.fork
    report.findings, report.status, report.most_findings = (
        findings,
        status_of(findings),
        MAX_FINDINGS,
    )
    pins = len(pins_in(fork))
    report.lines = [
        *[f"It has {count(pins, 'pin')}."] * bool(pins),
        _describe_releases(newer, fork.repo.offline),
    ]
    in_line = newest_in_line(fork.base.last_release, newer) if newer and not behind else None
    if behind:
        report.lines[-1] = _describe_distance(behind, fork.repo.offline)
    elif newer and in_line not in (None, newer[-1]):
        report.lines.append(f"The newest of the fork's own line is {in_line}; of all, {newer[-1]}.")
    report.lines += [_describe_ahead(ahead)] if ahead else []
    stops = [fields(each, "rule path") for each in ahead.stops] if ahead else []
    report.data["next_release"] = ahead and {"name": _next_of(standing), "stops": stops}
    report.data |= {
        "upstream": str(fork.upstream.source),
        "newer": newer,
        "newest_in_line": in_line,
    }
    report.data["behind"] = behind and fields(behind, "branch tip commits days")
    report.data["due"] = due and [
        fields(each, "kind name retires") | {"until": str(each.until), "release": each.release.name}
        for each in due
    ]
    now = [each for each in due or () if each.release == fork.base]
    report.add_section(
        "Due now", [Row(f"{x.kind} {x.name}", f"{x.until} is met") for x in now], MAX_DUE
    )
    for title, retires in (
        ("A newer release would retire", True),
        ("Met by a newer release, but a sync would not retire", False),
    ):
        later = [each for each in due or () if each not in now and each.retires == retires]
        rows = [Row(f"{x.kind} {x.name}", f"{x.release.name} meets {x.until}") for x in later]
        report.add_section(title, rows, MAX_DUE)

    report.data |= empty_json("status")
    suggested = list(dict.fromkeys([_next_of(standing), newer[-1]])) if newer else []
    for show in hooks("outlook", fork.uses):
        show(Outlook(fork, suggested, database), report)
    report.digest = _digest(standing)
    unfinished = [f.hint for f in findings if f.rule in (Rule.SYNC_INTERRUPTED, Rule.SYNC_WAITING)]
    if unfinished or not checked.is_aligned:
        moved = [each.hint for each in findings if each.rule is Rule.BASE_MOVED]
        report.next_steps = unfinished or moved or ["fork check"]
    else:
        report.next_steps = [str(Command(_WAYS_OUT[each.kind], each.name)) for each in now[:1]]
        if newer:
            names = ["latest"] if behind else suggested
            report.next_steps += [f"{Command('sync', name)} --dry-run" for name in names]
    return report


def _describe_ahead(ahead: Ahead) -> str:
    if not ahead.stops:
        return f"{ahead.name} merges cleanly."
    places: dict[str, list[str]] = {}
    for each in ahead.stops:
        places.setdefault(each.rule, []).append(each.path or each.message.partition(" ")[0])
    causes = "; ".join(f"{rule} in {some_of(paths, 3)}" for rule, paths in places.items())
    return f"A sync to {ahead.name} would stop on {causes}."


def _digest(standing: Standing) -> str:
    newer, behind = standing.newer, standing.behind
    if behind and behind.commits:
        distance = f"{count(behind.commits, 'commit')} behind {behind.branch}"
    elif newer:
        distance = f"{count(len(newer), 'release')} behind {newer[-1]}"
    else:
        distance = "not known to be current" if newer is None else "current"
    due = [
        f"{x.kind} {x.name}" for x in standing.due or () if x.release == standing.checked.fork.base
    ]
    parts = [str(standing.checked.fork.base), distance]
    parts += [] if standing.checked.is_aligned else ["not aligned"]
    parts += [] if standing.due is None else [f"due: {', '.join(due)}" if due else "nothing due"]
    return "; ".join(parts)


def _describe_distance(behind: Behind, is_offline: bool) -> str:
    branch = f"upstream's {behind.branch}" + ", as it was fetched" * is_offline
    if not behind.commits:
        return f"The fork has all of {branch}."
    distance = f"{count(behind.commits, 'commit')} and {count(behind.days, 'day')}"
    return f"The fork is {distance} behind {branch}."


def _describe_releases(newer: list[str] | None, is_offline: bool) -> str:
    among = " among those already fetched" if is_offline else ""
    if newer is None:
        return "Whether upstream has newer releases is unknown."
    if not newer:
        return f"There is no newer release{among}."
    shown = ["...", *newer[-MAX_NAMED_RELEASES:]] if len(newer) > MAX_NAMED_RELEASES else newer
    return f"{count(len(newer), 'newer release')}{among}: {', '.join(shown)}."
