"""Reads a series that a merge has left with conflict markers, or with diffs that do not parse."""

import re
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from fork.findings import BadInput
from fork.git.building import edit_tree, store_files
from fork.git.index import Index
from fork.git.workfiles import FileEdits
from fork.parsing.diff import DiffError, header_path, parse_diff, split_bytes
from fork.patches.attribution import Claim, claim_of
from fork.patches.format import patch as patch_format
from fork.patches.format.criteria import criteria_in
from fork.patches.format.folder import PatchFolder
from fork.patches.format.mail import DIVIDER, SEPARATOR, without_diffstat
from fork.patches.format.patch import Patch
from fork.patches.format.series import (
    MAX_BYTES,
    PATCH_SUFFIXES,
    KnownFiles,
    Series,
    SeriesLine,
    in_order,
    parse_series,
    read_order,
    read_series,
)
from fork.patches.rewriting import on_the_view
from fork.paths import decode, encode
from fork.tree import Fork

_CONFLICT = re.compile(
    rb"(?ms)^<{7,} [^\n]*\n(.*?)(?:^\|{7,}[^\n]*\n.*?)?^={7,}\r?\n(.*?)^>{7,} [^\n]*\n?"
)
_SIDES = (rb"\1", rb"\2")
_NO_CRITERION = "one side of a merge gave no criterion"
_DIFF_START = re.compile(rb"(?m)^(?:diff |Index: |--- [^\n]*\n\+\+\+ |@@ -)")


class RepairedSeries(NamedTuple):
    series: Series  # each damaged patch has a stand-in with its words
    edits: FileEdits  # that give this series
    claims: dict[str, dict[str, Claim]]  # of the damaged patches, by name and then by path
    missing: set[str]  # listed, with no file


def read_repaired(fork: Fork) -> RepairedSeries:
    tree, places = fork.tree, fork.places
    edits: FileEdits = {}
    missing: set[str] = set()
    (order, listing), known = read_order(tree, places), KnownFiles(fork.view, places)
    for path in (order, places.upstream_map, places.patch_attributes):
        if (content := tree.read(path, MAX_BYTES)) and _CONFLICT.search(content):
            edits[path] = _without_repeats(_both_sides(content))
    present = sorted(places.patch_name(path) for path, _ in tree.walk(places.patches))
    lines = [SeriesLine(name) for name in present if name.endswith(PATCH_SUFFIXES)]
    if (listing := edits.get(order, listing)) is not None:
        lines, _ = parse_series(listing, order, places)
        missing = {line.name for line in lines} - set(present)
        # One side dropped it, and the other changed it. The tree says which of them holds.
        unmerged = set(map(places.patch_name, Index(fork.repo).unmerged()))
        names = [line.name for line in lines if line.name not in missing]
        disputed = [
            n for n in present if n in unmerged and n.endswith(PATCH_SUFFIXES) and n not in names
        ]
        if missing or disputed:
            edits[order] = in_order(listing, names + disputed, places)
            lines += (SeriesLine(name, 1) for name in disputed)
    claims, written = {}, {}
    for name, given, _ in lines:
        path = f"{places.patches}/{name}"
        content = tree.read(path, patch_format.MAX_BYTES)
        strip = known.strip_for(content or b"") if given is None else given
        if content is not None and (_CONFLICT.search(content) or not _parses(fork, content, strip)):
            edits[path], written[name] = _stand_in(fork, content, strip), _claims(content, strip)
    # Another's damaged patch is left for them to mend. Its paths say whose it is.
    folder, others = PatchFolder(tree, places, {n: x for n, x in written.items() if x}), set()
    for name, sections in written.items():
        if sections and (doubt := folder.doubt_about(name)):
            raise BadInput.of([doubt])
        if sections and not folder.is_upstreams(name):
            others.add(name)
        else:
            claims[name] = _of_changed_files(fork, sections)
    mended = edit_tree(tree, store_files(fork.repo, tree.items_at(edits), edits) if edits else {})
    series = read_series(mended, places, fork.upstream.url.public, fork.view)
    series = series._replace(patches=[each for each in series.patches if each.name not in others])
    edits = {path: text for path, text in edits.items() if places.patch_name(path) not in others}
    return RepairedSeries(on_the_view(fork, series), edits, claims, missing)


def _both_sides(content: bytes) -> bytes:
    def joined(found: re.Match[bytes]) -> bytes:
        ours = split_bytes(found[1])
        return b"".join(ours + [line for line in split_bytes(found[2]) if line not in ours])

    return _CONFLICT.sub(joined, content)


def _without_repeats(content: bytes) -> bytes:
    seen, kept = set[bytes](), []
    for line in split_bytes(content):
        if line.strip() not in seen or line.strip()[:1] in (b"", b"#"):
            kept.append(line)
        seen.add(line.strip())
    return b"".join(kept)


def _parses(fork: Fork, content: bytes, strip: int) -> bool:
    with suppress(BadInput):
        return bool(Patch("", content, fork.places, strip))
    return False


def _stand_in(fork: Fork, content: bytes, strip: int) -> bytes:
    """The words of both sides, above one side's diff if that parses."""

    def parts(text: bytes) -> tuple[bytes, bytes]:
        start = found.start() if (found := _DIFF_START.search(text)) else len(text)
        return text[:start], text[start:]

    (ours, our_diff), (theirs, their_diff) = (parts(_CONFLICT.sub(x, content)) for x in _SIDES)
    ours, theirs = without_diffstat(ours), without_diffstat(theirs)
    lines = split_bytes(ours)
    end = next((n for n, line in enumerate(lines) if DIVIDER.match(line)), len(lines))
    more = b"".join(line for line in split_bytes(theirs) if line not in lines)
    note = SEPARATOR.sub(rb">\g<0>", more) + b"\n" if more else b""
    # One side's criterion must not retire the other side's change.
    criteria = [
        criteria_in(decode(x), fork.upstream.url.public, fork.places.patches, 1)
        for x in (ours, theirs)
    ]
    if any(criteria) and criteria[0] != criteria[1]:
        joined = dict.fromkeys(str(c) for each in criteria for c in each or [_NO_CRITERION])
        note += encode(f"Until: {','.join(joined)}\n\n")
    header = b"".join([*lines[:end], note, *lines[end:]])
    for diff in (our_diff, their_diff):
        if _parses(fork, whole := header + diff, strip):
            return whole
    name = header_path(_nowhere(fork), strip)
    header += b"" if header.endswith(b"\n") or not header else b"\n"
    return header + b"--- %s\n+++ %s\n@@ -1 +0,0 @@\n-\n" % (name, name)


def _nowhere(fork: Fork) -> str:
    """A path in upstream's place that no tree has, so that a diff of it never applies."""
    return "/".join(filter(None, [fork.places.take.places[0], fork.places.series]))


def _of_changed_files(fork: Fork, claims: dict[str, Claim]) -> dict[str, Claim]:
    """Under the view's paths, however the patch spells them."""
    here = {fork.places.take.here(path) or path: claim for path, claim in claims.items()}
    found = (here | claims).items()
    return {p: claim for p, claim in found if p in fork.changes and not fork.is_outside(p)}


def _claims(content: bytes, strip: int) -> dict[str, Claim]:
    """The lines under each file's header. Both sides of a conflict count."""
    sections: dict[str, list[bytes]] = {}
    paths: list[str] = []
    lines = split_bytes(content)
    for line, following in pairwise([*lines, b""]):
        if line.startswith(b"diff --git "):
            header = [line.rstrip(b"\r\n") + b"\n"]
        elif line.startswith(b"--- ") and following.startswith(b"+++ "):
            header = [line, following, b"@@ -0,0 +0,0 @@\n"]
        else:
            header = []
        with suppress(DiffError):
            paths = [path for file in parse_diff(header, strip) for path in file.paths] or paths
        for path in paths:
            sections.setdefault(path, []).append(line)
    return {path: claim_of(section) for path, section in sections.items()}
