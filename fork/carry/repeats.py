"""Finds a block that both sides added to a file, each at its own place, as after a backport."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

from fork.carry.imports import Imports
from fork.carry.verdicts import Fault, shown, worded, words
from fork.git.diffs import LineEdit

TELLING_LINES = 3  # fewer must be all that one side added there
TELLING_WORDS = 5

Lines = Counter[bytes]


def repeated_blocks(
    base: list[bytes],
    added: Sequence[tuple[list[bytes], list[LineEdit]]],
    result: list[bytes],
    imports: Imports,
) -> Iterator[Fault]:
    """`added` has the fork's lines with its hunks, and then upstream's."""
    ours, theirs = ([text[x.new.start : x.new.stop] for x in edits] for text, edits in added)
    shared = set(map(words, chain(*ours))).intersection(map(words, chain(*theirs)))
    if shared <= set(map(bytes.strip, base)):  # as in most files; the rest is slow
        return
    was, now, forks, upstreams = map(worded, (base, result, *(text for text, _ in added)))
    doubled = {
        line
        for line in (forks - was) & (upstreams - was)
        if now[line] > max(forks[line], upstreams[line])
    }
    # Lines that the file had before are its idioms, and one that a side repeats is one too.
    anchors = {x for x in doubled if x not in was and forks[x] == upstreams[x] == 1}
    if not anchors:
        return
    counted = list(map(worded, theirs))
    holding = {line: number for number, block in enumerate(counted) for line in block}
    places = defaultdict[bytes, list[int]](list)
    for number, line in enumerate(map(words, result), 1):
        places[line].append(number)
    for lines in ours:
        block = worded(lines)
        for number in sorted({holding[line] for line in block if line in anchors}):
            other = counted[number]
            common = Lines({x: n for x, n in (block & other).items() if x in doubled})
            if _is_one_block(common, len(anchors & common.keys()), block.total(), other.total()):
                anchor = next(x for x in lines if words(x) in anchors and words(x) in other)
                if common.total() == 1 and not _is_enough_alone(anchor, imports):
                    continue
                first, second, *_ = places[words(anchor)]
                said = f"{shown(anchor)} stands at line {first} and at line {second}"
                twice = tuple(line for line in lines if words(line) in common)
                yield Fault("twice", said, second, present=twice)
                break


def _is_one_block(common: Lines, anchors: int, ours: int, theirs: int) -> bool:
    """One new line among idioms is a copy only where neither side added much else there."""
    size = min(ours, theirs) if anchors > 1 else max(ours, theirs)
    if common.total() >= TELLING_LINES:  # upstream may have amended a line or two
        return 3 * common.total() >= 2 * size
    return common.total() == size


def _is_enough_alone(line: bytes, imports: Imports) -> bool:
    """A short call or a decorator may well belong in two places. A definition or a sentence not."""
    is_defining = imports.names_in(line) or re.match(rb"(?:#define )?[\w.-]+\s*[:=]", line)
    return bool(is_defining) or len(line.split()) >= TELLING_WORDS
