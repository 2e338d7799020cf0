"""Carries a series from one tree to another: what is absorbed goes, and the rest is rebased."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Literal, NamedTuple

from fork.commands import Command
from fork.criteria.history.changed_lines import ChangedLines
from fork.findings import Finding, Refused
from fork.git.trees import EditedTree, Tree, changes_between
from fork.merge import MergeLoop, Pick, Picked
from fork.patches import PatchRule
from fork.patches.apply import Applier
from fork.patches.format.patch import Patch
from fork.patches.superseded import leftovers
from fork.paths import Change, Changes, Edits, sides
from fork.rerere.conflicts import Conflict
from fork.rerere.replay import Stop
from fork.rerere.resolver import Resolver

Fate = Literal["kept", "refreshed", "dropped", "conflicting"]


class RebasedPatch(NamedTuple):
    patch: Patch  # as it is afterwards
    fate: Fate
    reason: str = ""
    given_up: Changes | None = None  # the change of a patch that goes for upstream's own form
    stop: Stop | None = None  # if it conflicted

    @property
    def conflict(self) -> Conflict | None:
        return self.stop.conflict if self.stop else None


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
                f"Where patches are applied, `{Command('patches refresh')}` rewrites them from "
                "the tree. "
                f"Otherwise mend it, or remove it with `{Command('patches drop')}`."
            )
            raise Refused(
                PatchRule.PATCH_DOES_NOT_APPLY, "does not apply to the base", hint, patch.path
            )
        states.append(states[-1].plus(edits))
    applier.flush()
    return states


class Rebase:
    def __init__(self, patches: list[Patch], old: Tree, new: Tree) -> None:
        self.patches, self.applier = patches, Applier(old.repo)
        states = pairwise(states_along(self.applier, old, patches))
        self.picks = [
            Pick(patch.name, before, changes_between(before, after, patch.paths))
            for patch, (before, after) in zip(patches, states, strict=True)
        ]
        self.loop = MergeLoop(self.picks, new)

    def run(
        self,
        unwanted: Mapping[str, str],
        met: Mapping[str, MetCriterion],
        resolver: Resolver | None,
    ) -> RebasedSeries:
        """By name: `unwanted` patches go, for those reasons. A `met` one may go if it conflicts."""
        outcomes, rewrites, end = [], dict[Patch, Changes](), self.loop.onto
        done = self.loop.run(resolver, without=unwanted)
        for patch, whole, picked in zip(self.patches, self.picks, done, strict=True):
            if picked.is_skipped:
                outcome = RebasedPatch(patch, "dropped", unwanted.get(patch.name, "skipped"))
            elif picked.amended_by:
                reason = f"its change is in the new tag, as {picked.amended_by.name} amends it"
                outcome = RebasedPatch(patch, "dropped", reason)
            elif picked.stop and picked.stop.conflict:
                outcome = self._conflicting(patch, picked, picked.stop, met.get(patch.name))
            elif picked.stop:
                outcome = _resolved(patch, picked.stop, picked.edits)
            else:
                outcome = self._merged(patch, picked, is_whole=picked.pick == whole)
            end = picked.onto.plus(picked.edits)
            if outcome.fate == "refreshed":
                rewrites[patch] = changes_between(picked.onto, end, picked.edits)
            outcomes.append(outcome)
        fresh = self.applier.refreshed(rewrites)
        outcomes = [each._replace(patch=fresh.get(each.patch, each.patch)) for each in outcomes]
        return RebasedSeries(outcomes, end.edits)

    def undoing(self, number: int, state: EditedTree) -> Changes:
        """What this state lacks of a patch, as the change that took it away."""
        edits, _, conflicts = self.loop.merge(self.picks[number], state)
        if conflicts:
            return {p: Change(new, old) for p, (old, new) in self.picks[number].changes.items()}
        return changes_between(state.plus(edits), state, sorted(edits))

    def _merged(self, patch: Patch, picked: Picked, *, is_whole: bool) -> RebasedPatch:
        before, changes, state, edits = (
            picked.pick.base,
            picked.pick.changes,
            picked.onto,
            picked.edits,
        )
        is_untouched = is_whole and state.at(patch.paths) == before.at(patch.paths)
        if is_untouched and edits == sides(changes)[1]:
            return RebasedPatch(patch, "kept")
        if not edits:
            return RebasedPatch(patch, "dropped", "its change is in the new tag")
        # Only the merge says where the change belongs: a patch may fit a look-alike just as well.
        applied = self.applier.apply(state, patch)
        if applied is not None and state.plus(applied) == state.plus(edits):
            return RebasedPatch(patch, "kept")
        reason = _describe_move(changes, state, edits) or "the code around it changed"
        return RebasedPatch(patch, "refreshed", reason)

    def _conflicting(
        self, patch: Patch, picked: Picked, stop: Stop, met: MetCriterion | None
    ) -> RebasedPatch:
        """It goes if it is due, and upstream has its own form of all of it. Else it says why."""
        reason, changes = describe_conflict(stop), picked.pick.changes
        if self.applier.applies_in_reverse(picked.onto, patch):
            reason += "; it applies in reverse, so it may be in the new tag already"
        if met:
            if not (doubt := leftovers(picked.pick.base, changes, picked.onto, met.fix()).doubt):
                return RebasedPatch(patch, "dropped", met.evidence, given_up=changes)
            reason += f"; {met.evidence}; but {doubt}"
        return RebasedPatch(patch, "conflicting", reason, stop=stop)


def _resolved(patch: Patch, stop: Stop, edits: Edits) -> RebasedPatch:
    how = "by hand" if any(each.way in ("by-hand", "reused") for each in stop.files) else "by rule"
    if edits:
        return RebasedPatch(patch, "refreshed", f"a conflict was resolved {how}", stop=stop)
    return RebasedPatch(patch, "dropped", f"resolved {how} to nothing", stop=stop)


def _describe_move(changes: Changes, state: EditedTree, edits: Edits) -> str:
    gone = [path for path, (old, _) in changes.items() if old and not state.get(path)]
    arrived = [path for path in edits if path not in changes]
    if not (gone and arrived):
        return ""
    return f"{', '.join(gone)} {'is' if len(gone) == 1 else 'are'} now {', '.join(arrived)}"


def describe_conflict(stop: Stop) -> str:
    return f"does not merge in {', '.join(stop.merge.conflicting_paths)}"


def conflict_in_patch(path: str, reason: str, stop: Stop) -> Finding:
    hint = "A sync stops once for each patch that conflicts."
    detail = "\n".join(notice.message for notice in stop.merge.conflicts)
    return PatchRule.PATCH_CONFLICT.error(reason, hint, path, detail=detail)
