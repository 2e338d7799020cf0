"""A pin in a list of dependencies in TOML.

The parsers say which text an entry is, and only that text is cut. tomlkit's `del` would also drop
the blank line above an item and the comments below a table, and its output regroups `[[bin]]`s.
"""

import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

import tomlkit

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

Keys = tuple[str | int, ...]  # names, and places in lists

_KEYED = re.compile(r"""[\w.-]+\s*=\s*["']([=~^<>]*\d[^"']*)["']""")
_OF_PACKAGES = re.compile(  # Poetry's, Pixi's or Pipfile's
    r"(?:tool\.(?:poetry|pixi)\..*dependencies|(?:dev-)?packages)\..+"
)
_OF_UV = ("constraint-dependencies", "override-dependencies", "build-constraint-dependencies")
_ROLES: dict[Keys, Role] = {
    ("project", "dependencies"): "installs",
    **{(*table, key): "constrains" for key in _OF_UV for table in (("tool", "uv"), ())},
}
_DEPTH = 3  # patch, the registry, the crate
_MARK = "\ufdd0"  # Unicode reserves it for a program's own use


def read_toml(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        return None


class TomlFile(PlainFile):
    def role_of(self, span: Span) -> Role | None:
        role = _ROLES.get(self._keys_at(span.start)[:-1])
        is_apart = role == "installs" and FOR_DEVELOPERS.search(self.file.path)
        return None if is_apart else role

    def loosened(self, span: Span) -> Splice | None:
        entry = _KEYED.fullmatch(self.text, span.start, span.end)
        if entry and _OF_PACKAGES.fullmatch(".".join(map(str, self._keys_at(entry.start(1))))):
            return Splice(*entry.span(1), "*")
        return super().loosened(span)

    def without_specs(self, spans: Sequence[Span]) -> list[Splice]:
        try:
            document = tomlkit.parse(self.text)
        except tomlkit.exceptions.TOMLKitError as error:
            reason = f"tomlkit cannot read this file: {error}"
            raise UnsafeEdit(reason, spans[0], "Upgrade tomlkit.") from None
        splices = [x for x, _ in apart((self._item_removal(document, x), x) for x in spans)]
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

    def _keys_at(self, offset: int) -> Keys:
        """Of the string whose text starts there. With a mark in it, the parser names it."""
        marked = read_toml(self.text[:offset] + _MARK + self.text[offset:])
        return next(_marked_in(marked), ())

    def _item_removal(self, document: Any, span: Span) -> Splice:
        text, item = self.text, reduce(getitem, self._keys_at(span.start), document).as_string()
        start = text.rindex(item, 0, span.start + len(item))
        end = start + len(item)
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


def _marked_in(data: object, keys: Keys = ()) -> Iterator[Keys]:
    if isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _marked_in(value, (*keys, key))
    elif isinstance(data, str) and data.startswith(_MARK):
        yield keys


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
