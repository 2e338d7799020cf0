"""YAML as nodes that know their place, with every scalar as typed and limits on size."""

import re
from bisect import bisect_left
from collections.abc import Callable
from itertools import accumulate, count
from typing import Any, NamedTuple

import yaml

from fork.findings import BadInput, Finding, Rule, RuleId
from fork.parsing.text import CONFLICT_MARKER, TextFile, split_lines
from fork.wording import excerpt

MAX_BYTES = 256 << 10
MAX_DEPTH = 32
MAX_NODES = 50_000  # counted with aliases expanded

_TAB_WIDTHS = (2, 4, 8)
_BREAKS = "\x85\u2028\u2029"  # which end a line in YAML 1.1, but in no editor
_PASTED = f"\xa0\u202f{_BREAKS}"  # spaces, except inside a quoted or block scalar
_BLANKS = f" \t{_PASTED}"
_PASTED_SPACE = re.compile(f"[{_PASTED}]")
_ANCHOR_AND_TAG = re.compile(r"(?:(?:[&!]\S*|#[^\r\n]*)\s+)*")


class Node(NamedTuple):
    value: "str | list[Node] | dict[str, Node] | None"
    line: int
    start: int = 0  # offsets into the file's text
    end: int = 0
    key: "Node | None" = None  # for a mapping's value
    anchored: "Node | None" = None  # for an alias

    def plain(self) -> object:
        if isinstance(self.value, dict):
            return {name: node.plain() for name, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value


def parse_nodes(
    file: TextFile, rule: RuleId, *, quickly: bool = False
) -> tuple[Node, list[Finding]]:
    """The root, and a finding for each duplicate key. Raises when the text is not YAML.

    `quickly` uses libyaml where it is installed, whose errors are worded less well. It reads
    a pasted space as a plain one even inside quotes."""
    lines = file.lines()
    if markers := [n for n, line in enumerate(lines, 1) if CONFLICT_MARKER.match(line.rstrip())]:
        message, hint = "a merge conflict marker is left here", "Resolve the conflict."
        raise BadInput.of(rule.error(message, hint, file.path, n) for n in markers)
    try:
        return _Builder(file.path, rule, lines, _spaced, quickly).build()
    except BadInput:
        if "\t" not in file.text:
            raise
    return _parse_with_tabs(file.path, rule, lines)


def _spaced(text: str) -> str:
    return _PASTED_SPACE.sub(" ", text)


def _parse_with_tabs(path: str, rule: RuleId, lines: list[str]) -> tuple[Node, list[Finding]]:
    """YAML forbids tabs. Accept them when every tab width that parses gives one result."""
    readings, failures = [], []
    for width in _TAB_WIDTHS:

        def untab(line: str, width: int = width) -> str:
            line = _spaced(line)
            body = line.lstrip(" \t")
            return line[: len(line) - len(body)].expandtabs(width) + body.replace("\t", " ")

        try:
            readings.append(_Builder(path, rule, lines, untab).build())
        except BadInput as failure:
            failures.append(failure)
    if not readings:
        raise failures[0]
    if any(root.plain() != readings[0][0].plain() for root, _ in readings):
        number = next(n for n, line in enumerate(lines, 1) if "\t" in line)
        message = "tabs and spaces are mixed, so the nesting is ambiguous"
        raise BadInput(rule, message, "Indent with spaces.", path, number)
    return readings[0]


def _indent_of(text: str) -> int:
    """Of its first line that is not blank."""
    line = next(line for line in split_lines(text) if line.strip(" \t\r\n"))
    return len(line) - len(line.lstrip(" "))


class _Builder:
    def __init__(
        self,
        path: str,
        rule: RuleId,
        lines: list[str],
        tidy: Callable[[str], str],
        quickly: bool = False,
    ) -> None:
        self.path, self.rule, self.tidy = path, rule, tidy
        tidied = [tidy(line) for line in lines]
        self.text, self.written = "".join(tidied), "".join(lines)
        self.starts = [0, *accumulate(map(len, lines))]
        self.tidied_starts = [0, *accumulate(map(len, tidied))]
        self.growth = [len(new) - len(old) for old, new in zip(lines, tidied, strict=True)] + [0]
        is_native = quickly and yaml.__with_libyaml__
        self.is_tidied = not quickly and self.text != self.written
        self.events = yaml.parse(self.text, yaml.CSafeLoader if is_native else yaml.SafeLoader)
        self.anchors: dict[str, tuple[Node, int]] = {}
        self.size = 0
        self.duplicates: list[Finding] = []

    def build(self) -> tuple[Node, list[Finding]]:
        root = Node(None, 1)
        try:
            for event in self.events:
                if isinstance(event, yaml.NodeEvent):
                    node = self._node(event, 0)
                    if root.value is not None and node.value is not None:
                        raise self._error("a second document starts here", "Keep one.", node.line)
                    root = node if root.value is None else root
        except yaml.MarkedYAMLError as error:
            line = min(error.problem_mark.line + 1 if error.problem_mark else 1, len(self.growth))
            hint = "Check the indentation, and put quotes around a value with * { } : or #."
            raise self._error(f"is not valid YAML: {error.problem}", hint, line) from None
        except yaml.reader.ReaderError as error:
            line = self.text.count("\n", 0, error.position) + 1
            raise self._error("holds a control character", "Remove it.", line) from None
        except (ValueError, OverflowError):
            raise self._error("holds an invalid escape", "Use single quotes.", 1) from None
        return root, self.duplicates

    def _node(self, event: yaml.Event, depth: int) -> Node:
        assert isinstance(event, yaml.NodeEvent)
        line, start = self._place(event.start_mark)
        size_before = self.size
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                message = f"{excerpt(f'*{event.anchor}')} is read as an alias, and none is defined"
                raise self._error(message, "Put quotes around the value.", line)
            node, size = self.anchors[event.anchor]
            self._grow(size, depth, line)
            return Node(node.value, line, start, self._place(event.end_mark)[1], anchored=node)
        self._grow(1, depth, line)
        if isinstance(event, yaml.ScalarEvent):
            if re.search("[\0\ud800-\udfff]", event.value):
                raise self._error("holds an invalid escape", "Remove it.", line)
            is_null = not event.style and event.value in ("", "~", "null")
            end = self._place(event.end_mark)[1]
            node = Node(None if is_null else event.value, line, start, end)
            if event.style and self.is_tidied:
                node = node._replace(value=self._as_written(event.value, node))
        else:
            node = self._collection(event, Node(None, line, start), depth)
        if event.anchor:
            self.anchors[event.anchor] = node, self.size - size_before
        return node

    def _as_written(self, tidied: str, node: Node) -> str:
        """Reads a quoted or block scalar again, with no more than its indent tidied."""
        written = _ANCHOR_AND_TAG.sub("", self.written[node.start : node.end], count=1)
        first, *rest = split_lines(written)
        if first.startswith(("'", '"')):
            rest = [" " + line.lstrip(_BLANKS) for line in rest]
        elif tidied.strip(" \t\n"):
            indent = _indent_of("".join(map(self.tidy, rest))) - _indent_of(tidied)
            first = re.sub("[0-9]", "", first.split()[0]) + "1\n"
            rest = [" " + self._without_indent(line, indent) for line in rest]
        else:
            return tidied
        # Characters that the value does not hold stand in for those that the parser would fold.
        unused = (chr(n) for n in count(0xF0000) if chr(n) not in tidied)
        masks = "".join(next(unused) for _ in _BREAKS)
        text = "".join([first, *rest]).translate(str.maketrans(_BREAKS, masks))
        try:
            value: str = yaml.load(text, yaml.BaseLoader)
        except yaml.YAMLError:
            raise self._error("holds an invalid escape", "Use single quotes.", node.line) from None
        return value.translate(str.maketrans(masks, _BREAKS))

    def _without_indent(self, line: str, indent: int) -> str:
        body = line.lstrip(_BLANKS)
        lead = line.removesuffix(body)
        cut = bisect_left(range(len(lead)), indent, key=lambda n: len(self.tidy(lead[:n])))
        is_pasted = _PASTED_SPACE.search(lead, 0, cut)  # and then so is any deeper indent
        return (_spaced(lead) if is_pasted else lead)[cut:] + body

    def _collection(self, opening: yaml.Event, place: Node, depth: int) -> Node:
        assert isinstance(opening, yaml.CollectionStartEvent)
        children = []
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            children.append(self._node(event, depth + 1))
        # A block's closing event sits at the next token, past any comments.
        is_flow = opening.flow_style or not children
        end = self._place(event.end_mark)[1] if is_flow else children[-1].end
        if isinstance(opening, yaml.SequenceStartEvent):
            return place._replace(value=children, end=end)
        return place._replace(value=self._pair_up(children), end=end)

    def _pair_up(self, children: list[Node]) -> dict[str, Node]:
        mapping: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key.value, str):
                hint = "Put quotes around a value that starts with '{' or '['."
                raise self._error("a key must be plain text", hint, key.line)
            if key.value == "<<" and isinstance(value.value, dict):
                merged |= value.value
            elif first := mapping.get(key.value):
                message = (
                    f"{excerpt(key.value)} repeats the key on line {(first.key or first).line}"
                )
                self.duplicates += self._error(message, "Keep one of them.", key.line).findings
            else:
                mapping[key.value] = value._replace(key=key)
        return merged | mapping

    def _grow(self, nodes: int, depth: int, line: int) -> None:
        self.size += nodes
        if depth > MAX_DEPTH or self.size > MAX_NODES:
            message = f"nests deeper than {MAX_DEPTH} levels, or holds over {MAX_NODES:,} values"
            raise BadInput(Rule.OVER_LIMIT, message, "Simplify it.", self.path, line)

    def _place(self, mark: Any) -> tuple[int, int]:
        index = min(mark.line, len(self.growth) - 1)
        column = mark.index - self.tidied_starts[index]  # `mark.column` leaves out U+FEFF
        return index + 1, self.starts[index] + max(column - self.growth[index], 0)

    def _error(self, message: str, hint: str, line: int) -> BadInput:
        return BadInput(self.rule, message, hint, self.path, line)
