"""Holds the lines of one file against git's merge of them."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from fork.carry.imports import Imports
from fork.carry.repeats import TELLING_LINES, repeated_blocks
from fork.carry.verdicts import (
    SIDES,
    Dropped,
    Explanation,
    Fate,
    Fault,
    Side,
    Verdict,
    says_something,
    shown,
    worded,
    words,
)
from fork.git.diffs import LineEdit
from fork.git.merging import Region, split_conflicts
from fork.parsing.diff import split_bytes

MAX_SLIDE = 10  # lines by which two diffs may disagree on the place of one insertion
MAX_COMPARISONS = 40_000  # of lines, to tell what each new one was made from

_SPACES = re.compile(rb"""("[^"]*"|'[^']*')|\s{2,}|[^\S ]""")

Lines = Counter[bytes]


class Merged(NamedTuple):
    """Git's merge, with the base's lines in the place of each conflict."""

    text: bytes
    conflicts: list[tuple[range, Region]]

    @classmethod
    def of(cls, marked: bytes) -> "Merged":
        (start, *after), regions = split_conflicts(marked)
        parts, conflicts, line = [start], [], start.count(b"\n")
        for region, text in zip(regions, after, strict=True):
            size = region.base.count(b"\n")
            conflicts.append((range(line, line + size), region))
            parts += [region.base, text]
            line += size + text.count(b"\n")
        return cls(b"".join(parts), conflicts)

    def at_most(self, lines: Iterable[bytes]) -> Lines:
        """Its lines, with all that a resolution could take from either side of the conflicts."""
        found = worded(lines)
        for _, region in self.conflicts:
            ours, base, theirs = (worded(split_bytes(side)) for side in region)
            found.update(ours | theirs)
            found.subtract(base)
        return found

    def surplus_of(self, result: bytes, later: list[LineEdit]) -> Lines:
        was, now = self.text.split(b"\n"), result.split(b"\n")
        written = worded(line for each in later for line in _at(now, each.new))
        return written - self.at_most(line for each in later for line in _at(was, each.old))


class Diffs(NamedTuple):
    forks: list[LineEdit]  # from the base
    upstreams: list[LineEdit]
    clean: list[LineEdit]  # from the base to the merge
    later: list[LineEdit]  # from the merge to the result


class _Undone(NamedTuple):
    sides: list[Side]  # that made the change
    start: int  # in the result
    gone: list[bytes]
    back: list[bytes]

    def fault(self) -> Fault:
        gone, back = self.gone, self.back
        said = f"{shown(gone[0])} is gone" if gone else f"{shown(back[0])} is back"
        if gone and back:
            said = f"{shown(gone[0])} is {shown(back[0])} again"
        return Fault(self.sides[-1], said, self.start + 1, gone, back)


class _Hunks:
    """In the order of the file, to be found by their lines."""

    def __init__(self, spans: Iterable[range]) -> None:
        self._spans = list(spans)

    def touching(self, span: range, slack: int = 0) -> list[int]:
        spans = self._spans
        first = bisect_left(spans, span.start - slack, key=lambda each: each.stop)
        rest = range(first, len(spans))
        return list(takewhile(lambda n: spans[n].start <= span.stop + slack, rest))


class FileProof:
    def __init__(
        self,
        path: str,
        texts: Sequence[bytes],
        merged: Merged,
        diffs: Diffs,
        explained: Explanation,
        is_elsewhere: Callable[[Lines], bool],
    ) -> None:
        """`texts` are the base's, the fork's, upstream's and the result."""
        self.base, self.fork, self.upstream, self.result = (x.split(b"\n") for x in texts)
        self.merged, self.diffs = merged.text.split(b"\n"), diffs
        self._merge, self._explained, self._is_elsewhere = merged, explained, is_elsewhere
        # Each line of an explanation excuses one line, once.
        self._may_go, self._may_come = Lines(explained.going), Lines(explained.coming)
        self._imports = [Imports(path, x) for x in (self.fork, self.upstream, self.result)]
        self._later = _joined(diffs.later, self.merged)
        self._later_at = _Hunks(each.old for each in self._later)
        self._clean_at = _Hunks(each.new for each in diffs.clean)
        self._conflicts_at = _Hunks(span for span, _ in merged.conflicts)
        self._shapes = [set(map(_shape, edits)) for edits in (diffs.forks, diffs.upstreams)]
        self._changes_at = [
            _Hunks(x.old for x in edits) for edits in (diffs.forks, diffs.upstreams)
        ]

    def verdict(self, *, has_resolver: bool) -> Verdict:
        """Without a resolver, a conflict excuses only the lines that upstream changed too."""
        verdict = Verdict()
        sides = list(map(self._sides_of, self.diffs.clean))
        fates = [Fate.UPSTREAMS if "upstream" in each else Fate.KEPT for each in sides]
        for clean in (x for x, of in zip(self.diffs.clean, sides, strict=True) if len(of) > 1):
            self._may_go.subtract(worded(_at(self.merged, clean.new)))  # upstream has these
            self._may_come.subtract(worded(_at(self.base, clean.old)))
        for span, region in self._merge.conflicts:
            self._judge_conflict(span, region, verdict, has_resolver=has_resolver)
        for later in self._later:
            for number, fate, fault in self._effects(later, sides):
                fates[number] = max(fates[number], fate, key=list(Fate).index)
                verdict.faults += [fault] if fault else []
        verdict.fates.update(x for x, of in zip(fates, sides, strict=True) if "fork" in of)
        if self.diffs.forks and self.diffs.upstreams:
            added = [(self.fork, self.diffs.forks), (self.upstream, self.diffs.upstreams)]
            verdict.faults += repeated_blocks(self.base, added, self.result, self._imports[2])
        verdict.faults.sort(key=lambda fault: fault.line or 0)
        return verdict

    def _sides_of(self, clean: LineEdit) -> list[Side]:
        """Whose diff has that hunk. Where the diffs cut the lines differently: whose has more of
        them, and then whose touches their place."""
        if not (self.diffs.forks and self.diffs.upstreams):
            return ["fork" if self.diffs.forks else "upstream"]
        if same := [x for x, has in zip(SIDES, self._shapes, strict=True) if _shape(clean) in has]:
            return same
        new, old = worded(_at(self.merged, clean.new)), worded(_at(self.base, clean.old))
        claims = [
            ((new & gained).total() + (old & lost).total(), bool(hunks.touching(clean.old)))
            for (gained, lost), hunks in zip(self._changes, self._changes_at, strict=True)
        ]
        return [side for side, claim in zip(SIDES, claims, strict=True) if claim == max(claims)]

    @cached_property
    def _changes(self) -> list[tuple[Lines, Lines]]:
        """The lines that the fork adds and removes, and those that upstream does."""
        return [
            (
                worded(line for each in edits for line in _at(text, each.new)),
                worded(line for each in edits for line in _at(self.base, each.old)),
            )
            for text, edits in (
                (self.fork, self.diffs.forks),
                (self.upstream, self.diffs.upstreams),
            )
        ]

    def _effects(
        self, later: LineEdit, sides: list[list[Side]]
    ) -> Iterator[tuple[int, Fate, Fault | None]]:
        """What one departure from the merge does to each change that merged cleanly there."""
        was, now = _at(self.merged, later.old), _at(self.result, later.new)
        removed, written = _exact(was) - _exact(now), _exact(now) - _exact(was)
        chosen = [
            line
            for number in self._conflicts_at.touching(later.old)
            for side in self._merge.conflicts[number][1]
            for line in split_bytes(side)
        ]
        written -= _exact(chosen)
        near = {
            number: self.diffs.clean[number]
            for number in self._clean_at.touching(later.old, min(len(later.new), MAX_SLIDE))
        }
        novel = written - _exact(x for each in near.values() for x in _at(self.base, each.old))
        unchanged = removed - _exact(
            [*chosen, *(x for each in near.values() for x in _at(self.merged, each.new))]
        )
        for number, clean in near.items():
            old, new = _at(self.base, clean.old), _at(self.merged, clean.new)
            start, stop = max(clean.new.start, later.old.start), min(clean.new.stop, later.old.stop)
            gone = _exact(self.merged[start:stop]) & removed
            back = (_exact(old) - _exact(new)) & written
            if gone or back:
                is_whole = back == _exact(old) - _exact(new) and gone == _exact(new) - _exact(old)
                is_vast = len(novel) * (len(was) + len(chosen)) > MAX_COMPARISONS
                is_adapted = is_vast or (
                    bool(novel) and _any_made_from(novel, gone + back, [*(removed - gone), *chosen])
                )
                # Where the code around it went too, upstream's change was not put back.
                is_adapted |= sides[number] == ["upstream"] and bool(unchanged) and not back
                is_undone = (is_whole and bool(back)) or not is_adapted
                undone = _Undone(sides[number], later.new.start, _of(new, gone), _of(old, back))
                yield number, *self._fate_of(undone, is_undone=is_undone)
            elif start < stop and not removed:
                yield number, Fate.ADAPTED, None

    def _fate_of(self, undone: _Undone, *, is_undone: bool) -> tuple[Fate, Fault | None]:
        sides, _, gone, back = undone
        gone, back = (
            [x for x in each if words(x) not in self._explained.contested] for each in (gone, back)
        )
        if sides == ["fork"]:  # no decision of the fork's explains a loss of upstream's
            gone = [line for line in gone if not _takes(self._may_go, words(line))]
            back = [line for line in back if not _takes(self._may_come, words(line))]
        if not (gone or back):
            return Fate.ENDED, None
        own, result = self._imports[SIDES.index(sides[-1])], self._imports[2]
        gone = [line for line in gone if not result.can_spare(line, own)]
        back = [line for line in back if not result.needs(line)]
        if not is_undone or not (back or (gone and not self._has_moved(worded(gone)))):
            return Fate.ADAPTED, None
        if not back and len(sides) == 1 and self._is_the_others_too(sides[0], worded(gone)):
            return Fate.UPSTREAMS, None
        return Fate.LOST, undone._replace(gone=gone, back=back).fault()

    def _has_moved(self, gone: Lines) -> bool:
        """Within the file, or to another."""
        # A line that the file has elsewhere too shows nothing, unless there is no other.
        telling = Lines({x: n for x, n in gone.items() if self._at_most[x] <= n}) or gone
        standing = Lines({x: n - self._missing[x] for x, n in telling.items()})
        return is_most_of(telling, +standing) or self._is_elsewhere(telling)

    def _is_the_others_too(self, side: Side, gone: Lines) -> bool:
        """As where one of two copies of a backport was removed."""
        text, edits = (
            (self.upstream, self.diffs.upstreams)
            if side == "fork"
            else (self.fork, self.diffs.forks)
        )
        (gained, _), own = self._changes[side == "fork"], self._in_sides[side]
        standing = Lines(
            {
                x: n
                for x, n in (gone & gained).items()
                if self._in_result[x] >= own[x] > self._in_base[x]
            }
        )
        new = gone.keys() - self._in_base.keys()
        if not (standing.keys() & new or (not new and gone.total() >= TELLING_LINES)):
            return False
        copies = (standing & worded(_at(text, each.new)) for each in edits)
        return any(
            2 * each.total() > gone.total() or 2 * len(each.keys() & new) > len(new)
            for each in copies
        )

    @cached_property
    def _in_base(self) -> Lines:
        return worded(self.base)

    @cached_property
    def _in_sides(self) -> dict[Side, Lines]:
        return {"fork": worded(self.fork), "upstream": worded(self.upstream)}

    @cached_property
    def _in_result(self) -> Lines:
        return worded(self.result)

    @cached_property
    def _at_most(self) -> Lines:
        return self._merge.at_most(self.merged)

    @cached_property
    def _missing(self) -> Lines:
        return self._at_most - self._in_result

    def _judge_conflict(
        self, span: range, region: Region, verdict: Verdict, *, has_resolver: bool
    ) -> None:
        upstream, base, fork = (worded(split_bytes(side)) for side in region)
        line, chosen = self._resolution_of(span)
        fate = Fate.RESOLVED
        for side, own, other in zip(SIDES, (fork, upstream), (upstream, fork), strict=True):
            if chosen not in (other, base) or chosen == own:
                continue
            gone, back = own - base - chosen, (base - own) & chosen
            if not (gone or back) and (own - base or not other - base):
                fate = Fate.UPSTREAMS if side == "fork" else Fate.KEPT  # the other has it all
            elif self._is_explained(side, gone, back):
                fate = Fate.ENDED if side == "fork" else Fate.KEPT
            elif gone and self._has_moved(gone):
                continue
            elif side == "fork" and not has_resolver and base - own == back:
                lines = _of(split_bytes(region.theirs), gone, words)
                old = _of(split_bytes(region.base), back, words)
                verdict.faults.append(_Undone([side], line, lines, old).fault())
                fate = Fate.LOST
            else:
                verdict.dropped.append(Dropped(side, line + 1))
        verdict.fates[fate] += 1

    def _is_explained(self, side: Side, gone: Lines, back: Lines) -> bool:
        """Upstream's side may be a dropped patch's, which a later one changes."""
        if not (
            (gone or back) and gone <= self._explained.going and back <= self._explained.coming
        ):
            return False
        if side == "fork":
            self._may_go.subtract(gone)
            self._may_come.subtract(back)
        return True

    def _resolution_of(self, span: range) -> tuple[int, Lines]:
        """Where a conflict's place begins in the result, and what stands there."""
        found = [self._later[number] for number in self._later_at.touching(span)]
        start = min([span.start, *(each.old.start for each in found)])
        stop = max([span.stop, *(each.old.stop for each in found)])
        before = bisect_left(self._later, start, key=lambda each: each.old.stop)
        shift = self._later[before - 1].new.stop - self._later[before - 1].old.stop if before else 0
        growth = sum(len(each.new) - len(each.old) for each in found)
        around = [*self.merged[start : span.start], *self.merged[span.stop : stop]]
        chosen = self.result[start + shift : stop + shift + growth]
        return start + shift, worded(chosen) - worded(around)


def is_most_of(lines: Lines, pool: Lines) -> bool:
    return 2 * (lines & pool).total() >= lines.total()


def differ_in_words(one: bytes, other: bytes) -> bool:
    """Otherwise no line shows the difference, which is in spaces or punctuation."""
    first, second = (filter(says_something, split_bytes(text)) for text in (one, other))
    return list(map(_with_indent, first)) != list(map(_with_indent, second))


def _shape(edit: LineEdit) -> tuple[int, int, int]:
    return edit.old.start, edit.old.stop, len(edit.new)


def _at(text: list[bytes], span: range) -> list[bytes]:
    return text[span.start : span.stop]


def _with_indent(line: bytes) -> bytes:
    """An indent, or a space in a string, may decide what a line means. Its alignment does not."""
    indent = line[: len(line) - len(line.lstrip())]
    return indent + _SPACES.sub(lambda found: found[1] or b" ", line.strip())


def _exact(lines: Iterable[bytes]) -> Lines:
    return Counter(map(_with_indent, filter(says_something, lines)))


def _of(
    lines: list[bytes], wanted: Lines, key: Callable[[bytes], bytes] = _with_indent
) -> list[bytes]:
    left = Lines(wanted)
    return [line for line in lines if _takes(left, key(line))]


def _takes(lines: Lines, line: bytes) -> bool:
    lines[line] -= 1
    return lines[line] >= 0


def _joined(edits: list[LineEdit], old: list[bytes]) -> list[LineEdit]:
    """A diff splits one rewritten block wherever a brace or an empty line happens to stay."""
    joined: list[LineEdit] = []
    for each in edits:
        if joined and not any(map(says_something, old[joined[-1].old.stop : each.old.start])):
            was = joined.pop()
            each = LineEdit(
                range(was.old.start, each.old.stop), range(was.new.start, each.new.stop)
            )
        joined.append(each)
    return joined


def _any_made_from(novel: Lines, own: Iterable[bytes], others: Sequence[bytes]) -> bool:
    """Whether a new line may be a change's own, adapted: it is no nearer to another that went."""
    mine, theirs = list(map(_tokens, own)), list(map(_tokens, others))

    def likeness(tokens: set[bytes], to: list[set[bytes]]) -> float:
        return max((len(tokens & each) / len(tokens | each) for each in to if each), default=0)

    return any(
        (other := likeness(tokens, theirs)) < 0.5 or other <= likeness(tokens, mine)
        for tokens in map(_tokens, novel)
    )


def _tokens(line: bytes) -> set[bytes]:
    return set(re.findall(rb"[\w\x80-\xff]+", line))
