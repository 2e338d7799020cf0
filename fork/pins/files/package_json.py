"""An entry of `overrides` or `resolutions` in package.json, which can hold no marker."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from fork.model.text import Splice
from fork.pins.files.overrides import Override, OverridingFile
from fork.pins.files.plain import PlainFile, Span, UnsafeEdit, outline

_TABLES = (("overrides",), ("resolutions",), ("pnpm", "overrides"))
_GAP = re.compile(r"[\s:,]*")


class _Member(NamedTuple):
    start: int
    value_start: int
    end: int


class PackageJson(OverridingFile):
    def read_overrides(self) -> list[Override]:
        if not isinstance(_read(self.text), dict):
            return []
        return [override for keys in _TABLES for override in self._below(keys)]

    def copies(self, span: Span) -> list[Span]:
        """npm refuses an override that differs from the direct dependency of that name."""
        keys = [each.keys for each in self._holding(span)]
        if not any(x[:-1] == ("overrides",) and "*" not in x[-1] for x in keys):
            return []
        return [each for each in PlainFile.specs(self, span.pin) if not self._holding(each)]

    def without_override(self, override: Override, span: Span) -> list[Splice]:
        keys = override.keys
        while len(keys) > 1 and len(self._members(keys[:-1])) == 1:
            keys = keys[:-1]  # an object that it leaves empty goes too
        siblings = self._members(keys[:-1])
        members, (start, _, end) = list(siblings.values()), siblings[keys[-1]]
        place = members.index(siblings[keys[-1]])
        if place + 1 < len(members):
            end = members[place + 1].start
        elif place:
            start = members[place - 1].end
        holder = expected = _read(self.text)
        for key in keys[:-1]:
            holder = holder[key]
        del holder[keys[-1]]
        if _read(self.after([Splice(start, end)]).text) != expected:
            raise UnsafeEdit("the file would be read otherwise without it", span)
        return [Splice(start, end)]

    def loosened(self, span: Span) -> Splice | None:
        version = re.compile(r'"[^"]+"\s*:\s*"([=~^v]?\d[^"]*)"').fullmatch(self.text, *span[:2])
        return Splice(*version.span(1), "*") if version else super().loosened(span)

    def takes(self, splices: Sequence[Splice]) -> bool:
        after = _read(self.after(splices).text)
        return after is not None and outline(after) == outline(_read(self.text))

    def _below(self, keys: tuple[str, ...]) -> Iterator[Override]:
        for key, (start, value_start, end) in self._members(keys).items():
            if self.text[value_start] == "{":
                yield from self._below((*keys, key))
            else:
                yield Override((*keys, key), start, end)

    def _members(self, keys: tuple[str, ...]) -> dict[str, _Member]:
        """Of the object at these keys. The text is known to be JSON."""
        if keys and keys[-1] not in (parent := self._members(keys[:-1])):
            return {}
        text, decoder, members = self.text, json.JSONDecoder(), dict[str, _Member]()
        at = parent[keys[-1]].value_start if keys else text.index("{")
        if text[at] != "{":
            return {}
        while text[start := _skip(text, at + (not members))] != "}":
            key, at = decoder.raw_decode(text, start)
            _, at = decoder.raw_decode(text, value_start := _skip(text, at))
            members[key] = _Member(start, value_start, at)
        return members


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _read(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
