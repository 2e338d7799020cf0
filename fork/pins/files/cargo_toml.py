"""An entry of `[patch]` in Cargo.toml."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fork.model.text import Splice
from fork.pins.files.comments import lines_with_comment
from fork.pins.files.overrides import Override, OverridingFile
from fork.pins.files.plain import Span, UnsafeEdit
from fork.pins.files.toml_files import TomlFile, read_toml

_DEPTH = 3  # patch, the registry, the crate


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
