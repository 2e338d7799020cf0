"""Typed reading of a YAML file that collects every problem before it gives up."""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from fork.findings import BadInput, InvalidText, RuleId
from fork.parsing.text import Splice, TextFile
from fork.parsing.yaml_nodes import Node, parse_nodes
from fork.patterns import Pattern
from fork.wording import excerpt, nearest

T = TypeVar("T")


class Document:
    """Readers take None for an absent key, and return a harmless value after a problem."""

    def __init__(self, content: bytes, path: str, rule: RuleId, *, quickly: bool = False) -> None:
        self.file, self.rule = TextFile(content, path), rule
        self.root, self._problems = parse_nodes(self.file, rule, quickly=quickly)

    def problem(self, node: Node, message: str, hint: str) -> None:
        self._problems.append(self.rule.error(message, hint, self.file.path, node.line))

    def raise_problems(self) -> None:
        if self._problems:
            raise BadInput.of(sorted(self._problems, key=lambda problem: problem.line or 0))

    def named(self, node: Node | None) -> dict[str, Node]:
        """A mapping whose keys the user chooses."""
        if node is None or node.value is None:
            return {}
        if not isinstance(node.value, dict):
            self._expected(node, "'key: value' pairs")
            return {}
        return node.value

    def fields(
        self, node: Node | None, *, required: Sequence[str] = (), optional: Sequence[str] = ()
    ) -> dict[str, Node]:
        """A mapping with known keys."""
        found, valid = self.named(node), [*required, *optional]
        misspelt = []
        for name, value in found.items():
            if name not in valid:
                meant = nearest(name.lower(), valid, cutoff=0.5)
                misspelt += meant
                guess = "".join(f"Did you mean '{key}'? " for key in meant)
                hint = f"{guess}The keys here are: {', '.join(valid)}."
                self.problem(value.key or value, f"unknown key {excerpt(name)}", hint)
        if node is not None and (node.value is None or isinstance(node.value, dict)):
            for name in required:
                if name not in misspelt and (name not in found or found[name].value is None):
                    self.problem(
                        node.key or node, f"'{name}' is missing", f"Give '{name}:' a value."
                    )
        return found

    def items(self, node: Node | None) -> list[Node]:
        """A list. A single value counts as a list of one."""
        if node is None or node.value is None:
            return []
        return node.value if isinstance(node.value, list) else [node]

    def text(self, node: Node | None, default: str = "") -> str:
        if node is None or node.value is None:
            return default
        if not isinstance(node.value, str):
            self._expected(node, "one value (in quotes, if it starts with '{' or '[')")
            return default
        return node.value

    def choice(self, node: Node | None, choices: Collection[str], default: str) -> str:
        chosen = self.text(node, default).lower()
        if node is None or chosen in choices:
            return chosen
        self._expected(node, " or ".join(f"'{choice}'" for choice in choices))
        return default

    def shaped(self, node: Node | None, shape: str, what: str) -> str:
        """`shape` is a regular expression, and `what` says it in words."""
        text = self.text(node)
        if node and not re.fullmatch(shape, text):
            self.problem(node, f"{excerpt(text)} is not {what}", f"Write {what}.")
        return text

    def seconds(self, node: Node | None, default: float) -> float:
        text = self.text(node)
        if re.fullmatch(r"[0-9]{1,7}(\.[0-9]+)?", text) and float(text) > 0:
            return float(text)
        if node is not None and text:
            self._expected(node, "a number of seconds")
        return default

    def patterns(self, node: Node | None) -> tuple[Pattern, ...]:
        found = []
        for item in self.items(node):
            try:
                found.append(Pattern.parse(self.text(item)))
            except InvalidText as error:
                self.problem(item, str(error), error.hint)
        return tuple(found)

    def replace_scalar(self, node: Node, value: str) -> Splice:
        """Rewrites one value in place, in quotes if it had or needs them. Its anchor stays."""
        written = self.file.text[node.start : node.end].rstrip()
        bare = re.sub(r"\A(?:[&!]\S*\s+)*", "", written)
        start, end = node.start + len(written) - len(bare), node.start + len(written)
        if bare.startswith("'") and value.isprintable():
            return Splice(start, end, "'" + value.replace("'", "''") + "'")
        return Splice(start, end, scalar(value, quoted=bare.startswith('"')))

    def scalar_at(self, *keys: str) -> Node:
        """Where the value is written: for an alias, at its anchor."""
        node = self.root
        for key in keys:
            node = self.named(node)[key]
        return node.anchored or node

    def _expected(self, node: Node, what: str) -> None:
        subject = excerpt(str(node.key.value)) if node.key else "this"
        found = f", not {excerpt(node.value)}" if isinstance(node.value, str) else ""
        self.problem(node, f"{subject} takes {what}{found}", f"Write {what} here.")


# Takes None for an absent key. `Document.text` and `Document.patterns` are readers too.
Reader = Callable[[Document, Node | None], T]


@dataclass(frozen=True)
class Key(Generic[T]):
    """A key at the top of the config. `config[KEY]` is what its reader made of it."""

    name: str
    read: Reader[T]
    # By a name for each, the settings that a reviewer must see first when they change.
    summary: Callable[[T], Mapping[str, str]] = lambda _: {}
    has_placeholders: bool = False  # {tag} and {version}, which a fork on a branch cannot fill


def record(
    make: Callable[..., T],
    required: Mapping[str, Reader[object]],
    optional: Mapping[str, Reader[object]] | None = None,
) -> Callable[[Document, Node], T]:
    """A mapping with these keys. `make` gets their values in order, and then the line.

    For a key that is one such mapping, `list_of(record(...))` reads none or one."""
    readers = {**required, **(optional or {})}

    def read(document: Document, node: Node) -> T:
        found = document.fields(node, required=list(required), optional=list(optional or ()))
        return make(*(readers[name](document, found.get(name)) for name in readers), node.line)

    return read


def list_of(read: Callable[[Document, Node], T]) -> Reader[tuple[T, ...]]:
    return lambda document, node: tuple(read(document, item) for item in document.items(node))


def by_name(read: Callable[[Document, str, Node], T]) -> Reader[tuple[T, ...]]:
    """A mapping whose keys the user chooses."""
    return lambda document, node: tuple(read(document, *x) for x in document.named(node).items())


def seconds(default: float) -> Reader[float]:
    return lambda document, node: document.seconds(node, default)


def pattern_template(document: Document, node: Node | None) -> str:
    """A pattern that may hold placeholders."""
    if node and isinstance(node.value, str):
        document.patterns(node)
    return document.text(node)


def scalar(value: str, *, quoted: bool = False) -> str:
    """A value as YAML that reads back the same, in a block or in a flow."""
    is_plain = re.fullmatch(r"[\w./][\w./+=@:-]*(?<!:)", value, re.ASCII) and value != "null"
    if is_plain and not quoted:
        return value
    return "".join(
        each if each.isprintable() else each.encode("unicode_escape").decode()
        for each in json.dumps(value, ensure_ascii=False)
    )
