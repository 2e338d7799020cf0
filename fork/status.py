"""`fork status`: where the fork stands, and what newer releases would do to it."""

from functools import cache
from typing import Literal, NamedTuple

from fork.check.check import Checked, check_checkout
from fork.check.uncommitted import unread_edits
from fork.core.bases import BaseOptions
from fork.core.fork import Fork
from fork.core.newer import Behind, Unordered, behind, newer_than
from fork.core.series import Series
from fork.core.upgrade import Upgrade
from fork.criteria.judge import first_releases
from fork.git.network import Unreachable
from fork.git.repository import Repository
from fork.model.criteria import Lifetime
from fork.model.findings import Finding, Rule
from fork.model.lock import Base
from fork.model.paths import Places
from fork.patches.check import series_of
from fork.sync.options import SyncOptions
from fork.sync.plan import Stage, plan_sync


class Due(NamedTuple):
    kind: Literal["pin", "patch", "entry"]
    name: str
    until: Lifetime
    release: Base  # the first that meets it
    retires: bool  # whether a sync to that release removes it


class Standing(NamedTuple):
    checked: Checked
    patches: int
    findings: list[Finding]
    newer: list[str] | None = None  # None: it cannot be told
    due: list[Due] | None = None  # None: upstream is unreachable
    behind: Behind | None = None  # where a branch is followed


def status(repo: Repository, places: Places, how: BaseOptions) -> Standing:
    checked = check_checkout(repo, places, how, staged=False)
    fork, series = checked.fork, series_of(checked.fork)
    findings = checked.findings
    if not any(each.rule is Rule.UNCOMMITTED_EDITS for each in findings):
        findings = findings + unread_edits(fork, fork.places.is_declaration)
    # Only the first few findings are shown, and this one may explain the others.
    findings = sorted(findings, key=lambda each: each.rule is not Rule.UNCOMMITTED_EDITS)
    standing = Standing(checked, len(series.patches), findings)
    try:
        standing = _with_newer(standing, fork)
        return standing._replace(due=_due(fork, series))
    except Unreachable as error:
        return standing._replace(findings=error.findings + findings)


def _with_newer(standing: Standing, fork: Fork) -> Standing:
    try:
        if not fork.upstream.branch:
            return standing._replace(newer=newer_than(fork.upstream, fork.base))
        distance = behind(fork.upstream, fork.base)
        return standing._replace(newer=distance.newer, behind=distance)
    except Unordered as error:
        doubts = [finding.as_warning() for finding in error.findings]
        return standing._replace(findings=[*doubts, *standing.findings])


def _due(fork: Fork, series: Series) -> list[Due]:
    everything = [
        *(Due("pin", pin.name, pin.until, fork.base, False) for pin in fork.pins),
        *(Due("patch", name, until, fork.base, False) for name, until in series.criteria.items()),
        *(Due("entry", str(e.pattern), e.until, fork.base, False) for e in fork.ledger.entries),
    ]
    first = first_releases(fork.upstream, fork.base, (each.until for each in everything))

    @cache
    def retired_by(release: Base) -> set[tuple[str, str]]:
        edits = plan_sync(Upgrade.of(fork, release), SyncOptions(dry_run=True), Stage.EDIT).edits
        pins = {("pin", each.pin.name) for each in edits.pins if each.is_retired}
        return pins | {
            ("patch", each.patch.name) for each in edits.patches if each.fate == "dropped"
        }

    due = []
    for each in everything:
        if release := first.get(each.until):
            may_retire = release != fork.base and each.kind != "entry"
            retires = may_retire and (each.kind, each.name) in retired_by(release)
            due.append(each._replace(release=release, retires=retires))
    return due
