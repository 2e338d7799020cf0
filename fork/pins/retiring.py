"""Works out the edits that retire pins. Of each pin, all are made or none."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from fork.core.source import Source
from fork.core.workfiles import FileEdits
from fork.model.errors import BadInput, Refused
from fork.model.findings import Finding, Rule
from fork.model.ledger import EDIT
from fork.model.paths import Places
from fork.model.pins import Pin, normalised, parse_pins, without_pins
from fork.model.text import TextFile
from fork.model.wording import did_you_mean, excerpt, shell_word
from fork.pins.check import files_of, upstreams_texts, with_their_files
from fork.pins.mentions import (
    mentions_of,
)

Reader = Callable[[str], bytes | None]


class Retirement(NamedTuple):
    edits: FileEdits
    retired: list[Pin]
    refusals: list[Finding]  # one for each other pin


class Held(Exception):
    """A pin that must stay as it is."""

    def __init__(self, pin: Pin, reason: str, path: str, line: int | None, advice: str) -> None:
        super().__init__(reason)
        self.pin, self._place, self._advice = pin, (path, line), advice

    def finding(self, by_hand: str) -> Finding:
        message = f"the pin {self.pin.spec} stays: {self}"
        return Rule.PIN_NOT_REMOVED.error(message, f"{self._advice} {by_hand}", *self._place)


class PinFiles:
    """The files that hold pins, as they are before any edit."""

    def __init__(self, source: Source, places: Places, read: Reader) -> None:
        self.source, self.places, self.read = source, places, cache(read)
        self.listing = read(places.pins) or b""
        self.pins = parse_pins(self.listing, places)

    def holding(self, pins: Sequence[Pin]) -> dict[str, list[Pin]]:
        """By path. An `edit` file that has become upstream's again holds none of the fork's."""
        held, source = dict[str, list[Pin]](), self.source
        for pin, located in zip(pins, with_their_files(pins, source, self.places), strict=True):
            for path in files_of(located, source.owned):
                if path in source.owned and self.read(path) is not None:
                    held.setdefault(path, []).append(pin)
                elif not (path in source.shipped and source.kind_of(path) == EDIT):
                    reason = "this file is missing, or is not the fork's own"
                    advice = f"Correct the pin's files in {self.places.pins}."
                    raise Held(pin, reason, path, None, advice)
        return held

    def edited(self, path: str, pins: list[Pin], edit: Callable[[bytes], bytes]) -> bytes:
        """The file after an edit for these pins, which must leave the others alone."""
        from fork.pins.files.plain import UnsafeEdit

        content = self.read(path) or b""
        try:
            result = edit(content)
        except UnsafeEdit as unsafe:
            pin = next(each for each in pins if each.name == unsafe.span.pin.name)
            advice = unsafe.advice or _ways_to_settle(pin, path)
            raise Held(pin, str(unsafe), path, unsafe.line, advice) from None
        before, after, names = (
            TextFile(content, path),
            TextFile(result, path),
            {x.name for x in pins},
        )
        for other in (other for other in self.pins if other.name not in names):
            found = mentions_of(other, before)
            if len(mentions_of(other, after)) < len(found):
                reason, line = (
                    f"the edit would take {other.spec} along",
                    before.line_at(found[0].start),
                )
                raise _TakesAnother(pins[-1], reason, path, line, "Give each pin text of its own.")
        return result


class _TakesAnother(Held):
    """By which of several pins is not known."""


def retirement(pins: Sequence[Pin], source: Source, places: Places, read: Reader) -> Retirement:
    files, refusals, going = PinFiles(source, places, read), list[Finding](), list(pins)
    theirs = upstreams_texts(source) if going else {}
    while going:
        try:
            return Retirement(_edits(files, going, theirs), going, refusals)
        except Held as raised:
            held = _first_to_fail(files, going, theirs, raised)
        going.remove(held.pin)
        by_hand = (
            f"Or edit the file by hand, and run `fork pins remove {shell_word(held.pin.name)}`."
        )
        refusals.append(held.finding(by_hand))
    return Retirement({}, [], refusals)


def edits_to_retire(pin: Pin, source: Source, places: Places, read: Reader) -> FileEdits:
    edits, _, refusals = retirement([pin], source, places, read)
    if refusals:
        raise Refused.of(refusals)
    return edits


def find_pin(pins: list[Pin], name: str) -> Pin:
    for pin in pins:
        if normalised(pin.name) == normalised(name):
            return pin
    hint = did_you_mean(name, (pin.name for pin in pins)) + "`fork pins` lists them."
    raise BadInput(Rule.UNKNOWN_PIN, f"there is no pin {excerpt(name)}", hint)


def _edits(files: PinFiles, pins: list[Pin], theirs: dict[str, TextFile]) -> FileEdits:
    edits: FileEdits = {
        path: _without(files, path, held, theirs.get(path))
        for path, held in files.holding(pins).items()
    }
    listing = files.places.pins
    try:
        edits[listing] = without_pins(files.listing, {pin.name for pin in pins}, files.places)
    except BadInput as error:
        pin = pins[-1]
        raise _TakesAnother(pin, str(error), listing, pin.line, error.findings[0].hint) from None
    return {path: content for path, content in edits.items() if content != files.read(path)}


def _first_to_fail(
    files: PinFiles, pins: list[Pin], theirs: dict[str, TextFile], held: Held
) -> Held:
    for pin in pins if isinstance(held, _TakesAnother) else ():
        try:
            _edits(files, [pin], theirs)
        except Held as alone:
            return alone
    return held


def _without(files: PinFiles, path: str, pins: list[Pin], upstreams: TextFile | None) -> bytes:
    from fork.pins.files.editing import without_pins

    return files.edited(path, pins, lambda content: without_pins(content, path, pins, upstreams))


def _ways_to_settle(pin: Pin, path: str) -> str:
    then = "give the pin a `then:` with the text that is to take the spec's place."
    if path.endswith(".json"):
        return then.capitalize()
    begin, end = (f"`# fork-pin: {pin.name} {word}`" for word in ("begin", "end"))
    return f"Put all that should go, and no more, between the lines {begin} and {end}; or {then}"
