"""Many patches or hunks to one file, carried over with one quick merge.

Each hunk is put where its lines stand. That is only a guess, and counts only if the last version
is the very one that git's merge of all the patches together gives.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from fork.git.merging import Stages
from fork.parsing.diff import Hunk
from fork.patches.apply import Applier, Blocks, is_plain, spliced
from fork.patches.format.patch import Patch
from fork.paths import Change, Changes, Item

SHORTEST_CHAIN = 8  # with fewer patches, a merge for each costs little
MANY_HUNKS = 2000  # ort takes a fifth of a second over these, and five over 10,000


class Link(NamedTuple):
    change: Change
    hunks: list[Hunk]


def chains_in(patches: Sequence[Patch], series: Sequence[Changes]) -> dict[str, list[Link]]:
    """For each file, its patches up to the first that does more than edit its lines."""
    chains: dict[str, list[Link]] = {}
    ended: set[str] = set()
    for patch, changes in zip(patches, series, strict=True):
        is_simple = len(patch.paths) == len(patch.files)
        plain = {file.paths[0]: file.hunks for file in patch.files if is_simple and is_plain(file)}
        for path, change in changes.items():
            if path not in plain or not all(item and item.is_file for item in change):
                ended.add(path)
            elif path not in ended:
                chains.setdefault(path, []).append(Link(change, plain[path]))
    return chains


def has_many_hunks(chain: Sequence[Link]) -> bool:
    return sum(len(link.hunks) for link in chain) >= MANY_HUNKS


def adds_only_new_lines(chain: Sequence[Link], base: bytes) -> bool:
    added = (line[1:] for _, hunks in chain for x in hunks for line in x.lines if line[:1] == b"+")
    return _worded(b"".join(added)).isdisjoint(base.split(b"\n"))


def guessed_merges(applier: Applier, chain: Sequence[Link], onto: Item) -> dict[Stages, Item]:
    """For the links from the first on, as far as each has just one place, and undoes nothing."""
    guesses, added, removed = {}, set[bytes](), set[bytes]()
    for (old, new), hunks in chain:
        runs = [run for hunk in hunks for run in _runs(hunk)]
        gains, losses = [_worded(x.added) for x in runs], [_worded(x.removed) for x in runs]
        # What one patch does and another takes back is not in the last version, so goes unverified.
        pairs = list(zip(gains, losses, strict=True))
        if any(gain & removed or loss & added or gain == loss for gain, loss in pairs):
            break
        added.update(*gains)
        removed.update(*losses)
        content = applier.read(onto)
        blocks = Blocks(content)
        splices = [_splice(blocks, run) for run in runs]
        result = None if None in splices else spliced(content, filter(None, splices))
        if not result:
            break
        following = Item(onto.mode, applier.put(result))
        guesses[Stages(old, onto, new)], onto = following, following
    return guesses


class _Run(NamedTuple):
    above: list[bytes]
    removed: bytes
    added: bytes
    below: list[bytes]


def _worded(text: bytes) -> set[bytes]:
    return {line for line in text.split(b"\n") if re.search(rb"\w", line)}


def _runs(hunk: Hunk) -> Iterator[_Run]:
    groups = [list(lines) for _, lines in groupby(hunk.lines, lambda line: line[:1] == b" ")]
    padded = [Hunk(0, lines) for lines in ([], *groups, [])]
    for above, own, below in zip(padded, padded[1:], padded[2:], strict=False):
        if own.lines[0][:1] != b" ":
            yield _Run(above.side(b" "), own.before, own.after, below.side(b" "))


def _splice(blocks: Blocks, run: _Run) -> tuple[int, int, bytes] | None:
    """With as much context as stands there. Git merges nothing that touches another change."""
    for context in (3, 2, 1) if run.above or run.below else ():
        above, below = b"".join(run.above[-context:]), b"".join(run.below[:context])
        if (at := blocks.only_place(above + run.removed + below)) is None:
            continue
        start = at + len(above)
        # Without context on one side, it stood at that end of the file.
        if (above or not start) and (below or start + len(run.removed) == len(blocks.content)):
            return start, len(run.removed), run.added
    return None
