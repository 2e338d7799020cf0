"""Every documented rule has a test that names it."""

import ast
import re

from harness import ROOT


def literals():
    """Whole strings only, so that neither a comment nor a longer id counts."""
    return {
        node.value
        for file in (ROOT / "tests").rglob("test_*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Constant)
    }


def test_each_rule_is_named_by_a_test():
    rules = set(re.findall(r"(?m)^### (\S+)$", (ROOT / "docs/rules.md").read_text()))
    assert rules
    assert sorted(rules - literals()) == []
