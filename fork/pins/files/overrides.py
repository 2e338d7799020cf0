"""Files in which a pin is an entry that overrides a dependency."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from fork.model.pins import Pin
from fork.model.text import Splice
from fork.pins.files.plain import PlainFile, Role, Span, UnsafeEdit
from fork.pins.mentions import times_named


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
