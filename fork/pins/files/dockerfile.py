"""A pin in a Dockerfile."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from fork.core.shell import is_shell_code
from fork.model.text import Splice
from fork.pins.files.comments import line_end, line_start, lines_with_comment
from fork.pins.files.plain import PlainFile, Role, Span
from fork.pins.files.shell import Install, Script, are_requirements, can_lose_lines

_OTHER_ESCAPE = re.compile(r"(?im)^#\s*escape\s*=\s*`")
_HEREDOC = re.compile(r""""[^"]*"|'[^']*'|(?<![^\s\d])<<-?[ \t]*["']?([A-Za-z_][\w.-]*)["']?""")
_RUN = re.compile(r"(?i)\s*(?:ONBUILD\s+)?RUN(?:\s+--\S+)*")
_RUNS_ITS_HEREDOC = re.compile(r"\s*(?:(?:/\S*/)?(?:ba)?sh(?:\s+-\w+)*\s*|<<-?\s*\S+\s*){1,2}")


class Instruction(NamedTuple):
    keyword: str
    start: int
    body: int  # where its here-documents start; its end, if it has none
    end: int


class Dockerfile(Script):
    # Docker drops the empty and the comment lines within an instruction, before any shell runs.
    logical_line = re.compile(r"(?m)^(?:.*\\[ \t]*\r?\n(?:[ \t]*\r?\n)*)*.*")
    may_end_sooner = True

    @cached_property
    def instructions(self) -> list[Instruction]:
        return [] if _OTHER_ESCAPE.search(self.text) else list(self._read_instructions())

    def role_of(self, span: Span) -> Role | None:
        """Upstream's requirements need not be in an earlier stage."""
        here = self._instruction_at(span.start)
        if not here or here.keyword != "RUN":
            return None
        is_last_stage = all(x.keyword != "FROM" for x in self.instructions if x.start > here.start)
        return super().role_of(span) if is_last_stage else None

    def without_command(self, install: Install, span: Span) -> list[Splice]:
        here = self._instruction_at(span.start)
        if not (here and install.is_whole_line and here.start == install.words[0].start):
            return []
        return [lines_with_comment(self.text, line_start(self.text, here.start), here.end, span)]

    def is_whole_without(self, block: Span, after: Script) -> bool:
        assert isinstance(after, Dockerfile)
        first, last = self._instruction_at(block.start), self._instruction_at(block.end - 1)
        held = [x.keyword for x in self.instructions if block.start <= x.start < block.end]
        if not (first or last):
            following = next((x.keyword for x in self.instructions if x.start >= block.end), "FROM")
            return bool(self.instructions) and ("FROM" not in held or following == "FROM")
        if held or not first or not (now := after._instruction_at(first.start)):
            return False
        command = self._command(first)
        if block.start < first.body:
            return command is None or is_shell_code(after._command(now) or "(")
        if command is None or not _RUNS_ITS_HEREDOC.fullmatch(command):
            return first == last and are_requirements(self.text[block.start : block.end])
        start, end = block.start - first.body, block.end - first.body
        return first == last and can_lose_lines(self._body(first), start, end, after._body(now))

    def spelled(self, span: Span, text: str) -> str:
        here = self._instruction_at(span.start)
        is_shell = here and here.keyword in ("RUN", "CMD", "ENTRYPOINT") and span.start < here.end
        is_variable = here and here.keyword in ("ARG", "ENV") and re.search(r"\s", text)
        return (Script if is_shell or is_variable else PlainFile).spelled(self, span, text)

    def _instruction_at(self, offset: int) -> Instruction | None:
        return next((x for x in self.instructions if x.start <= offset < x.end), None)

    def _command(self, instruction: Instruction) -> str | None:
        """Of a RUN, as its shell gets it."""
        code = self.code[instruction.start : instruction.body]
        keyword = _RUN.match(code := re.sub(r"\\[ \t]*\r?\n(?:[ \t]*\r?\n)*", "", code))
        return code[keyword.end() :].rstrip() if keyword else None

    def _body(self, instruction: Instruction) -> str:
        return self.text[instruction.body : line_start(self.text, instruction.end - 1)]

    def _read_instructions(self) -> Iterator[Instruction]:
        text, at = self.text, 0
        while keyword := re.compile(r"\S+").search(self.code, at):
            line = self.logical_line.match(self.code, line_start(text, keyword.start()))
            assert line, "it may be empty"
            name, body = keyword[0].upper(), line_end(text, line.end())
            at = body
            for word in _HEREDOC.findall(line[0]) if name in ("RUN", "COPY", "ADD") else ():
                closing = re.compile(rf"(?m)^\t*{re.escape(word)}\r?$").search(text, at)
                at = at if not word else line_end(text, closing.end()) if closing else len(text)
            yield Instruction(name, keyword.start(), body, at)
