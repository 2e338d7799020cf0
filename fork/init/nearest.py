"""Finds the commit whose tree is nearest to the fork's, since its ancestry may be gone."""

import math
from collections.abc import Sequence
from functools import lru_cache

from fork.core.upstream import Upstream
from fork.git.building import tree_of
from fork.git.diffs import tree_line_counts
from fork.git.trees import Tree
from fork.model.diff import LineCount
from fork.model.lock import Base
from fork.model.paths import FOLDER, Item
from fork.model.take import Take

MAX_TIES = 32

Parts = tuple[Item | None, ...]  # what a tree has for each line of `take`


class Distances:
    """How many paths differ. Upstream's commits share most folders, which are compared once.

    Making a view of each would be slow, so only those that tie get one."""

    def __init__(self, ours: Tree, upstream: Upstream) -> None:
        self._upstream, self._take = upstream, upstream.places.take
        self._ours = [_item_at(ours, part.place) for part in self._take.parts]
        self._known = dict[tuple[str, str], tuple[int, bool]]()
        self._entries = lru_cache(maxsize=4096)(lambda oid: Tree(ours.repo, oid).raw_entries())
        self._counts_deletes = True
        self.ours = ours  # what stands in upstream's place
        if not self._take.holds(""):
            self.ours = tree_of(ours.repo, files_in_place(ours, self._take))

    def to(self, base: Base) -> int:
        return len(self._upstream.view(base).changes_to(self.ours))

    def nearest(self, bases: Sequence[Base]) -> list[int]:
        """The places in `bases` of those that differ in the fewest paths, and then lines."""
        found = self._nearest(bases)
        # A fork that deletes much is "near" to an early release that has few files at all.
        if self._counts_deletes and 2 * self._unshared(bases[found[0]]) > self.ours.count():
            self._counts_deletes = False
            self._known.clear()
            return self._nearest(bases)
        return found

    def _unshared(self, base: Base) -> int:
        changes = self._upstream.view(base).changes_to(self.ours).values()
        return sum(change.new is not None for change in changes)

    def _nearest(self, bases: Sequence[Base]) -> list[int]:
        best, found = math.inf, list[int]()
        taken = [self._taken(base) for base in bases]
        # A near one early on lets the others be given up soon.
        for place in sorted(range(len(bases)), key=lambda n: self._at_a_glance(taken[n])):
            distance = self._of_parts(taken[place], best)
            if distance < best:
                best, found = distance, []
            found += [place] * (distance == best)
        tied = {taken[place]: bases[place] for place in sorted(found)}
        if 1 < len(tied) <= MAX_TIES:
            lines = {parts: self._lines(base) for parts, base in tied.items()}
            found = [place for place in found if lines[taken[place]] == min(lines.values())]
        return sorted(found)

    def _taken(self, base: Base) -> Parts:
        tree = self._upstream.tree(base)
        return tuple(_item_at(tree, part.source) for part in self._take.parts)

    def _at_a_glance(self, theirs: Parts) -> int:
        folders = [(_folder(a), _folder(b)) for a, b in zip(self._ours, theirs, strict=True)]
        return sum(len(self._entries(a) ^ self._entries(b)) for a, b in folders if a and b)

    def _of_parts(self, theirs: Parts, limit: float) -> int:
        """Exact up to `limit`; beyond it, some larger number."""
        distance = 0
        for mine, other in zip(self._ours, theirs, strict=True):
            if _folder(mine) or _folder(other):
                distance += self.between(_folder(mine), _folder(other), limit - distance)
            else:
                distance += mine != other
        return distance

    def _lines(self, base: Base) -> int:
        total = LineCount.total(tree_line_counts(self._upstream.view(base), self.ours).values())
        return total.added + total.removed

    def between(self, ours: str, theirs: str, limit: float) -> int:
        """Either may be empty, for a folder that is absent."""
        if ours == theirs or not (ours or self._counts_deletes):
            return 0
        distance, is_exact = self._known.get((ours, theirs), (0, False))
        if is_exact or distance > limit:
            return distance
        files, folders = set[bytes](), dict[bytes, list[str]]()
        sides = [self._entries(oid) if oid else frozenset() for oid in (ours, theirs)]
        for side in (0, 1):
            for mode, name, oid in sides[side] - sides[1 - side]:
                if mode.lstrip(b"0") == b"40000":
                    folders.setdefault(name, ["", ""])[side] = oid.hex()
                elif side == 0 or self._counts_deletes:
                    files.add(name)
        # Each such folder holds at least one, unless it only lacks files and those do not count.
        least = int(self._counts_deletes)
        distance = len(files) + least * len(folders)
        for mine, other in folders.values():
            if distance > limit:
                break
            distance += self.between(mine, other, limit - distance + least) - least
        self._known[ours, theirs] = distance, distance <= limit
        return distance


def files_in_place(tree: Tree, take: Take) -> dict[str, Item]:
    return tree.items_at(take.places) | {p: i for place in take.places for p, i in tree.walk(place)}


def _item_at(tree: Tree, path: str) -> Item | None:
    """Be it a file or a folder."""
    folder, _, name = path.rpartition("/")
    return tree.listing(folder).get(name) if path else Item(FOLDER, tree.oid)


def _folder(item: Item | None) -> str:
    return item.oid if item and item.mode == FOLDER else ""
