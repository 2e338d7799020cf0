"""Works out the edits that retire a pin: all of them, or none."""

from collections.abc import Callable

from fork.core.source import Source
from fork.core.workfiles import FileEdits
from fork.model.errors import BadInput, Refused
from fork.model.findings import Rule
from fork.model.paths import Places
from fork.model.pins import Pin, normalised, parse_pins, without_pins
from fork.model.text import TextFile
from fork.model.wording import did_you_mean, excerpt
from fork.pins.check import files_holding, files_of
from fork.pins.mentions import mentions_of

Reader = Callable[[str], bytes | None]


def retirement(pin: Pin, source: Source, places: Places, read: Reader) -> FileEdits:
    """Raises Refused, with the file and line, where an edit is not plainly safe."""

    from fork.pins.removal import UnsafeEdit, without_pin

    def held(reason: str, path: str, line: int | None = None) -> Refused:
        hint = f"Take it out of this file and out of {places.pins} by hand."
        return Refused(
            Rule.PIN_NOT_REMOVED, f"the pin {pin.spec} stays: {reason}", hint, path, line
        )

    listing = read(places.pins) or b""
    others = [other for other in parse_pins(listing, places) if other.name != pin.name]
    edits: FileEdits = {}
    owned = source.owned
    for path in files_of(
        pin._replace(files=pin.files or files_holding(pin, source, places)), owned
    ):
        content = read(path)
        if path not in owned or content is None:
            raise held("this file is missing, or is not the fork's own", path)
        try:
            edits[path] = edited = without_pin(content, path, pin)
        except UnsafeEdit as unsafe:
            raise held(str(unsafe), path, unsafe.line) from None
        before, after = TextFile(content, path), TextFile(edited, path)
        for other in others:
            found = mentions_of(other, before.text)
            if len(mentions_of(other, after.text)) < len(found):
                raise held(
                    f"the edit would take {other.spec} along", path, before.line_at(found[0].start)
                )
    try:
        edits[places.pins] = without_pins(listing, [pin.name], places)
    except BadInput as error:
        raise held(str(error), places.pins, pin.line) from None
    return edits


def find_pin(pins: list[Pin], name: str) -> Pin:
    for pin in pins:
        if normalised(pin.name) == normalised(name):
            return pin
    hint = did_you_mean(name, (pin.name for pin in pins)) + "`fork pins` lists them."
    raise BadInput(Rule.UNKNOWN_PIN, f"there is no pin {excerpt(name)}", hint)
