"""How a branch holds the fork: with upstream's files, laid over them, or beside them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from fork.git.building import edit_tree, tree_of
from fork.git.trees import Tree
from fork.paths import Change, Changes, Edits, Item


class Layout(ABC):
    name: str
    holds_upstream: bool  # upstream's files are in the branch
    is_laid_over: bool  # a build has the branch's files among upstream's

    @abstractmethod
    def changes(self, view: Tree, tree: Tree) -> Changes:
        """How the branch's tree departs from the view."""

    @abstractmethod
    def owned(self, tree: Tree, changes: Changes, declared: dict[str, Item]) -> dict[str, Item]:
        """The branch's own files, given those that the ledger declares."""

    def tree(self, view: Tree, divergence: Edits, owned: Mapping[str, Item]) -> Tree:
        """What the branch holds."""
        return tree_of(view.repo, owned)


class _Merge(Layout):
    name, holds_upstream, is_laid_over = "merge", True, True

    def changes(self, view: Tree, tree: Tree) -> Changes:
        return view.changes_to(tree)

    def owned(self, tree: Tree, changes: Changes, declared: dict[str, Item]) -> dict[str, Item]:
        return declared

    def tree(self, view: Tree, divergence: Edits, owned: Mapping[str, Item]) -> Tree:
        return edit_tree(view, divergence)


class _Overlay(Layout):
    name, holds_upstream, is_laid_over = "overlay", False, True

    def changes(self, view: Tree, tree: Tree) -> Changes:
        return {path: Change(view.get(path), item) for path, item in tree.walk()}

    def owned(self, tree: Tree, changes: Changes, declared: dict[str, Item]) -> dict[str, Item]:
        return {path: item for path, item in declared.items() if path in changes}


class _External(Layout):
    name, holds_upstream, is_laid_over = "external", False, False

    def changes(self, view: Tree, tree: Tree) -> Changes:
        return {}

    def owned(self, tree: Tree, changes: Changes, declared: dict[str, Item]) -> dict[str, Item]:
        return dict(tree.walk())


MERGE: Layout = _Merge()
OVERLAY: Layout = _Overlay()
EXTERNAL: Layout = _External()
LAYOUTS = {layout.name: layout for layout in (MERGE, OVERLAY, EXTERNAL)}
