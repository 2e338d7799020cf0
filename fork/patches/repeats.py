"""Finds a block that a patch adds and upstream has just added too, elsewhere in that file."""

import re
from collections.abc import Iterator
from itertools import groupby

from fork.git.trees import EditedTree
from fork.model.diff import FileDiff
from fork.model.patch import Patch
from fork.model.paths import Edits, Item
from fork.patches.applier import Applier
from fork.patches.blocks import Blocks

# A shorter block is telling only in a file that did not have it at all.
TELLING_LINES = 3


def paths_with_repeats(
    applier: Applier, patch: Patch, before: EditedTree, onto: EditedTree, edits: Edits
) -> list[str]:
    """`edits` are the patch's on `onto`, and `before` is the tree that it was made for."""

    def text(item: Item | None) -> Blocks:
        return Blocks(applier.read(item) if item and item.is_file else b"")

    found, renamed = set(), edits.keys() - set(patch.paths)
    for file in patch.files:
        old, name = before.get(file.paths[0]), file.paths[-1]
        for path in [name] if name in edits else renamed:
            upstream = onto.get(path) or onto.get(file.paths[0])
            if upstream == old:
                continue
            theirs = text(upstream)
            if not (blocks := [block for block in _added_blocks(file) if theirs.count(block)]):
                continue
            texts = text(old), theirs, text(edits[path])
            for block in blocks:
                was, now, merged = (each.count(block) for each in texts)
                if was < now < merged and (not was or block.count(b"\n") >= TELLING_LINES):
                    found.add(path)
    return sorted(found)


def _added_blocks(file: FileDiff) -> Iterator[bytes]:
    for hunk in file.hunks:
        for is_added, lines in groupby(hunk.lines, lambda line: line.startswith(b"+")):
            block = [line[1:] for line in lines]
            worded = [number for number, line in enumerate(block) if re.search(rb"\w", line)]
            if is_added and worded:
                yield b"".join(block[worded[0] : worded[-1] + 1])
