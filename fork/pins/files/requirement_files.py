"""A pin in a requirements or constraints file."""

import re
from bisect import bisect_right
from collections.abc import Sequence

from fork.model.ranges import parse_requirement
from fork.model.requirement_lines import FOR_DEVELOPERS, RequirementLine, requirement_lines
from fork.model.text import Splice, TextFile
from fork.pins.files.comments import lines_with_comment
from fork.pins.files.plain import PlainFile, Role, Span, UnsafeEdit

# Under these, the file says where a package comes from, and not just that it does.
_OTHER_INDEX = re.compile(r"-[if]|--(?:(?:extra-)?index-url|find-links|no-binary)")


class RequirementsFile(PlainFile):
    def __init__(self, file: TextFile) -> None:
        super().__init__(file)
        self._lines = list(requirement_lines(self.text))
        self._starts = [line.start for line in self._lines]
        self._has_an_index = any(_OTHER_INDEX.match(line.text) for line in self._lines)

    def role_of(self, span: Span) -> Role | None:
        is_plain = self.is_own_line(span) and parse_requirement(self._line_at(span.start).text)
        is_apart = self._has_an_index or FOR_DEVELOPERS.search(self.file.path)
        return "installs" if is_plain and not is_apart else None

    def is_listed(self, span: Span) -> bool:
        return self.is_own_line(span)

    def is_own_line(self, span: Span) -> bool:
        line = self._line_at(span.start)
        return span.end <= line.end and not self.text[line.start : span.start].strip()

    def without_specs(self, spans: Sequence[Span]) -> list[Splice]:
        lines = ((self._line_at(span.start), span) for span in spans)
        splices = [lines_with_comment(self.text, x.start, x.end, span) for x, span in lines]
        return self._verified(splices, spans[0])

    def without_block(self, block: Span) -> list[Splice]:
        return self._verified([Splice(block.start, block.end)], block)

    def spelled(self, span: Span, text: str) -> str:
        return text

    def takes(self, splices: Sequence[Splice]) -> bool:
        after = list(requirement_lines(self.after(splices).text))
        return len(after) == len(self._lines) and all(
            old.text == new.text or parse_requirement(new.text) or not parse_requirement(old.text)
            for old, new in zip(self._lines, after, strict=True)
        )

    def _line_at(self, offset: int) -> RequirementLine:
        number = bisect_right(self._starts, offset)
        return self._lines[number - 1] if number else RequirementLine("", offset, offset)

    def _verified(self, splices: list[Splice], first: Span) -> list[Splice]:
        starts = [splice.start for splice in splices]

        def goes(line: RequirementLine) -> bool:
            number = bisect_right(starts, line.start)
            return bool(number) and line.end <= splices[number - 1].end

        expected = [line.text for line in self._lines if not goes(line)]
        if [line.text for line in requirement_lines(self.after(splices).text)] == expected:
            return splices
        if len(splices) > 1:
            return self._verified(splices[:1], first)
        raise UnsafeEdit("the lines around it would be read otherwise without it", first)


class ConstraintsFile(RequirementsFile):
    def role_of(self, span: Span) -> Role | None:
        return "constrains" if self.is_own_line(span) else None
