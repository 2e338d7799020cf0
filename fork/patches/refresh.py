"""`fork patches refresh`: rewrites the series so that it explains the tree, or needs no fuzz."""

from collections.abc import Iterator

from fork.commands import Command
from fork.findings import CannotTell, Finding, Refused, Rule, errors_in
from fork.git.index import Index
from fork.git.merging import marker_lines
from fork.git.trees import EditedTree, Tree, changes_between
from fork.patches import PatchRule
from fork.patches.apply import DoesNotApply, apply_patches
from fork.patches.attribution import states_leading_to, wanted_versions
from fork.patches.check import series_of
from fork.patches.damaged import RepairedSeries, read_repaired
from fork.patches.format.folder import ambiguous
from fork.patches.format.patch import Patch, as_header
from fork.patches.fuzz import FuzzedHunk, apply_with_fuzz
from fork.patches.stack import SeriesEdit, SeriesWriter, until_line
from fork.paths import Edits
from fork.rerere.conflicts import count_markers
from fork.tree import Fork
from fork.wording import printable


def refresh(fork: Fork, name: str | None, reason: str | None, until: str | None) -> SeriesEdit:
    """`name`, `reason` and `until` are for the patch of what belongs to no other."""
    mended, criterion = read_repaired(fork), until_line(until)
    writer = SeriesWriter(fork, mended.series)
    wanted = wanted_versions(fork, paths_of(mended))
    if conflicts := list(_unresolved(fork, wanted)):
        raise Refused.of(conflicts)
    *states, top = states_leading_to(fork, writer.patches, mended.claims, wanted)
    patches = writer.fitted(writer.patches, states)
    if top != states[-1]:
        # By its file, so that two branches seldom pick one name.
        title = reason or name or f"Edit {printable(min(changes_between(states[-1], top)))}"
        header = as_header(f"{title}\n\n{criterion}")
        name = writer.typed_name(name) if name else writer.free_name(title)
        patches.append(writer.new_patch(name, header, states[-1], top))
    require_result(fork, patches, wanted)
    if unsaved := [*_held_nowhere_else(fork, mended, patches), *_perhaps_not_ours(writer, patches)]:
        raise Refused.of(unsaved)
    build = fork.build({}).with_files(dict.fromkeys(top.edits))
    saved = writer.save("", patches, {}, also=mended.edits, build=build)
    # The series would otherwise be committed without the edits that it now explains.
    index = Index(fork.repo)
    staged = {path: entry.item for path, entry in index.entries().items()}
    unstaged = [path for path in wanted if staged.get(path) != fork.tree.get(path)]
    unstaged += [path for path in index.unmerged() if path.startswith(fork.places.patches + "/")]
    index.stage(set(unstaged))
    return saved._replace(is_staged=saved.is_staged or bool(unstaged))


def make_exact(fork: Fork) -> tuple[SeriesEdit, dict[str, list[FuzzedHunk]]]:
    """Where the tree says nothing of the patches. Also returns the hunks that needed fuzz."""
    writer, fuzzed = SeriesWriter(fork, series_of(fork)), {}
    if errors := errors_in(writer.series.findings):
        raise Refused.of(errors)
    states = [EditedTree(fork.view, {})]
    for patch in writer.patches:
        try:
            state, fuzzed[patch.name] = apply_with_fuzz(states[-1], patch)
        except DoesNotApply as failure:
            message = f"does not apply to {fork.base.name}, even with fuzz"
            hint = f"Mend it, or remove it with `{Command('patches drop', patch.name)}`."
            rule = PatchRule.PATCH_DOES_NOT_APPLY
            raise Refused(rule, message, hint, patch.path, detail=str(failure)) from None
        states.append(state)
    fitted = {patch.name: patch for patch in writer.fitted(writer.patches, states)}
    return writer.save("", [fitted.get(x.name, x) for x in writer.patches], {}), fuzzed


def paths_of(mended: RepairedSeries) -> set[str]:
    paths = {path for patch in mended.series.patches for path in patch.paths}
    return paths.union(*mended.claims.values())


def require_result(fork: Fork, patches: list[Patch], wanted: Edits) -> None:
    """By git itself, before anything is written."""
    view, detail = EditedTree(fork.view, {}), ""
    try:
        if view.plus(apply_patches(view, patches)) == view.plus(wanted):
            return
    except DoesNotApply as failure:
        detail = str(failure)
    message = "no series was found that gives the tree exactly, so nothing was written"
    hint = (
        f"Remove the patch in question with `{Command('patches drop')}`, or delete its file, and "
        "retry."
    )
    raise CannotTell(PatchRule.PATCH_DOES_NOT_APPLY, message, hint, detail=detail)


def _unresolved(fork: Fork, wanted: Edits) -> Iterator[Finding]:
    unmerged = set(Index(fork.repo).unmerged())
    hint = "The tree is what the series will explain. Resolve this file first, and `git add` it."
    for path, item in wanted.items():
        change = fork.changes.get(path)
        more = (
            count_markers(fork.repo, item) - count_markers(fork.repo, change.old) if change else 0
        )
        if path in unmerged or (more > 0 and more > _markers_added_on_purpose(fork, path)):
            yield Rule.CONFLICT_UNRESOLVED.error("is unmerged, or holds markers", hint, path)


def _markers_added_on_purpose(fork: Fork, path: str) -> int:
    """By the patches, as for a test of merging."""
    series, _ = fork.parsed_series
    files = (file for patch in series.patches for file in patch.files if path in file.paths)
    return len(
        marker_lines(b"".join(x for file in files for h in file.hunks for x in h.side(b"+")))
    )


def _held_nowhere_else(
    fork: Fork, mended: RepairedSeries, patches: list[Patch]
) -> Iterator[Finding]:
    """A patch that was never applied or committed would be lost as one that was reverted."""
    repo, kept = fork.repo, {patch.name: patch for patch in patches}
    commits = filter(None, map(repo.find_commit, ("HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD")))
    trees, index = [Tree.of(repo, commit) for commit in commits], Index(repo)
    unmerged, staged = index.unmerged(), index.entries(fork.places.patches)
    for patch in mended.series.patches:
        item = fork.tree.get(patch.path)
        is_same = kept.get(patch.name) is patch and patch.path not in mended.edits
        if is_same or patch.path in unmerged or item in (tree.get(patch.path) for tree in trees):
            continue
        if patch.name not in kept:
            message = "has no effect in the tree, and no commit holds it"
            hint = f"Apply it, commit it, or let it go: {Command('patches drop', patch.name)}"
            yield Rule.UNCOMMITTED_CHANGES.error(message, hint, patch.path)
        elif patch.path not in staged or staged[patch.path].item != item:
            message = "has unstaged edits, and would be rewritten from the tree"
            hint = "Make those edits in the tree too, and `git add` the patch."
            yield Rule.UNCOMMITTED_CHANGES.error(message, hint, patch.path)


def _perhaps_not_ours(writer: SeriesWriter, patches: list[Patch]) -> Iterator[Finding]:
    """Under upstream's paths, a patch that fits neither side may be for other code."""
    places, kept = writer.fork.places, {patch.name for patch in patches}
    for patch in writer.patches if places.may_share_patches else ():
        is_gone = patch.spelling and patch.name not in kept
        if is_gone and writer.applier.apply(EditedTree(writer.fork.view, {}), patch) is None:
            path = places.take.upstream(patch.paths[0]) or patch.paths[0]
            doubt = ambiguous(places, patch.name, path, "this repository")
            dropping = f"If its change is meant to be gone: {Command('patches drop', patch.name)}"
            yield doubt._replace(hint=f"{doubt.hint} {dropping}")
