"""The series' part in a sync."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise, starmap
from typing import NamedTuple

from fork.carry.verdicts import Explanation, worded
from fork.commands import Command
from fork.config import parse_config
from fork.criteria.history.changed_lines import ChangedLines
from fork.criteria.judge import Judge
from fork.findings import Finding, Refused
from fork.git.diffs import labelled_diffs
from fork.git.trees import changes_between
from fork.lifetime import FOR_ONE_RELEASE, Judgement, Lifetime
from fork.output.report import Report, Row
from fork.parsing.text import TextFile
from fork.patches import PatchRule
from fork.patches.apply import Applier
from fork.patches.check import overlaps, series_of
from fork.patches.format.folder import may_be_the_repositorys
from fork.patches.format.patch import Patch
from fork.patches.rebase import (
    MetCriterion,
    Rebase,
    RebasedPatch,
    RebasedSeries,
    conflict_in_patch,
    describe_conflict,
    states_along,
)
from fork.patches.rewriting import KEY, Rewriting
from fork.plan import Listing, Plan, Upgrade
from fork.trailers import DROPPED_PATCH, Trailer
from fork.wording import printable


def rebase_series(plan: Plan) -> None:
    old, judge, series = plan.upgrade.old, plan.judge, series_of(plan.upgrade.old)
    if not series.patches:
        return
    judge.prepare(series.criteria.values())
    try:
        rebase = Rebase(series.patches, old.view, plan.upgrade.build.view)
    except Refused as unaligned:
        plan.report(unaligned.findings)
        return
    unwanted: dict[str, str] = {}
    met: dict[str, MetCriterion] = {}
    may_probe = plan.prober and plan.may_run_commands
    # Criteria with a probe come last, so that the probe sees what the others dropped.
    for name in sorted(series.criteria, key=lambda name: series.criteria[name].has("probe")):
        until = series.criteria[name]
        probe = (
            partial(_probe_without, plan, rebase, unwanted | {name: ""}, met) if may_probe else None
        )
        assessment = judge.judge(until, probe)
        evidence = f"{until} is met: {assessment.evidence}"
        # A probe has shown that the fork does without the patch; history alone has not.
        if until == FOR_ONE_RELEASE and plan.upgrade.new != old.base:
            unwanted[name] = f"it is marked {until}"
        elif assessment.is_due and until.has("probe"):
            unwanted[name] = evidence
        elif assessment.is_due:
            met[name] = MetCriterion(
                evidence, partial(_fix_in_the_view, plan.upgrade, judge, until)
            )

    rebased = rebase.run(unwanted, met, plan.resolver)
    if not rebased.conflict and not all(patch.is_as_written for patch in series.patches):
        rebased = _in_upstreams_text(plan, rebased, series.patches)
    plan.report([f for each in rebased.outcomes for f in _findings(plan.upgrade, each, met)])
    plan.picks += rebase.picks
    plan.stops += [each.stop for each in rebased.outcomes if each.stop]
    plan.retired += [each.patch for each in rebased.outcomes if each.fate == "dropped"]
    # What a person resolved to nothing is for the second proof to judge.
    dropped = [x.patch for x in rebased.outcomes if x.fate == "dropped" and not x.stop]
    plan.trailers += [Trailer(DROPPED_PATCH, patch.name) for patch in dropped]
    plan.show(_Fates(rebased.outcomes))
    paths = {path for patch in rebased.patches for path in patch.paths}
    paths.update(p for each in rebased.outcomes if each.conflict for p in each.conflict.paths)
    build = plan.upgrade.build._replace(patched=rebased.patched, patched_paths=paths)
    plan.upgrade = plan.upgrade._replace(build=build).with_contents(
        series.edits_for(rebased.patches)
    )


def _in_upstreams_text(plan: Plan, rebased: RebasedSeries, models: list[Patch]) -> RebasedSeries:
    """It also writes the key, for a series that was stored before there was one."""
    old, new, config, *_ = plan.upgrade
    view, path = old.upstream.view_at(new.commit), config.places.config
    try:
        patches, value = Rewriting(config, view, models).in_upstreams_text(rebased.patches), "true"
    except Refused:
        if config.patch_before_rewrite:
            raise
        applier, value = Applier(old.repo), "false"
        states = pairwise(states_along(applier, view.tree, rebased.patches))
        steps = zip(rebased.patches, starmap(changes_between, states), strict=True)
        patches = list(
            applier.refreshed({x: step for x, step in steps if not x.is_as_written}).values()
        )
    if config.patch_before_rewrite is None:
        file = TextFile(plan.upgrade.read(path) or b"", path)
        content = file.edited([file.append(f"{KEY}: {value}\n")])
        upgrade = plan.upgrade.with_contents({path: content})
        plan.upgrade = upgrade._replace(config=parse_config(content, config.places))
        plan.show(Listing("Written into the config", [Row(f"{KEY}: {value}")]))
    stored = {patch.name: patch for patch in patches}
    outcomes = []
    for each in rebased.outcomes:
        patch = stored.get(each.patch.name, each.patch)
        if each.fate == "kept" and patch.content != each.patch.content:
            each = RebasedPatch(patch, "refreshed", "the rewritten lines around it changed")
        outcomes.append(each._replace(patch=patch))
    return rebased._replace(outcomes=outcomes)


def explain_drops(upgrade: Upgrade, trailers: Sequence[Trailer]) -> Iterator[Explanation]:
    dropped = {printable(value) for key, value in trailers if key == DROPPED_PATCH}
    patches = [each for each in series_of(upgrade.old).patches if printable(each.name) in dropped]
    for file in (file for patch in patches for file in patch.files):
        added, removed = (
            worded(line for hunk in file.hunks for line in hunk.side(sign)) for sign in (b"+", b"-")
        )
        yield from (Explanation(path, added, removed, covers_entry=True) for path in file.paths)


def _probe_without(
    plan: Plan, rebase: Rebase, unwanted: dict[str, str], met: dict[str, MetCriterion], probe: str
) -> Judgement:
    assert plan.prober
    trial = rebase.run(unwanted, met, plan.resolver)
    if trial.conflict:
        return Judgement("unknown", "the series conflicts, so there is no tree to probe")
    return plan.prober(probe, plan.upgrade.build._replace(patched=trial.patched), plan.upgrade.new)


def _fix_in_the_view(upgrade: Upgrade, judge: Judge, until: Lifetime) -> ChangedLines | None:
    """The change that the criterion names, under the paths that its files have here."""
    fix, take = judge.named_change(until), upgrade.config.places.take
    return fix if fix is None or take.is_whole else fix.taken_by(take)


def _findings(
    upgrade: Upgrade, rebased: RebasedPatch, met: dict[str, MetCriterion]
) -> Iterator[Finding]:
    patch, build = rebased.patch, upgrade.build
    dropping = str(Command("patches drop", patch.name))
    if rebased.fate != "kept" and (doubt := may_be_the_repositorys(patch, upgrade.old.tree)):
        yield doubt
    if rebased.fate == "dropped":
        return
    if rebased.stop and rebased.conflict:
        yield conflict_in_patch(patch.path, rebased.reason, rebased.stop)
    elif patch.name in met:
        message = f"was kept, since it still changes the new tag; yet {met[patch.name].evidence}"
        hint = f"If upstream fixed it in another way or place: {dropping}"
        yield PatchRule.WITNESSES_DISAGREE.warning(message, hint, patch.path)
    if not rebased.conflict:
        hint = "Take that edit back where the conflict waits, and `git add` the file."
        if not rebased.stop:
            hint = (
                "Upstream has joined a patched file with one that the ledger decides. Before the "
                f"sync, make both a patch's (`{Command('patches capture NAME PATH')}`) or both the "
                f"ledger's (`{Command('ledger declare PATH')}`), and commit."
            )
        yield from (each._replace(hint=hint) for each in overlaps(build, patch))
    for path in (file.paths[0] for file in patch.files if file.old is None):
        folder = path.rpartition("/")[0]
        if upgrade.old.view.has_folder(folder) and not build.view.has_folder(folder):
            message = f"adds {path}, whose folder upstream removed"
            hint = (
                f"If the folder was renamed, move the file too, with `{Command('patches edit')}`."
            )
            yield PatchRule.PATCH_FOLDER_GONE.warning(message, hint, patch.path)


class _Fates(NamedTuple):
    patches: list[RebasedPatch]

    def show(self, report: Report, plan: Plan) -> None:
        # A later step may have found that a resolution does not fit.
        left = {
            each.met.name: each for each in plan.stops if each.conflict and each.met.kind == "patch"
        }
        patches = [
            RebasedPatch(each.patch, "conflicting", describe_conflict(stop), stop=stop)
            if (stop := left.get(each.patch.name)) and not each.conflict
            else each
            for each in self.patches
        ]
        diffs = labelled_diffs(plan.upgrade.old.repo, *(each.given_up or {} for each in patches))
        changed, kept, records = list[Row](), list[Row](), []
        for each, diff in zip(patches, diffs, strict=True):
            text = f"{each.fate}: {each.reason}" if each.reason else each.fate
            (kept if each.fate == "kept" else changed).append(Row(each.patch.name, text, diff=diff))
            record = {"name": each.patch.name, "outcome": each.fate, "reason": each.reason}
            conflicts = each.conflict.paths if each.conflict else []
            records.append({**record, "conflicts": conflicts, "dropped_change": diff or None})
        tally = ", ".join(f"{n} {fate}" for fate, n in Counter(x.fate for x in patches).items())
        title, forecast = f"Patches ({tally})", f"Patches as they would be ({tally})"
        limit = None if plan.options.dry_run else max(20, len(changed))
        Listing(title, changed + kept, {"patches": records}, forecast, limit).show(report, plan)
