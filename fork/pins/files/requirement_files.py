"""A pin in a requirements or constraints file."""

import re
from bisect import bisect_right
from collections.abc import Sequence

from fork.model.ranges import parse_requirement
from fork.model.requirement_lines import RequirementLine, requirement_lines
from fork.model.text import Splice, TextFile
from fork.pins.files.comments import lines_with_comment
from fork.pins.files.plain import PlainFile, Span, UnsafeEdit

_HASH = re.compile(r"\s--hash[= ]")
# What pip-compile and uv write below a requirement.
_VIA = re.compile(r"[ \t]+# via\b.*\n?(?:[ \t]+#  .*\n?)*")
_DIRECT = re.compile(r"-[rc] \S+|\S+ \((?:\S*/)?(?:pyproject\.toml|setup\.py|setup\.cfg)\S*\)")
_LOCK_AGAIN = "Take the pin out of what the file is compiled from, and lock it again."


class RequirementsFile(PlainFile):
    def __init__(self, file: TextFile) -> None:
        super().__init__(file)
        self._lines = list(requirement_lines(self.text))
        self._starts = [line.start for line in self._lines]
        self._hashed = sum(bool(_HASH.search(line.text)) for line in self._lines)

    def without_specs(self, spans: Sequence[Span]) -> list[Splice]:
        splices = []
        for span in spans:
            line = self._line_at(span.start)
            rest = re.match(r"\s*(?:\Z|[;#\\]|--hash)", self.text[span.end : line.end])
            if not rest or self.text[line.start : span.start].strip() or span.end > line.end:
                raise UnsafeEdit("it is not a requirement on a line of its own", span)
            self._require_direct(line, span)
            via = _VIA.match(self.text, line.end)
            end = via.end() if via else line.end
            splices.append(lines_with_comment(self.text, line.start, end, span))
        return self._verified(splices, spans[0])

    def without_blocks(self, spans: Sequence[Span]) -> list[Splice]:
        for span in spans:
            first, last = (bisect_right(self._starts, at - 1) for at in (span.start, span.end))
            for line in self._lines[first:last]:
                self._require_direct(line, span)
        return self._verified([Splice(span.start, span.end) for span in spans], spans[0])

    def spelled(self, span: Span, text: str) -> str:
        if _HASH.search(self._line_at(span.start).text):
            raise UnsafeEdit("its hashes would not fit another version", span, _LOCK_AGAIN)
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

    def _require_direct(self, line: RequirementLine, span: Span) -> None:
        """Once any requirement has a hash, pip wants a line for all that it installs."""
        if self._hashed < 2 or not _HASH.search(line.text):
            return
        via = _VIA.match(self.text, line.end)
        sources = re.sub(r"[ \t]+#(?: via)?", "", via[0]).split("\n") if via else []
        sources = [source.strip() for source in sources if source.strip()]
        if not sources or not all(map(_DIRECT.fullmatch, sources)):
            reason = "the file is hashed, and pip refuses it if another package needs this one"
            raise UnsafeEdit(reason, span, _LOCK_AGAIN)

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
