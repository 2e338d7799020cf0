"""What every kind of file offers, and what can be said of text of an unknown kind."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TypeVar

from fork.model.pins import Pin
from fork.model.text import Splice, TextFile, split_lines
from fork.pins.files.loosening import without_version
from fork.pins.mentions import mentions_of, times_named, without_comments

T = TypeVar("T")

# What a pin does where it stands: it installs nothing, or plainly installs into the default place.
Role = Literal["constrains", "installs"]


class Span(NamedTuple):
    """Where a pin's spec, or its block with the marker lines, stands."""

    start: int
    end: int
    pin: Pin
    upstreams_lines: frozenset[str] = frozenset()  # of an `edit` file, less their indent
    may_replace_upstreams: bool = False  # there, a line of upstream's that names it is gone


class UnsafeEdit(Exception):
    def __init__(self, reason: str, span: Span, advice: str = "") -> None:
        super().__init__(reason)
        self.span, self.advice, self.line = span, advice, 1


class PlainFile:
    """Methods that return splices may deal with only some of the spans, and are called again."""

    def __init__(self, file: TextFile) -> None:
        self.file, self.text = file, file.text

    def after(self, splices: Iterable[Splice]) -> TextFile:
        return TextFile(self.file.edited(splices), self.file.path)

    def specs(self, pin: Pin) -> list[Span]:
        return [Span(each.start, each.end, pin) for each in mentions_of(pin, self.file)]

    def copies(self, span: Span) -> list[Span]:
        """Other places that must change with it."""
        return []

    def place_of(self, span: Span) -> object:
        """By which the same mention is known in another version of the file."""
        return self.file.lines()[self.file.line_at(span.start) - 1].strip()

    def lines_naming(self, name: str, role: Role | None) -> list[str]:
        """Those whose place a pin of that package could take."""
        lines = zip(self.file.lines(), split_lines(without_comments(self.text)), strict=True)
        return [line for line, code in lines if times_named(name, code)]

    def role_of(self, span: Span) -> Role | None:
        """None: nothing shows what its line means without it, so it can only be loosened."""
        return None

    def without_specs(self, spans: Sequence[Span]) -> list[Splice]:
        """For spans that have a role."""
        return []

    def loosened(self, span: Span) -> Splice | None:
        """Without its version. None where such text needs one."""
        leading = _logical_line_before(without_comments(self.text), span.start)
        return without_version(self.text, span.start, span.end, leading, self.is_listed(span))

    def is_listed(self, span: Span) -> bool:
        """Whether it stands in a list of packages."""
        return False

    def without_block(self, block: Span) -> list[Splice]:
        if not self.can_lose(block):
            raise UnsafeEdit("the lines around its block cannot do without it", block)
        return [Splice(block.start, block.end)]

    def can_lose(self, block: Span) -> bool:
        code = without_comments(self.text)
        before, inside, after = (
            code[: block.start],
            code[block.start : block.end],
            code[block.end :],
        )
        before, inside, after = (re.sub(r"(?m)^\s*//.*", "", x) for x in (before, inside, after))
        if not inside.strip():
            return True
        depth = min(map(len, re.findall(r"(?m)^[ \t]*(?=\S)", inside)))
        following = re.search(r"(?m)^[ \t]*(?=\S)", after)
        last, prior = inside.rstrip()[-1], before.rstrip()[-1:]
        return (
            is_balanced(inside)
            and (last == "\\") == (prior == "\\")
            and not (prior == "," and last != "," and ".json" in self.file.path)
            and not (following and len(following[0]) > depth)  # they would join the line above
            and self.is_like(self.after([Splice(block.start, block.end)]))
        )

    def spelled(self, span: Span, text: str) -> str:
        """The text as it must be written in the spec's place."""
        leading = _logical_line_before(self.text, span.start)  # it may be shell code
        quote, old = self.text[span.start - 1 : span.start], self.text[span.start : span.end]
        if quote in ("'", '"'):
            is_sound = quote in old or quote not in text.replace(f"\\{quote}", "")
        else:
            is_sound = not (
                re.search(r"\binstall\s", leading) and set(text) & set("<>;&|") - set(old)
            )
        if not is_sound:
            advice = "Put the spec in quotes of a kind that the new text lacks."
            raise UnsafeEdit(f"a shell would not read {text} as one word here", span, advice)
        return text

    def takes(self, splices: Sequence[Splice]) -> bool:
        """Whether the file keeps its form under these replacements."""
        return self.is_like(self.after(splices)) and all(
            _punctuation(self.text[start:end]) == _punctuation(text) for start, end, text in splices
        )

    def is_like(self, edited: TextFile) -> bool:
        return _parses(edited) or not _parses(self.file)


def is_balanced(text: str) -> bool:
    pairs = all(
        text.count(opening) == text.count(closing) for opening, closing in ("()", "[]", "{}")
    )
    return pairs and not text.count('"') % 2


def is_part_of(part: object, whole: object) -> bool:
    """Whether data has only lost keys and items."""
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and is_part_of(value, whole[key]) for key, value in part.items())
    if isinstance(part, list) and isinstance(whole, list):
        rest = iter(whole)
        return all(any(is_part_of(item, other) for other in rest) for item in part)
    return part == whole


def keeps_commands(part: object, whole: object) -> bool:
    """Whether no command that stays lost an argument, and no step its command."""
    if isinstance(part, dict) and isinstance(whole, dict):
        is_stripped = whole.keys() & {"run", "uses", "script"} - part.keys() and "name" in part
        return not is_stripped and all(keeps_commands(part[key], whole[key]) for key in part)
    if isinstance(part, list) and isinstance(whole, list) and part != whole:
        if any(isinstance(x, str) and (x[:1] == "-" or x == "install") for x in part):
            return False
        return all(any(is_part_of(x, y) and keeps_commands(x, y) for y in whole) for x in part)
    return True


def outline(data: object) -> object:
    """Its nesting, without the keys and values."""
    if isinstance(data, dict | list):
        items = data.values() if isinstance(data, dict) else data
        return type(data), [outline(item) for item in items]
    return None


def apart(splices: Iterable[tuple[Splice, T]]) -> list[tuple[Splice, T]]:
    """Those that cannot affect each other."""
    chosen: list[tuple[Splice, T]] = []
    for pair in splices:
        if not chosen or chosen[-1][0].end < pair[0].start:
            chosen.append(pair)
    return chosen


def _logical_line_before(text: str, offset: int) -> str:
    return re.sub(r"\\\r?\n\s*", " ", text[max(offset - 2000, 0) : offset]).rpartition("\n")[2]


def _punctuation(text: str) -> tuple[bool, int]:
    return is_balanced(text), text.count("'") % 2


def _parses(file: TextFile) -> bool:
    try:
        if file.path.endswith(".py"):
            import ast

            ast.parse(file.text)
        elif file.path.endswith(".json"):
            import json

            json.loads(file.text)
        elif file.path.endswith((".cfg", ".ini")):
            import configparser

            try:
                configparser.ConfigParser(interpolation=None).read_string(file.text)
            except configparser.Error:
                return False
    except (SyntaxError, ValueError, RecursionError):
        return False
    return True
