"""Gives each line that differs from the series' result to the patch that it belongs to.

All versions of a file are held as one list of lines, each with the patch that adds it and the one
that removes it. Changing those two numbers changes every version at once, and cannot conflict.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

from fork.git.diffs import LineEdit
from fork.model.diff import has_words

NEVER = sys.maxsize


class Claim(NamedTuple):
    """The lines of a diff that could not be applied."""

    added: set[bytes]
    removed: set[bytes]
    context: set[bytes]
    changes_mode: bool = False


@dataclass(eq=False)
class Line:
    text: bytes
    added_by: int = 0  # patches count from 1, and 0 is upstream
    removed_by: int = NEVER

    @property
    def last_patch(self) -> int:
        return self.added_by if self.removed_by == NEVER else self.removed_by


class _Spot(NamedTuple):
    """Where the tree differs from the series' result."""

    lines: list[Line]  # those that go, with the removed ones among and around them
    added: list[bytes]
    neighbours: list[Line]


class FileHistory:
    def __init__(self, upstream: Sequence[bytes]) -> None:
        self._lines = [Line(text) for text in upstream]

    def after(self, patch: int) -> bytes:
        return b"".join(x.text for x in self._lines if x.added_by <= patch < x.removed_by)

    def record(self, patch: int, edits: Sequence[LineEdit], result: Sequence[bytes]) -> None:
        """What the next patch does."""
        lines: list[Line] = []
        for unchanged, spot in self._spots(edits, result):
            for line in spot.lines:
                line.removed_by = min(line.removed_by, patch)
            lines += [*unchanged, *spot.lines, *(Line(text, patch) for text in spot.added)]
        self._lines = lines

    def explain(
        self,
        edits: Sequence[LineEdit],
        wanted: Sequence[bytes],
        claims: Mapping[int, Claim],
        otherwise: int,
    ) -> None:
        """Makes the last version `wanted`. What belongs to no patch goes to `otherwise`."""
        lines: list[Line] = []
        spots = list(self._spots(edits, wanted))
        claims = _with_moved_lines(claims, [line for _, spot in spots for line in spot.lines])
        for unchanged, spot in spots:
            lines += unchanged
            votes = {patch: _votes(spot, claim) for patch, claim in claims.items()}
            claiming = {patch: claims[patch] for patch in claims if votes[patch]}
            owner = max(claiming, key=lambda patch: (votes[patch], patch), default=0)
            owner = owner or _owner_by_place(spot, claims) or otherwise
            for part in _around_restored_lines(spot):
                lines += [part] if isinstance(part, Line) else _rewritten(part, claiming, owner)
        self._lines = lines

    def _spots(
        self, edits: Sequence[LineEdit], result: Sequence[bytes]
    ) -> Iterator[tuple[list[Line], _Spot]]:
        lines, done = self._lines, 0
        present = [-1, *(n for n, x in enumerate(lines) if x.removed_by == NEVER), len(lines)]
        for old, new in edits:
            above, below = present[old.start], present[old.stop + 1]
            neighbours = [lines[n] for n in (above, below) if 0 <= n < len(lines)]
            added = [result[n] for n in new]
            yield lines[done : above + 1], _Spot(lines[above + 1 : below], added, neighbours)
            done = below
        yield lines[done:], _Spot([], [], [])


def _with_moved_lines(claims: Mapping[int, Claim], going: list[Line]) -> dict[int, Claim]:
    """A patch's line that leaves its place may turn up in another."""
    moved: dict[int, set[bytes]] = {}
    for line in going:
        if line.added_by and line.removed_by == NEVER and has_words(line.text):
            moved.setdefault(line.added_by, set()).add(_bare(line.text))
    joined = dict(claims)
    for patch, texts in moved.items():
        claim = claims.get(patch, Claim(set(), set(), set()))
        joined[patch] = claim._replace(added=claim.added | texts)
    return joined


def _votes(spot: _Spot, claim: Claim) -> int:
    """How many of these lines the diff has. One common line, far from its context, is chance."""
    going = [line.text for line in spot.lines if line.removed_by == NEVER]
    is_telling = has_words if any(map(has_words, going + spot.added)) else bool
    added, going = [*filter(is_telling, spot.added)], [*filter(is_telling, going)]
    removes = sum(_bare(text) in claim.removed for text in going)
    votes = removes + sum(_bare(text) in claim.added for text in added)
    is_near = any(has_words(x.text) and _bare(x.text) in claim.context for x in spot.neighbours)
    return votes if removes or is_near or 2 * votes > len(added) + len(going) else 0


def _owner_by_place(spot: _Spot, claims: Mapping[int, Claim]) -> int:
    """The patch whose lines these are, or else that has lines next to them. 0 if none has."""
    going = [line.text for line in spot.lines if line.removed_by == NEVER]
    if patch := max((line.last_patch for line in spot.lines), default=0):
        return patch
    near = {_bare(line.text) for line in spot.neighbours if has_words(line.text)}
    # An edit within a diff's context, and not of it, stands where that diff's own change stood.
    around = [
        patch
        for patch, claim in claims.items()
        if near and near <= claim.context and claim.context.isdisjoint(map(_bare, going))
    ]
    return max([*around, *(line.last_patch for line in spot.neighbours)], default=0)


def _around_restored_lines(spot: _Spot) -> Iterator[Line | _Spot]:
    """A line that a patch removed, and that the tree has again, was never removed."""
    removed = [n for n, line in enumerate(spot.lines) if line.removed_by != NEVER]
    matcher = SequenceMatcher(None, [spot.lines[n].text for n in removed], spot.added)
    pairs = [
        (removed[a + n], b + n) for a, b, size in matcher.get_matching_blocks() for n in range(size)
    ]
    restored = {at for at, _ in pairs}
    undone = {line.added_by for line in spot.lines if line.removed_by == NEVER}
    start = next_added = 0
    for at, number in [*pairs, (len(spot.lines), len(spot.added))]:
        # A line that stood only between two patches has no use once the second one's are gone.
        lines = [
            line
            for line in spot.lines[start:at]
            if not (restored and line.added_by and line.removed_by in undone)
        ]
        yield spot._replace(lines=lines, added=spot.added[next_added:number])
        if at in restored:
            yield Line(spot.lines[at].text, spot.lines[at].added_by)
        start, next_added = at + 1, number + 1


def _rewritten(spot: _Spot, claims: Mapping[int, Claim], owner: int) -> Iterator[Line]:
    def claimant(text: bytes, side: str) -> int:
        found = (patch for patch, claim in claims.items() if _bare(text) in getattr(claim, side))
        return max(found, default=0) if has_words(text) else 0

    going = [line for line in spot.lines if line.removed_by == NEVER]
    # Line for line, each new one goes where the one that it replaces came from.
    successors = dict(zip(going, spot.added, strict=True)) if len(going) == len(spot.added) else {}
    for line in spot.lines:
        if line.removed_by != NEVER:
            yield line
            continue
        patch = claimant(line.text, "removed") or line.added_by or owner
        if patch > line.added_by:
            yield Line(line.text, line.added_by, patch)
        if line in successors:
            yield Line(successors[line], claimant(successors[line], "added") or patch)
    for text in () if successors else spot.added:
        owner = claimant(text, "added") or owner
        yield Line(text, owner)


def _bare(text: bytes) -> bytes:
    return text.rstrip(b"\r\n")


def claim_of(diff: Sequence[bytes]) -> Claim:
    """From a diff's lines, whatever its headers count."""
    added, removed, context = (
        {_bare(line[1:]) for line in diff if line.startswith(sign)} for sign in (b"+", b"-", b" ")
    )
    return Claim(added, removed, context, any(line.startswith(b"new mode ") for line in diff))
