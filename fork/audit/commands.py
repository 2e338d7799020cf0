"""The flags and variables that shell code sets, and the keyword arguments in Python."""

import ast
import builtins
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from fork.audit.syntax import called, parse_python, text_of
from fork.model.text import TextFile

_VALUE = r"""(?:"[^"\n]*"|'[^'\n]*'|[^\s"',;&|\\\])]+)"""
_NEXT_WORD = r"""(?:,[ \t]*|(?:[ \t]|\\\r?\n)+)(?![ \t]*["']?-)"""
_SETTING = re.compile(
    rf"""(?:(?<![^\s"'\[(,])|(?<=:[+-]))(?P<flag>--[A-Za-z][\w.-]*)"""
    rf"""(?P<arguments>={_VALUE}|["']?(?:{_NEXT_WORD}{_VALUE})+)?"""
    rf"""|(?<![^\s"';(])(?P<variable>[A-Z][A-Z0-9_]+)=(?P<value>{_VALUE})?"""
    rf"""|\$\{{(?P<defaulted>[A-Z][A-Z0-9_]+):?=(?P<default>[^}}\n]*)"""
    rf"""|\bexport[ \t]+(?P<exported>[A-Z][A-Z0-9_]+)(?![\w=]|[ \t]+=)"""
    rf"""|^[ \t]*(?:export[ \t]+)?(?P<first>[A-Za-z_][\w-]*)"""
    rf"""[ \t]*=[ \t]*(?P<given>{_VALUE})?""",
    re.MULTILINE,
)
_FALLBACK = re.compile(r"\$\{\w+:?[-=](.*)\}")
_STRING_OR_COMMENT = re.compile(r""""[^"\n]*"|'[^'\n]*'|(?<!\S)(#.*)""")
# Their flags are their own, even where upstream has one of the same name.
_OTHER_PROGRAMS = re.compile(
    r"(?:^|(?<=[;&|(`])|\b(?:RUN|sudo|then|do|else|if|uv)(?= )|(?<= -m))[ \t]*"
    r"(?:(?:pip3?|apt(?:-get)?|apk|dnf|yum|conda|npm) (?:install|add)|curl|wget|git|tar"
    r"|useradd|COPY|ADD|FROM|HEALTHCHECK)\s(?:\\\r?\n|[^\n;&|)`])*",
    re.MULTILINE,
)
_FLAGS_OF_RUN = re.compile(r"(?<=RUN)(?:\s+--\S+)+")


class Use(NamedTuple):
    key: str  # as the fork wrote it
    values: tuple[str, ...]
    path: str
    line: int


def uses_in_commands(text: str, path: str, first_line: int) -> Iterator[Use]:
    def blanked(found: re.Match[str]) -> str:
        return re.sub(r".", " ", found[0])

    code = _STRING_OR_COMMENT.sub(lambda found: blanked(found) if found[1] else found[0], text)
    code = _OTHER_PROGRAMS.sub(blanked, _FLAGS_OF_RUN.sub(blanked, code))
    code = re.sub(r"(?m)^([ \t]*ENV[ \t]+\w+)[ \t]+(?!=)", r"\1=", code)  # Docker's older form
    line, counted = first_line, 0
    for found in _SETTING.finditer(code):
        line, counted = line + code.count("\n", counted, found.start()), found.start()
        keys = found.group("flag", "variable", "defaulted", "exported", "first")
        given = next(filter(None, found.group("value", "default", "given")), "")
        words = re.findall(_VALUE, (found["arguments"] or " ")[1:]) + [given] * bool(given)
        values = (_FALLBACK.sub(r"\1", word.strip("\"'")) for word in words)
        yield Use(next(filter(None, keys)), tuple(values), path, line)


def uses_in_python(file: TextFile) -> Iterator[Use]:
    def use(key: str, value: ast.expr, line: int) -> Use:
        items = value.elts if isinstance(value, ast.List | ast.Tuple) else [value]
        constants = [str(item.value) for item in items if isinstance(item, ast.Constant)]
        members = [x.attr for x in items if isinstance(x, ast.Attribute) and x.attr.isupper()]
        return Use(key, (*constants, *members), file.path, line)

    for node in ast.walk(parse_python(file.text)):
        if isinstance(node, ast.Call):
            keywords = () if _is_pythons_own(node) else node.keywords
            yield from (use(each.arg, each.value, each.lineno) for each in keywords if each.arg)
            if (
                called(node) in ("setdefault", "putenv")
                and len(node.args) == 2
                and text_of(node.args[0])
            ):
                yield use(text_of(node.args[0]), node.args[1], node.lineno)
        elif isinstance(node, ast.Dict):
            pairs = zip(node.keys, node.values, strict=True)
            yield from (
                use(text_of(key), x, key.lineno) for key, x in pairs if key and text_of(key)
            )
        elif isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Subscript):
            if key := text_of(target.slice):
                yield use(key, node.value, node.lineno)
        elif isinstance(node, ast.List | ast.Tuple):
            words = [text_of(item) or "$" for item in node.elts]
            if any(word.startswith("--") for word in words):
                yield from uses_in_commands(" ".join(words), file.path, node.lineno)
        elif isinstance(node, ast.Constant) and re.match(r"[^\n]* --\w", text_of(node)):
            yield from uses_in_commands(text_of(node), file.path, node.lineno)


def _is_pythons_own(call: ast.Call) -> bool:
    if isinstance(call.func, ast.Name):
        return call.func.id != "dict" and call.func.id in vars(builtins)
    module = getattr(getattr(call.func, "value", None), "id", "")
    return module in sys.stdlib_module_names and module != "dataclasses"
