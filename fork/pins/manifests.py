"""Upstream's `go.mod` or `package.json` files, and those that speak for a file of the fork's."""

import posixpath
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Generic, Protocol, TypeVar

from fork.git.building import tree_of
from fork.git.trees import Tree, read_file
from fork.model.config import Config
from fork.model.errors import BadInput
from fork.model.paths import Item, parents
from fork.model.take import is_within

MAX_BYTES = 4 << 20

_OTHERS_CODE = {"node_modules", "vendor", "testdata", "fixtures"}


class Named(Protocol):
    name: str


T = TypeVar("T", bound=Named)


class Manifests(Generic[T]):
    """Paths are upstream's own, since `take` may leave out the file that governs what it takes."""

    def __init__(
        self,
        tree: Tree,
        view: Tree,
        config: Config,
        names: Sequence[str],
        parse: Callable[[bytes, str], T],
    ) -> None:
        self._tree, self._view = tree, view
        self._config, self._names, self._parse = config, names, parse
        self._take = config.places.take
        self.unreadable = set[str]()
        self._known: dict[str, T | None] = {}

    def read(self, paths: Collection[str]) -> dict[str, T]:
        found = {path: each for path in paths if (each := self._parsed(path))}
        self.unreadable.update(path for path in paths if path not in found)
        return found

    def for_file(self, path: str, names: Collection[str]) -> dict[str, T]:
        """Upstream's at that place. For a file that the fork adds, those of the packages that it
        names, or else the nearest to it, or to the code that the fork takes."""
        theirs = self._take.upstream(path)
        is_in_upstream = theirs is not None and not self._config.is_external
        if is_in_upstream and (beside := self._in(posixpath.dirname(theirs or ""))):
            return self.read(beside)
        its_own = (x for x in self._items if _OTHERS_CODE.isdisjoint(x.split("/")))
        if named := [x for x in its_own if (each := self._parsed(x)) and each.name in names]:
            return self.read(named)
        starts = [theirs] if theirs else [f"{part.source}/" for part in self._take.parts]
        nearest = [found for start in starts for found in self._nearest(start)]
        return self.read(nearest or self.below(posixpath.dirname(path)))

    def below(self, folder: str) -> list[str]:
        """Those that the fork has in or under this folder of its own."""
        places = {path: self._take.here(path) for path in self._items}
        return [path for path, place in places.items() if place and is_within(place, folder)]

    def above(self, path: str) -> dict[str, T]:
        """Those in the folders that hold this path, the nearest first."""
        return self.read([each for folder in _folders(path) for each in self._in(folder)])

    def _parsed(self, path: str) -> T | None:
        if path not in self._known:
            self._known[path] = None
            with suppress(BadInput, ValueError, RecursionError):
                content = read_file(self._tree.repo, path, self._items[path], MAX_BYTES)
                self._known[path] = self._parse(content, path)
        return self._known[path]

    def _in(self, folder: str) -> list[str]:
        return [x for name in self._names if (x := posixpath.join(folder, name)) in self._items]

    def _nearest(self, path: str) -> list[str]:
        return next(filter(None, map(self._in, _folders(path))), [])

    @cached_property
    def _items(self) -> dict[str, Item]:
        """As the view has them, where it does: `rewrite` may rename a module."""
        items = {}
        for path, item in self._tree.walk():
            if path.rpartition("/")[2] in self._names:
                items[path] = self._view.get(self._take.here(path) or "") or item
        if self._tree.repo.is_partial:
            tree_of(self._tree.repo, items).fetch_blobs()
        return items


def _folders(path: str) -> list[str]:
    return [*reversed(list(parents(path))), ""]
