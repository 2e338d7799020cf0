"""What every kind of file offers, and what can be said of text of an unknown kind."""

import ast
import configparser
import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, TypeVar

from fork.manifests.python import (
    FOR_DEVELOPERS,
    RequirementLine,
    parse_requirement,
    requirement_lines,
)
from fork.parsing.text import Splice, TextFile, split_lines
from fork.pins.format import Pin
from fork.pins.mentions import (
    mentions_of,
    package_of,
    requirements_by_name,
    requirements_in,
    times_named,
    without_comments,
)
from fork.wording import normalised

T = TypeVar("T")

# What a pin does where it stands: it installs nothing, or plainly installs into the default place.
Role = Literal["constrains", "installs"]

_PYTHON = re.compile(r"[\w.-]+(?:[ \t]*\[[^\]]*\])?(.*)")
_CONDA_BUILD = re.compile(r"(?:=[\w.*+]+)?")
_RECIPE_BUILD = re.compile(r"(?m)(?:=[\w.*+]+| +[\w.*+]+(?=[ \t\r]*(?:#|$)))?")
_SYSTEM = re.compile(r"(?:[\w-]+::)?[A-Za-z][\w.+-]*(?::\w+)?(=\d[\w.:~+*=-]*)")  # apt, apk, conda
_BY_OPTION = re.compile(r"[\w.-]+( +(?:--version|--vers|-v)[ =]+[\w.=~^+-]+)")  # cargo, gem
_DIGEST = re.compile(r"\S+:[\w.-]+(@sha256:[0-9a-f]+)")
_AT_VERSION = re.compile(r"@?[\w./-]+(@[\w.^~+-]+)")
_INSTALLS = re.compile(r"\b(?:install|add|create)\b|^\s*-\s*\S*\Z")
_GOES_ON = re.compile(r"[.+,-]?[$*{]|,?[<>!=~]=?[$\d{]")
_NOT_PROSE = re.compile(
    r"(?i)#!|\b(?:spdx|copyright|licen[cs]ed?|fork-pin|shellcheck)\b|^\W*(?:syntax|escape|check) *="
)
_OF_A_PIN = re.compile(r"(?i)\d\.\d|\b(?:pin|pinned|until|temporar\w+|workaround)\b")
_BARE_NAME = re.compile(r"""(?m)^[ \t-]*["']?([A-Za-z][\w.-]*)["',\\ \t\r]*$""")
# Under these, the file says where a package comes from, and not just that it does.
_OTHER_INDEX = re.compile(r"-[if]|--(?:(?:extra-)?index-url|find-links|no-binary)")


class Span(NamedTuple):
    """Where a pin's spec, or its block with the marker lines, stands."""

    start: int
    end: int
    pin: Pin
    upstreams_lines: frozenset[str] = frozenset()  # of an `edit` file, less their indent
    may_replace_upstreams: bool = False  # there, a line of upstream's that names it is gone


class UnsafeEdit(Exception):
    def __init__(self, reason: str, span: Span, advice: str = "") -> None:
        super().__init__(reason)
        self.span, self.advice, self.line = span, advice, 1


class PlainFile:
    """Methods that return splices may deal with only some of the spans, and are called again."""

    def __init__(self, file: TextFile) -> None:
        self.file, self.text = file, file.text

    def after(self, splices: Iterable[Splice]) -> TextFile:
        return TextFile(self.file.edited(splices), self.file.path)

    def specs(self, pin: Pin) -> list[Span]:
        return [Span(each.start, each.end, pin) for each in mentions_of(pin, self.file)]

    def copies(self, span: Span) -> list[Span]:
        """Other places that must change with it."""
        return []

    def place_of(self, span: Span) -> object:
        """By which the same mention is known in another version of the file."""
        return self.file.lines()[self.file.line_at(span.start) - 1].strip()

    def lines_naming(self, name: str, role: Role | None) -> list[str]:
        """Those whose place a pin of that package could take."""
        lines = zip(self.file.lines(), split_lines(without_comments(self.text)), strict=True)
        return [line for line, code in lines if times_named(name, code)]

    def role_of(self, span: Span) -> Role | None:
        """None: nothing shows what its line means without it, so it can only be loosened."""
        return None

    def without_specs(self, spans: Sequence[Span]) -> list[Splice]:
        """For spans that have a role."""
        return []

    def loosened(self, span: Span) -> Splice | None:
        """Without its version. None where such text needs one."""
        leading = _logical_line_before(without_comments(self.text), span.start)
        return without_version(self.text, span.start, span.end, leading, self.is_listed(span))

    def is_listed(self, span: Span) -> bool:
        """Whether it stands in a list of packages."""
        return False

    def without_block(self, block: Span) -> list[Splice]:
        if not self.can_lose(block):
            raise UnsafeEdit("the lines around its block cannot do without it", block)
        return [Splice(block.start, block.end)]

    def can_lose(self, block: Span) -> bool:
        code = without_comments(self.text)
        before, inside, after = (
            code[: block.start],
            code[block.start : block.end],
            code[block.end :],
        )
        before, inside, after = (re.sub(r"(?m)^\s*//.*", "", x) for x in (before, inside, after))
        if not inside.strip():
            return True
        depth = min(map(len, re.findall(r"(?m)^[ \t]*(?=\S)", inside)))
        following = re.search(r"(?m)^[ \t]*(?=\S)", after)
        last, prior = inside.rstrip()[-1], before.rstrip()[-1:]
        return (
            is_balanced(inside)
            and (last == "\\") == (prior == "\\")
            and not (prior == "," and last != "," and ".json" in self.file.path)
            and not (following and len(following[0]) > depth)  # they would join the line above
            and self.is_like(self.after([Splice(block.start, block.end)]))
        )

    def as_written(self, span: Span, text: str) -> str:
        """The text as it must be written in the spec's place."""
        leading = _logical_line_before(self.text, span.start)  # it may be shell code
        quote, old = self.text[span.start - 1 : span.start], self.text[span.start : span.end]
        if quote in ("'", '"'):
            is_sound = quote in old or quote not in text.replace(f"\\{quote}", "")
        else:
            is_sound = not (
                re.search(r"\binstall\s", leading) and set(text) & set("<>;&|") - set(old)
            )
        if not is_sound:
            advice = "Put the spec in quotes of a kind that the new text lacks."
            raise UnsafeEdit(f"a shell would not read {text} as one word here", span, advice)
        return text

    def takes(self, splices: Sequence[Splice]) -> bool:
        """Whether the file keeps its form under these replacements."""
        return self.is_like(self.after(splices)) and all(
            _punctuation(self.text[start:end]) == _punctuation(text) for start, end, text in splices
        )

    def is_like(self, edited: TextFile) -> bool:
        return _parses(edited) or not _parses(self.file)


def is_balanced(text: str) -> bool:
    pairs = all(
        text.count(opening) == text.count(closing) for opening, closing in ("()", "[]", "{}")
    )
    return pairs and not text.count('"') % 2


def is_part_of(part: object, whole: object) -> bool:
    """Whether data has only lost keys and items."""
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and is_part_of(value, whole[key]) for key, value in part.items())
    if isinstance(part, list) and isinstance(whole, list):
        rest = iter(whole)
        return all(any(is_part_of(item, other) for other in rest) for item in part)
    return part == whole


def keeps_commands(part: object, whole: object) -> bool:
    """Whether no command that stays lost an argument, and no step its command."""
    if isinstance(part, dict) and isinstance(whole, dict):
        is_stripped = whole.keys() & {"run", "uses", "script"} - part.keys() and "name" in part
        return not is_stripped and all(keeps_commands(part[key], whole[key]) for key in part)
    if isinstance(part, list) and isinstance(whole, list) and part != whole:
        if any(isinstance(x, str) and (x[:1] == "-" or x == "install") for x in part):
            return False
        return all(any(is_part_of(x, y) and keeps_commands(x, y) for y in whole) for x in part)
    return True


def outline(data: object) -> object:
    """Its nesting, without the keys and values."""
    if isinstance(data, dict | list):
        items = data.values() if isinstance(data, dict) else data
        return type(data), [outline(item) for item in items]
    return None


def apart(splices: Iterable[tuple[Splice, T]]) -> list[tuple[Splice, T]]:
    """Those that cannot affect each other."""
    chosen: list[tuple[Splice, T]] = []
    for pair in splices:
        if not chosen or chosen[-1][0].end < pair[0].start:
            chosen.append(pair)
    return chosen


def _logical_line_before(text: str, offset: int) -> str:
    return re.sub(r"\\\r?\n\s*", " ", text[max(offset - 2000, 0) : offset]).rpartition("\n")[2]


def _punctuation(text: str) -> tuple[bool, int]:
    return is_balanced(text), text.count("'") % 2


def _parses(file: TextFile) -> bool:
    try:
        if file.path.endswith(".py"):
            ast.parse(file.text)
        elif file.path.endswith(".json"):
            json.loads(file.text)
        elif file.path.endswith((".cfg", ".ini")):
            try:
                configparser.ConfigParser(interpolation=None).read_string(file.text)
            except configparser.Error:
                return False
    except (SyntaxError, ValueError, RecursionError):
        return False
    return True


def without_version(
    text: str, start: int, end: int, leading: str, is_listed: bool
) -> Splice | None:
    """`leading` is the command so far. None where a name alone would mean something else."""
    spec = text[start:end]
    requirement = next(iter(requirements_in(spec, in_comments=True)), None)
    if requirement and requirement.start == 0 and (found := _PYTHON.match(spec[: requirement.end])):
        is_item = leading.strip() == "-"
        build = (_RECIPE_BUILD if is_item else _CONDA_BUILD).match(text, start + requirement.end)
        assert build, "it may be empty"
        return (
            None
            if _GOES_ON.match(text, build.end())
            else Splice(start + found.start(1), build.end())
        )
    if _GOES_ON.match(text, end):
        return None
    is_installed = is_listed or _INSTALLS.search(leading)
    versioned = is_installed and (_SYSTEM.fullmatch(spec) or _BY_OPTION.fullmatch(spec))
    if found := _DIGEST.fullmatch(spec) or versioned:
        build = _CONDA_BUILD.match(text, end)
        assert build, "it may be empty"
        return Splice(start + found.start(1), build.end())
    if found := _AT_VERSION.fullmatch(spec):
        if re.search(r"(?i)\bgo[)}]? (?:install|run|get)\b", leading):
            return Splice(start + found.start(1), end, "@latest")
        if re.search(r"\b(?:npm|npx|yarn|pnpm|bun|uvx|cargo)\b", leading):
            return Splice(start + found.start(1), end)
    return None


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def line_end(text: str, offset: int) -> int:
    """After the line break."""
    return text.find("\n", offset) + 1 or len(text)


def lines_with_comment(text: str, start: int, end: int, span: Span, opener: str = "#") -> Splice:
    """`start` and `end` are those of whole lines."""
    top = start
    while top:
        line = text[line_start(text, top - 1) : top].strip()
        is_prose = line.startswith(opener) and line.strip(opener + " -=")
        if not is_prose or _NOT_PROSE.search(line) or line in span.upstreams_lines:
            break
        top = line_start(text, top - 1)
    above = text[line_start(text, top - 1) : top] if top else "the file's start"
    stands_alone = not above.strip() and not text[end : line_end(text, end)].strip()
    return Splice(top if _belongs(text[top:start], span.pin, text, stands_alone) else start, end)


def _belongs(comment: str, pin: Pin, text: str, stands_alone: bool) -> bool:
    if not comment or (len(pin.reason.split()) > 2 and pin.reason in comment):
        return bool(comment)
    names = {pin.name, package_of(pin.spec) or pin.name}
    words = {normalised(word) for word in re.findall(r"\w(?:[\w.-]*\w)?", comment)}
    others = (words & _packages_in(text)) - set(map(normalised, names))
    if any(times_named(name, comment) for name in names):
        return stands_alone or not others
    return stands_alone and not others and _OF_A_PIN.search(comment) is not None


@lru_cache(maxsize=4)
def _packages_in(text: str) -> set[str]:
    bare = set(map(normalised, _BARE_NAME.findall(text))) - {"else", "done", "then", "do"}
    return bare | requirements_by_name(text).keys()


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

    def as_written(self, span: Span, text: str) -> str:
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
