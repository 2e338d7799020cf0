"""Files in which a pin is an entry that overrides a dependency."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from fork.parsing.text import Splice
from fork.pins.files.plain import (
    PlainFile,
    Role,
    Span,
    UnsafeEdit,
    line_end,
    line_start,
    lines_with_comment,
    outline,
)
from fork.pins.format import Pin
from fork.pins.mentions import times_named

_REPLACE = re.compile(
    r'(?m)^[ \t]*(?:replace[ \t]+)?"?([\w.~/+-]+)"?(?:[ \t]+v\S+)?[ \t]+=>[ \t]+\S+(?:[ \t]+v\S+)?'
    r"[ \t]*(?://.*)?\r?(?:\n|\Z)"
)
# What stands in `require` for a module that only its replacement supplies.
_NO_REAL_VERSION = r"[ \t]+v\d+\.0\.0(?:-00010101000000-0{12})?(?<!v[1-9]\.0\.0)(?![\w.+-])(?! +=>)"
_TABLES = (("overrides",), ("resolutions",), ("pnpm", "overrides"))
_GAP = re.compile(r"[\s:,]*")


class Override(NamedTuple):
    keys: tuple[str, ...]  # the last names the dependency
    start: int
    end: int


class OverridingFile(PlainFile):
    def read_overrides(self) -> list[Override]:
        raise NotImplementedError

    def without_override(self, override: Override, span: Span) -> list[Splice]:
        raise NotImplementedError

    @cached_property
    def overrides(self) -> list[Override]:
        return self.read_overrides()

    def specs(self, pin: Pin) -> list[Span]:
        """The same version among the plain dependencies is not the pin."""
        spans = super().specs(pin)
        spans = [span for span in spans if self._holding(span)] or spans
        held = {override for span in spans for override in self._holding(span)}
        for override in held if len(held) > 1 and not pin.then else ():
            name = override.keys[-1].rpartition("/")[2]
            if not times_named(name, f"{pin.name} {pin.spec}"):
                advice = "Give each entry a pin of its own, with its name in the spec."
                raise UnsafeEdit(f"the spec also fits the entry of {name}", spans[0], advice)
        return spans

    def place_of(self, span: Span) -> object:
        holding = self._holding(span)
        return holding[0].keys if holding else super().place_of(span)

    def lines_naming(self, name: str, role: Role | None) -> list[str]:
        named = (each for each in self.overrides if times_named(name, each.keys[-1]))
        lines = [self.file.lines()[self.file.line_at(each.start) - 1] for each in named]
        if role == "constrains":
            return lines
        return [line for line in super().lines_naming(name, role) if line not in lines]

    def role_of(self, span: Span) -> Role | None:
        return "constrains" if self._holding(span) else None

    def without_specs(self, spans: Sequence[Span]) -> list[Splice]:
        override, *others = self._holding(spans[0])
        return [] if others else self.without_override(override, spans[0])

    def _holding(self, span: Span) -> list[Override]:
        return [x for x in self.overrides if x.start < span.end and span.start < x.end]


class GoMod(OverridingFile):
    def read_overrides(self) -> list[Override]:
        return [Override((found[1],), *found.span()) for found in _REPLACE.finditer(self.text)]

    def without_override(self, override: Override, span: Span) -> list[Splice]:
        text = self.text
        self._require_a_real_version(override, span)
        start, end, _ = lines_with_comment(text, override.start, override.end, span, "//")
        above, below = line_start(text, max(start - 1, 0)), line_end(text, end)
        if (text[above:start].strip(), text[end:below].strip()) == ("replace (", ")"):
            start, end, _ = lines_with_comment(text, above, below, span, "//")
        # Go writes one empty line between directives, and none at the end.
        above, below = line_start(text, max(start - 1, 0)), line_end(text, end)
        is_spare = not text[above:start].strip() and not text[end:below].strip()
        return [Splice(above if is_spare else start, end)]

    def without_block(self, block: Span) -> list[Splice]:
        rest = GoMod(self.after([Splice(block.start, block.end)]))
        for override in self._holding(block):
            rest._require_a_real_version(override, block)
        return super().without_block(block)

    def loosened(self, span: Span) -> Splice | None:
        """A requirement is only a minimum, and so holds nothing back."""
        return Splice(span.end, span.end)

    def _require_a_real_version(self, override: Override, span: Span) -> None:
        [module] = override.keys
        requirement = rf"(?m)^[ \t]*(?:require[ \t]+)?{re.escape(module)}{_NO_REAL_VERSION}"
        if re.search(requirement, self.text):
            advice = "Require a released version of it first."
            raise UnsafeEdit(f"{module} is required at no real version", span, advice)

    def takes(self, splices: Sequence[Splice]) -> bool:
        after = GoMod(self.after(splices))
        return len(after.overrides) == len(self.overrides) and super().takes(splices)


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
