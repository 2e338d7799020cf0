"""The series of a checkout as a stack of states, which the everyday commands change."""

from fork.core.fork import Fork
from fork.git.trees import EditedTree
from fork.model.errors import Refused
from fork.model.findings import Rule, errors_in
from fork.model.patch import Patch
from fork.model.paths import Changes, Edits, sides
from fork.patches.applying import changes_between
from fork.patches.check import series_of
from fork.patches.picking import Picker
from fork.patches.rebase import states_along
from fork.patches.writing import SeriesWriter


class Stack(SeriesWriter):
    def __init__(self, fork: Fork) -> None:
        super().__init__(fork, series_of(fork))
        if errors := errors_in(self.series.findings):
            raise Refused.of(errors)
        self.states = states_along(self.applier, fork.view, self.patches)
        self.applier.flush()

    def amended(self, patch: Patch, step: Changes, note: str = "", until: str = "") -> list[Patch]:
        """The series with a further change made in one patch, and carried through those after."""
        after = self.patches.index(patch) + 1
        states = self.states[:after] + [
            self.with_change(each, step) for each in self.states[after:]
        ]
        patches = [
            each.with_note(note).with_until(until) if each is patch else each
            for each in self.patches
        ]
        return self.fitted(patches, states)

    def with_change(self, state: EditedTree, step: Changes) -> EditedTree:
        merge = Picker(self.applier).pick(state.plus(sides(step)[0]), step, state)
        if merge.conflicts:
            message = f"the edit overlaps another patch in {', '.join(merge.conflicting_paths)}"
            hint = "Make it in the last patch that touches those lines, or use `fork patches edit`."
            raise Refused(Rule.PATCH_CONFLICT, message, hint)
        return state.plus(merge.edits)

    def following(self, top: Edits) -> Changes:
        """Where patches are applied, what the work tree needs for the series to give `top`."""
        if not self.fork.config.patches_applied:
            return {}
        changes = changes_between(self.states[-1], EditedTree(self.fork.view, top))
        # A file that has passed from a patch to an `own` entry stays as the fork has it.
        return {path: change for path, change in changes.items() if path not in self.fork.owned}
