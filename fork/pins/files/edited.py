"""A pin in an `edit` file, which may have taken the place of upstream's own text."""

import re
from collections import Counter

from fork.model.pins import Pin
from fork.pins.files.plain import PlainFile, Role, Span, UnsafeEdit
from fork.pins.mentions import as_requirement, package_of, requirements_by_name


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
