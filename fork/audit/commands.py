"""The flags and variables that shell code sets, and the keyword arguments in Python."""

import ast
import builtins
import re
from collections.abc import Iterator
from typing import NamedTuple

from fork.audit.syntax import called, parse_python, text_of
from fork.model.text import TextFile

_VALUE = r"""(?:"[^"\n]*"|'[^'\n]*'|[^\s"',;&|\\\])]+)"""
_SETTING = re.compile(
    rf"""(?<![^\s"'\[(,])(?P<flag>--[A-Za-z][\w.-]*)"""
    rf"""(?:(?:=|["']?,?(?:[ \t]|\\\r?\n)+(?!["']?-))(?P<argument>{_VALUE}))?"""
    rf"""|(?<![^\s"'])(?P<variable>[A-Z][A-Z0-9_]+)=(?P<value>{_VALUE})?"""
    rf"""|^[ \t]*(?:export[ \t]+)?(?P<first>[A-Za-z_][\w-]*)"""
    rf"""[ \t]*=[ \t]*(?P<given>{_VALUE})?""",
    re.MULTILINE,
)
_COMMENT = re.compile(r"(?m)(?<!\S)#.*")
# Their flags are their own, even where upstream has one of the same name.
_OTHER_PROGRAMS = re.compile(
    r"(?<![\w./-])(?:(?:pip3?|apt(?:-get)?|apk|dnf|yum|conda|npm) (?:install|add)|curl|wget|git|tar"
    r"|useradd|COPY|ADD|FROM|HEALTHCHECK)\s(?:\\\r?\n|[^\n;&|])*|RUN(?:\s+--\S+)+"
)


class Use(NamedTuple):
    key: str  # as the fork wrote it
    values: tuple[str, ...]
    path: str
    line: int


def uses_in_commands(text: str, path: str, first_line: int) -> Iterator[Use]:
    def blanked(found: re.Match[str]) -> str:
        return re.sub(r".", " ", found[0])

    code = _OTHER_PROGRAMS.sub(blanked, _COMMENT.sub(blanked, text))
    code = re.sub(r"(?m)^([ \t]*ENV[ \t]+\w+)[ \t]+(?!=)", r"\1=", code)  # Docker's older form
    line, counted = first_line, 0
    for found in _SETTING.finditer(code):
        line, counted = line + code.count("\n", counted, found.start()), found.start()
        key = found["flag"] or found["variable"] or found["first"]
        value = found["argument"] or found["value"] or found["given"]
        yield Use(key, (value.strip("\"'"),) if value else (), path, line)


def uses_in_python(file: TextFile) -> Iterator[Use]:
    def use(key: str, value: ast.expr, line: int) -> Use:
        items = value.elts if isinstance(value, ast.List | ast.Tuple) else [value]
        constants = (str(item.value) for item in items if isinstance(item, ast.Constant))
        return Use(key, tuple(constants), file.path, line)

    for node in ast.walk(parse_python(file.text)):
        if isinstance(node, ast.Call) and (
            called(node) == "dict" or called(node) not in vars(builtins)
        ):
            yield from (
                use(each.arg, each.value, each.lineno) for each in node.keywords if each.arg
            )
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
        elif isinstance(node, ast.List) and any(text_of(x).startswith("--") for x in node.elts):
            words = (text_of(item) or "$" for item in node.elts)
            yield from uses_in_commands(" ".join(words), file.path, node.lineno)
