"""The ledger: which paths may differ from upstream, why, and until when."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from fork.findings import BadInput, Finding, InvalidText, Rule
from fork.lifetime import FOR_GOOD, PERMANENT, Lifetime, parse_criteria
from fork.parsing.text import CONFLICT_MARKER, Splice, TextFile
from fork.paths import QUOTED, Places, Take, quote
from fork.patterns import Pattern, PatternIndex
from fork.wording import did_you_mean, excerpt

ADD, DEL, EDIT, KEEP, OWN = KINDS = ("add", "del", "edit", "keep", "own")
PLACEHOLDER_RATIONALE = "TODO: say why"

MAX_BYTES = 8 << 20
MAX_LINES = 200_000
MAX_LINE_LENGTH = 16_384
MAX_ENTRIES = 50_000
MAX_ALIKE_PATTERNS = 500
MAX_ERRORS = 200

_SHAPE = "An entry is: <class> <path> <lifetime> <rationale>."
_FIELDS = re.compile(rf"\s*(\S+)\s*({QUOTED.pattern}(?!\S)|\S*)\s*(\S*)\s*(.*)", re.DOTALL)
_LIFETIME_WORD = re.compile(r"(?i)(?<!\S)(?:permanent(?!\S)|until:)")
_PRECEDENCE = {KEEP: 0, OWN: 1, DEL: 2, EDIT: 3}


class Entry(NamedTuple):
    kind: str
    pattern: Pattern
    until: Lifetime
    rationale: str
    line: int = 0

    @property
    def lifetime(self) -> str:
        return f"until:{self.until}" if self.until != FOR_GOOD else PERMANENT

    @property
    def yields_to_patches(self) -> bool:
        """Whether a patch may touch a path that this entry decides."""
        return self.kind == KEEP or (self.kind == EDIT and not self.pattern.is_literal)

    @property
    def label(self) -> str:
        return f"{self.kind} {self.pattern}"


# Rules each path that lies outside upstream's place, and that no line of the ledger speaks for.
OUTSIDE = Entry(ADD, Pattern("", "**"), FOR_GOOD, "the repository's own")


class Ledger:
    def __init__(self, entries: Iterable[Entry], take: Take | None = None) -> None:
        self.entries = list(entries)
        self._take = take if take and not take.holds("") else None
        self.index = PatternIndex((entry.pattern, entry) for entry in self.entries)

    def ruling(self, path: str, *, shipped: bool) -> Entry | None:
        """The entry that decides a path, given whether the tag ships it."""
        entry = ruling_among(self.index.find(path), shipped=shipped)
        return OUTSIDE if entry is None and self.is_outside(path) else entry

    def is_outside(self, path: str) -> bool:
        return self._take is not None and not self._take.holds(path)

    def kind_of(self, path: str, *, shipped: bool) -> str | None:
        entry = self.ruling(path, shipped=shipped)
        return entry.kind if entry else None

    def has(self, kind: str) -> bool:
        return any(entry.kind == kind for entry in self.entries)

    def deletes(self, path: str) -> bool:
        """Whether this path of upstream's stays out of the fork."""
        return self.kind_of(path, shipped=True) == DEL


def ruling_among(matching: list[Entry], *, shipped: bool) -> Entry | None:
    if len(matching) < 2:  # as for nearly every path
        return matching[0] if matching and (shipped or matching[0].kind in (ADD, OWN)) else None
    for entry in matching:
        if entry.kind == ADD:
            return entry
    return min(
        (entry for entry in matching if shipped or entry.kind == OWN),
        key=lambda entry: (not entry.pattern.is_literal, _PRECEDENCE[entry.kind]),
        default=None,
    )


def parse_ledger(content: bytes, places: Places) -> Ledger:
    entries: list[Entry] = []
    problems: list[Finding] = []
    first_with: dict[Pattern, Entry] = {}
    if max(content.count(b"\n"), content.count(b"\r")) > MAX_LINES:
        raise BadInput(
            Rule.OVER_LIMIT, f"has over {MAX_LINES:,} lines", "Shorten it.", places.ledger
        )
    for number, line in enumerate(TextFile(content, places.ledger).lines(), 1):
        if len(line) > MAX_LINE_LENGTH:
            message = f"the line is longer than {MAX_LINE_LENGTH:,} characters"
            raise BadInput(Rule.OVER_LIMIT, message, "Shorten it.", places.ledger, number)
        text = line.lstrip("\ufeff").strip()
        if not text or text.startswith("#"):
            continue
        try:
            entry = _parse_entry(text, number)
            _refuse_contradiction(first_with.setdefault(entry.pattern, entry), entry)
            entries.append(entry)
        except InvalidText as error:
            problems.append(Rule.BAD_LEDGER.error(str(error), error.hint, places.ledger, number))
        if len(entries) > MAX_ENTRIES:
            message = f"has more than {MAX_ENTRIES:,} entries"
            raise BadInput(
                Rule.OVER_LIMIT, message, "Cover folders with 'dir/**'.", places.ledger, number
            )
        if len(problems) >= MAX_ERRORS:
            break
    if problems:
        raise BadInput.of(problems)
    ledger = Ledger(entries, places.take)
    if len(alike := ledger.index.most_alike()) > MAX_ALIKE_PATTERNS:
        message = "too many patterns start and end with the same literal text"
        raise BadInput(Rule.OVER_LIMIT, message, "Merge them.", places.ledger, alike[-1].line)
    return ledger


def field_columns(line: str) -> tuple[int, ...]:
    """Where each of an entry's four fields starts."""
    fields = _FIELDS.match(line)
    return tuple(fields.start(group) for group in (1, 2, 3, 4)) if fields else ()


def parse_lifetime(text: str) -> Lifetime:
    if text.lower() == PERMANENT:
        return FOR_GOOD
    if text.lower().startswith("until:") and not text.endswith((":", ",")):
        return parse_criteria(text[len("until:") :])
    raise InvalidText(
        f"{excerpt(text)} is not a lifetime",
        "Write 'permanent' or 'until:<criterion>' without spaces, such as until:pr:4711.",
    )


def _parse_entry(text: str, number: int) -> Entry:
    if CONFLICT_MARKER.match(text):
        raise InvalidText("a merge conflict marker is left here", "Resolve the conflict.")
    fields = _FIELDS.match(text)
    assert fields, "any text that is not blank has a first field"
    kind, path, lifetime, rationale = fields[1].lower(), fields[2], fields[3], fields[4]
    if kind not in KINDS:
        meant = did_you_mean(kind, KINDS)
        hint = f"{meant}The classes are {', '.join(KINDS)}. A comment starts with '#'."
        raise InvalidText(f"{excerpt(fields[1])} is not a class", hint)
    if path.startswith('"') and not QUOTED.fullmatch(path):
        raise InvalidText("the path's quotes do not close", 'Write it as "docs/our notes.md".')
    if not _LIFETIME_WORD.match(lifetime):
        if not path or _LIFETIME_WORD.match(path):
            raise InvalidText("the path is missing", _SHAPE)
        if not lifetime:
            raise InvalidText("the lifetime and the rationale are missing", _SHAPE)
        if later := _LIFETIME_WORD.search(text, fields.start(4)):
            whole = text[fields.start(2) : later.start()].strip().strip("'\u201c\u201d")
            hint = f"Put it in double quotes: {quote(whole[:200])}."
            raise InvalidText("the path seems to hold a space", hint)
    pattern, until = Pattern.parse(path), parse_lifetime(lifetime)
    if not rationale:
        raise InvalidText("the rationale is missing", "Say why this path differs from upstream.")
    return Entry(kind, pattern, until, " ".join(rationale.split()), number)


def _refuse_contradiction(first: Entry, entry: Entry) -> None:
    if (first.kind, first.until) != (entry.kind, entry.until):
        message = f"contradicts line {first.line}: {first.label} {first.lifetime}"
        raise InvalidText(message, "Keep one entry for this path.")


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
