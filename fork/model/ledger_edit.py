"""Edits to the ledger's text that keep its comments, columns, encoding and line ends."""

from collections.abc import Collection, Sequence
from itertools import accumulate

from fork.model.ledger import Entry, field_columns, parse_ledger
from fork.model.paths import Places
from fork.model.text import Splice, TextFile


def format_entries(entries: Sequence[Entry]) -> str:
    """Lines whose columns are as wide as these entries need."""
    rows = [_fields(entry) for entry in entries]
    widths = [min(max(len(row[index]) for row in rows), 60) + 2 for index in range(3)]
    return "".join(_lay_out(row, [0, *accumulate(widths)]) for row in rows)


def with_entries(content: bytes, entries: Sequence[Entry], places: Places) -> bytes:
    """Adds each entry after the last of its class, in the columns of that line."""
    file, present = TextFile(content, places.ledger), parse_ledger(content, places).entries
    if not present:
        return file.edited([file.append(format_entries(entries))])
    lines = file.lines()
    ends = list(accumulate(map(len, lines)))
    last_of = {entry.kind: entry.line for entry in present}
    added: dict[int, str] = {}
    for entry in entries:
        index = last_of.get(entry.kind, present[-1].line) - 1
        added[index] = added.get(index, "") + _like(lines[index], _fields(entry))
    edited = file.edited(
        file.append(text) if index == len(lines) - 1 else Splice(ends[index], ends[index], text)
        for index, text in added.items()
    )
    parse_ledger(edited, places)  # never hand back a ledger that contradicts itself
    return edited


def without_lines(content: bytes, numbers: Collection[int], places: Places) -> bytes:
    file = TextFile(content, places.ledger)
    return file.edited(map(file.line_splice, set(numbers)))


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
