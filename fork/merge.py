"""The one merge loop. It cherry-picks the fork's changes onto a new base, one after another.

The edits and the merged `own` files are one pick together; each patch is a pick of its own, and so
is each commit of a stack.
"""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from fork.git.merging import Merge, merge_trees
from fork.git.picking import Picker
from fork.git.trees import EditedTree, Tree, changes_between
from fork.paths import Change, Changes, Edits, sides
from fork.rerere.conflicts import OWN_FILES, Conflict, Kind
from fork.rerere.go import with_broken_holds
from fork.rerere.replay import Stop
from fork.rerere.resolver import Resolver

MAX_AMENDMENTS_TRIED = 10  # each costs a merge; if none fits, the conflict goes to a person

Lines = Counter[tuple[str, bytes]]  # each with its path


class Pick(NamedTuple):
    name: str
    base: EditedTree  # not git's merge base, or hunks of the old release branch would come along
    changes: Changes
    kind: Kind = "patch"
    commit: str = ""
    own_files: Mapping[str, Change] = {}  # merged under their own names, whatever was renamed

    @property
    def result(self) -> EditedTree:
        return self.base.plus(sides({**self.changes, **self.own_files})[1])


class Picked(NamedTuple):
    pick: Pick  # less the files that upstream has, in the form that later picks give them
    onto: EditedTree
    edits: Edits  # to `onto`; none while a conflict is left
    stop: Stop | None = None  # if it conflicted
    is_skipped: bool = False
    amended_by: Pick | None = None  # upstream has all of it, in the form that this one gives it


class MergeLoop:
    """It remembers its merges, so that a second run without some picks is cheap."""

    def __init__(self, picks: Sequence[Pick], onto: Tree) -> None:
        self.picks, self.onto = picks, EditedTree(onto, {})
        self._picker = Picker()
        if len(picks) > 1:
            self._picker.prepare((pick.changes for pick in picks), self.onto)
        self._gains: dict[int, Lines] = {}

    def run(self, resolver: Resolver | None, without: Container[str] = ()) -> list[Picked]:
        """A pick that still conflicts is left out, so that all conflicts are known at once."""
        state, done = self.onto, []
        absorbed_up_to: dict[str, int] = {}  # by path: upstream has what the picks make of it
        for number, whole in enumerate(self.picks):
            left = {p: x for p, x in whole.changes.items() if absorbed_up_to.get(p, -1) < number}
            pick = whole._replace(changes=left)
            if pick.name in without:
                picked = Picked(pick, state, {}, is_skipped=True)
            else:
                picked = self._pick(pick, state, resolver)
            if picked.stop and picked.stop.conflict and (found := self._amendment(number, state)):
                last, paths = found
                absorbed_up_to |= dict.fromkeys(paths, last)
                picked = Picked(pick, state, {}, amended_by=self.picks[last])
            done.append(picked)
            state = state.plus(picked.edits)
        return done

    def merge(self, pick: Pick, onto: EditedTree) -> Merge:
        """Git's merge alone. A file that conflicts holds markers."""
        return self._picker.pick(pick.base, pick.changes, onto)

    def _pick(self, pick: Pick, onto: EditedTree, resolver: Resolver | None) -> Picked:
        merge, name, own = self.merge(pick, onto), pick.name, dict(pick.own_files)
        if onto.tree.oid != pick.base.tree.oid:
            merge = with_broken_holds(merge, pick.changes, onto)
        if own:
            name = name if merge.conflicts else OWN_FILES
            in_place = merge_trees(pick.base, onto, pick.result, only=own)
            merge = merge.joined(with_broken_holds(in_place, own, onto))
        if not (merge.conflicts or (merge.edits and resolver and resolver.may_reopen)):
            return Picked(pick, onto, merge.edits)
        trees = pick.base, onto, pick.result
        conflict = Conflict.of(
            name, trees, [*pick.changes, *own], merge, kind=pick.kind, commit=pick.commit
        )
        stop = resolver.resolve(conflict) if resolver else Stop.at(conflict)
        if stop is None or stop.conflict:
            return Picked(pick, onto, {}, stop, is_skipped=stop is None)
        edits = {path: item for path, item in stop.merge.edits.items() if item != onto.get(path)}
        return Picked(pick, onto, edits, stop if stop.met.merge.conflicts else None)

    def _amendment(self, number: int, state: EditedTree) -> tuple[int, set[str]] | None:
        """Upstream may have a change only in the form that later picks gave it.

        Returns the last of those picks, and the paths on which upstream has them all.
        """
        first = self.picks[number]
        paths, candidates = set(first.changes), []
        upstream, lacking = cache(lambda path: _lines(state, [path])), Lines()
        for later, pick in enumerate(self.picks[number:], number):
            if paths.isdisjoint(pick.changes):
                continue
            if any(pick.changes[path].new is None for path in paths & pick.changes.keys()):
                paths |= pick.changes.keys()  # it may rename the file
            for line, gain in self._gain_of(later).items():
                if line[0] in paths and state.get(line[0]) and line not in upstream(line[0]):
                    lacking[line] += gain
            # While upstream lacks a line that these picks add, no merge can come out empty.
            if later > number and not +lacking:
                candidates.append((later, set(paths)))
        del candidates[MAX_AMENDMENTS_TRIED - 1 : -1]  # the last is the form that the fork ships
        for later, paths in candidates:
            if together := changes_between(first.base, self.picks[later].result, sorted(paths)):
                merge = self._picker.pick(first.base, together, state)
                if not (merge.edits or merge.conflicts):
                    return later, paths
        return None

    def _gain_of(self, number: int) -> Lines:
        """How often a pick adds each line, less how often it removes it."""
        if number not in self._gains:
            pick = self.picks[number]
            gain = _lines(pick.result, pick.changes)
            gain.subtract(_lines(pick.base, pick.changes))
            self._gains[number] = Lines({line: times for line, times in gain.items() if times})
        return self._gains[number]


def _lines(tree: EditedTree, paths: Iterable[str]) -> Lines:
    files = {path: item for path, item in tree.at(paths).items() if item and item.is_file}
    read = tree.tree.repo.objects.read
    return Lines(
        (path, line) for path, item in files.items() for line in read(item.oid).split(b"\n")
    )
