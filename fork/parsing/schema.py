"""Typed reading of a YAML file that collects every problem before it gives up."""

import json
import re
from collections.abc import Collection, Sequence

from fork.findings import BadInput, InvalidText, Rule
from fork.parsing.text import Splice, TextFile
from fork.parsing.yaml_nodes import Node, parse_nodes
from fork.patterns import Pattern
from fork.wording import excerpt, nearest


class Document:
    """Readers take None for an absent key, and return a harmless value after a problem."""

    def __init__(self, content: bytes, path: str, rule: Rule, *, quickly: bool = False) -> None:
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


def scalar(value: str, *, quoted: bool = False) -> str:
    """A value as YAML that reads back the same, in a block or in a flow."""
    is_plain = re.fullmatch(r"[\w./][\w./+=@:-]*(?<!:)", value, re.ASCII) and value != "null"
    if is_plain and not quoted:
        return value
    return "".join(
        each if each.isprintable() else each.encode("unicode_escape").decode()
        for each in json.dumps(value, ensure_ascii=False)
    )
