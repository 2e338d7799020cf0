"""A pin in a list of dependencies in TOML."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from fork.manifests.python import FOR_DEVELOPERS
from fork.parsing.text import Splice, TextFile
from fork.pins.files.overrides import Override, OverridingFile
from fork.pins.files.plain import (
    PlainFile,
    Role,
    Span,
    UnsafeEdit,
    apart,
    is_part_of,
    keeps_commands,
    line_start,
    lines_with_comment,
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

_DEPTH = 3  # patch, the registry, the crate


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


class _Statement(NamedTuple):
    keys: tuple[str, ...]
    start: int
    end: int
    is_header: bool


class CargoToml(OverridingFile, TomlFile):
    def read_overrides(self) -> list[Override]:
        overrides: dict[tuple[str, ...], Override] = {}
        for keys, start, end, _ in self._statements():
            if keys[0] == "patch" and len(keys) == _DEPTH:
                start = overrides[keys].start if keys in overrides else start
                overrides[keys] = Override(keys, start, end)
        return list(overrides.values())

    def without_override(self, override: Override, span: Span) -> list[Splice]:
        _, registry, crate = override.keys
        splices = [lines_with_comment(self.text, override.start, override.end, span)]
        expected = read_toml(self.text) or {}
        del expected["patch"][registry][crate]
        if not expected["patch"][registry]:
            del expected["patch"][registry]
            headers = [x for x in self._statements() if x.is_header and x.keys == override.keys[:2]]
            splices += [Splice(header.start, header.end) for header in headers]
        after = read_toml(self.after(splices).text)
        if after is None or {"patch": {}} | after != expected:
            raise UnsafeEdit("the file would be read otherwise without it", span)
        return sorted(splices)

    def loosened(self, span: Span) -> Splice | None:
        """To Cargo's usual range, since crates.io refuses a crate that depends on `*`."""
        exact = re.compile(r'"(=\s*)\d').search(self.text, max(span.start - 1, 0), span.end)
        return Splice(*exact.span(1)) if exact else None

    def takes(self, splices: Sequence[Splice]) -> bool:
        return read_toml(self.after(splices).text) is not None

    def _statements(self) -> Iterator[_Statement]:
        """Each is the fewest lines that parse."""
        table: tuple[str, ...] = ()
        start = end = 0
        for line in self.file.lines() if read_toml(self.text) else ():
            end += len(line)
            if (parsed := read_toml(self.text[start:end])) is None:
                continue
            is_header, keys = self.text[start:end].lstrip().startswith("["), _first_keys(parsed)
            table = keys if is_header else table
            if keys:
                path = table if is_header else table + keys
                yield _Statement(path[:_DEPTH], start, end, is_header)
            start = end


def _first_keys(data: object) -> tuple[str, ...]:
    if not (data and isinstance(data, dict)):
        return ()
    key = next(iter(data))
    return key, *_first_keys(data[key])
