"""The series' part in the check: it applies to the tag, and where it should be, it is applied."""

from bisect import bisect_left
from typing import NamedTuple

from fork.core.fork import Fork
from fork.core.series import Series, without_problems
from fork.core.source import Source
from fork.criteria.slips import slips_in
from fork.git.diffs import unified_diffs
from fork.git.trees import EditedTree
from fork.ledger.hints import undeclared_edit_hint
from fork.model.alignment import Mismatch
from fork.model.errors import Refused
from fork.model.findings import Finding, Rule, errors_in
from fork.model.ledger import EDIT, OUTSIDE
from fork.model.patch import Patch
from fork.model.paths import Change, Edits
from fork.model.wording import shell_path
from fork.patches.applying import DoesNotApply, apply_patches

MAX_STRAY_DIFFS = 50
REFRESH = "`fork patches refresh`"


class SeriesProof(NamedTuple):
    patches: list[Patch]
    patched: Edits  # what the series does to the tag, as far as it applies
    findings: list[Finding]
    unapplied: list[Patch]  # from the first that fails


def series_of(fork: Fork) -> Series:
    return on_the_view(fork, without_problems(*fork.parsed_series))


def on_the_view(fork: Fork, series: Series) -> Series:
    if not fork.config.rewrites:
        return series
    from fork.patches.before_rewrite import as_of_the_view

    patches = [as_of_the_view(fork, patch) for patch in series.patches]
    message = "has lines from before the rewrite, so the rules are applied to all of its lines"
    notes = [
        Rule.PATCH_BEFORE_REWRITE.note(message, path=x.path)
        for x in patches
        if x not in series.patches
    ]
    return series._replace(patches=patches, findings=series.findings + notes)


def check_series(fork: Fork) -> SeriesProof:
    series = series_of(fork)
    findings = list(series.findings)
    for patch in series.patches:
        findings += overlaps(fork.source({}), patch)
        findings += slips_in(fork.config, series.criteria[patch.name], patch.path)
        if not series.criteria[patch.name]:
            hint = "Put a line such as 'Until: pr:4711' above its diff, or 'Until: permanent'."
            findings.append(
                Rule.PATCH_NO_CRITERION.warning("has no exit criterion", hint, patch.path)
            )
    tag, patches = EditedTree(fork.view, {}), series.patches
    try:
        return SeriesProof(patches, apply_patches(tag, patches), findings, [])
    except DoesNotApply:
        first = bisect_left(
            range(len(patches)), True, key=lambda n: bool(_complaint(tag, patches[: n + 1]))
        )
    message = f"does not apply to {fork.base.name}" + (
        f" after {patches[first - 1].name}" if first else ""
    )
    hint = "Mend the patch so that it applies without fuzz, or remove it with `fork patches drop`."
    if fork.config.patches_applied:
        hint = f"If the tree is right, {REFRESH} rewrites the series to explain it."
    detail = _complaint(tag, patches[: first + 1])
    findings.append(
        Rule.PATCH_DOES_NOT_APPLY.error(message, hint, patches[first].path, detail=detail)
    )
    return SeriesProof(patches, apply_patches(tag, patches[:first]), findings, patches[first:])


def patched_source(fork: Fork) -> Source:
    proof = check_series(fork)
    if errors := errors_in(proof.findings):
        raise Refused.of(errors)
    return fork.source(proof.patched)


def describe_drift(
    fork: Fork, series: SeriesProof, mismatches: list[Mismatch]
) -> tuple[list[Finding], list[Mismatch]]:
    """Where patches are applied: findings for the mismatches that are theirs, and the rest."""
    unknowable = {path for patch in series.unapplied for path in patch.paths}
    last_to_touch = {path: patch for patch in series.patches for path in patch.paths}
    ours = {
        m.path: m
        for m in mismatches
        if m.path not in unknowable and (m.path in series.patched or (m.expected and m.actual))
    }
    shown = list(ours.values())[:MAX_STRAY_DIFFS]
    [diffs] = unified_diffs(fork.repo, {m.path: Change(m.expected, m.actual) for m in shown})
    findings = []
    for path, mismatch in ours.items():
        patch = last_to_touch.get(path)
        if patch and mismatch.actual == mismatch.upstream:
            rule = Rule.PATCH_NOT_APPLIED
            message = f"is as upstream has it, though {patch.name} changes it"
            hint = f"Apply the patch. If its change is meant to be gone, run {REFRESH}."
        elif patch and path in series.patched:
            rule = Rule.STRAY_EDIT
            message = f"differs from {fork.base.name} with the series applied"
            hint = f"{REFRESH} puts the edit in the patch that it belongs to, or in a new one."
        else:
            rule = Rule.MODIFIED_UPSTREAM
            message = f"differs from {fork.base.name}, and no patch accounts for that"
            hint = undeclared_edit_hint(fork, path, mismatch.upstream, mismatch.actual)
        findings.append(rule.error(message, hint, path, detail=diffs.get(path, "")))
    return findings, [m for m in mismatches if m.path not in ours and m.path not in unknowable]


def _complaint(state: EditedTree, patches: list[Patch]) -> str:
    try:
        apply_patches(state, patches)
    except DoesNotApply as failure:
        return str(failure) or "git apply failed"
    return ""


def overlaps(source: Source, patch: Patch) -> list[Finding]:
    findings = []
    for path in patch.paths:
        entry = source.ruling(path)
        if entry and (path in source.owned or not entry.yields_to_patches):
            message = (
                f"touches {path}, which {patch.places.ledger}:{entry.line} declares ({entry.label})"
            )
            hint = (
                "A path is the ledger's or a patch's. `fork patches drop NAME PATH` takes "
                "it out here."
            )
            if entry is OUTSIDE:
                message = f"touches {path}, which is outside upstream's place"
                hint = "Correct the path or the patch's -pN, or move the patch to another folder."
            if entry.kind == EDIT:
                hint = (
                    "A path is the ledger's or a patch's. Make the change in the file itself, or "
                    f"first move its edits to a patch: fork patches capture NAME {shell_path(path)}"
                )
            findings.append(Rule.PATCH_OVERLAPS_LEDGER.error(message, hint, patch.path))
    return findings
