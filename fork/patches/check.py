"""The series' part in the check: it applies to the tag, and where it should be, it is applied."""

from bisect import bisect_left
from typing import NamedTuple

from fork.check.mismatches import undeclared_edit_hint
from fork.commands import Command
from fork.criteria.check import never_met
from fork.equation import Build, Mismatch, Owner
from fork.findings import Finding, Refused, Rule, RuleId, errors_in
from fork.git.diffs import unified_diffs
from fork.git.trees import EditedTree, changes_between
from fork.ledger.format import EDIT, OUTSIDE
from fork.patches import PatchRule
from fork.patches.apply import DoesNotApply, apply_patches
from fork.patches.format.patch import Patch
from fork.patches.format.series import Series, without_problems
from fork.patches.rewriting import Rewriting, on_the_view
from fork.paths import Change, Edits
from fork.tree import Fork
from fork.wording import shell_path

MAX_STRAY_DIFFS = 50


class SeriesProof(NamedTuple):
    patches: list[Patch]
    patched: Edits  # what the series does to the tag, as far as it applies
    findings: list[Finding]
    unapplied: list[Patch]  # from the first that fails


def series_of(fork: Fork) -> Series:
    return on_the_view(fork, without_problems(*fork.parsed_series))


def check_series(fork: Fork) -> SeriesProof:
    series = series_of(fork)
    findings = list(series.findings)
    for patch in series.patches:
        findings += overlaps(fork.build({}), patch)
        findings += never_met(fork.config, series.criteria[patch.name], patch.path)
        if not series.criteria[patch.name]:
            hint = "Put a line such as 'Until: pr:4711' above its diff, or 'Until: permanent'."
            findings.append(
                PatchRule.PATCH_NO_CRITERION.warning("has no exit criterion", hint, patch.path)
            )
    tag, patches = EditedTree(fork.view, {}), series.patches
    trials = [(tag, patches)]
    if fork.config.patch_before_rewrite:
        rewriting = Rewriting.of(fork)
        trials.insert(0, (rewriting.original, [x.with_content(x.content) for x in patches]))
    results = []
    for start, trial in trials:
        try:
            results.append(apply_patches(start, trial))
        except DoesNotApply:
            return _up_to_the_failure(fork, series, start, trial, findings)
    if len(results) > 1:
        wanted = tag.plus(rewriting.applied_to_files(results[0]))
        for path in changes_between(wanted, tag.plus(results[1])):
            message = "has a patch, and a `rewrite` rule that matches across its lines"
            hint = "Have the rule match within one line, or set `patch_before_rewrite: false`."
            findings.append(PatchRule.PATCH_BEFORE_REWRITE.error(message, hint, path))
    return SeriesProof(patches, results[-1], findings, [])


def _up_to_the_failure(
    fork: Fork, series: Series, start: EditedTree, patches: list[Patch], findings: list[Finding]
) -> SeriesProof:
    first = bisect_left(
        range(len(patches)), True, key=lambda n: bool(_complaint(start, patches[: n + 1]))
    )
    message = f"does not apply to {fork.base.name}" + (
        f" after {patches[first - 1].name}" if first else ""
    )
    hint = (
        f"If it needs fuzz, `{Command('patches refresh')}` makes it exact. Otherwise mend it, or "
        f"remove it with `{Command('patches drop')}`."
    )
    if fork.config.patches_applied:
        hint = (
            f"If the tree is right, `{Command('patches refresh')}` rewrites the series to explain "
            "it."
        )
    detail = _complaint(start, patches[: first + 1])
    findings.append(
        PatchRule.PATCH_DOES_NOT_APPLY.error(message, hint, patches[first].path, detail=detail)
    )
    tag, read = EditedTree(fork.view, {}), series.patches
    first = 0 if _complaint(tag, read[:first]) else first
    return SeriesProof(read, apply_patches(tag, read[:first]), findings, read[first:])


def proved_series(fork: Fork) -> Edits:
    proof = check_series(fork)
    if errors := errors_in(proof.findings):
        raise Refused.of(errors)
    return proof.patched


def patched_build(fork: Fork) -> Build:
    return fork.build(proved_series(fork))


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
    rule: RuleId
    for path, mismatch in ours.items():
        patch = last_to_touch.get(path)
        if patch and mismatch.actual == mismatch.upstream:
            rule = PatchRule.PATCH_NOT_APPLIED
            message = f"is as upstream has it, though {patch.name} changes it"
            hint = (
                "Apply the patch. If its change is meant to be gone, run "
                f"`{Command('patches refresh')}`."
            )
        elif patch and path in series.patched:
            rule = PatchRule.STRAY_EDIT
            message = f"differs from {fork.base.name} with the series applied"
            hint = (
                f"`{Command('patches refresh')}` puts the edit in the patch that it belongs to, "
                "or in a new one."
            )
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


def overlaps(build: Build, patch: Patch) -> list[Finding]:
    findings, build = [], build._replace(patched_paths=set(patch.paths))
    for path in patch.paths:
        if build.owner(path) is Owner.FORK and (entry := build.ruling(path)):
            message = (
                f"touches {path}, which {patch.places.ledger}:{entry.line} declares ({entry.label})"
            )
            hint = (
                f"A path is the ledger's or a patch's. `{Command('patches drop NAME PATH')}` takes "
                "it out here."
            )
            if entry is OUTSIDE:
                message = f"touches {path}, which is outside upstream's place"
                hint = "Correct the path or the patch's -pN, or move the patch to another folder."
            if entry.kind == EDIT:
                hint = (
                    "A path is the ledger's or a patch's. Make the change in the file itself, or "
                    f"first move its edits to a patch: {Command('patches capture NAME')} "
                    f"{shell_path(path)}"
                )
            findings.append(PatchRule.PATCH_OVERLAPS_LEDGER.error(message, hint, patch.path))
    return findings


def as_shipped(fork: Fork, patched: Edits) -> EditedTree:
    """The build, but with what the branch really holds, whether that is declared or not."""
    held = fork.changes.items() if fork.layout.holds_upstream else ()
    edits = fork.build({}).edits() | {p: x.new for p, x in held if not fork.is_outside(p)}
    is_in_the_tree = fork.config.patches_applied and fork.layout.holds_upstream
    return EditedTree(fork.view, edits if is_in_the_tree else edits | patched)
