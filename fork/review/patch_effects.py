"""How the series differs between two states of a fork, by what each patch does to the code."""

from typing import Literal, NamedTuple

from fork.core.fork import Fork
from fork.criteria.judge import Judge
from fork.git.diffs import labelled_diffs
from fork.model.criteria import Assessment
from fork.model.errors import ForkError
from fork.model.patch import Patch
from fork.model.paths import Changes
from fork.patches.applier import Applier
from fork.patches.applying import changes_between
from fork.patches.check import series_of
from fork.patches.rebase import Rebase, states_along


class PatchChange(NamedTuple):
    patch: Patch
    verb: Literal["added", "changed", "refreshed", "dropped"]  # refreshed: with the same effect
    assessment: Assessment
    effect: str  # the change in what it does, as a diff


def patch_changes(before: Fork | None, after: Fork, judge: Judge) -> list[PatchChange]:
    old, new = series_of(before) if before else None, series_of(after)
    was = {patch.name: patch for patch in old.patches} if old else {}
    now = {patch.name: patch for patch in new.patches}
    criteria = (old.criteria if old else {}) | new.criteria
    both = was.keys() & now.keys()
    same = {n for n in both if _reading(was[n]) == _reading(now[n])}
    names = [name for name in was | now if name not in same]
    judge.prepare(criteria[name] for name in names)
    effects = _effects(before, after, list(was.values()), new.patches, names) if names else {}
    diffs = labelled_diffs(after.repo, *(effects.get(name, {}) for name in names))
    changes = []
    for name, diff in zip(names, diffs, strict=True):
        change = PatchChange((was | now)[name], "changed", judge.judge(criteria[name]), diff)
        if name not in both:
            change = change._replace(verb="added" if name in now else "dropped")
        changes.append(
            change._replace(verb="refreshed")
            if name in both and effects.get(name) == {}
            else change
        )
    return changes


def _reading(patch: Patch) -> tuple[bytes, int, bytes]:
    """The same text may mean another change under another `take` or `rewrite`."""
    return patch.content, patch.strip, patch.body


def _effects(
    before: Fork | None, after: Fork, old: list[Patch], new: list[Patch], names: list[str]
) -> dict[str, Changes]:
    """From what the old form of each patch would do in its new place, to what the new form does."""
    applier = Applier(after.repo)
    try:
        states = states_along(applier, after.view, new)
        rebase = Rebase(old, before.view, after.view) if before else None
    except ForkError:  # the check says which patch does not apply
        return {}
    applier.flush()
    position = {patch.name: number for number, patch in enumerate(old)}
    effects = {}
    for patch, start, end in zip(new, states, states[1:], strict=False):
        if patch.name in names:
            # Where the old form conflicts, it gives no edits, and the whole new effect shows.
            edits = (
                rebase.carry(position[patch.name], start)[1]
                if rebase and patch.name in position
                else {}
            )
            effects[patch.name] = changes_between(start.plus(edits), end)
    if rebase:
        rebase.applier.flush()
    return effects
