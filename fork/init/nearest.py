"""Finds the commit whose tree is nearest to the fork's, since its ancestry may be gone."""

import math
from collections.abc import Sequence
from functools import lru_cache

from fork.git.diffs import tree_line_counts
from fork.git.trees import Tree
from fork.model.diff import LineCount

MAX_TIES = 32


class Distances:
    """How many paths differ. Upstream's commits share most folders, which are compared once."""

    def __init__(self, ours: Tree) -> None:
        self.ours, self._known = ours, dict[tuple[str, str], tuple[int, bool]]()
        self._entries = lru_cache(maxsize=4096)(lambda oid: Tree(ours.repo, oid).raw_entries())

    def to(self, theirs: Tree, limit: float = math.inf) -> int:
        """Exact up to `limit`; beyond it, some larger number."""
        return self._between(self.ours.oid, theirs.oid, limit)

    def nearest(self, trees: Sequence[Tree]) -> list[int]:
        """The places in `trees` of those that differ in the fewest paths, and then lines."""
        best, found = math.inf, list[int]()
        # A near one early on lets the others be given up soon.
        top = self._entries(self.ours.oid)
        for place in sorted(
            range(len(trees)), key=lambda n: len(top ^ self._entries(trees[n].oid))
        ):
            distance = self.to(trees[place], best)
            if distance < best:
                best, found = distance, []
            found += [place] * (distance == best)
        tied = {trees[place].oid: trees[place] for place in sorted(found)}
        if 1 < len(tied) <= MAX_TIES:
            lines = {oid: self._lines(tree) for oid, tree in tied.items()}
            found = [place for place in found if lines[trees[place].oid] == min(lines.values())]
        return sorted(found)

    def _lines(self, theirs: Tree) -> int:
        total = LineCount.total(tree_line_counts(theirs, self.ours).values())
        return total.added + total.removed

    def _between(self, ours: str, theirs: str, limit: float) -> int:
        """Either may be empty, for a folder that is absent."""
        if ours == theirs:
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
                else:
                    files.add(name)
        distance = len(files) + len(folders)  # each such folder holds at least one
        for mine, other in folders.values():
            if distance > limit:
                break
            distance += self._between(mine, other, limit - distance + 1) - 1
        self._known[ours, theirs] = distance, distance <= limit
        return distance
