"""Edits to the ledger's text that keep its comments, columns, encoding and line ends."""

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate

from fork.model.ledger import Entry, field_columns, parse_ledger
from fork.model.paths import Places
from fork.model.text import Splice, TextFile


def format_entries(entries: Sequence[Entry]) -> str:
    """Lines whose columns are as wide as these entries need."""
    if not (rows := [_fields(entry) for entry in entries]):
        return ""
    widths = [min(max(len(row[index]) for row in rows), 60) + 2 for index in range(3)]
    return "".join(_lay_out(row, [0, *accumulate(widths)]) for row in rows)


def with_entries(content: bytes, entries: Sequence[Entry], places: Places) -> bytes:
    """Adds each entry at its sorted place in its class, in the columns of its neighbour.

    So two branches that each add one seldom touch the same lines."""
    file, present = TextFile(content, places.ledger), parse_ledger(content, places).entries
    if not present:
        return file.edited([file.append(format_entries(entries))])
    lines = file.lines()
    ends = [0, *accumulate(map(len, lines))]
    ordered = sorted(present, key=_order)
    added: dict[int, str] = {}  # by the number of lines above
    for entry in sorted(entries, key=_order):
        neighbour, above = _place_for(entry, ordered, lines, present[-1])
        added[above] = added.get(above, "") + _like(lines[neighbour.line - 1], _fields(entry))
    edited = file.edited(
        file.append(text) if above == len(lines) else Splice(ends[above], ends[above], text)
        for above, text in added.items()
    )
    parse_ledger(edited, places)  # never hand back a ledger that contradicts itself
    return edited


def without_lines(content: bytes, numbers: Collection[int], places: Places) -> bytes:
    file = TextFile(content, places.ledger)
    return file.edited(map(file.line_splice, set(numbers)))


def with_replacements(
    content: bytes, replaced: Mapping[Entry, Sequence[Entry]], places: Places
) -> bytes:
    """Each entry's line gives way to these, which so stay under its comment."""
    file = TextFile(content, places.ledger)
    lines = file.lines()
    edited = file.edited(
        file.line_splice(old.line, "".join(_like(lines[old.line - 1], _fields(e)) for e in new))
        for old, new in replaced.items()
    )
    parse_ledger(edited, places)
    return edited


def _order(entry: Entry) -> tuple[str, str]:
    return entry.kind, entry.pattern.prefix + entry.pattern.glob


def _place_for(
    entry: Entry, ordered: list[Entry], lines: list[str], last: Entry
) -> tuple[Entry, int]:
    """The entry that it goes next to, and how many lines stay above it."""
    at = bisect_right(ordered, _order(entry), key=_order)
    if at and (before := ordered[at - 1]).kind == entry.kind:
        return before, before.line
    if at < len(ordered) and (after := ordered[at]).kind == entry.kind:
        has_comment = after.line > 1 and lines[after.line - 2].lstrip().startswith("#")
        return after, after.line if has_comment else after.line - 1
    return last, last.line


def _fields(entry: Entry) -> tuple[str, ...]:
    return entry.kind, str(entry.pattern), entry.lifetime, entry.rationale


def _like(model: str, fields: Sequence[str]) -> str:
    columns = field_columns(model)
    if "\t" in model[columns[0] : columns[3]]:
        return model[: columns[0]] + "\t".join(fields) + "\n"
    return model[: columns[0]] + _lay_out(fields, [column - columns[0] for column in columns])


def _lay_out(fields: Sequence[str], columns: Sequence[int]) -> str:
    line = fields[0]
    for field, column in zip(fields[1:], columns[1:], strict=True):
        line = (line + " ").ljust(column) + field
    return line + "\n"
