"""A pin in shell code. It is read only as far as words: whatever is not plain gets loosened."""

import re
import shlex
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

from fork.manifests.python import parse_requirement
from fork.parsing.text import Splice
from fork.pins.files.plain import (
    PlainFile,
    Role,
    Span,
    UnsafeEdit,
    line_end,
    line_start,
    lines_with_comment,
)
from fork.pins.mentions import as_requirement, without_comments
from fork.shell import is_shell_code

_WORD = r"""(?:[^\s"'\\;&|()<>`]|\\[^\r\n]|"(?:[^"\\]|\\.)*"|'[^']*')+"""
_TOKEN = re.compile(rf"(?s)\\[ \t]*\r?\n|({_WORD}|[;&|]+|\S)")
_BETWEEN_COMMANDS = ("&&", "||", ";", "|")
_PIP_INSTALL = re.compile(
    r"(?:RUN(?: --\S+)* |then |do |else |- |run: |sudo )*@?"
    r"(?:(?:python[\d.]* -m )?pip[\d.]*|uv pip) install"
)
# Under any other option the package may go elsewhere, or come from another index.
_FLAG = re.compile(
    r"-[Uqvy]+|--(?:upgrade|quiet|verbose|yes|system|break-system-packages|no-cache(?:-dir)?"
    r"|no-input|no-compile|no-install-recommends|disable-pip-version-check|root-user-action=\w+)"
)
_SOURCES = ("-r", "-e", "--requirement", "--editable")
_CONSTRAINTS = ("-c", "--constraint")
_PACKAGE = re.compile(r"""["']?[A-Za-z./][^$`]*""")
# With these, a package may be in another environment, or be needed before upstream's arrive.
_NOT_THE_DEFAULT = re.compile(
    r"\bactivate\b|\b(?:PIP|UV)_(?:TARGET|PREFIX|ROOT|USER|PYTHON|NO_BUILD_ISOLATION)\b"
    r"|\b(?:PIP|UV)_\w*(?:INDEX|FIND_LINKS)|\bpip[\d.]* config\b|\b(?:uv|pdm|pipenv) sync\b"
    r"|\bpoetry install\b|--no-(?:deps|(?:build-)?isolation)|\bsetup\.py\b"
)
# A build runs these without naming them.
_BUILD_TOOL = re.compile(r"(?:cython|cmake|ninja|setuptools|wheel|pip|pybind11|meson|maturin)\b")
_SPECIAL = set("<>;&|()#")

_OTHER_ESCAPE = re.compile(r"(?im)^#\s*escape\s*=\s*`")
_HEREDOC = re.compile(r""""[^"]*"|'[^']*'|(?<![^\s\d])<<-?[ \t]*["']?([A-Za-z_][\w.-]*)["']?""")
_RUN = re.compile(r"(?i)\s*(?:ONBUILD\s+)?RUN(?:\s+--\S+)*")
_RUNS_ITS_HEREDOC = re.compile(r"\s*(?:(?:/\S*/)?(?:ba)?sh(?:\s+-\w+)*\s*|<<-?\s*\S+\s*){1,2}")


class Word(NamedTuple):
    text: str
    start: int
    end: int


class Install(NamedTuple):
    """A `pip install` into the default place, of which every word is understood."""

    words: list[Word]
    packages: list[Word]
    is_whole_line: bool


class Script(PlainFile):
    logical_line = re.compile(r"(?m)^(?:.*\\\r?\n)*.*")
    may_end_sooner = False  # under `set -e`, the last command of a chain counts otherwise

    @cached_property
    def code(self) -> str:
        return without_comments(self.text)

    def role_of(self, span: Span) -> Role | None:
        install, requirement = self._install_at(span), as_requirement(span.pin.spec)
        if not (install and requirement and _argument(install, span)) or self._is_elsewhere:
            return None
        # A later line may run it, before upstream's requirements are installed.
        stem = requirement.name.partition("-")[0]  # huggingface-hub gives huggingface-cli
        return None if stem in self._uses or _BUILD_TOOL.match(requirement.name) else "installs"

    def without_specs(self, spans: Sequence[Span]) -> list[Splice]:
        by_command: dict[int, list[Span]] = {}
        for span in spans:
            if install := self._install_at(span):
                by_command.setdefault(install.words[0].start, []).append(span)
        splices = []
        for going in by_command.values():
            install = self._install_at(going[0])
            assert install
            if len(going) < len(install.packages):
                splices += [x for span in going for x in self._without_argument(install, span)]
            else:
                splices += self.without_command(install, going[0])
        return splices

    def without_command(self, install: Install, span: Span) -> list[Splice]:
        """In a script, what surrounds a command may need it."""
        return []

    def without_block(self, block: Span) -> list[Splice]:
        splices = [*self._joining(block), Splice(block.start, block.end)]
        after = type(self)(self.after(splices))
        if not self.is_whole_without(block, after):
            raise UnsafeEdit("the code around its block cannot do without it", block)
        if after._installs_of_nothing() > self._installs_of_nothing():
            raise UnsafeEdit("without its block, an install would have nothing to install", block)
        return splices

    def is_whole_without(self, block: Span, after: "Script") -> bool:
        return can_lose_lines(self.text, block.start, block.end, after.text)

    def loosened(self, span: Span) -> Splice | None:
        self._require_no_hash(span)
        return super().loosened(span)

    def _require_no_hash(self, span: Span) -> None:
        if re.search(r"--hash[= ]", self.code[span.end : self._line_at(span.start)[1]]):
            advice = "Move the hashed requirements to a file that is compiled."
            raise UnsafeEdit("its hashes would not fit another version", span, advice)

    def as_written(self, span: Span, text: str) -> str:
        self._require_no_hash(span)
        word = next((x for x in self._words_at(span.start) if x.end >= span.end), None)
        old = self.text[span.start : span.end]
        before = self.text[word.start : span.start] if word and word.start <= span.start else '"'
        if not re.search("""["']""", before) and not self._is_in_a_string(span):
            is_whole = not before and word and word.end == span.end
            is_several_words = is_whole and not _SPECIAL & set(text)
            needs_quotes = re.search(r"\s", text) or _SPECIAL & set(text)
            return shlex.quote(text) if needs_quotes and not is_several_words else text
        if before not in ("'", '"') or self._is_in_a_string(span):
            if _SPECIAL & set(text) - set(old):
                advice = "Put the spec in quotes of a kind that the new text lacks."
                raise UnsafeEdit(f"a shell would not read {text} as one word here", span, advice)
            return text
        return super().as_written(span, text)

    def takes(self, splices: Sequence[Splice]) -> bool:
        return True  # `spelled` has kept each to its word

    def _is_in_a_string(self, span: Span) -> bool:
        """That began on an earlier line."""
        return bool(self.code.count('"', 0, self._line_at(span.start)[0]) % 2)

    @cached_property
    def _is_elsewhere(self) -> bool:
        return _NOT_THE_DEFAULT.search(self.code) is not None

    @cached_property
    def _uses(self) -> set[str]:
        """The first part of each word that is not a package being installed."""
        installed = self._installs.keys()
        words = re.finditer(r"([^\W_]+)[\w-]*", self.code)
        return {x[1].lower() for x in words if installed.isdisjoint((x.start(), x.start() - 1))}

    @cached_property
    def _lines(self) -> list[tuple[int, int]]:
        return [found.span() for found in self.logical_line.finditer(self.code)]

    def _line_at(self, offset: int) -> tuple[int, int]:
        return self._lines[bisect_right(self._lines, (offset, len(self.code))) - 1]

    @cached_property
    def _words(self) -> dict[tuple[int, int], list[Word]]:
        return {
            line: [Word(x[1], *x.span()) for x in _TOKEN.finditer(self.code, *line) if x[1]]
            for line in self._lines
        }

    def _words_at(self, offset: int) -> list[Word]:
        return self._words[self._line_at(offset)]

    @cached_property
    def _commands(self) -> list[tuple[list[Word], bool]]:
        """Each with whether it is all of its line."""
        found = []
        for words in self._words.values():
            parts = groupby(words, lambda word: word.text in _BETWEEN_COMMANDS)
            commands = [list(part) for is_operator, part in parts if not is_operator]
            found += [(command, command == words) for command in commands]
        return found

    @cached_property
    def _installs(self) -> dict[int, Install]:
        """By where each of their packages starts."""
        installs = (_read_install(*command) for command in self._commands)
        return {word.start: each for each in installs if each for word in each.packages}

    def _install_at(self, span: Span) -> Install | None:
        install = self._installs.get(span.start) or self._installs.get(span.start - 1)
        return None if self._is_in_a_string(span) else install

    def _without_argument(self, install: Install, span: Span) -> list[Splice]:
        word = _argument(install, span)
        assert word
        previous = install.words[install.words.index(word) - 1]
        top, bottom = line_start(self.text, word.start), line_end(self.text, word.end)
        comment = lines_with_comment(self.text, top, bottom, span).start
        if "#" not in self.text[previous.end : comment]:
            return [Splice(previous.end, word.end)]
        is_alone = self.text[top:bottom].split() == [word.text, "\\"]
        return [Splice(comment, bottom)] if is_alone else []

    def _joining(self, block: Span) -> list[Splice]:
        """Within a command or a chain, a block must hold whole arguments or whole commands."""
        before, inside = self.code[: block.start].rstrip(), self.code[block.start : block.end]
        after, inside = self.code[block.end :].lstrip(), inside.strip()
        if not inside:
            return []
        (end_before, end_inside), opens = map(_ending, (before, inside)), _opening(inside)
        if (end_before.goes_on, end_before.operator) == (end_inside.goes_on, end_inside.operator):
            is_in_a_command = end_before.goes_on and not end_before.operator
            if not is_in_a_command or (opens and _opening(after)) or _are_arguments(before, inside):
                return []
        if end_inside[:2] == ("", True) and end_before.operator == _opening(after) == "&&":
            at = before.rindex("&&")
            return [Splice(len(before[:at].rstrip(" ")), at + 2)]  # the next line has one too
        if self.may_end_sooner and end_before.goes_on and not end_inside.goes_on:
            is_a_link = bool(opens) != bool(end_before.operator)
            operators = {opens, end_before.operator} - {"", "&&", ";"}
            if (is_a_link or _are_arguments(before, inside)) and not operators:
                return [Splice(len(before) - end_before.length, len(before))]
        raise UnsafeEdit("its block holds only a part of a command", block)

    def _installs_of_nothing(self) -> int:
        total = 0
        for words, _ in self._commands:
            texts = [word.text for word in words]
            if "install" in texts:
                rest = texts[texts.index("install") :]
                total += not any(
                    _PACKAGE.fullmatch(text) and not _may_take_a_value(option)
                    for option, text in pairwise(rest)
                )
        return total


class CommandLines(Script):
    """A Makefile, or text of an unknown kind."""

    def is_whole_without(self, block: Span, after: Script) -> bool:
        above = self.code[: block.start].rstrip()
        if not above.endswith("\\"):
            return PlainFile.can_lose(self, block)
        start, end = after._line_at(len(above) - 1)
        return not after.code.startswith("\t", start) or is_shell_code(after.code[start:end])

    def as_written(self, span: Span, text: str) -> str:
        is_command = re.search(r"\sinstall\s", self.code[slice(*self._line_at(span.start))])
        return (Script if is_command else PlainFile).as_written(self, span, text)

    def takes(self, splices: Sequence[Splice]) -> bool:
        return self.is_like(self.after(splices))


def can_lose_lines(code: str, start: int, end: int, after: str) -> bool:
    """By bash's own reading. Within a string or a here-document, only requirements can go."""
    lines, spoilt = code[start:end], f"{code[:start]}) (\n{code[start:]}"
    is_data, after = is_shell_code(spoilt.replace("\r\n", "\n")), after.replace("\r\n", "\n")
    return is_shell_code(after) and (not is_data or are_requirements(lines))


def are_requirements(lines: str) -> bool:
    return all(map(parse_requirement, filter(str.strip, without_comments(lines).splitlines())))


def _read_install(words: list[Word], is_whole_line: bool) -> Install | None:
    texts = [word.text for word in words]
    first = texts.index("install") + 1 if "install" in texts else 0
    if not _PIP_INSTALL.fullmatch(" ".join(texts[:first])):
        return None
    packages, option = [], ""
    for word in words[first:]:
        if not option and word.text in (*_SOURCES, *_CONSTRAINTS):
            option = word.text
            continue
        if _PACKAGE.fullmatch(word.text):
            packages += [word] * (option not in _CONSTRAINTS)
        elif option or not _FLAG.fullmatch(word.text):
            return None
        option = ""
    return Install(words, packages, is_whole_line)


def _argument(install: Install, span: Span) -> Word | None:
    """The word that is the pin, with its marker if it has one."""
    word = next((x for x in install.packages if 0 <= span.start - x.start <= 1), None)
    if word is None or not parse_requirement(word.text.strip("\"'")):
        return None
    return None if install.words[install.words.index(word) - 1].text in _SOURCES else word


class _Ending(NamedTuple):
    operator: str
    goes_on: bool
    length: int


def _ending(code: str) -> _Ending:
    found = re.search(r"\s*(&&|\|\|?|;(?=\s*\\))?\s*(\\)?\Z", code[-200:])
    assert found, "it may be empty"
    return _Ending(found[1] or "", bool(found[1] or found[2]), len(found[0]))


def _opening(code: str) -> str:
    return found[0] if (found := re.match(r"&&|\|\|?|;", code)) else ""


def _are_arguments(before: str, inside: str) -> bool:
    """Whole ones: no option is parted from its value."""
    words = [found[1] for found in _TOKEN.finditer(inside + "\n") if found[1]]
    last_before = before.removesuffix("\\").split()[-1]
    if not words or any(word[0] in _SPECIAL for word in words) or _may_take_a_value(words[-1]):
        return False
    return words[0].startswith("-") or not _may_take_a_value(last_before)


def _may_take_a_value(word: str) -> bool:
    is_option = word.startswith("-") and "=" not in word
    return is_option and not _FLAG.fullmatch(word) and word not in _SOURCES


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

    def as_written(self, span: Span, text: str) -> str:
        here = self._instruction_at(span.start)
        is_shell = here and here.keyword in ("RUN", "CMD", "ENTRYPOINT") and span.start < here.end
        is_variable = here and here.keyword in ("ARG", "ENV") and re.search(r"\s", text)
        return (Script if is_shell or is_variable else PlainFile).as_written(self, span, text)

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
