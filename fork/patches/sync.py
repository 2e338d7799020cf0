"""The series' part in a sync."""

from collections.abc import Iterator
from functools import partial

from fork.criteria.history.changed_lines import ChangedLines
from fork.criteria.judge import Judge
from fork.findings import Finding, Refused, Rule
from fork.lifetime import Judgement, Lifetime
from fork.parsing.diff import renamed_by
from fork.patches.check import overlaps, series_of
from fork.patches.format.folder import may_be_the_repositorys
from fork.patches.rebase import MetCriterion, Rebase, RebasedPatch
from fork.patches.settling import settle_patch
from fork.plan import Prober, Step, Upgrade
from fork.rerere.replay import Resolutions
from fork.wording import shell_word


def rebase_series(
    upgrade: Upgrade, judge: Judge, resolutions: Resolutions, prober: Prober | None
) -> Step[list[RebasedPatch]]:
    old, series = upgrade.old, series_of(upgrade.old)
    judge.prepare(series.criteria.values())
    try:
        rebase = Rebase(series.patches, old.view, upgrade.build.view)
    except Refused as unaligned:
        return Step(upgrade, [], unaligned.findings)
    unwanted: dict[str, str] = {}
    met: dict[str, MetCriterion] = {}
    settle = partial(settle_patch, upgrade, resolutions)

    def probe_without(name: str, probe: str) -> Judgement:
        assert prober
        trial = rebase.run(unwanted | {name: ""}, met, settle)
        if trial.conflict:
            return Judgement("unknown", "the series conflicts, so there is no tree to probe")
        return prober(probe, upgrade.with_series(trial.patched).build, upgrade.new)

    # Criteria with a probe come last, so that the probe sees what the others dropped.
    for name in sorted(series.criteria, key=lambda name: series.criteria[name].has("probe")):
        until = series.criteria[name]
        assessment = judge.judge(until, partial(probe_without, name) if prober else None)
        evidence = f"{until} is met: {assessment.evidence}"
        # A probe has shown that the fork does without the patch; history alone has not.
        if assessment.is_due and until.has("probe"):
            unwanted[name] = evidence
        elif assessment.is_due:
            met[name] = MetCriterion(evidence, partial(_fix_in_the_view, upgrade, judge, until))

    rebased = rebase.run(unwanted, met, settle)
    findings = [f for each in rebased.outcomes for f in _findings(upgrade, each, met)]
    upgrade = upgrade.with_series(rebased.patched).with_contents(series.edits_for(rebased.patches))
    return Step(upgrade, rebased.outcomes, findings, rebased.conflict)


def _fix_in_the_view(upgrade: Upgrade, judge: Judge, until: Lifetime) -> ChangedLines | None:
    """The change that the criterion names, under the paths that its files have here."""
    fix, take = judge.named_change(until), upgrade.config.places.take
    if fix is None or take.is_whole:
        return fix
    taken = [file for file in fix.files if all(map(take.here, file.paths))]
    return ChangedLines([renamed_by(take.here, file, strip=1) for file in taken])


def _findings(
    upgrade: Upgrade, rebased: RebasedPatch, met: dict[str, MetCriterion]
) -> Iterator[Finding]:
    patch, build = rebased.patch, upgrade.build
    dropping = f"fork patches drop {shell_word(patch.name)}"
    if rebased.fate != "kept" and (doubt := may_be_the_repositorys(patch, upgrade.old.tree)):
        yield doubt
    if rebased.fate == "dropped":
        return
    if rebased.conflict:
        hint = "A sync takes conflicts one at a time, each in a worktree of its own."
        detail = rebased.conflict.explanation
        yield Rule.PATCH_CONFLICT.error(rebased.reason, hint, patch.path, detail=detail)
    elif patch.name in met:
        message = f"was kept, since it still changes the new tag; yet {met[patch.name].evidence}"
        hint = f"If upstream fixed it in another way or place: {dropping}"
        yield Rule.WITNESSES_DISAGREE.warning(message, hint, patch.path)
    for path in rebased.repeats:
        message = f"adds lines to {path} that upstream has just added elsewhere in that file"
        hint = f"Look at the file. If upstream's copy serves: {dropping}"
        yield Rule.PATCH_REPEATS_UPSTREAM.warning(message, hint, patch.path)
    if rebased.settlement and not rebased.conflict:
        hint = "Take that edit back in the conflict's worktree, and `git add` the file."
        yield from (each._replace(hint=hint) for each in overlaps(build, patch))
    for path in (file.paths[0] for file in patch.files if file.old is None):
        folder = path.rpartition("/")[0]
        if upgrade.old.view.has_folder(folder) and not build.view.has_folder(folder):
            message = f"adds {path}, whose folder upstream removed"
            hint = "If the folder was renamed, move the file too, with `fork patches edit`."
            yield Rule.PATCH_FOLDER_GONE.warning(message, hint, patch.path)
