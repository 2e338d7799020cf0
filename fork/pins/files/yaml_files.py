"""A pin in YAML: in a step's shell code, in conda's list for pip, or in pnpm's overrides."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from textwrap import dedent
from typing import Any, NamedTuple

import yaml

from fork.parsing.text import Splice, TextFile
from fork.pins.files.plain import (
    PlainFile,
    Role,
    Span,
    UnsafeEdit,
    is_part_of,
    keeps_commands,
    line_end,
    line_start,
    lines_with_comment,
    outline,
)
from fork.pins.files.shell import Script, can_lose_lines
from fork.pins.mentions import without_comments

_OF_SHELL_CODE = re.compile(
    r"(?i)(?:\w+[_-])?(?:run|script|commands?|cmds?|install|bash|shell|args)"
)


class Scalar(NamedTuple):
    start: int
    end: int
    keys: tuple[str, ...]  # that lead to it; a key itself has an empty one last
    style: str | None

    @property
    def is_shell_code(self) -> bool:
        return bool(self.keys and _OF_SHELL_CODE.fullmatch(self.keys[-1]))


def read_yaml(text: str) -> list[Any] | None:
    """Its documents, with each value as written. An alias stays a name, so nothing can swell."""
    documents: list[Any] = []
    open_items = [documents]
    try:
        list(yaml.compose_all(text, yaml.BaseLoader))  # it knows which aliases are defined
        for event in yaml.parse(text, yaml.BaseLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                open_items.append([])
            elif isinstance(event, yaml.CollectionEndEvent):
                items = open_items.pop()
                pairs = zip(map(str, items[::2]), items[1::2], strict=False)
                open_items[-1].append(
                    dict(pairs) if isinstance(event, yaml.MappingEndEvent) else items
                )
            elif isinstance(event, yaml.NodeEvent):
                open_items[-1].append(getattr(event, "value", f"*{event.anchor}"))
    except (yaml.YAMLError, RecursionError):
        return None
    return documents


class YamlFile(Script):
    def role_of(self, span: Span) -> Role | None:
        if not (scalar := self._scalar_at(span.start)):
            return None
        if self.file.path.endswith("pnpm-workspace.yaml") and scalar.keys[:1] == ("overrides",):
            return "constrains"
        if scalar.keys == ("dependencies", "pip"):
            return "installs"
        # In the other styles, the lines of the file are not those of the code.
        is_one_line = "\n" not in self.text[scalar.start : scalar.end]
        is_as_written = scalar.style == "|" or (not scalar.style and is_one_line)
        return super().role_of(span) if scalar.is_shell_code and is_as_written else None

    def is_listed(self, span: Span) -> bool:
        scalar = self._scalar_at(span.start)
        return bool(scalar and scalar.keys == ("dependencies",))

    def loosened(self, span: Span) -> Splice | None:
        version = self._scalar_at(span.end - 1)
        is_pnpms = version and self.file.path.endswith("pnpm-workspace.yaml")
        if version and is_pnpms and version.keys[0] in ("catalog", "catalogs"):
            return Splice(version.start, version.end, '"*"') if version.keys[-1] else None
        return super().loosened(span)

    def without_specs(self, spans: Sequence[Span]) -> list[Splice]:
        span, text = spans[0], self.text
        if (scalar := self._scalar_at(span.start)) and scalar.is_shell_code:
            return super().without_specs(spans)
        start, end = line_start(text, span.start), line_end(text, span.end)
        line = lines_with_comment(text, start, end, span)
        choices = [[line]]
        if heading := re.search(r"(?m)^overrides:.*\n", text[: line.start]):
            choices.append([Splice(*heading.span()), line])  # its last entry takes it along
        for splices in choices:
            after = YamlFile(self.after(splices))
            lost = len(self._scalars) - len(after._scalars)
            is_an_item = text[start:end].lstrip().startswith("-")
            if self._has_only_lost(after.file) and lost == len(splices) + (not is_an_item):
                return splices
        raise UnsafeEdit("it is not an entry on a line of its own", span)

    def without_block(self, block: Span) -> list[Splice]:
        scalar = self._scalar_at(block.start)
        is_in_code = scalar and scalar.style == "|" and scalar.is_shell_code
        return (Script if is_in_code else PlainFile).without_block(self, block)

    def is_whole_without(self, block: Span, after: Script) -> bool:
        scalar = self._scalar_at(block.start)
        assert scalar
        top = line_end(self.text, scalar.start)
        if block.end > line_end(self.text, scalar.end - 1):
            return False
        code, start = dedent(self.text[top : scalar.end]), self.text.count("\n", top, block.start)
        lines = code.splitlines(keepends=True)
        end = start + self.text.count("\n", block.start, block.end)
        above, inside = "".join(lines[:start]), "".join(lines[start:end])
        rest = above + "".join(lines[end:])
        return bool(without_comments(rest).strip()) and can_lose_lines(
            code, len(above), len(above + inside), rest
        )

    def as_written(self, span: Span, text: str) -> str:
        scalar = self._scalar_at(span.start)
        if scalar and scalar.is_shell_code:
            return super().as_written(span, text)
        is_whole = scalar and scalar[:2] == span[:2]
        if is_whole and re.fullmatch(r"\d+\.\d*0|0\d+", text):  # unquoted, 3.10 is the number 3.1
            return f'"{text}"'
        return PlainFile.as_written(self, span, text)

    def takes(self, splices: Sequence[Splice]) -> bool:
        return outline(read_yaml(self.after(splices).text)) == outline(read_yaml(self.text))

    def can_lose(self, block: Span) -> bool:
        return self._has_only_lost(self.after([Splice(block.start, block.end)]))

    def _has_only_lost(self, edited: TextFile) -> bool:
        before, after = read_yaml(self.text), read_yaml(edited.text)
        return after is not None and is_part_of(after, before) and keeps_commands(after, before)

    def _scalar_at(self, offset: int) -> Scalar | None:
        at = bisect_right(self._scalars, offset, key=lambda each: each.start) - 1
        return self._scalars[at] if at >= 0 and offset < self._scalars[at].end else None

    @cached_property
    def _scalars(self) -> list[Scalar]:
        return [] if read_yaml(self.text) is None else list(_scalars_of(self.text))


def _scalars_of(text: str) -> Iterator[Scalar]:
    keys: list[str | None] = []  # one an open collection; None for a list
    for event in yaml.parse(text, yaml.BaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            keys.append("" if isinstance(event, yaml.MappingStartEvent) else None)
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            keys.pop()
        elif isinstance(event, yaml.ScalarEvent) and event.start_mark and event.end_mark:
            path = tuple(key for key in keys if key is not None)
            yield Scalar(event.start_mark.index, event.end_mark.index, path, event.style)
        if keys and keys[-1] is not None:
            keys[-1] = "" if keys[-1] else getattr(event, "value", "") or "?"
