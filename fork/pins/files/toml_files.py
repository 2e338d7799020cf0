"""A pin in a list of dependencies in TOML."""

import re
import tomllib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from fork.model.requirement_lines import FOR_DEVELOPERS
from fork.model.text import Splice, TextFile
from fork.pins.files.comments import line_start, lines_with_comment
from fork.pins.files.plain import (
    PlainFile,
    Role,
    Span,
    apart,
    is_part_of,
    keeps_commands,
    outline,
)
from fork.pins.mentions import without_comments

_STRING = re.compile(r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'""")
_ITEM = re.compile(rf"(?<=[\[,\s])(?:{_STRING.pattern})(?=\s*[,\]])")
_KEYED = re.compile(r"""[\w.-]+\s*=\s*["']([=~^<>]*\d[^"']*)["']""")
_OF_PACKAGES = re.compile(
    r"tool\.(?:poetry|pixi)\..*dependencies|(?:dev-)?packages"
)  # or Pipfile's
_OF_UV = ("constraint-dependencies", "override-dependencies", "build-constraint-dependencies")
_ROLES: dict[tuple[str, ...], Role] = {
    ("project", "dependencies"): "installs",
    **{(*table, key): "constrains" for key in _OF_UV for table in (("tool", "uv"), ())},
}


def read_toml(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        return None


class TomlFile(PlainFile):
    def role_of(self, span: Span) -> Role | None:
        role = self._roles.get(span.start - 1)
        is_apart = role == "installs" and FOR_DEVELOPERS.search(self.file.path)
        return None if is_apart else role

    def loosened(self, span: Span) -> Splice | None:
        entry = _KEYED.fullmatch(self.text, span.start, span.end)
        tables = re.findall(r"(?m)^\[(.*)\]", self.text[: span.start])
        if entry and tables and _OF_PACKAGES.fullmatch(tables[-1]):
            return Splice(*entry.span(1), "*")
        return super().loosened(span)

    def without_specs(self, spans: Sequence[Span]) -> list[Splice]:
        splices = [splice for splice, _ in apart((self._item_removal(x), x) for x in spans)]
        before, after = read_toml(self.text), read_toml(self.after(splices).text)
        lost = sum(map(len, _lists_in(before))) - sum(map(len, _lists_in(after)))
        return splices if is_part_of(after, before) and lost == len(splices) else []

    def can_lose(self, block: Span) -> bool:
        before = read_toml(self.text) or {}
        after = read_toml(self.after([Splice(block.start, block.end)]).text)
        if after is None or not (is_part_of(after, before) and keeps_commands(after, before)):
            return False
        build = after.get("build-system")
        return (
            not isinstance(build, dict)
            or bool(build.get("requires"))
            or build == before["build-system"]
        )

    def takes(self, splices: Sequence[Splice]) -> bool:
        return self.is_like(self.after(splices))

    def is_like(self, edited: TextFile) -> bool:
        """A table's keys may change, as when `rev` gives way to `branch`."""
        before, after = read_toml(self.text), read_toml(edited.text)
        return after is not None and outline(_lists_in(after)) == outline(_lists_in(before))

    @cached_property
    def _roles(self) -> dict[int, Role]:
        """By where an item starts. With that number in its place, the parser names its list."""
        items = _ITEM.finditer(without_comments(self.text))
        marked = read_toml(self.after(Splice(*x.span(), str(x.start())) for x in items).text)
        roles: dict[int, Role] = {}
        for keys, role in _ROLES.items():
            found: Any = marked
            for key in keys:
                found = found.get(key) if isinstance(found, dict) else None
            roles |= (
                {x: role for x in found if isinstance(x, int)} if isinstance(found, list) else {}
            )
        return roles

    def _item_removal(self, span: Span) -> Splice:
        string = _STRING.match(self.text, span.start - 1)
        assert string, "it has a role"
        text, (start, end) = self.text, string.span()
        top = line_start(text, start)
        rest = re.compile(r"[ \t]*,?[ \t]*(?:#[^\n]*)?\r?\n").match(text, end)
        if rest and not text[top:start].strip():
            return lines_with_comment(text, top, rest.end(), span)
        if comma := re.compile(r"[ \t]*,[ \t]*").match(text, end):
            return Splice(start, comma.end())
        before = text[top:start].rstrip()
        return Splice(top + len(before) - 1 if before.endswith(",") else start, end)


def _lists_in(data: object) -> list[list[None]]:
    if isinstance(data, dict):
        return [each for value in data.values() for each in _lists_in(value)]
    return [[None] * len(data)] if isinstance(data, list) else []
