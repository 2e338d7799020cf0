"""The keys that a file of the fork's sets, at any depth, with their lines and values."""

import ast
import builtins
import json
import re
import sys
import tomllib
from collections.abc import Iterator
from typing import NamedTuple

import yaml

from fork.audit import AuditRule
from fork.audit.settings import called, parse_python, text_of
from fork.findings import BadInput
from fork.parsing.text import TextFile

_SCRIPT = re.compile(r"(?:docker|container|make)file|\.(?:sh|bash|zsh|service|sbatch|slurm)$")
_SHEBANG = re.compile(r"#![^\n]*\b(?:(?:ba|z|da)?sh|(python))")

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


def uses_in(content: bytes, path: str) -> list[Use] | None:
    """The first of each key and value. None for a kind of file that is not read."""
    file, name = TextFile(content, path), path.rpartition("/")[2].lower()
    shebang = _SHEBANG.match(file.text)
    try:
        if name.endswith((".yaml", ".yml")):
            uses = list(_yaml_uses(file))
        elif name.endswith((".json", ".toml")):
            parsed = (json.loads if name.endswith(".json") else tomllib.loads)(file.text)
            uses = list(_nested_uses(file, parsed))
        elif name.endswith(".py") or (shebang and shebang[1]):
            uses = list(uses_in_python(file))
        elif {"env", "envrc"}.intersection(name.split(".")):
            uses = list(uses_in_commands(file.text, path, 1))
        elif shebang or _SCRIPT.search(name):  # whose own variables are in lower case
            found = uses_in_commands(file.text, path, 1)
            uses = [use for use in found if use.key.startswith("--") or use.key.isupper()]
        else:
            return None
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else getattr(error, "lineno", None)
        message = f"does not parse: {getattr(error, 'problem', None) or error}"
        raise BadInput(
            AuditRule.BAD_SETTINGS, message, "Mend it, or take it out of the audit.", path, line
        ) from None
    except SyntaxError:  # it may be for a newer Python than this one
        return None
    return sorted({use[:2]: use for use in reversed(uses)}.values(), key=lambda use: use.line)


def _yaml_uses(file: TextFile) -> Iterator[Use]:
    # By tokens, so that only scalar aliases expand, and any tag or number of documents will do.
    found: list[tuple[str, int, list[str]]] = []
    is_key, anchor, anchored = False, "", dict[str, str]()
    for token in yaml.scan(file.text.replace("\xa0", " ").replace("\t", "  "), yaml.SafeLoader):
        if isinstance(token, yaml.ScalarToken) and is_key:
            found.append((token.value, token.start_mark.line + 1, []))
        elif isinstance(token, yaml.ScalarToken) and found:
            found[-1][2].append(token.value)
            anchored[anchor] = token.value
        elif isinstance(token, yaml.AliasToken) and found and token.value in anchored:
            found[-1][2].append(anchored[token.value])
        anchor = token.value if isinstance(token, yaml.AnchorToken) else ""
        is_key = isinstance(token, yaml.KeyToken)
    for key, line, values in found:
        yield from _with_its_flags(Use(key, tuple(values), file.path, line))


def _nested_uses(file: TextFile, value: object) -> Iterator[Use]:
    for key, inner in value.items() if isinstance(value, dict) else ():
        items = inner if isinstance(inner, list) else [inner]
        values = tuple(str(each) for each in items if not isinstance(each, dict | list))
        yield from _with_its_flags(Use(key, values, file.path, _line_of(file, key)))
        yield from _nested_uses(file, inner)
    for inner in value if isinstance(value, list) else ():
        yield from _nested_uses(file, inner)


def _with_its_flags(use: Use) -> Iterator[Use]:
    """A value may be a command line, or a list of variables, as in a Compose file."""
    yield use
    if use.key in ("name", "environment"):  # Kubernetes and Compose name a variable so
        names = (each for each in use.values if re.fullmatch(r"[A-Z][A-Z0-9]*_\w+", each))
        yield from (Use(name, (), use.path, use.line) for name in names)
    yield from uses_in_commands(" ".join(use.values), use.path, use.line)


def _line_of(file: TextFile, key: str) -> int:
    found = re.search(rf"""(?<![\w-]){re.escape(key)}["']?\s*[:=.\]]""", file.text)
    return file.line_at(found.start()) if found else 1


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
