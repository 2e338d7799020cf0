"""Reads the series from a tree, and works out the file edits that change it."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from fork.core.spelling import PatchFolder, as_spelled
from fork.core.workfiles import FileEdits
from fork.git.trees import Tree
from fork.model import patch as patch_format
from fork.model.criteria import Lifetime
from fork.model.errors import BadInput
from fork.model.findings import Finding, Rule
from fork.model.patch import Patch
from fork.model.paths import Places
from fork.model.series import (
    MAX_BYTES,
    PATCH_SUFFIXES,
    SeriesLine,
    in_order,
    parse_series,
    parse_upstream_map,
    require_few_enough,
    with_attributes,
    without_patches,
)
from fork.model.wording import did_you_mean, excerpt

_MARKER = re.compile(rb"(?m)^<{7,} ")
_CONFLICT_HINT = (
    "It holds conflict markers. Where patches are applied, `fork patches refresh` rewrites it from "
    "the tree; otherwise resolve them."
)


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
            raise BadInput(Rule.UNKNOWN_PATCH, message, "Give the whole name, with its suffix.")
        return found[0] if found else None

    def require(self, name: str) -> Patch:
        if patch := self.named(name):
            return patch
        hint = (
            did_you_mean(name, (patch.name for patch in self.patches), cutoff=0.4)
            + "`fork patches` lists them."
        )
        raise BadInput(Rule.UNKNOWN_PATCH, f"the series has no patch {excerpt(name)}", hint)

    def edits_for(self, patches: Sequence[Patch]) -> FileEdits:
        """The least edits that make these the series."""
        places = self.places
        before = {patch.name: patch for patch in self.patches}
        names = [patch.name for patch in patches]
        if twice := [name for name, times in Counter(names).items() if times > 1]:
            raise BadInput(
                Rule.BAD_USAGE, f"the series already has {twice[0]}", "Pick another name."
            )
        gone = before.keys() - set(names)
        edits: FileEdits = {before[name].path: None for name in gone}
        for patch in patches:
            if patch.name not in before and self.tree.read(patch.path) not in (None, patch.content):
                hint = "Pick another name, or list that file in the series."
                raise BadInput(Rule.BAD_USAGE, "exists, outside the series", hint, patch.path)
            if patch.name not in before or before[patch.name].content != patch.content:
                edits[patch.path] = patch.content
        listing = self.tree.read(places.series)
        is_sorted = names == sorted(names) and all(n.endswith(PATCH_SUFFIXES) for n in names)
        if names != list(before) and (listing is not None or not (self.listed and is_sorted)):
            edits[places.series] = in_order(listing or b"", self._among_others(names), places)
        if gone and (commits := self.tree.read(places.upstream_map)):
            edits[places.upstream_map] = without_patches(commits, places.upstream_map, gone, places)
        # Any `text` attribute, or anyone's core.autocrlf, would strip these at the next `git add`.
        guarded = [patch.name for patch in patches if b"\r" in (edits.get(patch.path) or b"")]
        if guarded or gone:
            attributes = self.tree.read(places.patch_attributes) or b""
            if (wanted := with_attributes(attributes, guarded, gone)) != attributes:
                edits[places.patch_attributes] = wanted or None
        return edits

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


def read_series(tree: Tree, places: Places, upstream_url: str) -> Series:
    return without_problems(*read_what_parses(tree, places, upstream_url))


def without_problems(series: Series, problems: list[Finding]) -> Series:
    if problems:
        raise BadInput.of(problems + series.findings)
    return series


def read_what_parses(tree: Tree, places: Places, upstream_url: str) -> tuple[Series, list[Finding]]:
    """The series less its bad files and lines, and what is wrong with those. Only for showing."""
    present = {places.patch_name(path) for path, _ in tree.walk(places.patches)}
    candidates = sorted(name for name in present if name.endswith(PATCH_SUFFIXES))
    listing = tree.read(places.series, MAX_BYTES)
    lines, problems = (
        (list(map(SeriesLine, candidates)), [])
        if listing is None
        else parse_series(listing, places)
    )
    require_few_enough(len(lines), places.patches)
    mapped, map_problems = parse_upstream_map(
        tree.read(places.upstream_map, MAX_BYTES) or b"", places
    )
    problems += map_problems
    problems = _with_conflict_hint(problems, listing or b"")

    series = Series(tree, places, [], {}, [], [])
    written: dict[str, Patch] = {}
    for name, strip, number in lines:
        if name not in present:
            guess = did_you_mean(name, candidates[:500])
            message, hint = f"lists {name}, which is missing", f"{guess}Add it, or remove the line."
            series.findings.append(Rule.PATCH_MISSING.error(message, hint, places.series, number))
            continue
        content = b""
        try:
            content = tree.read(f"{places.patches}/{name}", patch_format.MAX_BYTES) or b""
            written[name] = Patch(name, content, places, strip)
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
                patch = as_spelled(patch)
                series.criteria[name] = patch.criteria(upstream_url, mapped.get(name, ()))
            except BadInput as error:
                problems += _with_conflict_hint(error.findings, patch.content)
            else:
                series.patches.append(patch)
                series.findings.extend(patch.warnings)
    for name in sorted(set(candidates) - {line.name for line in lines}):
        message, hint = (
            "is not in the series, so it is not applied",
            f"List it in {places.series}, or delete it.",
        )
        series.findings.append(
            Rule.PATCH_UNLISTED.warning(message, hint, f"{places.patches}/{name}")
        )
    return series, problems


def _with_conflict_hint(problems: list[Finding], content: bytes) -> list[Finding]:
    is_marked = problems and _MARKER.search(content)
    return [each._replace(hint=_CONFLICT_HINT) if is_marked else each for each in problems]
