"""Works out the states between a series' patches such that the last one is the tree."""

import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from fork.equation import Owner
from fork.findings import BadInput
from fork.git.building import write_blobs
from fork.git.diffs import LineEdit, line_edits, renames
from fork.git.repository import Repository
from fork.git.trees import EditedTree
from fork.parsing.diff import has_words, split_bytes
from fork.patches.apply import Applier
from fork.patches.format.patch import Patch
from fork.paths import Change, Edits, Item
from fork.tree import Fork


class Claim(NamedTuple):
    """The lines of a diff that could not be applied."""

    added: set[bytes]
    removed: set[bytes]
    context: set[bytes]
    changes_mode: bool = False


Claims = dict[str, dict[int, Claim]]  # by path, and then by the patch's number
Versions = list[Item | None]  # of one file: upstream's, and after each patch

NEVER = sys.maxsize


def wanted_versions(fork: Fork, patched: Collection[str]) -> Edits:
    """What the series must give. A path of the ledger's it leaves as upstream has it."""
    wanted: Edits = {}
    # Under an `edit` glob, a change that is no edit can only be a patch's.
    build = fork.build({})._replace(patched_paths={*patched, *fork.changes})
    build = build.with_files(dict.fromkeys(fork.edited.keys() & patched))
    for path in sorted(build.patched_paths):
        if build.owner(path) is Owner.PATCH and not fork.is_tool_file(path):
            wanted[path] = fork.tree.get(path)
        elif path in patched:
            wanted[path] = fork.view.get(path)
    return wanted


def states_leading_to(
    fork: Fork, patches: Sequence[Patch], damaged: Mapping[str, Mapping[str, Claim]], wanted: Edits
) -> list[EditedTree]:
    """The view, the state after each patch, and last the one with what no patch accounts for."""
    states, claims = _states_as_far_as_they_apply(fork, patches, damaged)
    edits = [dict(state.edits) for state in (*states, states[-1])]
    differing = {path: item for path, item in wanted.items() if item != states[-1].get(path)}
    gone = {p: was for p, item in differing.items() if not item and (was := states[-1].get(p))}
    new = {p: item for p, item in differing.items() if item and not states[-1].get(p)}
    for old, path in renames(fork.repo, gone, new).items():
        if any(state.get(old) and state.get(path) for state in states) or path in claims:
            continue
        versions = [state.get(old) or state.get(path) for state in states]
        explained = _explained(fork.repo, versions, new[path], claims.get(old, {}))
        # A new name for upstream's file is a change of its own. One that a patch gave is replaced.
        for number, (each, version) in enumerate(zip(edits, explained, strict=True)):
            is_upstreams_name = fork.view.get(old) and number < len(states)
            each |= {old: version, path: None} if is_upstreams_name else {old: None, path: version}
        del differing[old], differing[path]
    for path, item in differing.items():
        versions = [state.get(path) for state in states]
        explained = _explained(fork.repo, versions, item, claims.get(path, {}))
        for each, version in zip(edits, explained, strict=True):
            each[path] = version
    return [states[0].plus(each) for each in edits]


def _states_as_far_as_they_apply(
    fork: Fork, patches: Sequence[Patch], damaged: Mapping[str, Mapping[str, Claim]]
) -> tuple[list[EditedTree], Claims]:
    applier, states, claims = Applier(fork.repo), [EditedTree(fork.view, {})], Claims()
    for number, patch in enumerate(patches, 1):
        state, failed = states[-1], dict[str, list[bytes]]()
        if (edits := applier.apply(state, patch)) is not None:
            state = state.plus(edits)
        for file in patch.files if edits is None else ():
            try:
                part = applier.apply(state, patch.with_only(file.text))
            except BadInput:
                part = None
            state = state.plus(part or {})
            for path in file.paths if part is None else ():
                failed.setdefault(path, []).extend(split_bytes(file.text))
        found = {path: claim_of(lines) for path, lines in failed.items()}
        for path, claim in (found | dict(damaged.get(patch.name, {}))).items():
            claims.setdefault(path, {})[number] = claim
        states.append(state)
    applier.flush()
    return states, claims


def _explained(
    repo: Repository, versions: Versions, wanted: Item | None, claims: dict[int, Claim]
) -> Versions:
    """The result has one version more, for the new patch."""
    new_patch = len(versions)

    def from_on(patch: int) -> Versions:
        return versions[:patch] + [wanted] * (new_patch + 1 - patch)

    def is_text(item: Item | None) -> bool:
        return bool(item and item.is_file and b"\0" not in repo.objects.read(item.oid))

    if wanted in versions:  # what later patches do to it, if anything, was taken back
        return from_on(new_patch - versions[::-1].index(wanted))
    changing = [n for n, (old, new) in enumerate(pairwise(versions), 1) if old != new]
    if wanted and is_text(wanted) and claims and not any(versions):
        start = min(claims)  # the patch that creates it does not apply
        empty = Item(wanted.mode, write_blobs(repo, [b""])[0])
        later = [empty] * (new_patch - start + 1)
        moved = {patch - start + 1: claim for patch, claim in claims.items()}
        return versions[:start] + _by_lines(repo, later, wanted, moved, otherwise=1)[1:]
    if not (wanted and is_text(wanted) and is_text(versions[-1])):
        return from_on(max([*changing, *claims], default=new_patch))
    start = max((n for n in changing if not is_text(versions[n - 1])), default=0)
    texts = [item for item in versions[start:] if item]
    if start:  # the patch that creates it adds every line
        texts.insert(0, Item(texts[0].mode, write_blobs(repo, [b""])[0]))
    shift = max(start - 1, 0)
    moved = {patch - shift: claim for patch, claim in claims.items() if patch > shift}
    explained = _by_lines(repo, texts, wanted, moved, otherwise=len(texts))
    return versions[: shift + 1] + explained[1:]


def _by_lines(
    repo: Repository, versions: list[Item], wanted: Item, claims: dict[int, Claim], otherwise: int
) -> Versions:
    steps = {
        number: Change(old, new)
        for number, (old, new) in enumerate(pairwise([*versions, wanted]), 1)
        if old != new
    }
    last = len(versions)
    history = FileHistory(split_bytes(repo.objects.read(versions[0].oid)))
    for number, edits in zip(steps, line_edits(repo, list(steps.values())), strict=True):
        lines = split_bytes(repo.objects.read([*versions, wanted][number].oid))
        if number == last:
            history.explain(edits, lines, claims, otherwise)
        else:
            history.record(number, edits, lines)
    modes = [item.mode for item in (*versions, wanted)]
    if modes[-1] != modes[-2]:
        setting = [n for n in range(1, last) if modes[n] != modes[n - 1]]
        setting += [patch for patch, claim in claims.items() if claim.changes_mode]
        first = max(setting, default=last)
        modes[first:] = [wanted.mode] * (last + 1 - first)
    contents = [history.after(number) for number in range(last + 1)]
    distinct = list(dict.fromkeys(contents))
    oids = dict(zip(distinct, write_blobs(repo, distinct), strict=True))
    return [Item(mode, oids[content]) for mode, content in zip(modes, contents, strict=True)]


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
