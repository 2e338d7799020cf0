"""Retires pins in one file, or puts other text in their place, and changes nothing else."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

from fork.manifests.python import REQUIREMENT_SUFFIXES
from fork.parsing.text import Splice, TextFile
from fork.pins.files.overrides import GoMod, PackageJson
from fork.pins.files.plain import (
    ConstraintsFile,
    PlainFile,
    RequirementsFile,
    Role,
    Span,
    UnsafeEdit,
)
from fork.pins.files.shell import CommandLines, Dockerfile, Script
from fork.pins.files.toml_files import CargoToml, TomlFile
from fork.pins.files.yaml_files import YamlFile, read_yaml
from fork.pins.format import Pin
from fork.pins.mentions import as_requirement, package_of, requirements_by_name, written_for
from fork.urls import redact
from fork.wording import normalised

_DOCKERFILE = re.compile(r"(?:^|[/.])(?:docker|container)file[^/]*$", re.IGNORECASE)
_SHEBANG = re.compile(r"#![^\n]*\b(?:ba|z|da|a)?sh\b")
_MARKER = re.compile(r"\s*(?:#|//|;|--|<!--|/\*)\W*(\w*)\W*fork-pin\b(.*)", re.IGNORECASE)
_EXTRAS = re.compile(r"[\w.-]+\s*(\[[^\]]*\])?")
_BY_NAME: dict[str, type[PlainFile]] = {
    "package.json": PackageJson,
    "go.mod": GoMod,
    "go.work": GoMod,
    "Cargo.toml": CargoToml,
    "Pipfile": TomlFile,
}

How = Literal["removed", "loosened", "replaced", "restored", "left"]


class Ending(NamedTuple):
    """What becomes of a pin in one file, and why."""

    pin: str  # its name
    path: str
    how: How
    reason: str


class Facts(NamedTuple):
    """What the rest of the fork says of a file."""

    upstreams: TextFile | None = None  # upstream's version, of an `edit` file
    only_constrains: bool = False
    # For a requirement as written: where upstream's own requirements bring it along.
    brought_by: Callable[[str], str | None] = lambda _: None


def without_pins(
    content: bytes, path: str, pins: Sequence[Pin], facts: Facts
) -> tuple[bytes, list[Ending]]:
    """Their blocks go, and `then` takes a spec's place. Any other spec goes only on proof that
    nothing is lost, and otherwise loses just its version."""
    edit = _Edit(content, path, facts)
    try:
        edit.remove_blocks(pins)
        edit.loosen(edit.remove(edit.replace(edit.specs(pins), pins)))
    except UnsafeEdit as unsafe:
        raise edit.located(unsafe) from None
    return edit.content, list(dict.fromkeys(edit.endings))


def with_spec(content: bytes, path: str, pin: Pin, spec: str, upstreams: TextFile | None) -> bytes:
    edit, moved = _Edit(content, path, Facts(upstreams)), [pin._replace(then=spec)]
    try:
        edit.replace(edit.specs(moved), moved)
    except UnsafeEdit as unsafe:
        raise edit.located(unsafe) from None
    return edit.content


def kind_of(file: TextFile, *, only_constrains: bool = False) -> PlainFile:
    path = file.path
    if kind := _BY_NAME.get(path.rpartition("/")[2]):
        return kind(file)
    if path.endswith(".toml"):
        return TomlFile(file)
    if path.endswith(REQUIREMENT_SUFFIXES) and not _DOCKERFILE.search(path):
        return (ConstraintsFile if only_constrains else RequirementsFile)(file)
    if path.endswith((".py", ".json")):
        return PlainFile(file)
    if path.endswith((".yml", ".yaml")) and read_yaml(file.text) is not None:
        return YamlFile(file)
    if _SHEBANG.match(file.text) or path.endswith((".sh", ".bash")):
        return Script(file)
    return (Dockerfile if _DOCKERFILE.search(path) else CommandLines)(file)


class _Edit:
    """In rounds, since one removal decides what the next one leaves behind."""

    def __init__(self, content: bytes, path: str, facts: Facts) -> None:
        self.content, self._original, self._facts = content, TextFile(content, path), facts
        self._kind = kind_of(self._original, only_constrains=facts.only_constrains)
        self._theirs = type(self._kind)(facts.upstreams) if facts.upstreams else None
        self._rounds, self.endings = list[list[Splice]](), list[Ending]()

    def specs(self, pins: Sequence[Pin]) -> list[Span]:
        ours, theirs = self._kind, self._theirs
        found = [forks_specs(ours, theirs, pin) if theirs else ours.specs(pin) for pin in pins]
        found += [
            copies_of(ours, [x for x in spans if x.pin.then]) for spans in found if not theirs
        ]
        return _distinct(span for spans in found for span in _whole_names(ours.text, spans))

    def remove_blocks(self, pins: Sequence[Pin]) -> None:
        while blocks := _blocks(self._kind.file, pins):
            if self._theirs:
                require_nothing_replaced(self._kind, self._theirs, blocks[0])
            splices = sorted(self._kind.without_block(blocks[0]))
            self._note(blocks[0], "removed", "its block is marked")
            self._apply(splices)

    def remove(self, spans: list[Span]) -> list[Span]:
        """Returns those that stay."""
        reasons = {span: reason for span in spans if (reason := self._why_it_can_go(span))}
        while reasons:
            first = next(iter(reasons))
            try:
                splices = sorted(self._kind.without_specs(list(reasons)))
            except UnsafeEdit:
                if self._kind.role_of(first) == "constrains":
                    raise
                splices = []
            if not splices:
                del reasons[first]
            moved = _moved(spans, splices)
            for span in (span for span in reasons if span not in moved):
                self._note(span, "removed", reasons[span])
            spans = list(moved.values())
            reasons = {moved[span]: reason for span, reason in reasons.items() if span in moved}
            self._apply(splices)
        return spans

    def _why_it_can_go(self, span: Span) -> str | None:
        role = None if span.may_replace_upstreams else self._kind.role_of(span)
        if role == "constrains":
            return "it only constrained"
        place = role and self._facts.brought_by(self._kind.text[span.start : span.end])
        return f"upstream's {place} requires it anyway" if place else None

    def loosen(self, spans: list[Span]) -> None:
        splices = []
        for span in spans:
            text, advice = self._kind.text, "Give the pin a `then:` with the text for its place."
            if self._kind.role_of(span) == "constrains":  # with no version, it would override all
                raise UnsafeEdit("its entry cannot be taken out by itself", span, advice)
            if (splice := self._kind.loosened(span)) is None:
                raise UnsafeEdit("this text has no form without a version", span, advice)
            splices.append(splice)
            if splice.start == splice.end:
                self._note(span, "left", "it is only a minimum")
                continue
            now = text[span.start : splice.start] + splice.replacement + text[splice.end : span.end]
            self._note(span, "loosened", f"it is now {now}, since the build may need the package")
        self._apply(splices)

    def replace(self, spans: list[Span], pins: Sequence[Pin]) -> list[Span]:
        """Returns those that have no `then`."""
        others, spans = [x for x in spans if not x.pin.then], [x for x in spans if x.pin.then]
        splices = [_replacement(self._kind, span) for span in spans]
        if splices and not self._kind.takes(splices):
            pairs = zip(spans, splices, strict=True)
            span = next((span for span, x in pairs if not self._kind.takes([x])), spans[0])
            reason = f"with {span.pin.then} in its place, the file would be read otherwise"
            raise UnsafeEdit(reason, span, "Write that as this file needs it, or quote the spec.")
        for span in spans:
            if span.pin in pins:
                self._note(span, "replaced", f"its `then:` is {span.pin.then}")
            else:
                self._note(span, "restored", f"upstream has {span.pin.then} there")
        self._apply(splices)
        return list(_moved(others, splices).values())

    def _note(self, span: Span, how: How, reason: str) -> None:
        self.endings.append(Ending(span.pin.name, self._original.path, how, redact(reason)))

    def _apply(self, splices: list[Splice]) -> None:
        if splices:
            self.content = self._kind.file.edited(splices)
            self._kind = type(self._kind)(TextFile(self.content, self._original.path))
            self._rounds.append(splices)

    def located(self, unsafe: UnsafeEdit) -> UnsafeEdit:
        offset = unsafe.span.start
        for splices in reversed(self._rounds):
            for start, end, text in splices:
                offset += end - start - len(text) if start + len(text) <= offset else 0
        unsafe.line = self._original.line_at(offset)
        return unsafe


def _whole_names(text: str, spans: list[Span]) -> list[Span]:
    """Beside python:3.12, acme/python:3.12 is another image."""
    return [
        x for x in spans if not re.match(r"\w[./]", text[max(x.start - 2, 0) : x.start])
    ] or spans


def _distinct(found: Iterable[Span]) -> list[Span]:
    spans = sorted(found, key=lambda span: span[:2])
    distinct = spans[:1]
    for span in spans[1:]:
        if span.start >= distinct[-1].end:
            distinct.append(span)
        elif (span[:2], span.pin.then) != (distinct[-1][:2], distinct[-1].pin.then):
            advice = "Give each pin text of its own."
            raise UnsafeEdit(f"it shares its text with {distinct[-1].pin.spec}", span, advice)
    return distinct


def _moved(spans: list[Span], splices: list[Splice]) -> dict[Span, Span]:
    """Those that no splice touches, each with itself at its new offsets."""
    starts = [splice.start for splice in splices]
    shifts = [0, *accumulate(end - start - len(text) for start, end, text in splices)]
    moved = {}
    for span in spans:
        before = bisect_right(starts, span.end - 1)
        if not before or splices[before - 1].end <= span.start:
            shift = shifts[before]
            moved[span] = span._replace(start=span.start - shift, end=span.end - shift)
    return moved


def _replacement(kind: PlainFile, span: Span) -> Splice:
    (start, end, pin, *_), text, then = span, kind.text, span.pin.then
    if as_requirement(pin.spec):
        if ";" in pin.spec and not text.startswith(pin.spec, start):
            advice = "Write it there as the pin has it."
            raise UnsafeEdit("its marker is spelled otherwise here", span, advice)
        end = start + len(pin.spec) if ";" in pin.spec else end
        here, theirs = _EXTRAS.match(text, start), _EXTRAS.match(then)
        if here and here[1] and "[" not in pin.spec and theirs and not theirs[1]:
            then = theirs[0].rstrip() + here[1] + then[theirs.end() :]
    elif "".join(text[start:end].split()) != "".join(pin.spec.split()):
        then = written_for(kind.file.path, then)
        is_anywhere = text.startswith('"**/', start) and not then.startswith('"**/')
        then = '"**/' + then[1:] if is_anywhere else then
    if re.match(r"[@~:=]\w|\.?\*|[.+-]?\$[\w{(]", text[end : end + 3]):
        reason = "a digest or a further part of the version follows it"
        raise UnsafeEdit(reason, span, "Make that part of the pin's spec.")
    return Splice(start, end, kind.as_written(span._replace(end=end), then))


def _blocks(file: TextFile, pins: Sequence[Pin]) -> list[Span]:
    by_name = {normalised(pin.name): pin for pin in pins}
    blocks: list[Span] = []
    opened: dict[Pin, Span] = {}
    for number, line in enumerate(file.lines(), 1):
        marker = _MARKER.match(line) if "fork-pin" in line.lower() else None
        words = re.findall(r"\w[\w.-]*", marker[1] + " " + marker[2]) if marker else []
        names = [word for word in words if word.lower() not in ("begin", "start", "end")]
        if not names or not (pin := by_name.get(normalised(names[0]))):
            continue
        here, is_end = (
            Span(*file.line_splice(number)[:2], pin=pin),
            "end" in map(str.lower, words[:2]),
        )
        if is_end != (pin in opened) or (is_end and list(opened)[-1] != pin):
            advice = "Give each block a begin and an end comment."
            raise UnsafeEdit("its begin and end comments do not pair up", here, advice)
        if not is_end:
            opened[pin] = here
            continue
        start = opened.pop(pin).start
        if not opened:  # an inner block goes with the outer one
            blocks.append(here._replace(start=start))
    for begin in opened.values():
        raise UnsafeEdit("this block has no end comment", begin, "Add that comment.")
    return blocks


def forks_specs(ours: PlainFile, theirs: PlainFile, pin: Pin) -> list[Span]:
    """Each with the `then` that brings upstream's text back, if the pin has none."""
    spans, lines = ours.specs(pin), frozenset(map(str.strip, theirs.file.lines()))
    here = Counter(map(ours.place_of, spans))
    there = Counter(map(theirs.place_of, theirs.specs(pin)))
    spans += [x for x in copies_of(ours, spans) if str(ours.place_of(x)) not in lines]
    found = []
    for span in spans:
        place = ours.place_of(span)
        if 0 < there[place] < here[place]:
            raise UnsafeEdit(
                "upstream has the same line, and it is not plain which is the fork's", span
            )
        if not there[place]:
            replaced = [] if pin.then else _replaced_lines(ours, theirs, pin, ours.role_of(span))
            then = pin.then or _replaced_text(ours, span, replaced)
            found.append(Span(*span[:2], pin._replace(then=then), lines, bool(replaced)))
    return found


def copies_of(file: PlainFile, spans: list[Span]) -> list[Span]:
    return [each for span in spans for each in file.copies(span)]


def require_nothing_replaced(ours: PlainFile, theirs: PlainFile, block: Span) -> None:
    if _replaced_lines(ours, theirs, block.pin, ours.role_of(block)):
        advice = "Take the markers out, so that upstream's text can come back."
        raise UnsafeEdit("its block may stand in the place of a line of upstream's", block, advice)


def _replaced_lines(ours: PlainFile, theirs: PlainFile, pin: Pin, role: Role | None) -> list[str]:
    name = package_of(pin.spec) or pin.name
    before, after = (
        Counter(x.strip() for x in each.lines_naming(name, role)) for each in (theirs, ours)
    )
    return list(before - after)


def _replaced_text(ours: PlainFile, span: Span, replaced: list[str]) -> str:
    """What one of upstream's lines has in just that place, or else requires of that package."""
    start, end, _ = ours.file.line_splice(ours.file.line_at(span.start))
    before = ours.text[start : span.start].lstrip().rstrip("\"'")
    after = re.sub(r"\s+#.*", "", ours.text[span.end : end]).rstrip().lstrip("\"'").rstrip(",")
    quote = "[\"']?" if ours.text[span.start - 1 : span.start] in ("'", '"') else ""
    shape = re.compile(rf"{re.escape(before)}{quote}(.+?){quote}{re.escape(after)},?(?:\s+#.*)?")
    fitting = {found[1] for line in replaced if (found := shape.fullmatch(line))}
    if not fitting and len(replaced) == 1 and (own := as_requirement(span.pin.spec)):
        theirs = requirements_by_name(line := replaced[0]).get(own.name, ())
        fitting = {line[x.start : x.end] for x in theirs if ";" not in line + span.pin.spec}
    return fitting.pop() if len(fitting) == 1 else ""
