"""Reads the series from a tree, and works out the file edits that change it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from fork.commands import Command
from fork.findings import BadInput, Finding, Rule
from fork.git.trees import Tree
from fork.git.workfiles import FileEdits
from fork.lifetime import Criterion, Lifetime
from fork.parsing.diff import DiffError, parse_diff, split_bytes
from fork.parsing.text import Splice, TextFile
from fork.patches import PatchRule
from fork.patches.format import patch as patch_format
from fork.patches.format.folder import PatchFolder, with_paths_read
from fork.patches.format.patch import Patch
from fork.paths import Places, Take, Taken, attribute_pattern, encode, is_inside_tree
from fork.wording import did_you_mean, excerpt

_MARKER = re.compile(rb"(?m)^<{7,} ")
_PREFIXED = re.compile(rb'(?m)^(?:(?:---|diff --git) "?a|\+\+\+ "?b)/')

AS_BYTES = b"-text -filter -whitespace"
PATCH_SUFFIXES = (".patch", ".diff")
MAX_BYTES = 1 << 20
MAX_PATCHES = 5000


class Series(NamedTuple):
    tree: Tree
    places: Places
    patches: list[Patch]
    criteria: dict[str, Lifetime]  # by patch name
    findings: list[Finding]
    listed: list[str]  # the names of these patches, and of those in the folder for other code

    def named(self, name: str) -> Patch | None:
        """By its name in the series, its path, or its name less the number and the suffix."""
        name = self.places.patch_name(name)
        found = [patch for patch in self.patches if patch.name == name] or [
            patch
            for patch in self.patches
            for stem in [patch.name.rpartition(".")[0]]
            if name in (stem, stem.lstrip("0123456789").removeprefix("-"))
        ]
        if len(found) > 1:
            message = f"{excerpt(name)} could be {' or '.join(patch.name for patch in found[:5])}"
            raise BadInput(
                PatchRule.UNKNOWN_PATCH, message, "Give the whole name, with its suffix."
            )
        return found[0] if found else None

    def require(self, name: str) -> Patch:
        if patch := self.named(name):
            return patch
        hint = (
            did_you_mean(name, (patch.name for patch in self.patches), cutoff=0.4)
            + f"`{Command('patches')}` lists them."
        )
        raise BadInput(PatchRule.UNKNOWN_PATCH, f"the series has no patch {excerpt(name)}", hint)

    def edits_for(self, patches: Sequence[Patch]) -> FileEdits:
        """The least edits that make these the series."""
        places = self.places
        before = {patch.name: patch for patch in self.patches}
        names = [patch.name for patch in patches]
        if twice := [name for name, times in Counter(names).items() if times > 1]:
            raise BadInput(
                Rule.BAD_USAGE, f"the series already has {twice[0]}", "Pick another name."
            )
        if self.is_in_name_order:
            self._require_name_order(patches)
        gone = before.keys() - set(names)
        edits: FileEdits = {before[name].path: None for name in gone}
        for patch in patches:
            if patch.name not in before and self.tree.read(patch.path) not in (None, patch.content):
                hint = "Pick another name, or list that file in the series."
                raise BadInput(Rule.BAD_USAGE, "exists, outside the series", hint, patch.path)
            if patch.name not in before or before[patch.name].content != patch.content:
                edits[patch.path] = patch.content
        if names != list(before):
            edits |= self._order_edits(self._among_others(names))
        if gone and (commits := self.tree.read(places.upstream_map)):
            edits[places.upstream_map] = without_patches(commits, places.upstream_map, gone, places)
        # Any `text` attribute, or anyone's core.autocrlf, would strip these at the next `git add`.
        guarded = [patch.name for patch in patches if b"\r" in (edits.get(patch.path) or b"")]
        if guarded or gone:
            attributes = self.tree.read(places.patch_attributes) or b""
            if (wanted := with_attributes(attributes, guarded, gone)) != attributes:
                edits[places.patch_attributes] = wanted or None
        return edits

    @property
    def is_in_name_order(self) -> bool:
        """The tool's own folder gets a `series` with its first patch. No other does."""
        is_new = not self.listed and self.places.patches == Places(self.places.name).patches
        return not (is_new or order_files(self.tree, self.places))

    def _order_edits(self, names: list[str]) -> FileEdits:
        if self.is_in_name_order:
            return {}
        paths = order_files(self.tree, self.places) or [self.places.series]
        return {x: in_order(self.tree.read(x) or b"", names, self.places) for x in paths}

    def _require_name_order(self, patches: Sequence[Patch]) -> None:
        """Patches to different files may change places."""
        last: dict[str, str] = {}
        for patch in patches:
            if (later := max(last.get(path, "") for path in patch.paths)) > patch.name:
                message = f"would apply before {later}, since the patches go by name"
                hint = f"Give it a name that comes later, or list them in {self.places.series}."
                raise BadInput(Rule.BAD_USAGE, message, hint, patch.path)
            last |= dict.fromkeys(patch.paths, patch.name)

    def _among_others(self, names: list[str]) -> list[str]:
        """The patches to other code keep their lines."""
        ours, waiting = {patch.name for patch in self.patches}, list(names)
        listed = []
        for name in self.listed:
            if name not in ours:
                listed.append(name)
            elif name in names:
                listed.append(waiting.pop(0))
        return listed + waiting


class KnownFiles:
    """Upstream's files and those that patches have made, under any name that a patch may use."""

    def __init__(self, view: Tree, places: Places) -> None:
        self._view, self.made, self.has_unprefixed = view, set[str](), False
        self._spelling = Take([Taken(places.submodule, "")]) if places.submodule else places.take

    def __call__(self, path: str) -> bool:
        return path in self.made or any(map(self._view.get, self._names(path)))

    def strip_for(self, content: bytes) -> int:
        """Where no `series` says: 0 if its names are whole as they stand, and else 1."""
        with suppress(DiffError):
            if not _PREFIXED.search(content):
                files = parse_diff(split_bytes(content), 0)
                if changed := [file for file in files if file.old]:
                    return int(not all(any(map(self, file.paths)) for file in changed))
                # New files show nothing, but git's own header does, and so do the other patches.
                if self.has_unprefixed or any(file.headers for file in files):
                    return 0
                tops = [file.paths[0].rpartition("/")[0].partition("/")[0] for file in files]
                names = (self._names(top) for top in tops if top)
                return int(not all(any(map(self._view.has_folder, each)) for each in names))
        return 1

    def _names(self, path: str) -> list[str]:
        return [x for x in (path, self._spelling.here(path)) if x and is_inside_tree(x)]


def order_files(tree: Tree, places: Places) -> list[str]:
    """Quilt's and Electron's, as far as they are there. The first one rules."""
    return list(tree.items_at([places.series, f"{places.patches}/.patches"]))


def read_order(tree: Tree, places: Places) -> tuple[str, bytes | None]:
    path = next(iter(order_files(tree, places)), places.series)
    return path, tree.read(path, MAX_BYTES)


def read_series(tree: Tree, places: Places, upstream_url: str, view: Tree) -> Series:
    return without_problems(*read_what_parses(tree, places, upstream_url, view))


def without_problems(series: Series, problems: list[Finding]) -> Series:
    if problems:
        raise BadInput.of(problems + series.findings)
    return series


def read_what_parses(
    tree: Tree, places: Places, upstream_url: str, view: Tree
) -> tuple[Series, list[Finding]]:
    """The series less its bad files and lines, and what is wrong with those. Only for showing."""
    present = {places.patch_name(path) for path, _ in tree.walk(places.patches)}
    candidates = sorted(name for name in present if name.endswith(PATCH_SUFFIXES))
    (order, listing), known = read_order(tree, places), KnownFiles(view, places)
    lines, problems = (
        (list(map(SeriesLine, candidates)), [])
        if listing is None
        else parse_series(listing, order, places)
    )
    require_few_enough(len(lines), places.patches)
    mapped, map_problems = parse_upstream_map(
        tree.read(places.upstream_map, MAX_BYTES) or b"", places
    )
    problems += map_problems
    problems = _with_conflict_hint(problems, listing or b"")

    series = Series(tree, places, [], {}, [], [])
    written: dict[str, Patch] = {}
    for name in (line.name for line in lines if line.strip is None and line.name in present):
        with suppress(BadInput):
            content = tree.read(f"{places.patches}/{name}", patch_format.MAX_BYTES) or b""
            known.has_unprefixed |= known.strip_for(content) == 0
    for name, strip, number in lines:
        if name not in present:
            guess = did_you_mean(name, candidates[:500])
            message, hint = f"lists {name}, which is missing", f"{guess}Add it, or remove the line."
            series.findings.append(PatchRule.PATCH_MISSING.error(message, hint, order, number))
            continue
        content = b""
        try:
            content = tree.read(f"{places.patches}/{name}", patch_format.MAX_BYTES) or b""
            strip = known.strip_for(content) if strip is None else strip
            written[name] = Patch(name, content, places, strip, exists=known)
            known.made.update(
                x.new for x in written[name].files if x.new and (x.headers or not x.old)
            )
        except BadInput as error:
            problems += _with_conflict_hint(error.findings, content)
    series.listed.extend(written)
    folder = PatchFolder(tree, places, {name: patch.paths for name, patch in written.items()})
    for name, patch in written.items():
        if doubt := folder.doubt_about(name):
            problems.append(doubt)
        elif not folder.is_upstreams(name):
            series.findings.extend(folder.astray(patch, written.values()))
        else:
            try:
                patch = with_paths_read(patch)
                series.criteria[name] = patch.criteria(upstream_url, mapped.get(name, ()))
            except BadInput as error:
                problems += _with_conflict_hint(error.findings, patch.content)
            else:
                series.patches.append(patch)
                series.findings.extend(patch.warnings)
    for name in sorted(set(candidates) - {line.name for line in lines}):
        message, hint = (
            "is not in the series, so it is not applied",
            f"List it in {order}, or delete it.",
        )
        series.findings.append(
            PatchRule.PATCH_UNLISTED.warning(message, hint, f"{places.patches}/{name}")
        )
    return series, problems


def _with_conflict_hint(problems: list[Finding], content: bytes) -> list[Finding]:
    is_marked = problems and _MARKER.search(content)
    hint = (
        f"It holds conflict markers. Where patches are applied, `{Command('patches refresh')}` "
        "rewrites it from the tree; otherwise resolve them."
    )
    return [each._replace(hint=hint) if is_marked else each for each in problems]


class SeriesLine(NamedTuple):
    name: str
    strip: int | None = None  # None: the patch must show it
    line: int | None = None


def parse_series(
    content: bytes, path: str, places: Places
) -> tuple[list[SeriesLine], list[Finding]]:
    listed: dict[str, SeriesLine] = {}
    problems = []
    for number, words in _rows(TextFile(content, path)):
        name, options = (
            _name(words[0], places),
            re.fullmatch(r"(?:-p ?([0-9]{1,2}))?", " ".join(words[1:])),
        )
        if options is None or not is_inside_tree(name) or re.search(r"\\|^[<=>|]{7}", name):
            message = f"{excerpt(' '.join(words))} is not understood"
            hint = (
                f"A line is a patch's path under {places.patches}/, with '/' and no spaces, and "
                "then -pN or nothing."
            )
            problems.append(PatchRule.BAD_SERIES.error(message, hint, path, number))
        elif name in listed:
            message = f"{name} is already on line {listed[name].line}"
            problems.append(PatchRule.BAD_SERIES.error(message, "Keep one.", path, number))
        else:
            usual = 1 if path == places.series else None
            listed[name] = SeriesLine(name, int(options[1]) if options[1] else usual, number)
    require_few_enough(len(listed), path)
    return list(listed.values()), problems[:200]


def require_few_enough(patches: int, path: str) -> None:
    if patches > MAX_PATCHES:
        raise BadInput(Rule.OVER_LIMIT, f"has over {MAX_PATCHES:,} patches", "Fold some.", path)


def parse_upstream_map(
    content: bytes, places: Places
) -> tuple[dict[str, list[Criterion]], list[Finding]]:
    commits: dict[str, list[Criterion]] = {}
    problems = []
    for number, (name, *ids) in _rows(TextFile(content, places.upstream_map)):
        if ids and all(re.fullmatch("[0-9a-fA-F]{7,64}", oid) for oid in ids):
            commits.setdefault(_name(name, places), []).extend(
                Criterion("commit", oid.lower()) for oid in ids
            )
        else:
            message, hint = "this line is not understood", "A line is: <patch> <commit id>."
            problems.append(PatchRule.BAD_SERIES.error(message, hint, places.upstream_map, number))
    return commits, problems[:200]


def without_patches(content: bytes, path: str, gone: set[str], places: Places) -> bytes:
    """A series or map without the lines of these patches."""
    file = TextFile(content, path)
    return file.edited(
        file.line_splice(number) for number, words in _rows(file) if _name(words[0], places) in gone
    )


def in_order(content: bytes, names: Sequence[str], places: Places) -> bytes:
    """The series with just these patches. Comments and options stay, and so do unmoved lines."""
    listed = {_name(words[0], places) for _, words in _rows(TextFile(content, places.series))}
    file = TextFile(
        without_patches(content, places.series, listed - set(names), places), places.series
    )
    lines, slots = file.lines(), _rows(file)
    text_of = {_name(words[0], places): lines[number - 1].rstrip("\r\n") for number, words in slots}
    splices: list[Splice] = []
    for (number, words), name in zip(slots, names, strict=False):
        if _name(words[0], places) != name:
            start = file.line_splice(number).start
            splices.append(
                Splice(
                    start, start + len(text_of[_name(words[0], places)]), text_of.get(name, name)
                )
            )
    if rest := names[len(slots) :]:
        splices.append(file.append("".join(text_of.get(name, name) + "\n" for name in rest)))
    return file.edited(splices)


def with_attributes(content: bytes, guarded: Iterable[str], gone: Iterable[str]) -> bytes:
    """The attributes under which git converts no line end of the `guarded` patches.

    Each is named singly, since other files there may be checked out converted already."""
    lines = content.splitlines(keepends=True)
    if lines and lines[-1].strip() == b"* " + AS_BYTES:
        return content
    added = list(map(_attribute_line, guarded))
    stale = {*added, *map(_attribute_line, gone)}
    kept = b"".join(line for line in lines if line.strip() not in stale)
    kept += b"\n" if added and kept and not kept.endswith(b"\n") else b""
    return kept + b"".join(line + b"\n" for line in added)  # the last line that matches wins


def _attribute_line(name: str) -> bytes:
    return encode(attribute_pattern(name)) + b" " + AS_BYTES


def _rows(file: TextFile) -> list[tuple[int, list[str]]]:
    bare = (re.split(r"(?:^|\s)#", line, maxsplit=1)[0].split() for line in file.lines())
    return [(number, words) for number, words in enumerate(bare, 1) if words]


def _name(word: str, places: Places) -> str:
    return places.patch_name(word.removeprefix("./"))
