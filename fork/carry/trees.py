"""Compares a result with git's own merge of the old base, the old build and the new base."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from fork.carry.go import GoFiles
from fork.carry.lines import Diffs, FileProof, Lines, Merged, differ_in_words, is_most_of
from fork.carry.verdicts import SIDES, Dropped, Explanation, Fate, Fault, Verdict, worded
from fork.git.building import sizes_of, write_blobs
from fork.git.diffs import line_edits, renames
from fork.git.merging import Merge, Stages, merge_files
from fork.git.picking import Picker
from fork.git.trees import EditedTree, Tree
from fork.manifests.go import GO_MOD
from fork.paths import FILE, Change, Changes, Item

MAX_LINES_BYTES = 16 << 20  # a larger file counts as a whole, as a binary one does

_OVER_THE_PLACE = ("CONFLICT (rename/rename)", "CONFLICT (directory rename suggested)")


class Move(NamedTuple):
    base: Tree
    changes: Changes  # the fork's, to that
    upstream: Tree
    result: EditedTree
    departures: Collection[str]  # where the result differs from upstream's, by an edit
    beside: Mapping[str, Change] = {}  # to the fork's other files, into which a line may have moved
    explained: Mapping[str, Explanation] = {}
    unresolved: Collection[str] = ()  # files that nobody merged, so no conflict has a resolver


class File(NamedTuple):
    path: str
    former: str  # its name in the old build
    base: Item | None
    fork: Item | None
    upstream: Item | None
    result: Item | None
    merged: Item | None
    conflict: str = ""  # "lines", or "whole"

    @property
    def versions(self) -> tuple[Item | None, ...]:
        return self.base, self.fork, self.upstream, self.result


class _Text(NamedTuple):
    texts: list[bytes]  # in the order of `versions`
    go: GoFiles | None


def judge_move(move: Move) -> dict[File, Verdict]:
    return _Comparison(move).verdicts()


class _Comparison:
    def __init__(self, move: Move) -> None:
        self.move, self.repo = move, move.base.repo
        merge = Picker().pick(
            EditedTree(move.base, {}), move.changes, EditedTree(move.upstream, {})
        )
        self.files, self._contents = list(_paired(move, merge)), dict[str, bytes]()
        items = {item for file in self.files for item in file.versions if item and item.is_file}
        self._sizes = sizes_of(self.repo, items)
        self.texts = {file: text for file in self.files if (text := self._text_of(file))}
        self.merged = self._merge_lines()
        self.diffs = self._diffs()

    def verdicts(self) -> dict[File, Verdict]:
        verdicts = {}
        for file in self.files:
            explained = self.move.explained.get(file.former) or Explanation(file.former)
            verdict = verdicts[file] = Verdict()
            if file in self.texts:
                verdict = verdicts[file] = self._judge_lines(file, explained)
            _judge_entry(file, verdict, explained, has_lines=self._shows_in_lines(file))
            if explained.covers_all:
                verdict.fates[Fate.ENDED] += verdict.fates.pop(Fate.LOST, 0)
                verdict.faults, verdict.dropped = [], []
        return verdicts

    def _shows_in_lines(self, file: File) -> bool:
        """Whether lines show all that the result's content has beyond the merge."""
        if (text := self.texts.get(file)) is None:
            return False
        if text.go or file.conflict or file.result == file.merged:
            return True
        return differ_in_words(self.merged[file].text, text.texts[3])

    def _text_of(self, file: File) -> _Text | None:
        """None where it counts as a whole."""
        items = [item for item in file.versions if item]
        is_deleted = file.base and file.merged and not file.result
        if file.conflict == "whole" or is_deleted or not all(item.is_file for item in items):
            return None
        if any(self._sizes.get(item, 0) > MAX_LINES_BYTES for item in items):
            return None
        texts = list(map(self._read, file.versions))
        if any(b"\0" in text[:8000] for text in texts):
            return None
        go = GoFiles.of(texts) if file.path.rpartition("/")[2] == GO_MOD else None
        return _Text(go.other_texts if go else texts, go)

    def _merge_lines(self) -> dict[File, Merged]:
        again = [file for file, text in self.texts.items() if text.go or file.conflict]
        items = self._stored([self.texts[file].texts[n] for file in again for n in (0, 2, 1)])
        stages = {str(n): Stages(*items[3 * n : 3 * n + 3]) for n in range(len(again))}
        contested = {name: each for name, each in stages.items() if len(set(each)) == 3}
        marked = merge_files(self.repo, contested, long_markers=True).edits
        results = {file: file.merged for file in self.texts}
        for file, (name, (base, ours, theirs)) in zip(again, stages.items(), strict=True):
            results[file] = marked.get(name) or (theirs if ours == base else ours)
        return {file: Merged.of(self._read(item)) for file, item in results.items()}

    def _diffs(self) -> dict[File, Diffs]:
        contents = [
            x for file, text in self.texts.items() for x in (*text.texts, self.merged[file].text)
        ]
        items, wanted = self._stored(contents), {}
        for number, file in enumerate(self.texts):
            base, fork, upstream, result, merged = items[5 * number : 5 * number + 5]
            wanted[file] = [Change(base, x) for x in (fork, upstream, merged)] + [
                Change(merged, result)
            ]
        pairs = list({pair for each in wanted.values() for pair in each if pair.old != pair.new})
        edits = dict(zip(pairs, line_edits(self.repo, pairs), strict=True))
        return {file: Diffs(*(edits.get(x, []) for x in each)) for file, each in wanted.items()}

    def _judge_lines(self, file: File, explained: Explanation) -> Verdict:
        (texts, go), has_resolver = self.texts[file], file.path not in self.move.unresolved

        def is_elsewhere(lines: Lines) -> bool:
            found = defaultdict[str, Lines](Lines)
            for line in lines:
                for path, times in self._surplus.get(line, ()):
                    found[path][line] = times
            return any(is_most_of(lines, each) for path, each in found.items() if path != file.path)

        with_holds = go.with_holds(explained) if go else explained
        proof = FileProof(
            file.path, texts, self.merged[file], self.diffs[file], with_holds, is_elsewhere
        )
        verdict = proof.verdict(has_resolver=has_resolver)
        if go:
            go.judge(verdict, explained, has_resolver=has_resolver)
        return verdict

    @cached_property
    def _surplus(self) -> dict[bytes, list[tuple[str, int]]]:
        """The lines that the result has beyond the merge: in which files, and how often."""
        beside = self.move.beside
        sizes = sizes_of(
            self.repo, {x for each in beside.values() for x in each if x and x.is_file}
        )
        found = {
            path: self._lines(new) - self._lines(old)
            for path, (old, new) in beside.items()
            if new in sizes and sizes[new] <= MAX_LINES_BYTES
        }
        for file, (texts, _) in self.texts.items():
            if later := self.diffs[file].later:
                found[file.path] = self.merged[file].surplus_of(texts[3], later)
        places = defaultdict[bytes, list[tuple[str, int]]](list)
        for path, lines in found.items():
            for line, times in lines.items():
                places[line].append((path, times))
        return places

    def _lines(self, item: Item | None) -> Lines:
        return worded(self._read(item).split(b"\n"))

    def _read(self, item: Item | None) -> bytes:
        if not (item and item.is_file):
            return b""
        if item.oid not in self._contents:
            self._contents[item.oid] = self.repo.objects.read(item.oid)
        return self._contents[item.oid]

    def _stored(self, contents: list[bytes]) -> list[Item]:
        oids = {content: oid for oid, content in self._contents.items()}
        new = list(set(contents) - oids.keys())
        oids.update(zip(new, write_blobs(self.repo, new), strict=True))
        return [Item(FILE, oids[content]) for content in contents]


def _paired(move: Move, merge: Merge) -> Iterator[File]:
    """Each file with its other three versions, under whatever names those have."""
    base, upstream, changes = move.base, move.upstream, move.changes
    fork, merged = (
        EditedTree(base, {p: x.new for p, x in changes.items()}),
        EditedTree(upstream, merge.edits),
    )
    paths = sorted({*changes, *merge.edits, *merge.unmerged, *move.departures})
    left = base.items_at(path for path in changes if not merged.get(path))
    arrived = {p: item for p in paths if not base.get(p) and (item := merged.get(p))}
    # By a side's own version where there is one, as git paired them: the merge may hold markers.
    arrived = {p: upstream.get(p) or fork.get(p) or item for p, item in arrived.items()}
    renamed = renames(base.repo, left, arrived)
    former = {new: old for old, new in renamed.items()}
    conflicting = set(merge.conflicting_paths)
    misplaced = [each.paths for each in merge.conflicts if each.kind in _OVER_THE_PLACE]
    for names in misplaced:  # its lines merge, wherever the file belongs
        old, ours, theirs, now = (
            next(filter(None, map(tree.get, names)), None)
            for tree in (base, fork, upstream, move.result)
        )
        path, name = (next(filter(x.get, names), names[0]) for x in (move.result, fork))
        yield File(path, name, old, ours, theirs, now, ours if theirs == old else theirs, "lines")
    for path in sorted(set(paths).difference(*misplaced)):
        if path in renamed and not move.result.get(path):
            continue
        was = former.get(path, path)
        versions = [
            base.get(was),
            upstream.get(path) or upstream.get(was),
            fork.get(path) or fork.get(was),
        ]
        if path in renamed:  # the result has a file under the old name again
            versions[2] = versions[0]
        conflict = ""
        if path in conflicting:
            stages = merge.unmerged.get(path)
            versions = list(stages) if stages else versions
            kinds = {each.kind for each in merge.conflicts if path in each.paths}
            is_in_lines = kinds == {"CONFLICT (contents)"} and all(versions[1:])
            conflict = "lines" if is_in_lines else "whole"
        old, theirs, ours = versions
        name = path if fork.get(path) else was
        yield File(path, name, old, ours, theirs, move.result.get(path), merged.get(path), conflict)


def _judge_entry(file: File, verdict: Verdict, explained: Explanation, *, has_lines: bool) -> None:
    """What lines do not show: a mode, a binary file, a link, and whether the file is there."""
    base, fork, upstream, result = file.versions
    fate = Fate.KEPT if file.merged != upstream else Fate.UPSTREAMS
    sides = list(zip(SIDES, (fork, upstream), (upstream, fork), strict=True))
    if file.conflict == "whole":
        fate = Fate.ENDED if explained.covers_entry else Fate.RESOLVED
        if fate is Fate.RESOLVED:
            verdict.dropped += [Dropped(x) for x, own, other in sides if result == other != own]
    elif result != file.merged:
        fate = Fate.ADAPTED if result else Fate.ENDED
        for side, own, other in sides:
            if said := _undone_mode(file, own) or (
                not has_lines and _undone_file(file, own, other)
            ):
                verdict.faults += [] if explained.covers_entry else [Fault(side, said)]
                if side == "fork":
                    fate = Fate.ENDED if explained.covers_entry else Fate.LOST
    if fate is Fate.LOST and not has_lines:
        verdict.fates.clear()
    if fork != base and (fate is Fate.LOST or not verdict.fates.total()):
        verdict.fates[fate] += 1


def _undone_mode(file: File, own: Item | None) -> str:
    if file.base and own and file.result and file.result.mode == file.base.mode != own.mode:
        return f"its mode is {file.base.mode} again, and not {own.mode}"
    return ""


def _undone_file(file: File, own: Item | None, other: Item | None) -> str:
    was, mine, now, without = (x and x.oid for x in (file.base, own, file.result, other))
    if mine == was or now != (was if mine == without else without):
        return ""
    return (
        "the file is back" if not own else "the content is put back" if now else "the file is gone"
    )
