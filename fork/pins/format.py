"""`fork/pins.yaml`: reading it, and adding, changing or removing a pin's lines."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from fork.equation import Build
from fork.findings import BadInput, InvalidText
from fork.git.trees import read_file
from fork.lifetime import Criterion, Lifetime, parse_criteria
from fork.output.json import Json
from fork.parsing.schema import Document, scalar
from fork.parsing.text import Splice, split_lines
from fork.parsing.yaml_nodes import Node
from fork.paths import Places
from fork.patterns import Pattern
from fork.pins import PinRule
from fork.tree import ForkTree
from fork.urls import redact
from fork.wording import normalised

_BLANKS = " \t\r\n"  # other spaces are part of a quoted value


class Pin(NamedTuple):
    name: str
    spec: str
    reason: str
    files: tuple[Pattern, ...]
    until: Lifetime
    line: int = 0
    then: str = ""  # what takes the spec's place when it retires

    @property
    def label(self) -> str:
        """The spec as it is shown. It may be a URL with a token."""
        return redact(self.spec)

    def says_the_same_as(self, other: "Pin") -> bool:
        return self._replace(line=other.line) == other


def parse_pins(content: bytes | None, places: Places) -> list[Pin]:
    if content is None:
        return []
    document = Document(content, places.pins, PinRule.BAD_PINS)
    pins: dict[str, Pin] = {}
    for name, node in document.named(document.root).items():
        fields = document.fields(
            node, required=("spec", "reason", "until"), optional=("files", "then")
        )
        pin = Pin(
            name,
            document.text(fields.get("spec")).strip(_BLANKS),
            re.sub(r" *\n\s*", " ", document.text(fields.get("reason")).strip(_BLANKS)),
            document.patterns(fields.get("files")),
            _criteria(document, fields.get("until")),
            (node.key or node).line,
            document.text(fields.get("then")).strip(_BLANKS),
        )
        for key, value in (("spec", pin.spec), ("reason", pin.reason)):
            if key in fields and isinstance(fields[key].value, str) and not value:
                document.problem(fields[key], f"'{key}' is empty", "Give it a value.")
        if "then" in fields and len(split_lines(pin.then)) != 1:
            hint = "Without 'then', the pin is loosened or removed when it retires."
            document.problem(fields["then"].key or node, "'then' takes one line of text", hint)
        if (first := pins.setdefault(normalised(name), pin)) is not pin:
            document.problem(
                node.key or node, f"names the same pin as line {first.line}", "Keep one."
            )
    document.raise_problems()
    return list(pins.values())


def with_pin(content: bytes | None, pin: Pin, places: Places) -> bytes:
    document = Document(content or b"", places.pins, PinRule.BAD_PINS)
    file, present = document.file, list(document.named(document.root).values())
    outer, inner = "", "  "
    if (
        present
        and (fields := list(document.named(present[0]).values()))
        and fields[0].line > (present[0].key or fields[0]).line
    ):
        outer, inner = (
            _indent(file.lines()[(node.key or node).line - 1]) for node in (present[0], fields[0])
        )
    until = [scalar(str(criterion)) for criterion in pin.until]
    values = {
        "spec": scalar(pin.spec),
        **({"then": scalar(pin.then)} if pin.then else {}),
        "reason": pin.reason
        if re.fullmatch(r"\w[\w .,;/()+-]*", pin.reason) and pin.reason != "null"
        else scalar(pin.reason),
        "files": f"[{', '.join(scalar(str(path)) for path in pin.files)}]",
        "until": until[0] if len(until) == 1 else f"[{', '.join(until)}]",
    }
    text = f"{outer}{scalar(pin.name)}:\n" + "".join(
        f"{inner}{key}: {value}\n" for key, value in values.items()
    )
    emptied = [Splice(document.root.start, document.root.end)] if document.root.value == {} else []
    return _verified(
        file.edited([*emptied, file.append(text)]), [*parse_pins(content, places), pin], places
    )


def without_pins(content: bytes, names: Collection[str], places: Places) -> bytes:
    """Takes out the pins' own lines. Comments above them stay, since they may speak of more."""
    document = Document(content, places.pins, PinRule.BAD_PINS)
    file, numbers = document.file, set[int]()
    for name, node in document.named(document.root).items():
        if name in names:
            last = len(file.text[: node.end].rstrip()) - 1
            numbers.update(range((node.key or node).line, file.line_at(last) + 1))
    kept = [pin for pin in parse_pins(content, places) if pin.name not in names]
    return _verified(file.edited(map(file.line_splice, numbers)), kept, places)


def with_changed_pins(content: bytes, changed: Collection[Pin], places: Places) -> bytes:
    """Rewrites a spec, or a path among the files, in its place."""
    document, splices = Document(content, places.pins, PinRule.BAD_PINS), []
    pins, nodes = (
        {pin.name: pin for pin in parse_pins(content, places)},
        document.named(document.root),
    )
    for pin in changed:
        was, fields = pins[pin.name], document.named(nodes[pin.name])
        pairs = [(fields["spec"], was.spec, pin.spec)]
        files = (map(str, each.files) for each in (was, pin))
        pairs += zip(document.items(fields.get("files")), *files, strict=True)
        splices += [document.replace_scalar(node, new) for node, old, new in pairs if old != new]
        pins[pin.name] = pin
    return _verified(document.file.edited(splices), list(pins.values()), places)


def _verified(content: bytes, wanted: list[Pin], places: Places) -> bytes:
    with suppress(BadInput):
        found = parse_pins(content, places)
        if len(found) == len(wanted) and all(map(Pin.says_the_same_as, found, wanted)):
            return content
    message = "cannot be edited safely: pins share a line or an anchor"
    raise BadInput(
        PinRule.BAD_PINS,
        message,
        "Give each pin lines of its own, or edit it by hand.",
        places.pins,
    )


def _criteria(document: Document, node: Node | None) -> Lifetime:
    found: list[Criterion] = []
    if node and node.value == []:
        document.problem(node, "'until' is empty", "Give a criterion, such as pr:4711.")
    for item in document.items(node):
        pairs = item.value.items() if isinstance(item.value, dict) else ()  # "- commit: abc1234"
        for text in [f"{kind}:{document.text(value)}" for kind, value in pairs] or [
            document.text(item)
        ]:
            try:
                found += parse_criteria(text)
            except InvalidText as error:
                document.problem(item, str(error), error.hint)
    return Lifetime(found)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def pins_in(fork: ForkTree) -> list[Pin]:
    return fork.parsed(fork.places.pins, parse_pins) or []


def pin_json(pin: Pin) -> Json:
    lists: Json = {"files": list(map(str, pin.files)), "until": list(map(str, pin.until))}
    return (
        {"name": pin.name, "spec": pin.label, "reason": pin.reason}
        | lists
        | {"then": redact(pin.then) or None}
    )


def describe_retirement(pin: Pin) -> str:
    return f"{pin.label} -> {redact(pin.then)}" if pin.then else pin.label


def pins_of(build: Build, places: Places) -> list[Pin]:
    item = build.owned.get(places.pins)
    return parse_pins(read_file(build.view.repo, places.pins, item) if item else None, places)
