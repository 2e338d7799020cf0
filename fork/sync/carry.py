"""The second proof's part in a sync, and the stop at which a person mends what it finds."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from fork.carry.proof import Carried, prove_carry, undone_by_commands
from fork.carry.verdicts import worded
from fork.carry.words import add_carried, describe_carried
from fork.equation import Build
from fork.findings import Finding, Rule, errors_in
from fork.output.report import Report
from fork.patches.check import check_series
from fork.paths import Edits, Item, encode
from fork.plan import Plan
from fork.regenerate import RegenerateRule
from fork.rerere.conflicts import EDITS
from fork.rerere.replay import Resolutions, Stop
from fork.rerere.resolutions import Resolution
from fork.sync.moved import without_edits
from fork.trailers import DROPPED_COMMIT, DROPPED_PATCH, Trailer
from fork.waivers import OF_THE_CARRY


def prove_both_sides(plan: Plan, old_patched: Edits, merged: Build, built: Build) -> None:
    """`merged` is the build before any command ran, and `built` that of the proved tree."""
    upgrade, has_run = plan.upgrade._replace(build=built), not plan.options.dry_run
    if plan.moved:
        before = plan.moved.before or without_edits(upgrade.old)
        upgrade, old_patched = upgrade._replace(old=before), check_series(before).patched
    carried = prove_carry(upgrade, old_patched, plan.trailers, has_regenerated=has_run)
    findings = list(carried.findings)
    resolved = {each.path for each in plan.resolved_files if each.resolution and has_run}
    if paths := set(filter(upgrade.config.is_regenerated, resolved - {x.path for x in findings})):
        findings += undone_by_commands(upgrade, merged, paths, plan.trailers)
    # That warning only suspects what a finding proves.
    said = {(RegenerateRule.REGENERATE_RESET, each.path) for each in findings}
    plan.findings = [each for each in plan.findings if (each.rule, each.path) not in said]
    plan.report(findings)
    if plan.moved and not plan.moved.before and plan.upgrade.old.edited:
        message = "the fork as it was before the move is not here, so its edits are not proved"
        hint = "To prove them, run `fork review COMMIT` with the last commit before the move."
        plan.report([Rule.BASE_MOVED.warning(message, hint)])
    else:
        plan.show(_Proved(carried))


def prove_latest_resolution(plan: Plan, old_patched: Edits) -> None:
    """While others still conflict, so that a loss is mended before its worktree is gone."""
    left = [stop.met for stop in plan.stops if stop.conflict]
    if (
        (paths := _paths_of_latest(plan))
        and not plan.moved
        and all(x.kind != "edits" for x in left)
    ):
        trailers = plan.trailers + [
            Trailer(DROPPED_COMMIT, x.commit) if x.commit else Trailer(DROPPED_PATCH, x.name)
            for x in left
        ]
        carried = prove_carry(plan.upgrade, old_patched, trailers, has_regenerated=False)
        plan.report(each for each in carried.findings if each.path in paths)


class _Proved(NamedTuple):
    carried: Carried

    def show(self, report: Report, plan: Plan) -> None:
        if words := describe_carried(self.carried):
            report.lines.append(f"Proved: {words}.")
        add_carried(report, self.carried)


def can_be_mended_at_the_stop(plan: Plan) -> bool:
    """Whether the worktree of the latest resolution is the place for the proof's findings."""
    paths, latest = {each.path for each in _to_be_mended(plan)}, _paths_of_latest(plan)
    # A commit's stop shows the stack only so far.
    is_the_forks = not plan.stack and paths <= plan.upgrade.build.owned.keys()
    return bool(paths & latest or (latest and paths and is_the_forks))


def reopening(plan: Plan) -> Resolutions | None:
    """With these, the merge loop stops where the proof's findings can be mended."""
    rejected, reopened = set[str](), dict[str, list[str]]()
    for finding in _to_be_mended(plan):
        path, name = finding.path or "", _pick_behind(plan, finding)
        made = [(stop, each) for stop in plan.stops for each in _resolutions_of(stop)]
        culprits = [each for _, each in made if path in each.paths]
        culprits = culprits or [each for stop, each in made if stop.met.pick == name]
        rejected.update(each.commit for each in culprits)
        if not culprits:
            reopened.setdefault(name, []).append(path)
    if not (rejected or reopened):
        return None
    return replace(plan.resolutions, unfit=set(), rejected=rejected, reopened=reopened)


def _to_be_mended(plan: Plan) -> list[Finding]:
    """What a command did is mended in the config."""
    return [
        each
        for each in errors_in(plan.findings)
        if each.rule in OF_THE_CARRY and not plan.upgrade.config.is_regenerated(each.path or "")
    ]


def _resolutions_of(stop: Stop) -> Iterator[Resolution]:
    return (each.resolution for each in stop.files if each.resolution)


def _paths_of_latest(plan: Plan) -> set[str]:
    made = (each for stop in plan.stops for each in _resolutions_of(stop))
    latest = next((each for each in made if each.commit == plan.resolutions.latest), None)
    return latest.paths if latest else set()


def _pick_behind(plan: Plan, finding: Finding) -> str:
    """Of the patches or commits to the file, the last that changes most of the finding's lines."""
    lines = worded(encode(line[1:]) for line in finding.detail.split("\n"))

    def lines_of(item: Item | None) -> Counter[bytes]:
        content = plan.upgrade.old.repo.objects.read(item.oid) if item and item.is_file else b""
        return worded(content.split(b"\n"))

    shares = {
        pick.name: (lines & ((old - new) + (new - old))).total()
        for pick in reversed(plan.picks)
        for path in finding.names
        if path in pick.changes
        for old, new in [map(lines_of, pick.changes[path])]
    }
    return max(shares, key=shares.__getitem__, default=EDITS)
