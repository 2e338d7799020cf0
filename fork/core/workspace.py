"""The files that a command of the config's runs on: a probe, `stack`, or `regenerate`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from fork.core.source import Source
from fork.git.building import edit_tree, tree_of
from fork.git.trees import Tree
from fork.git.worktrees import scratch_checkout
from fork.model.paths import Places


class Workspace(NamedTuple):
    tree: Tree  # the command runs at its root
    upstream: Tree | str = ""  # the patched source: a folder of that tree, or a tree of its own

    @classmethod
    def of(cls, source: Source, places: Places) -> "Workspace":
        if source.is_laid_over:
            return cls.holding(source.tree(), places)
        own, patched = tree_of(source.view.repo, source.owned), source.tree()
        if not (folder := places.submodule):
            return cls(own, patched)
        # Where a build expects it: in the submodule's place.
        files = {f"{folder}/{path}": item for path, item in patched.walk()}
        return cls(edit_tree(own, {folder: None, **files}), folder)

    @classmethod
    def holding(cls, tree: Tree, places: Places) -> "Workspace":
        """A tree that has upstream's files at their place."""
        [first, *others] = places.take.places
        return cls(tree, first if not others and tree.has_folder(first) else "")

    @contextmanager
    def checked_out(self) -> Iterator[tuple[Path, dict[str, str]]]:
        """The folder, and the variable that leads to the patched source."""
        with ExitStack() as stack:
            folder = stack.enter_context(scratch_checkout(self.tree))
            if isinstance(self.upstream, str):
                source = folder / self.upstream
            else:
                source = stack.enter_context(scratch_checkout(self.upstream))
            yield folder, {"FORK_SOURCE": str(source)}
