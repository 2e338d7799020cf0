"""Carries a series from one tree to another: what is absorbed goes, and the rest is rebased."""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal, NamedTuple

from fork.core.conflicts import Conflict, Resolutions
from fork.git.diffs import renames
from fork.git.trees import Tree
from fork.model.errors import Refused
from fork.model.patch import Patch
from fork.model.paths import Changes, Edits
from fork.patches.applying import State
from fork.patches.workbench import Step, Workbench

Fate = Literal["kept", "refreshed", "dropped", "conflicting"]


class Outcome(NamedTuple):
    patch: Patch  # as it is afterwards
    fate: Fate
    reason: str = ""
    conflict: Conflict | None = None


class Replayed(NamedTuple):
    outcomes: list[Outcome]
    patched: Edits

    @property
    def patches(self) -> list[Patch]:
        return [outcome.patch for outcome in self.outcomes if outcome.fate != "dropped"]


def states_along(bench: Workbench, tree: Tree, patches: list[Patch]) -> list[State]:
    """The tree before the first patch, and after each."""
    states = [State(tree, {})]
    for patch in patches:
        edits = bench.apply(states[-1], patch)
        if edits is None:
            hint = "`fork check --staged` says why. Mend the patch, or take it out of the series."
            raise Refused("patch-does-not-apply", "does not apply to the base", hint, patch.path)
        states.append(states[-1].plus(edits))
    return states


class Replay:
    def __init__(
        self, patches: list[Patch], old: Tree, new: Tree, upstream_changes: Changes
    ) -> None:
        self.patches, self.new, self._upstream_changes = patches, new, upstream_changes
        self.bench = Workbench(old.repo)
        self.old_states = states_along(self.bench, old, patches)

    def run(
        self, unwanted: Mapping[str, str], expendable: Mapping[str, str], answers: Resolutions
    ) -> Replayed:
        """Reasons by name: `unwanted` patches go, and `expendable` ones go if they conflict."""
        state, outcomes = State(self.new, {}), []
        rewrites: list[tuple[Patch, Step]] = []
        for number, patch in enumerate(self.patches):
            if patch.name in unwanted:
                outcomes.append(Outcome(patch, "dropped", unwanted[patch.name]))
                continue
            outcome, edits = self.carry(number, state)
            if outcome.conflict and outcome.conflict.key in answers:
                outcome, edits = _answered(patch, answers[outcome.conflict.key])
            elif outcome.conflict and patch.name in expendable:
                outcome = self._superseded(outcome, state, expendable[patch.name])
            if outcome.fate == "refreshed":
                rewrites.append((patch, (state.at(edits), edits)))
            outcomes.append(outcome)
            state = state.plus(edits)
        fresh = self.bench.refreshed(rewrites)
        self.bench.flush()
        return Replayed(
            [o._replace(patch=fresh.get(o.patch.name, o.patch)) for o in outcomes], state.edits
        )

    def carry(self, number: int, state: State) -> tuple[Outcome, Edits]:
        """What becomes of one patch on top of this state, and its edits there."""
        patch, bench = self.patches[number], self.bench
        before, after = self.old_states[number : number + 2]
        if state.around(patch.paths) == before.around(patch.paths):
            return Outcome(patch, "kept"), after.at(patch.paths)
        edits, conflicts = self._merge(patch, before, after, state)
        if not (conflicts or edits):
            return Outcome(patch, "dropped", "its change is in the new tag"), {}
        if conflicts and (later := self._absorbed_with(number, state)):
            reason = f"its change is in the new tag, as {later} amends it"
            return Outcome(patch, "dropped", reason), {}
        # Only the merge says where the change belongs: a patch may fit a look-alike just as well.
        reverses = [bench.applies_in_reverse(each, patch) for each in (before, state)]
        if conflicts or reverses == [False, True]:
            paths = conflicts or sorted(edits)
            reason = f"{'does not merge' if conflicts else 'needs a look'} in {', '.join(paths)}"
            if reverses[1]:
                reason += "; it applies in reverse, so it may be in the new tag already"
            ours = state.edits | state.at(self._moved.get(path, path) for path in patch.paths)
            conflict = Conflict(patch.name, paths, before.edits, ours, after.edits)
            return Outcome(patch, "conflicting", reason, conflict), {}
        applied = bench.apply(state, patch)
        if applied is not None and state.plus(applied) == state.plus(edits):
            return Outcome(patch, "kept"), edits
        moves = [f"{old} is now {new}" for old, new in self._moved.items() if old in patch.paths]
        return Outcome(patch, "refreshed", "; ".join(moves) or "the code around it changed"), edits

    def _superseded(self, conflicting: Outcome, state: State, why: str) -> Outcome:
        """Upstream has its own form of the patch, unless the patch also does something else."""
        if rest := self.bench.paths_still_wanting(state, conflicting.patch):
            reason = (
                f"{conflicting.reason}; {why}; but upstream lacks its change to {', '.join(rest)}"
            )
            return conflicting._replace(reason=reason)
        return Outcome(conflicting.patch, "dropped", why)

    def _merge(
        self, patch: Patch, before: State, after: State, state: State
    ) -> tuple[Edits, list[str]]:
        names = {self._moved.get(path, path): path for path in patch.paths}
        base, theirs = (
            {new: side.get(old) for new, old in names.items()} for side in (before, after)
        )
        ours = state.around(names)
        files, conflicts = self.bench.merge(base, ours, theirs)
        edits = {
            path: files.get(path)
            for path in sorted(ours | files)
            if files.get(path) != ours.get(path)
        }
        return edits, sorted(conflicts)

    def _absorbed_with(self, number: int, state: State) -> str | None:
        """Upstream may have a change only in the form that later patches gave it."""
        patch, before = self.patches[number], self.old_states[number]
        for later, after in zip(
            self.patches[number + 1 :], self.old_states[number + 2 :], strict=True
        ):
            is_amended = not set(later.paths).isdisjoint(patch.paths)
            has_effect = before.at(patch.paths) != after.at(patch.paths)
            if is_amended and has_effect and self._merge(patch, before, after, state) == ({}, []):
                return later.name
        return None

    @cached_property
    def _moved(self) -> dict[str, str]:
        changes = self._upstream_changes
        touched = {path for patch in self.patches for path in patch.paths if path in changes}
        gone = {
            path: old for path in touched if (old := changes[path].old) and not changes[path].new
        }
        arrived = (
            {path: new for path, (old, new) in changes.items() if new and not old} if gone else {}
        )
        return renames(self.new.repo, gone, arrived)


def _answered(patch: Patch, answer: Edits | None) -> tuple[Outcome, Edits]:
    if answer:
        return Outcome(patch, "refreshed", "a conflict was resolved by hand"), answer
    return Outcome(
        patch, "dropped", "skipped" if answer is None else "resolved by hand to nothing"
    ), {}
