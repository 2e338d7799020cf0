"""Takes pins out of one file, or puts other text in their place, and changes nothing else."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate

from fork.model.pins import Pin, normalised
from fork.model.text import Splice, TextFile
from fork.pins.files.edited import forks_specs, require_nothing_replaced
from fork.pins.files.plain import PlainFile, Span, UnsafeEdit
from fork.pins.mentions import as_requirement, spelled_for

_DOCKERFILE = re.compile(r"(?:^|[/.])(?:docker|container)file[^/]*$", re.IGNORECASE)
_SHEBANG = re.compile(r"#![^\n]*\b(?:ba|z|da|a)?sh\b")
_MARKER = re.compile(r"\s*(?:#|//|;|--|<!--|/\*)\W*(\w*)\W*fork-pin\b(.*)", re.IGNORECASE)
_EXTRAS = re.compile(r"[\w.-]+\s*(\[[^\]]*\])?")


def without_pins(
    content: bytes, path: str, pins: Sequence[Pin], upstreams: TextFile | None = None
) -> bytes:
    """Their blocks go. Elsewhere `then` takes a spec's place; without one, the spec goes."""
    edit = _Edit(content, path, upstreams)
    try:
        edit.remove(edit.blocks(pins), lambda kind, spans: kind.without_blocks(spans))
        edit.replace([span for span in edit.specs(pins) if span.pin.then])
        going = [span for span in edit.specs([x for x in pins if not x.then]) if not span.pin.then]
        edit.remove(going, lambda kind, spans: kind.without_specs(spans))
    except UnsafeEdit as unsafe:
        raise edit.located(unsafe) from None
    return edit.content


def with_spec(content: bytes, path: str, pin: Pin, spec: str, upstreams: TextFile | None) -> bytes:
    edit = _Edit(content, path, upstreams)
    try:
        edit.replace(edit.specs([pin._replace(then=spec)]))
    except UnsafeEdit as unsafe:
        raise edit.located(unsafe) from None
    return edit.content


def kind_of(file: TextFile) -> PlainFile:
    from fork.pins.files import cargo_toml, go_mod, package_json, requirement_files, toml_files

    path = file.path
    by_name: dict[str, type[PlainFile]] = {
        "package.json": package_json.PackageJson,
        "go.mod": go_mod.GoMod,
        "Cargo.toml": cargo_toml.CargoToml,
    }
    if kind := by_name.get(path.rpartition("/")[2]):
        return kind(file)
    if path.endswith(".toml"):
        return toml_files.TomlFile(file)
    if path.endswith((".txt", ".in")) and not _DOCKERFILE.search(path):
        return requirement_files.RequirementsFile(file)
    if path.endswith((".py", ".json")):
        return PlainFile(file)

    from fork.pins.files import shell_files, yaml_files

    if path.endswith((".yml", ".yaml")) and yaml_files.read_yaml(file.text) is not None:
        return yaml_files.YamlFile(file)
    if _SHEBANG.match(file.text) or path.endswith((".sh", ".bash")):
        return shell_files.Script(file)
    return (shell_files.Dockerfile if _DOCKERFILE.search(path) else shell_files.CommandLines)(file)


class _Edit:
    """In rounds, since one removal decides what the next one leaves behind."""

    def __init__(self, content: bytes, path: str, upstreams: TextFile | None) -> None:
        self.content, self._original = content, TextFile(content, path)
        self._kind, self._rounds = kind_of(self._original), list[list[Splice]]()
        self._theirs = type(self._kind)(upstreams) if upstreams else None

    def blocks(self, pins: Sequence[Pin]) -> list[Span]:
        blocks = _blocks(self._kind.file, pins)
        for block in blocks:
            if self._theirs:
                require_nothing_replaced(self._kind, self._theirs, block)
        return blocks

    def specs(self, pins: Sequence[Pin]) -> list[Span]:
        ours, theirs = self._kind, self._theirs
        found = (forks_specs(ours, theirs, pin) if theirs else ours.specs(pin) for pin in pins)
        return _distinct(span for spans in found for span in _whole_names(ours.text, spans))

    def remove(
        self, spans: list[Span], cut: Callable[[PlainFile, list[Span]], list[Splice]]
    ) -> None:
        while spans:
            splices = sorted(cut(self._kind, spans))
            left = list(_moved(spans, splices))
            if len(left) == len(spans):
                raise UnsafeEdit("nothing shows what this line means without it", spans[0])
            self._apply(splices)
            spans = left

    def replace(self, spans: list[Span]) -> None:
        splices = [_replacement(self._kind, span) for span in spans]
        if splices and not self._kind.takes(splices):
            pairs = zip(spans, splices, strict=True)
            span = next((span for span, x in pairs if not self._kind.takes([x])), spans[0])
            reason = f"with {span.pin.then} in its place, the file would be read otherwise"
            raise UnsafeEdit(reason, span, "Write that as this file needs it, or quote the spec.")
        self._apply(splices)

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


def _moved(spans: list[Span], deletions: list[Splice]) -> Iterator[Span]:
    """Those that no deletion touches, at their new offsets."""
    starts = [splice.start for splice in deletions]
    shifts = [0, *accumulate(splice.end - splice.start for splice in deletions)]
    for span in spans:
        before = bisect_right(starts, span.end - 1)
        if not before or deletions[before - 1].end <= span.start:
            yield span._replace(start=span.start - shifts[before], end=span.end - shifts[before])


def _replacement(kind: PlainFile, span: Span) -> Splice:
    (start, end, pin, _), text, then = span, kind.text, span.pin.then
    if as_requirement(pin.spec):
        if ";" in pin.spec and not text.startswith(pin.spec, start):
            advice = "Write it there as the pin has it."
            raise UnsafeEdit("its marker is spelled otherwise here", span, advice)
        end = start + len(pin.spec) if ";" in pin.spec else end
        here, theirs = _EXTRAS.match(text, start), _EXTRAS.match(then)
        if here and here[1] and "[" not in pin.spec and theirs and not theirs[1]:
            then = theirs[0].rstrip() + here[1] + then[theirs.end() :]
    elif "".join(text[start:end].split()) != "".join(pin.spec.split()):
        then = spelled_for(kind.file.path, then)
        is_anywhere = text.startswith('"**/', start) and not then.startswith('"**/')
        then = '"**/' + then[1:] if is_anywhere else then
    if re.match(r"[@~:=]\w|\.?\*|[.+-]?\$[\w{(]", text[end : end + 3]):
        reason = "a digest or a further part of the version follows it"
        raise UnsafeEdit(reason, span, "Make that part of the pin's spec.")
    return Splice(start, end, kind.spelled(span._replace(end=end), then))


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
