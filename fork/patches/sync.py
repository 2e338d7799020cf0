"""The series' part in a sync."""

from collections import Counter
from functools import partial

from fork.core.draft import Draft
from fork.criteria.judge import Judge
from fork.git.background import Background
from fork.git.diffs import labelled_diffs
from fork.model.criteria import Judgement, has_probe, spell
from fork.model.findings import Finding, Rule
from fork.model.report import Row
from fork.model.wording import shell_word
from fork.patches.check import overlaps, series_of
from fork.patches.rebase import MetCriterion, Rebase, RebasedPatch


def rebase_series(draft: Draft) -> None:
    series = series_of(draft.old)
    draft.report.data["patches"] = []
    if not series.patches:
        return
    merging = Background(lambda: Rebase(series.patches, draft.old.view, draft.view))
    judge = Judge(draft.upstream, draft.new)
    try:
        judge.prepare(series.criteria.values())
    finally:
        rebase = merging.result()
    unwanted: dict[str, str] = {}
    met: dict[str, MetCriterion] = {}

    def probe_without(name: str, probe: str) -> Judgement:
        assert draft.prober
        trial = rebase.run(unwanted | {name: ""}, met, draft.resolutions)
        if any(outcome.conflict for outcome in trial.outcomes):
            return Judgement("unknown", "the series conflicts, so there is no tree to probe")
        return draft.prober(probe, draft.source_tree(patched=trial.patched), draft.new)

    # Criteria with a probe come last, so that the probe sees what the others dropped.
    for name, criteria in sorted(series.criteria.items(), key=lambda pair: has_probe(pair[1])):
        judgement = judge.judge(criteria, partial(probe_without, name) if draft.can_probe else None)
        if judgement.verdict == "met":
            evidence = f"{spell(criteria)} is met: {judgement.evidence}"
            # A probe has shown that the fork does without the patch; history alone has not.
            if has_probe(criteria):
                unwanted[name] = evidence
            else:
                met[name] = MetCriterion(evidence, partial(judge.named_change, criteria))

    rebased = rebase.run(unwanted, met, draft.resolutions)
    draft.patched = rebased.patched
    draft.write(series.edits_for(rebased.patches))
    for outcome in rebased.outcomes:
        draft.conflict = draft.conflict or outcome.conflict
        draft.report.findings += _findings(outcome, met) + _repeats(outcome)
        if outcome.is_by_hand:
            hint = "Take that edit back in the conflict's worktree, and `git add` the file."
            found = overlaps(draft.ledger, draft.view, outcome.patch)
            draft.report.findings += [finding._replace(hint=hint) for finding in found]
        draft.report.findings += _stranded_files(draft, outcome)
    _summarise(draft, rebased.outcomes)


def _findings(outcome: RebasedPatch, met: dict[str, MetCriterion]) -> list[Finding]:
    patch = outcome.patch
    if outcome.conflict:
        hint = "A sync takes conflicts one at a time, each in a worktree beside your checkout."
        detail = outcome.conflict.explanation
        return [Rule.PATCH_CONFLICT.error(outcome.reason, hint, patch.path, None, detail)]
    if outcome.fate != "dropped" and patch.name in met:
        message = f"was kept, since it still changes the new tag; yet {met[patch.name].evidence}"
        hint = (
            "The witnesses disagree. If upstream fixed it another way: fork patches drop "
            f"{shell_word(patch.name)}"
        )
        return [Rule.WITNESSES_DISAGREE.warning(message, hint, patch.path)]
    return []


def _repeats(outcome: RebasedPatch) -> list[Finding]:
    hint = (
        "Look at the file. If upstream's copy serves: fork patches drop "
        f"{shell_word(outcome.patch.name)}"
    )
    return [
        Rule.PATCH_REPEATS_UPSTREAM.warning(
            f"adds lines to {path} that upstream has just added elsewhere in that file",
            hint,
            outcome.patch.path,
        )
        for path in outcome.repeats
    ]


def _stranded_files(draft: Draft, outcome: RebasedPatch) -> list[Finding]:
    created = [file.paths[0] for file in outcome.patch.files if file.old is None]
    hint = "If the folder was renamed, move the file too, with `fork patches edit`."
    return [
        Rule.PATCH_FOLDER_GONE.warning(
            f"adds {path}, whose folder upstream removed",
            hint,
            outcome.patch.path,
        )
        for path in (created if outcome.fate != "dropped" else ())
        if draft.old.view.listing(folder := path.rpartition("/")[0])
        and not draft.view.listing(folder)
    ]


def _summarise(draft: Draft, outcomes: list[RebasedPatch]) -> None:
    fates = Counter(outcome.fate for outcome in outcomes)
    title = "Patches (" + ", ".join(f"{number} {fate}" for fate, number in fates.items()) + ")"
    given_up = {
        o.patch.name: labelled_diffs(draft.repo, o.given_up)[0] for o in outcomes if o.given_up
    }
    rows = [
        Row(
            outcome.patch.name,
            f"{outcome.fate}: {outcome.reason}" if outcome.reason else outcome.fate,
            diff=given_up.get(outcome.patch.name, ""),
        )
        for outcome in sorted(outcomes, key=lambda outcome: outcome.fate == "kept")
    ]
    limit = None if draft.options.dry_run else max(20, len(rows) - fates["kept"])
    draft.report.add_section(title, rows, limit)
    draft.report.data["patches"] = [
        {
            "name": o.patch.name,
            "outcome": o.fate,
            "reason": o.reason,
            "conflicts": o.conflict.paths if o.conflict else [],
            "dropped_change": given_up.get(o.patch.name),
        }
        for o in outcomes
    ]
