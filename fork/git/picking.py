"""Cherry-picks a change onto another tree. Git merges whole trees, unless that cannot matter."""

from collections.abc import Iterable, Mapping

from fork.git.merging import Merge, Stages, merge_trees
from fork.git.trees import EditedTree
from fork.paths import ATTRIBUTES, Changes, parents, sides


class Picker:
    def __init__(self) -> None:
        self._merged: dict[tuple[str, Stages], Merge] = {}  # of that file alone

    def prepare(self, series: Iterable[Changes], onto: EditedTree) -> None:
        """Merges the first change to each file ahead of time, all with one git process."""
        first: Changes = {}
        for changes in series:
            for path, change in changes.items():
                first.setdefault(path, change)
        if not any(path.endswith(ATTRIBUTES) for path in first):
            contested = _changed_on_both_sides(first, onto)
            self._merge_files({p: s for p, s in contested.items() if _are_files(s)}, onto)

    def pick(self, base: EditedTree, changes: Changes, onto: EditedTree) -> Merge:
        """`changes` lead from `base` to their side."""
        _, edits = sides(changes)
        theirs, contested = base.plus(edits), _changed_on_both_sides(changes, onto)
        if all(map(_are_files, contested.values())) and _is_in_place(base, onto, theirs, changes):
            self._merge_files(contested, onto)
            merges = [self._merged[path, each] for path, each in sorted(contested.items())]
            edits.update(pair for each in merges for pair in each.edits.items())
            return Merge(
                {path: item for path, item in edits.items() if item != onto.get(path)},
                {path: stages for each in merges for path, stages in each.unmerged.items()},
                tuple(notice for each in merges for notice in each.conflicts),
            )
        return merge_trees(base, onto, theirs)

    def _merge_files(self, files: Mapping[str, Stages], onto: EditedTree) -> None:
        files = {path: each for path, each in files.items() if (path, each) not in self._merged}
        if not files:
            return
        base = EditedTree(onto.tree, {path: each.base for path, each in files.items()})
        theirs = EditedTree(onto.tree, {path: each.theirs for path, each in files.items()})
        merge = merge_trees(base, onto, theirs, only=files)
        for path, each in files.items():
            unmerged = {path: merge.unmerged[path]} if path in merge.unmerged else {}
            notices = tuple(x for x in merge.conflicts if path in x.paths) if unmerged else ()
            self._merged[path, each] = Merge(
                {path: merge.edits.get(path, each.ours)}, unmerged, notices
            )


def _changed_on_both_sides(changes: Changes, onto: EditedTree) -> dict[str, Stages]:
    return {
        path: Stages(old, onto.get(path), new)
        for path, (old, new) in changes.items()
        if onto.get(path) != old
    }


def _are_files(stages: Stages) -> bool:
    """Git looks for renames only among adds and deletes, so such a path merges by itself."""
    return all(item and item.is_file for item in stages)


def _is_in_place(base: EditedTree, ours: EditedTree, theirs: EditedTree, changes: Changes) -> bool:
    """No add meets a file or folder of ours, and no folder has gone that git may take for moved."""
    added = [path for path, change in changes.items() if change.old is None]
    deleted = [path for path, change in changes.items() if change.new is None]
    return (
        (not added or base.around(added) == ours.around(added))
        and all(ours.has_folder(f) or not base.has_folder(f) for f in _folders_above(added))
        and all(map(theirs.has_folder, _folders_above(deleted)))
    )


def _folders_above(paths: list[str]) -> set[str]:
    return {folder for path in paths for folder in parents(path)}
