"""A pin in a list of dependencies in TOML."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any

from fork.model.ranges import parse_requirement
from fork.model.text import Splice, TextFile
from fork.pins.files.comments import line_start, lines_with_comment
from fork.pins.files.plain import (
    PlainFile,
    Span,
    UnsafeEdit,
    apart,
    is_part_of,
    keeps_commands,
    outline,
)

_STRING = re.compile(r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'""")
_OF_DEPENDENCIES = re.compile(r"(?i)depend|requires|deps|constraint|override")
_OF_COMMANDS = re.compile(r"(?i)cmd|command|arg|script|task|run|exec|entry|hook|shell|install")
_VERBS = {"install", "add", "run", "exec"}
_RUNNERS = {*_VERBS, "uvx", "pipx", "npx", "echo"}
_STAND_IN = "\0"


def read_toml(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        return None


class TomlFile(PlainFile):
    def without_specs(self, spans: Sequence[Span]) -> list[Splice]:
        chosen = apart((self._item_removal(span), span) for span in spans)
        # With a stand-in for each item, the parser says which list holds it.
        strings = [Splice(*self._string(span).span(), '"\\u0000"') for _, span in chosen]
        marked, splices = read_toml(self.after(strings).text), [splice for splice, _ in chosen]
        taken = sum(_take_stand_ins(marked, ())) if marked else 0
        if taken == len(chosen) and read_toml(self.after(splices).text) == marked:
            return splices
        if len(chosen) > 1:
            return self.without_specs(spans[: len(spans) // 2])
        raise UnsafeEdit("it is not an item of a list of dependencies", spans[0])

    def can_lose(self, block: Span) -> bool:
        after = read_toml(self.after([Splice(block.start, block.end)]).text)
        before = read_toml(self.text)
        return after is not None and is_part_of(after, before) and keeps_commands(after, before)

    def takes(self, splices: Sequence[Splice]) -> bool:
        return self.is_like(self.after(splices))

    def is_like(self, edited: TextFile) -> bool:
        """A table's keys may change, as when `rev` gives way to `branch`."""
        before, after = read_toml(self.text), read_toml(edited.text)
        return after is not None and outline(_lists_in(after)) == outline(_lists_in(before))

    def _string(self, span: Span) -> re.Match[str]:
        string = _STRING.match(self.text, max(span.start - 1, 0))
        if string is None or not re.compile(r"""\s*[;"']""").match(self.text, span.end):
            raise UnsafeEdit("it is not an item of a list of dependencies", span)
        return string

    def _item_removal(self, span: Span) -> Splice:
        text, (start, end) = self.text, self._string(span).span()
        top = line_start(text, start)
        rest = re.compile(r"[ \t]*,?[ \t]*(?:#[^\n]*)?\r?\n").match(text, end)
        if rest and not text[top:start].strip():
            return lines_with_comment(text, top, rest.end(), span)
        if comma := re.compile(r"[ \t]*,[ \t]*").match(text, end):
            return Splice(start, comma.end())
        before = text[top:start].rstrip()
        return Splice(top + len(before) - 1 if before.endswith(",") else start, end)


def _take_stand_ins(data: object, keys: tuple[str, ...]) -> Iterator[int]:
    """Removes them from lists of dependencies, and counts them."""
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _take_stand_ins(value, (*keys, key))
    elif isinstance(data, list):
        others = [item for item in data if item != _STAND_IN]
        if len(others) < len(data) and _lists_dependencies(keys, others):
            yield len(data) - len(others)
            data[:] = others
        for item in others:
            yield from _take_stand_ins(item, keys)


def _lists_dependencies(keys: tuple[str, ...], items: list[object]) -> bool:
    """A command's argument cannot simply go."""
    if _OF_DEPENDENCIES.search(" ".join(keys[-2:])):
        return not any(isinstance(x, str) and (x[:1] == "-" or x in _VERBS) for x in items)
    return not _OF_COMMANDS.search(" ".join(keys[-2:])) and all(
        isinstance(item, str) and item not in _RUNNERS and parse_requirement(item) for item in items
    )


def _lists_in(data: object) -> list[object]:
    if isinstance(data, dict):
        return [each for value in data.values() for each in _lists_in(value)]
    return [[None] * len(data)] if isinstance(data, list) else []
