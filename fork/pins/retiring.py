"""Works out the edits that retire pins. Of each pin, all are made or none."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from fork.core.workfiles import FileEdits
from fork.model.errors import BadInput, Refused
from fork.model.findings import Finding, Rule
from fork.model.ledger import EDIT
from fork.model.pins import Pin, normalised, parse_pins, without_pins
from fork.model.text import TextFile
from fork.model.wording import did_you_mean, excerpt, shell_word
from fork.pins.check import files_of, with_their_files
from fork.pins.facts import Surroundings
from fork.pins.files import editing
from fork.pins.files.editing import Ending
from fork.pins.files.plain import UnsafeEdit
from fork.pins.leftovers import is_locked
from fork.pins.mentions import mentions_of

Reader = Callable[[str], bytes | None]

_LOCKED = "a lock file is never edited"


class Retirement(NamedTuple):
    edits: FileEdits
    endings: list[Ending]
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


class _TakesAnother(Held):
    """By which of several pins is not known."""


class PinFiles:
    """The files that hold pins, as they are before any edit."""

    def __init__(self, around: Surroundings, read: Reader) -> None:
        self.around, self.places, self.read = around, around.config.places, cache(read)
        self.listing = read(self.places.pins) or b""
        self.pins = parse_pins(self.listing, self.places)
        self.is_locked = cache(lambda path: is_locked(TextFile(self.read(path) or b"", path)))

    def holding(self, pins: Sequence[Pin]) -> dict[str, list[Pin]]:
        """By path. An `edit` file that has become upstream's again holds none of the fork's."""
        held, source = dict[str, list[Pin]](), self.around.source
        for pin, located in zip(pins, with_their_files(pins, source, self.places), strict=True):
            paths = files_of(located, source.owned)
            for path in paths:
                if path in source.owned and self.read(path) is not None:
                    held.setdefault(path, []).append(pin)
                elif not (path in source.shipped and source.kind_of(path) == EDIT):
                    reason = "this file is missing, or is not the fork's own"
                    advice = f"Correct the pin's files in {self.places.pins}."
                    raise Held(pin, reason, path, None, advice)
            sources = {x for path in paths if path in held for x in self._sources_of(path, pin)}
            for path in sorted(sources - set(paths)):
                held.setdefault(path, []).append(pin)
        return held

    def _sources_of(self, lock: str, pin: Pin) -> list[str]:
        """The fork's files with the pin that a lock file names, or differs from only in suffix."""
        if not self.is_locked(lock):
            return []
        text = TextFile(self.read(lock) or b"", lock).text
        return [
            path
            for path, file in self.around.own_texts.items()
            if path.endswith((".in", ".txt", ".toml")) and not is_locked(file)
            if path.rpartition("/")[2] in text or path.rpartition(".")[0] == lock.rpartition(".")[0]
            if mentions_of(pin, file)
        ]

    def moved(self, path: str, pin: Pin, spec: str) -> bytes:
        upstreams, content = self.around.upstreams_texts.get(path), self.read(path) or b""
        try:
            result = editing.with_spec(content, path, pin, spec, upstreams)
        except UnsafeEdit as unsafe:
            raise Held(pin, str(unsafe), path, unsafe.line, unsafe.advice) from None
        self._require_the_others(path, [pin], result)
        return result

    def retired(self, path: str, pins: list[Pin]) -> tuple[bytes, list[Ending]]:
        content = self.read(path) or b""
        if self.is_locked(path):
            return content, [Ending(pin.name, path, "left", _LOCKED) for pin in pins]
        try:
            result, endings = editing.without_pins(
                content, path, pins, self.around.facts_about(path)
            )
        except UnsafeEdit as unsafe:
            pin = next(each for each in pins if each.name == unsafe.span.pin.name)
            advice = (
                unsafe.advice
                or "Move the block's markers, so that it holds whole lines of its own."
            )
            raise Held(pin, str(unsafe), path, unsafe.line, advice) from None
        self._require_the_others(path, pins, result)
        return result, endings

    def _require_the_others(self, path: str, pins: list[Pin], result: bytes) -> None:
        before, after = TextFile(self.read(path) or b"", path), TextFile(result, path)
        names = {pin.name for pin in pins}
        for other in (other for other in self.pins if other.name not in names):
            found = mentions_of(other, before)
            if len(mentions_of(other, after)) < len(found):
                reason = f"the edit would take {other.spec} along"
                line = before.line_at(found[0].start)
                raise _TakesAnother(pins[-1], reason, path, line, "Give each pin text of its own.")


def retirement(pins: Sequence[Pin], around: Surroundings, read: Reader) -> Retirement:
    files, refusals, going = PinFiles(around, read), list[Finding](), list(pins)
    while going:
        try:
            return Retirement(*_edits(files, going), going, refusals)
        except Held as raised:
            held = _first_to_fail(files, going, raised)
        going.remove(held.pin)
        command = f"fork pins remove {shell_word(held.pin.name)}"
        refusals.append(held.finding(f"Or edit the file by hand, and run `{command}`."))
    return Retirement({}, [], [], refusals)


def retirement_of(pin: Pin, around: Surroundings, read: Reader) -> Retirement:
    done = retirement([pin], around, read)
    if done.refusals:
        raise Refused.of(done.refusals)
    return done


def find_pin(pins: list[Pin], name: str) -> Pin:
    for pin in pins:
        if normalised(pin.name) == normalised(name):
            return pin
    hint = did_you_mean(name, (pin.name for pin in pins)) + "`fork pins` lists them."
    raise BadInput(Rule.UNKNOWN_PIN, f"there is no pin {excerpt(name)}", hint)


def _edits(files: PinFiles, pins: list[Pin]) -> tuple[FileEdits, list[Ending]]:
    edits, endings, listing = FileEdits(), list[Ending](), files.places.pins
    for path, held in files.holding(pins).items():
        edits[path], more = files.retired(path, held)
        endings += more
    try:
        edits[listing] = without_pins(files.listing, {pin.name for pin in pins}, files.places)
    except BadInput as error:
        pin = pins[-1]
        raise _TakesAnother(pin, str(error), listing, pin.line, error.findings[0].hint) from None
    return {path: text for path, text in edits.items() if text != files.read(path)}, endings


def _first_to_fail(files: PinFiles, pins: list[Pin], held: Held) -> Held:
    for pin in pins if isinstance(held, _TakesAnother) else ():
        try:
            _edits(files, [pin])
        except Held as alone:
            return alone
    return held
