"""A three-way merge that needs a person, and the resolutions that people gave."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from fork.git.merging import Merge, merge_trees
from fork.git.trees import EditedTree, Tree
from fork.model.paths import Edits, sides


class Conflict(NamedTuple):
    name: str  # a patch, or the fork's own files
    key: str  # a resolution holds only while the three sides of these files stay the same
    ours: EditedTree
    merge: Merge

    @classmethod
    def of(
        cls,
        name: str,
        trees: tuple[EditedTree, EditedTree, EditedTree],
        changed: Iterable[str],
        merge: Merge,
    ) -> "Conflict":
        """`trees` are the base, ours and theirs, and `changed` the paths that theirs changes."""
        paths = sorted({*changed, *merge.edits, *merge.unmerged})
        versions = [[tuple(tree.get(path) or ()) for tree in trees] for path in paths]
        key = hashlib.sha256(ascii((name, paths, versions)).encode()).hexdigest()
        return cls(name, key, trees[1], merge)

    @property
    def paths(self) -> list[str]:
        return self.merge.conflicting_paths

    @property
    def explanation(self) -> str:
        return "\n".join(notice.message for notice in self.merge.conflicts)


@dataclass
class Resolutions:
    # By a conflict's key: a commit on the tree that was handed over. None skips the change.
    commits: dict[str, str | None] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)

    def skips(self, conflict: Conflict) -> bool:
        return conflict.key in self.commits and self.commits[conflict.key] is None

    def edits_for(self, conflict: Conflict) -> Edits | None:
        """The resolution, as edits to ours. None if there is none that still fits."""
        commit = self.commits.get(conflict.key)
        if commit is None:
            return None
        repo = conflict.ours.tree.repo
        start, resolved = Tree.of(repo, repo.commit(commit).parents[0]), Tree.of(repo, commit)
        before, edits = sides(start.changes_to(resolved))
        if conflict.ours.at(before) != before:  # it also edits a file that has changed since
            merge = merge_trees(EditedTree(start, {}), conflict.ours, EditedTree(resolved, {}))
            if merge.conflicts:
                return None
            edits = merge.edits
        self.used.add(conflict.key)
        return edits

    @property
    def unused(self) -> list[str]:
        return [commit for key, commit in self.commits.items() if commit and key not in self.used]
