"""Carries a series from one tree to another: what is absorbed goes, and the rest is rebased."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from fork.criteria.history.changed_lines import ChangedLines
from fork.findings import Refused, Rule
from fork.git.merging import Merge
from fork.git.trees import EditedTree, Tree
from fork.manifests.go import GO_MOD
from fork.parsing.diff import FileDiff
from fork.patches.apply import Applier, Blocks, changes_between
from fork.patches.format.patch import Patch
from fork.patches.picking import Picker
from fork.paths import Change, Changes, Edits, Item, sides
from fork.rerere.conflicts import Conflict
from fork.rerere.go import with_broken_holds
from fork.rerere.replay import Settlement

Fate = Literal["kept", "refreshed", "dropped", "conflicting"]

# What is made of a conflict. None: the patch is to be skipped.
Settler = Callable[[Conflict], Settlement | None]
# A shorter block is telling only in a file that did not have it at all.
TELLING_LINES = 3


class RebasedPatch(NamedTuple):
    patch: Patch  # as it is afterwards
    fate: Fate
    reason: str = ""
    conflict: Conflict | None = None
    given_up: Changes | None = None  # the change of a patch that goes for upstream's own form
    settlement: Settlement | None = None  # if it conflicted
    repeats: Sequence[str] = ()  # files where upstream has just added one of its blocks too


class MetCriterion(NamedTuple):
    evidence: str
    fix: Callable[[], ChangedLines | None]  # the commits that the criterion names, if any


class RebasedSeries(NamedTuple):
    outcomes: list[RebasedPatch]
    patched: Edits

    @property
    def conflict(self) -> Conflict | None:
        return next((each.conflict for each in self.outcomes if each.conflict), None)

    @property
    def patches(self) -> list[Patch]:
        return [outcome.patch for outcome in self.outcomes if outcome.fate != "dropped"]


def states_along(applier: Applier, tree: Tree, patches: list[Patch]) -> list[EditedTree]:
    """The tree before the first patch, and after each."""
    states = [EditedTree(tree, {})]
    for patch in patches:
        edits = applier.apply(states[-1], patch)
        if edits is None:
            hint = (
                "Where patches are applied, `fork patches refresh` rewrites them from the tree. "
                "Otherwise mend it, or remove it with `fork patches drop`."
            )
            raise Refused(Rule.PATCH_DOES_NOT_APPLY, "does not apply to the base", hint, patch.path)
        states.append(states[-1].plus(edits))
    return states


class Rebase:
    def __init__(self, patches: list[Patch], old: Tree, new: Tree) -> None:
        self.patches, self.new = patches, new
        self.applier = Applier(old.repo)
        self.old_states = states_along(self.applier, old, patches)
        self._changes = [
            changes_between(*pair, patch.paths)
            for patch, pair in zip(patches, pairwise(self.old_states), strict=True)
        ]
        self._picker = Picker(self.applier)
        self._picker.prepare(self._changes, EditedTree(new, {}))

    def run(
        self, unwanted: Mapping[str, str], met: Mapping[str, MetCriterion], settle: Settler | None
    ) -> RebasedSeries:
        """By name: `unwanted` patches go, for those reasons. A `met` one may go if it conflicts."""
        state, outcomes = EditedTree(self.new, {}), []
        rewrites: dict[Patch, Changes] = {}
        absorbed_up_to: dict[str, int] = {}  # by path: upstream has what the series makes of it
        for number, patch in enumerate(self.patches):
            if patch.name in unwanted:
                outcomes.append(RebasedPatch(patch, "dropped", unwanted[patch.name]))
                continue
            changes = {
                path: change
                for path, change in self._changes[number].items()
                if absorbed_up_to.get(path, -1) < number
            }
            outcome, edits = self._carry(number, state, changes)
            if outcome.conflict and settle:
                outcome, edits = self._settled(patch, state, settle(outcome.conflict))
            if outcome.conflict:
                if found := self._absorbed_as_amended(number, state):
                    last, paths = found
                    absorbed_up_to |= dict.fromkeys(paths, last)
                    reason = f"its change is in the new tag, as {self.patches[last].name} amends it"
                    outcome = RebasedPatch(patch, "dropped", reason)
                elif patch.name in met:
                    outcome = self._superseded(number, changes, outcome, met[patch.name])
            if outcome.fate == "refreshed":
                rewrites[patch] = {p: Change(state.get(p), item) for p, item in edits.items()}
            outcomes.append(outcome)
            state = state.plus(edits)
        fresh = self.applier.refreshed(rewrites)
        self.applier.flush()
        return RebasedSeries(
            [o._replace(patch=fresh.get(o.patch, o.patch)) for o in outcomes], state.edits
        )

    def _carry(
        self, number: int, state: EditedTree, changes: Changes
    ) -> tuple[RebasedPatch, Edits]:
        """What becomes of these changes of a patch on this state; and their edits there."""
        patch, before, applier = self.patches[number], self.old_states[number], self.applier
        merge = self._picker.pick(before, changes, state)
        if self.new.oid != before.tree.oid and any(path.endswith(GO_MOD) for path in changes):
            applier.flush()
            merge = with_broken_holds(merge, changes, state)
        if merge.conflicts:
            trees = before, state, before.plus(sides(changes)[1])
            conflict = Conflict.of(patch.name, trees, changes, merge, is_patch=True)
            return self._conflicting(patch, conflict), {}
        edits, is_whole = merge.edits, changes == self._changes[number]
        is_untouched = is_whole and state.at(patch.paths) == before.at(patch.paths)
        if is_untouched and edits == sides(changes)[1]:
            return RebasedPatch(patch, "kept"), edits
        if not edits:
            return RebasedPatch(patch, "dropped", "its change is in the new tag"), {}
        repeats = paths_with_repeats(applier, patch, before, state, edits)
        # Only the merge says where the change belongs: a patch may fit a look-alike just as well.
        applied = applier.apply(state, patch)
        if applied is not None and state.plus(applied) == state.plus(edits):
            return RebasedPatch(patch, "kept", repeats=repeats), edits
        reason = _describe_move(changes, state, edits) or "the code around it changed"
        return RebasedPatch(patch, "refreshed", reason, repeats=repeats), edits

    def merged(self, number: int, state: EditedTree) -> Merge:
        """One patch, merged onto this state. A file that conflicts holds markers."""
        return self._picker.pick(self.old_states[number], self._changes[number], state)

    def undoing(self, number: int, state: EditedTree) -> Changes:
        """What this state lacks of a patch, as the change that took it away."""
        edits, _, conflicts = self.merged(number, state)
        if conflicts:
            return {path: Change(new, old) for path, (old, new) in self._changes[number].items()}
        return changes_between(state.plus(edits), state, sorted(edits))

    def _conflicting(self, patch: Patch, conflict: Conflict) -> RebasedPatch:
        reason = f"does not merge in {', '.join(conflict.paths)}"
        if self.applier.applies_in_reverse(conflict.ours, patch):
            reason += "; it applies in reverse, so it may be in the new tag already"
        return RebasedPatch(patch, "conflicting", reason, conflict)

    def _settled(
        self, patch: Patch, state: EditedTree, settlement: Settlement | None
    ) -> tuple[RebasedPatch, Edits]:
        if settlement is None:
            return RebasedPatch(patch, "dropped", "skipped"), {}
        if settlement.conflict:
            return self._conflicting(patch, settlement.conflict)._replace(settlement=settlement), {}
        edits = {p: item for p, item in settlement.merge.edits.items() if item != state.get(p)}
        how = "by hand" if any(each.resolution for each in settlement.files) else "by rule"
        reason = f"a conflict was resolved {how}" if edits else f"resolved {how} to nothing"
        fate: Fate = "refreshed" if edits else "dropped"
        return RebasedPatch(patch, fate, reason, settlement=settlement), edits

    def _superseded(
        self, number: int, changes: Changes, conflicting: RebasedPatch, met: MetCriterion
    ) -> RebasedPatch:
        """It goes if upstream has its own form of all of it. Else it waits, and says why."""
        from fork.patches.superseded import leftovers

        assert conflicting.conflict
        left = leftovers(self.old_states[number], changes, conflicting.conflict.ours, met.fix())
        if left.lacking:
            doubt = f"upstream lacks its change to {', '.join(left.lacking)}"
        elif left.doubtful:
            doubt = f"nothing shows that this replaces its change to {', '.join(left.doubtful)}"
        else:
            return RebasedPatch(conflicting.patch, "dropped", met.evidence, given_up=changes)
        return conflicting._replace(reason=f"{conflicting.reason}; {met.evidence}; but {doubt}")

    def _absorbed_as_amended(self, number: int, state: EditedTree) -> tuple[int, set[str]] | None:
        """Upstream may have a change only in the form that later patches gave it.

        Returns the last of those patches, and the paths on which upstream has them all.
        """
        before, paths = self.old_states[number], set(self._changes[number])
        for later in range(number + 1, len(self.patches)):
            amending = self._changes[later]
            if paths.isdisjoint(amending):
                continue
            if any(amending[path].new is None for path in paths & amending.keys()):
                paths |= amending.keys()  # it may rename the file
            together = changes_between(before, self.old_states[later + 1], sorted(paths))
            if together and self._has_added_lines(state, together):
                merge = self._picker.pick(before, together, state)
                if not (merge.edits or merge.conflicts):
                    return later, paths
        return None

    def _has_added_lines(self, state: EditedTree, changes: Changes) -> bool:
        """Spares a merge that cannot come out empty."""

        def lines(item: Item | None) -> set[bytes]:
            return set(self.applier.read(item).split(b"\n")) if item and item.is_file else set()

        return all(
            lines(new) - lines(old) <= lines(state.get(path))
            for path, (old, new) in changes.items()
            if state.get(path)
        )


def _describe_move(changes: Changes, state: EditedTree, edits: Edits) -> str:
    gone = [path for path, (old, _) in changes.items() if old and not state.get(path)]
    arrived = [path for path in edits if path not in changes]
    if not (gone and arrived):
        return ""
    return f"{', '.join(gone)} {'is' if len(gone) == 1 else 'are'} now {', '.join(arrived)}"


def paths_with_repeats(
    applier: Applier, patch: Patch, before: EditedTree, onto: EditedTree, edits: Edits
) -> list[str]:
    """`edits` are the patch's on `onto`, and `before` is the tree that it was made for."""

    def text(item: Item | None) -> Blocks:
        return Blocks(applier.read(item) if item and item.is_file else b"")

    found, renamed = set(), edits.keys() - set(patch.paths)
    for file in patch.files:
        old, name = before.get(file.paths[0]), file.paths[-1]
        for path in [name] if name in edits else renamed:
            upstream = onto.get(path) or onto.get(file.paths[0])
            if upstream == old:
                continue
            theirs = text(upstream)
            if not (blocks := [block for block in _added_blocks(file) if theirs.count(block)]):
                continue
            texts = text(old), theirs, text(edits[path])
            for block in blocks:
                was, now, merged = (each.count(block) for each in texts)
                if was < now < merged and (not was or block.count(b"\n") >= TELLING_LINES):
                    found.add(path)
    return sorted(found)


def _added_blocks(file: FileDiff) -> Iterator[bytes]:
    for hunk in file.hunks:
        for is_added, lines in groupby(hunk.lines, lambda line: line.startswith(b"+")):
            block = [line[1:] for line in lines]
            worded = [number for number, line in enumerate(block) if re.search(rb"\w", line)]
            if is_added and worded:
                yield b"".join(block[worded[0] : worded[-1] + 1])
