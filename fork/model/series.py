"""Quilt's `series` file, and the `upstream.map` beside it."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fork.model.criteria import Criterion
from fork.model.errors import BadInput
from fork.model.findings import Finding, Rule
from fork.model.paths import Places, encode, is_inside_tree, quote
from fork.model.text import Splice, TextFile
from fork.model.wording import excerpt

AS_BYTES = b"-text -filter -whitespace"
PATCH_SUFFIXES = (".patch", ".diff")
MAX_BYTES = 1 << 20
MAX_PATCHES = 5000


class SeriesLine(NamedTuple):
    name: str
    strip: int = 1
    line: int | None = None


def parse_series(content: bytes, places: Places) -> tuple[list[SeriesLine], list[Finding]]:
    listed: dict[str, SeriesLine] = {}
    problems = []
    for number, words in _rows(TextFile(content, places.series)):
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
            problems.append(Rule.BAD_SERIES.error(message, hint, places.series, number))
        elif name in listed:
            message = f"{name} is already on line {listed[name].line}"
            problems.append(Rule.BAD_SERIES.error(message, "Keep one.", places.series, number))
        else:
            listed[name] = SeriesLine(name, int(options[1] or 1), number)
    require_few_enough(len(listed), places.series)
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
            problems.append(Rule.BAD_SERIES.error(message, hint, places.upstream_map, number))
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
    pattern = "/" + re.sub(r"[*?\[\\]", r"\\\g<0>", name)
    return encode(quote(pattern) if re.search(r"\s", name) else pattern) + b" " + AS_BYTES


def _rows(file: TextFile) -> list[tuple[int, list[str]]]:
    bare = (re.split(r"(?:^|\s)#", line, maxsplit=1)[0].split() for line in file.lines())
    return [(number, words) for number, words in enumerate(bare, 1) if words]


def _name(word: str, places: Places) -> str:
    return places.patch_name(word.removeprefix("./"))
