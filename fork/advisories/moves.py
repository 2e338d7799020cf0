"""What a move of the base closes, leaves open, and opens. No failure to ask ever stops anything."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from fork.advisories import AdvisoryRule
from fork.advisories.database import Database
from fork.advisories.standing import OPEN, Exposure, Standing, database_of
from fork.advisories.words import as_json, row_of, tally
from fork.commands import Command
from fork.findings import Finding, ForkError
from fork.output.report import Concern, Report, Weight
from fork.plan import Outlook, Plan, PullRequest
from fork.tree import Fork, ForkTree
from fork.wording import count


class Move(NamedTuple):
    closed: list[Standing]  # as they stood
    open: list[Standing]
    opened: list[Standing]  # among those
    reopened: list[Standing]  # and among these, the ones that the fork had been safe from
    findings: list[Finding]

    def show(self, report: Report, _: object = None) -> None:
        rows = [row_of(each._replace(status="fixed"), with_evidence=False) for each in self.closed]
        report.add_section("Advisories that this closes", rows)
        report.add_section("Advisories that are then open", list(map(row_of, self.open)))
        closed = [each.advisory.id for each in self.closed]
        report.data["advisories"] = {"closed": closed, "open": list(map(as_json, self.open))}


def _move(old: Fork, after: Exposure, new: Callable[[], Fork], database: Database) -> Move:
    before = Exposure(old.upstream, old.base, database)
    was = before.of(old)
    now = [each for each in after.of(new()) if each.status in OPEN] if after.in_range else []

    def names(standings: list[Standing], *statuses: str) -> set[str]:
        return {x for each in standings if each.status in statuses for x in each.advisory.names}

    was_open, is_open, was_fixed = names(was, *OPEN), names(now, *OPEN), names(was, "fixed")
    was_fixed.update(
        each.id
        for each in before.advisories
        if before.places[each.id] == "out" and before.releases.was_fixed_by(each, before.version)
    )
    closed = [x for x in was if x.status in OPEN and is_open.isdisjoint(x.advisory.names)]
    opened = [each for each in now if was_open.isdisjoint(each.advisory.names)]
    reopened = [
        each
        for each in opened
        if each.status == "affected" and not was_fixed.isdisjoint(each.advisory.names)
    ]
    return Move(closed, now, opened, reopened, list(map(Finding.as_warning, after.findings)))


def _findings(move: Move, new: str) -> Iterator[Finding]:
    for each in move.opened:
        advisory = each.advisory
        hint = "No release is known to fix it."
        if each.fixed_in:
            hint = f"{each.fixed_in} is safe from it: `{Command('sync', each.fixed_in)}`."
        if each in move.reopened:
            message = f"{new} opens {advisory.id} again: {advisory.summary}"
            yield AdvisoryRule.ADVISORY_REOPENED.error(message, hint).named(*advisory.names)
        else:
            verb = "has" if each.status == "affected" else "may have"
            message = f"on {new} the fork {verb} {advisory.id}: {advisory.summary}"
            yield AdvisoryRule.ADVISORY_OPENED.warning(message, hint)


def _not_asked(error: ForkError) -> Finding:
    cause = error.findings[0]
    message = f"the advisories were not asked about: {cause.message}"
    return AdvisoryRule.DATABASE_UNREACHABLE.warning(message, cause.hint)


def preflight_advisories(plan: Plan) -> list[Finding]:
    old, new, config, build, *_ = plan.upgrade
    if plan.is_made or plan.conflict or new == old.base:  # a review has its own hook
        return []

    def synced() -> Fork:
        tree = build.branch_tree(with_series=config.patches_applied)
        return Fork(ForkTree.of(tree, old.places), new, old.upstream)

    database = database_of(old, plan.options.database)
    try:
        move = _move(old, Exposure(old.upstream, new, database), synced, database)
    except ForkError as error:
        return [_not_asked(error)]
    plan.preflight.checked.append("advisories")
    plan.show(move, ["sync", "preflight"])
    return [*move.findings, *_findings(move, new.name)]


def review_advisories(request: PullRequest, report: Report) -> Concern | None:
    """Only the database that the base branch names is asked."""
    before, after = request.before, request.after
    if not (before and before.config.package and after.config.package):
        return None
    database = database_of(before)
    try:
        move = _move(
            before, Exposure(after.upstream, after.base, database), lambda: after, database
        )
    except ForkError as error:
        report.findings.append(_not_asked(error))
        return None
    if move.closed or move.opened or before.base != after.base:
        move.show(report)
    report.findings += [*move.findings, *map(Finding.as_warning, _findings(move, after.base.name))]
    words = f"It opens {count(len(move.opened), 'advisory', 'advisories')}"
    return Concern(Weight.CODE, words) if move.opened else None


def show_outlook(outlook: Outlook, report: Report) -> None:
    fork, newer = outlook.fork, outlook.newer
    try:
        exposure = Exposure(fork.upstream, fork.base, database_of(fork, outlook.database))
        standings = exposure.of(fork)
    except ForkError as error:
        report.findings = [*report.findings, _not_asked(error)]
        return
    report.findings = [*report.findings, *map(Finding.as_warning, exposure.findings)]
    report.data["advisories"] = list(map(as_json, standings))
    line = f"Upstream's {fork.base.name} has {tally(standings)}."
    report.lines.append(line if standings else f"No advisory includes {fork.base.name}.")
    still = [each for each in standings if each.status in OPEN]
    for name in newer if still and not fork.config.branch else ():
        version = exposure.releases.version_of(name)
        closed = sum(exposure.releases.includes(x.advisory, version) is False for x in still)
        report.lines.append(f"{name} closes {closed:,} of the {len(still):,} that are open.")
    report.add_section("Open advisories", list(map(row_of, still)), 10)
