"""Reads a series that a merge has left with conflict markers, or with diffs that do not parse."""

import re
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from fork.core.fork import Fork
from fork.core.series import Series, read_series
from fork.core.workfiles import FileEdits
from fork.git.building import edit_tree, store_files
from fork.model import patch as patch_format
from fork.model.diff import DiffError, parse_diff, spelled, split_bytes
from fork.model.errors import BadInput
from fork.model.mail import without_diffstat
from fork.model.patch import Patch
from fork.model.series import (
    MAX_BYTES,
    PATCH_SUFFIXES,
    SeriesLine,
    parse_series,
    without_patches,
)
from fork.patches.attribution import Claim, claim_of

_CONFLICT = re.compile(
    rb"(?ms)^<{7,} [^\n]*\n(.*?)(?:^\|{7,}[^\n]*\n.*?)?^={7,}\r?\n(.*?)^>{7,} [^\n]*\n?"
)
_DIFF_START = re.compile(rb"(?m)^(?:diff |Index: |--- [^\n]*\n\+\+\+ |@@ -)")


class MendedSeries(NamedTuple):
    series: Series  # each damaged patch has a stand-in with its words
    edits: FileEdits  # that give this series
    claims: dict[str, dict[str, Claim]]  # of the damaged patches, by name and then by path


def read_mended(fork: Fork) -> MendedSeries:
    tree, places = fork.tree, fork.places
    edits: FileEdits = {}
    for path in (places.series, places.upstream_map, places.patch_attributes):
        if (content := tree.read(path, MAX_BYTES)) and _CONFLICT.search(content):
            edits[path] = _without_repeats(_both_sides(content))
    present = sorted(places.patch_name(path) for path, _ in tree.walk(places.patches))
    lines = [SeriesLine(name) for name in present if name.endswith(PATCH_SUFFIXES)]
    if (listing := edits.get(places.series, tree.read(places.series, MAX_BYTES))) is not None:
        lines, _ = parse_series(listing, places)
        if missing := {line.name for line in lines} - set(present):
            edits[places.series] = without_patches(listing, places.series, missing, places)
    claims = {}
    for name, strip, _ in lines:
        path = f"{places.patches}/{name}"
        content = tree.read(path, patch_format.MAX_BYTES)
        if content is not None and (_CONFLICT.search(content) or not _parses(fork, content, strip)):
            edits[path] = _stand_in(fork, content, strip)
            claims[name] = {p: c for p, c in _claims(content, strip).items() if p in fork.changes}
    mended = edit_tree(tree, store_files(fork.repo, tree.items_at(edits), edits) if edits else {})
    return MendedSeries(read_series(mended, places, fork.upstream.url), edits, claims)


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

    header, _ = parts(_both_sides(content))
    header = without_diffstat(header)
    for side in (rb"\1", rb"\2"):
        if _parses(fork, whole := header + parts(_CONFLICT.sub(side, content))[1], strip):
            return whole
    name = spelled(fork.places.series, strip)  # no tree of upstream's has it, so it never applies
    header += b"" if header.endswith(b"\n") or not header else b"\n"
    return header + b"--- %s\n+++ %s\n@@ -1 +0,0 @@\n-\n" % (name, name)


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
