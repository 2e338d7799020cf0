"""`fork patches drop`."""

from collections import Counter
from collections.abc import Sequence

from fork.commands import Command
from fork.criteria.judge import Judge, require_due
from fork.findings import BadInput, Refused, Rule
from fork.git.trees import EditedTree, Tree, changes_between
from fork.lifetime import Assessment
from fork.parsing.diff import has_words, split_bytes
from fork.patches import PatchRule
from fork.patches.apply import DoesNotApply, apply_patches, try_patch
from fork.patches.attribution import claim_of, states_leading_to, wanted_versions
from fork.patches.damaged import RepairedSeries, read_repaired
from fork.patches.format.patch import Patch
from fork.patches.rebase import Rebase, RebasedSeries
from fork.patches.refresh import paths_of, require_result
from fork.patches.stack import SeriesEdit, SeriesWriter, Stack
from fork.paths import Changes, Item
from fork.patterns import Pattern, matches_any
from fork.plan import Prober
from fork.tree import Fork

_STRAY_EDITS = "the tree's further edits"


def drop(fork: Fork, name: str, prober: Prober | None) -> tuple[SeriesEdit, Assessment | None]:
    """With a prober, a patch that has a `probe:` criterion goes only if that is met."""
    mended, assessment = read_repaired(fork), None
    if (listed := fork.places.patch_name(name)) in mended.missing:
        writer, series = SeriesWriter(fork, mended.series), fork.places.series
        return writer.save(listed, writer.patches, {}, also={series: mended.edits[series]}), None
    patch = mended.series.require(name)
    if not _is_in_order(fork, mended, patch):
        if prober and mended.series.criteria[patch.name].has("probe"):
            message = "cannot be probed, since the series does not explain the tree"
            hint = "`fork check` says why. Without --probes it is dropped unasked."
            raise Refused(PatchRule.PATCH_DOES_NOT_APPLY, message, hint, patch.path)
        return _drop_from_disorder(fork, mended, patch), None
    stack = Stack(fork)
    rebased = _without(fork, stack.patches, patch.name)
    if prober and (until := stack.series.criteria[patch.name]).has("probe"):
        build = fork.build(rebased.patched)
        judge = Judge(fork.upstream, fork.base)
        assessment = judge.judge(until, lambda probe: prober(probe, build, fork.base))
        hint = "Without --probes it is dropped unasked."
        require_due(assessment, "was kept", hint, patch.path, None)
    return stack.save(patch.name, rebased.patches, stack.following(rebased.patched)), assessment


def _without(fork: Fork, patches: list[Patch], name: str) -> RebasedSeries:
    rebased = Rebase(patches, fork.view, fork.view).run({name: ""}, {}, None)
    for later in rebased.outcomes:
        if later.conflict:
            message = f"builds on {name}: without it, this {later.reason}"
            hint = f"Drop this patch first, or rework the series with `{Command('patches edit')}`."
            raise Refused(PatchRule.PATCH_CONFLICT, message, hint, later.patch.path)
    return rebased


def _is_in_order(fork: Fork, mended: RepairedSeries, patch: Patch) -> bool:
    """The series applies, and the tree has of this patch's files what it should."""
    view = EditedTree(fork.view, {})
    try:
        top = view.plus(apply_patches(view, mended.series.patches))
    except DoesNotApply:
        return False
    paths = [path for path in patch.paths if path not in fork.owned]
    is_applied = top.at(paths) == EditedTree(fork.tree, {}).at(paths)
    return not mended.edits and (is_applied or not fork.config.patches_applied)


def _drop_from_disorder(fork: Fork, mended: RepairedSeries, patch: Patch) -> SeriesEdit:
    """Where patches are applied, the tree says what is left of this one. Those that share a file
    with it are refreshed, and no others."""
    writer, related, changes = SeriesWriter(fork, mended.series), [patch], Changes()
    successors: dict[str, Patch] = {}
    if fork.config.patches_applied:
        related, paths = _sharing_files(mended, patch)
        wanted = {p: item for p, item in wanted_versions(fork, paths).items() if p in paths}
        *states, top = states_leading_to(fork, related, mended.claims, wanted)
        explained = writer.fitted(related, states)
        if top != states[-1]:
            explained.append(writer.new_patch(_STRAY_EDITS, b"", states[-1], top))
        require_result(fork, explained, wanted)
        rebased = _without(fork, explained, patch.name)
        successors = {each.name: each for each in rebased.patches}
        changes = changes_between(top, EditedTree(fork.view, rebased.patched))
        changes = _of_its_own_lines(fork, mended, patch, changes)
        _refuse_to_lose(fork, changes, [each for each in related if each is not patch], successors)
    patches = [
        successors.get(each.name, each)
        for each in writer.patches
        if each not in related or each.name in successors
    ]
    untouched = {each.path for each in writer.patches if each not in related}
    also = {path: content for path, content in mended.edits.items() if path not in untouched}
    build = fork.build({}).with_files(dict.fromkeys(paths_of(mended)))
    return writer.save(patch.name, patches, changes, also=also, build=build)


def _sharing_files(mended: RepairedSeries, patch: Patch) -> tuple[list[Patch], set[str]]:
    files = {p: {*p.paths, *mended.claims.get(p.name, ())} for p in mended.series.patches}
    paths = files[patch]
    while True:
        related = [each for each in files if not paths.isdisjoint(files[each])]
        if paths == (paths := paths.union(*(files[each] for each in related))):
            return related, paths


def _of_its_own_lines(
    fork: Fork, mended: RepairedSeries, patch: Patch, changes: Changes
) -> Changes:
    """A refresh gives a patch the lines that stand in its place, but a drop may not take those."""

    def lines(item: Item | None) -> Counter[bytes]:
        content = fork.repo.objects.read(item.oid) if item and item.is_file else b""
        return Counter(line.rstrip(b"\r") for line in content.split(b"\n") if line.strip())

    claims = [claim_of(split_bytes(patch.body)), *mended.claims.get(patch.name, {}).values()]
    added, kept = set[bytes]().union(*(claim.added for claim in claims)), Changes()
    # A diff spells out no line of a binary file, nor of one that it only renames.
    given = try_patch(EditedTree(fork.view, {}), patch) or {}
    for path, (old, new) in changes.items():
        going = lines(old) - lines(new)
        if going.keys() <= added or old == given.get(path):
            kept[path] = changes[path]
        elif any(has_words(line) for line in going.keys() & added):
            message = f"mixes the lines of {patch.name} with later edits"
            hint = (
                f"To drop those too, run `{Command('patches refresh')}` first. Else revert it in "
                "the file."
            )
            raise Refused(PatchRule.PATCH_CONFLICT, message, hint, path)
    return kept


def _refuse_to_lose(
    fork: Fork, changes: Changes, others: list[Patch], successors: dict[str, Patch]
) -> None:
    head = Tree.of(fork.repo, fork.repo.resolve("HEAD"))
    paths = [*changes, *(each.path for each in others if successors.get(each.name) is not each)]
    message = "has uncommitted edits, which would go with the patch"
    hint = f"Commit them, or run `{Command('patches refresh')}` first."
    if edited := [path for path in paths if fork.tree.get(path) != head.get(path)]:
        raise Refused.of(Rule.UNCOMMITTED_CHANGES.error(message, hint, path) for path in edited)


def drop_paths(fork: Fork, name: str, patterns: Sequence[Pattern]) -> tuple[SeriesEdit, list[str]]:
    stack = Stack(fork)
    patch = stack.series.require(name)
    paths = [path for path in patch.paths if matches_any(patterns, path)]
    if not paths:
        hint = f"`{Command('patches --format json')}` lists each patch's paths."
        raise BadInput(Rule.BAD_USAGE, "touches none of those paths", hint, patch.path)
    number = stack.patches.index(patch)
    undoing = changes_between(stack.states[number + 1], stack.states[number], paths)
    top = stack.with_change(stack.states[-1], undoing)
    return stack.save(patch.name, stack.amended(patch, undoing), stack.following(top.edits)), paths
