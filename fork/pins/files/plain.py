"""What every kind of file offers, and what can be said of text of an unknown kind."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from fork.model.pins import Pin
from fork.model.text import Splice, TextFile
from fork.pins.mentions import mentions_of, without_comments

T = TypeVar("T")


class Span(NamedTuple):
    """Where a pin's spec, or its block with the marker lines, stands."""

    start: int
    end: int
    pin: Pin


class UnsafeEdit(Exception):
    def __init__(self, reason: str, span: Span, advice: str = "") -> None:
        super().__init__(reason)
        self.span, self.advice, self.line = span, advice, 1


class PlainFile:
    """Methods that return splices deal with at least one of the spans, and are called again."""

    def __init__(self, file: TextFile) -> None:
        self.file, self.text = file, file.text

    def after(self, splices: Iterable[Splice]) -> TextFile:
        return TextFile(self.file.edited(splices), self.file.path)

    def specs(self, pin: Pin) -> list[Span]:
        return [Span(each.start, each.end, pin) for each in mentions_of(pin, self.file)]

    def without_specs(self, spans: Sequence[Span]) -> list[Splice]:
        raise UnsafeEdit("nothing shows what this line means without it", spans[0])

    def without_blocks(self, spans: Sequence[Span]) -> list[Splice]:
        splices = [Splice(spans[0].start, spans[0].end)]
        if not self.can_lose(spans[0]):
            raise UnsafeEdit("the lines around its block cannot do without it", spans[0])
        return splices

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
