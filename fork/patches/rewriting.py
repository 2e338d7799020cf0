"""`patch_before_rewrite`: the series is of upstream's text, while all else works on the view.

So a patch is read with the rules applied to its lines, and written with them taken back.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from time import monotonic

from fork.config import Config
from fork.findings import Refused
from fork.git.building import store_files
from fork.git.diffs import line_edits
from fork.git.trees import EditedTree, Tree, changes_between
from fork.parsing.diff import FileDiff, Hunk, split_bytes
from fork.patches import PatchRule
from fork.patches.apply import Applier, DoesNotApply, apply_patches
from fork.patches.format.patch import Patch
from fork.patches.format.series import Series
from fork.paths import Change, Edits, Item, encode
from fork.tree import Fork
from fork.upstream.view import MAX_SECONDS, View, is_rewritable, rewritten

KEY = "patch_before_rewrite"


class Rewriting:
    def __init__(self, config: Config, view: View, models: Sequence[Patch] = ()) -> None:
        """The `models` show how people have spelt the lines that they add."""
        self._config, self._repo, self._deadline = config, view.tree.repo, monotonic() + MAX_SECONDS
        self.view, self.original = (EditedTree(view.tree, dict(x)) for x in ({}, view.originals))
        self._models = models

    @staticmethod
    def of(fork: Fork, models: Sequence[Patch] = ()) -> "Rewriting":
        return Rewriting(fork.config, fork.upstream.view_at(fork.base.commit), models)

    def applied_to(self, patch: Patch) -> Patch:
        files = (
            x._replace(hunks=[self._hunk(x.paths[-1], h) for h in x.hunks]) for x in patch.files
        )
        return patch.read_as(list(files))

    def applied_to_files(self, edits: Edits) -> Edits:
        files = {p: x for p, x in edits.items() if x and x.is_file and self._is_covered(p)}
        texts = {path: self._repo.objects.read(item.oid) for path, item in files.items()}
        results = {p: self._rewritten(p, text) for p, text in texts.items() if is_rewritable(text)}
        return edits | store_files(
            self._repo, files, {p: x for p, x in results.items() if x != texts[p]}
        )

    def in_upstreams_text(self, patches: Sequence[Patch]) -> list[Patch]:
        """For patches that apply to the view. One that is in that text already stays as it is."""
        applier, original, shown = Applier(self._repo), self.original, self.view
        stored: list[Patch] = []
        for patch in patches:
            if (edits := applier.apply(shown, patch)) is None:  # the check reports it
                return [*stored, *patches[len(stored) :]]
            written = patch.with_content(patch.content)
            own = applier.apply(original, written)
            applier.flush()
            after = shown.plus(edits)
            if (
                patch.is_as_written
                or own is None
                or shown.plus(self.applied_to_files(own)) != after
            ):
                wanted = {
                    p: self.taken_back(p, original.get(p), shown.get(p), x)
                    for p, x in edits.items()
                }
                if shown.plus(self.applied_to_files(wanted)) != after:
                    message = "adds a line that a `rewrite` rule would change"
                    hint = f"Narrow that rule, or set `{KEY}: false`."
                    raise Refused(PatchRule.PATCH_BEFORE_REWRITE, message, hint, patch.path)
                if own is None or original.plus(own) != original.plus(wanted):
                    step = changes_between(original, original.plus(wanted))
                    written = applier.refreshed({written: step})[written]
                patch, own = self.applied_to(written), wanted
            stored.append(patch)
            original, shown = original.plus(own), after
        return stored

    def taken_back(
        self, path: str, original: Item | None, shown: Item | None, item: Item | None
    ) -> Item | None:
        """What becomes of the `original` file, if `shown`, its rewritten form, becomes `item`."""
        if not (item and item.is_file and self._is_covered(path)):
            return item
        shown = shown if shown and shown.is_file else None
        read = self._repo.objects.read
        was, before, content = (
            read(x.oid) if x and x.is_file else b"" for x in (original, shown, item)
        )
        if not (is_rewritable(content) and is_rewritable(was)):
            return item
        theirs, lines = split_bytes(was), split_bytes(content)
        sizes = [1] * len(theirs)
        if len(theirs) != len(split_bytes(before)):
            sizes = [len(split_bytes(self._rewritten(path, line))) for line in theirs]
        places = {start: number for number, start in enumerate([0, *accumulate(sizes)])}
        spellings = self._spellings(path)
        for old, new in reversed(line_edits(self._repo, [Change(shown, item)])[0]):
            if sum(sizes) != len(split_bytes(before)) or not {old.start, old.stop} <= places.keys():
                message = "a `rewrite` rule adds or removes lines here, so it cannot be taken back"
                hint = "Narrow that rule, or make this change by hand."
                raise Refused(PatchRule.PATCH_BEFORE_REWRITE, message, hint, path)
            added = self._lines(path, lines[new.start : new.stop], spellings)
            theirs[places[old.start] : places[old.stop]] = added
        return store_files(self._repo, {path: item}, {path: b"".join(theirs)})[path]

    def _spellings(self, path: str) -> dict[bytes, bytes]:
        """By what the rules make of it, each line that a model adds."""
        written = (x.with_content(x.content) for x in self._models if path in x.paths)
        lines = (y for x in written for file in x.files for h in file.hunks for y in h.side(b"+"))
        return {self._rewritten(path, line): line for line in lines}

    def _lines(
        self, path: str, lines: list[bytes], spellings: dict[bytes, bytes]
    ) -> Iterator[bytes]:
        at, longest = 0, max((len(split_bytes(text)) for text in spellings), default=1)
        while at < len(lines):  # a rule may have made several of one
            runs = (b"".join(lines[at : at + size]) for size in range(longest, 0, -1))
            known = next((run for run in runs if run in spellings), None)
            yield spellings[known] if known else self._line(path, lines[at])
            at += len(split_bytes(known or lines[at]))

    def _line(self, path: str, line: bytes) -> bytes:
        """A rule is taken back only where it gives the fork's line again."""
        theirs = line
        for rule in reversed(self._config.rewrites):
            if rule.covers(path) and rule.replace and not rule.is_regex:
                theirs = theirs.replace(encode(rule.replace), encode(rule.find))
        return theirs if self._rewritten(path, theirs) == line else line

    def _hunk(self, path: str, hunk: Hunk) -> Hunk:
        lines = [x[:1] + y for x in hunk.lines for y in split_bytes(self._rewritten(path, x[1:]))]
        if len(lines) == len(hunk.lines):
            return hunk._replace(lines=lines)
        old, new = (sum(line[0] in signs for line in lines) for signs in (b" -", b" +"))
        header = b"@@ -%d,%d +%d,%d @@\n" % (hunk.old_start, old, hunk.old_start or 1, new)
        return Hunk(hunk.old_start, lines, header)

    def _is_covered(self, path: str) -> bool:
        return any(rule.covers(path) for rule in self._config.rewrites)

    def _rewritten(self, path: str, text: bytes) -> bytes:
        return rewritten(self._config, path, text, self._deadline)[0]


def on_the_view(fork: Fork, series: Series) -> Series:
    if not fork.config.rewrites or fork.config.patch_before_rewrite is False:
        return series
    patches = list(map(Rewriting.of(fork).applied_to, series.patches))
    if fork.config.patch_before_rewrite:
        return series._replace(patches=patches)
    return _as_stored_without_the_key(fork, series, patches)


def _as_stored_without_the_key(fork: Fork, series: Series, rewritten: list[Patch]) -> Series:
    """Before there was the key, a patch counted as of upstream's text if its context was."""
    patches = [
        other if _is_from_before(fork.view, patch, other) else patch
        for patch, other in zip(series.patches, rewritten, strict=True)
    ]
    try:
        apply_patches(
            EditedTree(fork.view, {}), series.patches if patches != series.patches else []
        )
    except DoesNotApply:
        message = "has lines from before the rewrite, so the rules are applied to all of its lines"
        hint = f"The next sync writes `{KEY}` into the config."
        rule = PatchRule.PATCH_BEFORE_REWRITE
        notes = [rule.note(message, hint, x.path) for x in patches if not x.is_as_written]
        return series._replace(patches=patches, findings=series.findings + notes)
    return series


def _is_from_before(view: Tree, patch: Patch, rewritten: Patch) -> bool:
    def lines_of(file: FileDiff) -> set[bytes]:
        return {line for hunk in file.hunks for line in hunk.side(b" -")}

    for file, other in zip(patch.files, rewritten.files, strict=True):
        if was := lines_of(file) - lines_of(other):
            items = [item for item in view.items_at(file.paths).values() if item.is_file]
            there = {x for item in items for x in split_bytes(view.repo.objects.read(item.oid))}
            if was - there and (lines_of(other) - lines_of(file)) & there:
                return True
    return False
