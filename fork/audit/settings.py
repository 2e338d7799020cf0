"""The settings that a Python file defines, found by parsing it and never by importing it."""

import ast
import warnings
from collections.abc import Iterator
from typing import NamedTuple

FIELD, FLAG, VARIABLE = "field", "flag", "environment variable"

_FLAG_MAKERS = ("add_argument", "addoption", "add_option", "option", "Option")
_SWITCHES = {"store_true": False, "store_false": True}
_FIELD_MAKERS = ("field", "Field", "ib", "attrib")
_CONSTANT_NODES = (
    ast.Constant,
    ast.UnaryOp,
    ast.BinOp,
    ast.List,
    ast.Tuple,
    ast.Set,
    ast.Dict,
    ast.unaryop,
    ast.operator,
    ast.Load,
)


class Setting(NamedTuple):
    name: str  # with _ for -
    kind: str
    owner: str  # the class of a field; empty otherwise
    default: str | None  # None unless it is a constant
    path: str
    line: int
    wording: str  # its type, default and description, by which a new name is recognised

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.name, self.kind, self.owner

    @property
    def label(self) -> str:
        if self.kind == FLAG:
            return "--" + self.name.replace("_", "-")
        return f"{self.owner}.{self.name}" if self.owner else self.name


def as_identifier(key: str) -> str:
    return key.lstrip("-").replace("-", "_")


def settings_in(source: bytes, path: str) -> list[Setting] | None:
    """In the file's order. None when this Python cannot parse it."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = ast.parse(source)
        reader = _Reader(module, path)
        found = list(reader.fields(module.body))
        if any(word in source for word in (b'"--', b"'--", b"env")):
            found += (
                setting for node in ast.walk(module) for setting in reader.flags_and_variables(node)
            )
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return sorted(found, key=lambda setting: setting.line)


class _Reader:
    def __init__(self, module: ast.Module, path: str) -> None:
        self.path = path
        self.constants = {
            name: value for node in module.body for name, value, _ in _assignments(node) if value
        }

    def fields(self, body: list[ast.stmt], owner: str = "") -> Iterator[Setting]:
        for node, following in zip(body, [*body[1:], None], strict=False):
            if isinstance(node, ast.ClassDef):
                yield from self.fields(node.body, node.name)
            elif isinstance(node, ast.If | ast.Try):
                yield from self.fields(node.body + node.orelse, owner)
            for name, value, annotation in _assignments(node) if owner else ():
                doc = _text(following.value) if isinstance(following, ast.Expr) else ""
                wording = " ".join(ast.unparse(part) for part in (annotation, value) if part)
                if isinstance(value, ast.Call) and _called(value) in _FIELD_MAKERS:
                    value = _keyword(value, "default") or next(iter(value.args), None)
                yield Setting(
                    name,
                    FIELD,
                    owner,
                    self._constant(value),
                    self.path,
                    node.lineno,
                    f"{wording} {doc}",
                )

    def flags_and_variables(self, node: ast.AST) -> Iterator[Setting]:
        def setting(
            name: str, kind: str, default: ast.expr | None, line: int, doc: str = ""
        ) -> Setting:
            constant = self._constant(default)
            return Setting(
                as_identifier(name), kind, "", constant, self.path, line, f"{constant} {doc}"
            )

        if isinstance(node, ast.Call):
            called, texts = _called(node), [_text(argument) for argument in node.args]
            if called in _FLAG_MAKERS:
                doc, default = _text(_keyword(node, "help")), _keyword(node, "default")
                if default is None and (action := _text(_keyword(node, "action"))) in _SWITCHES:
                    default = ast.Constant(_SWITCHES[action])
                flags = [
                    flag for text in texts for flag in text.split("/") if flag.startswith("--")
                ]
                yield from (setting(flag, FLAG, default, node.lineno, doc) for flag in flags)
                if variable := _text(_keyword(node, "envvar")):
                    yield setting(variable, VARIABLE, default, node.lineno, doc)
            elif (
                texts
                and texts[0].isidentifier()
                and (
                    _is_environ(getattr(node.func, "value", None))
                    or ("env" in called.lower() and texts[0].isupper())
                )
            ):
                default = node.args[1] if len(texts) > 1 else _keyword(node, "default")
                yield setting(texts[0], VARIABLE, default, node.lineno)
        elif (
            isinstance(node, ast.Subscript)
            and _is_environ(node.value)
            and isinstance(node.ctx, ast.Load)
            and _text(node.slice)
        ):
            yield setting(_text(node.slice), VARIABLE, None, node.lineno)
        elif (
            isinstance(node, ast.Compare) and _is_environ(node.comparators[0]) and _text(node.left)
        ):
            yield setting(_text(node.left), VARIABLE, None, node.lineno)

    def _constant(self, value: ast.expr | None) -> str | None:
        """A default that merely moved into a constant, or behind a call, has not changed."""
        if isinstance(value, ast.Name):
            value = self.constants.get(value.id)
        if value is None or not all(isinstance(node, _CONSTANT_NODES) for node in ast.walk(value)):
            return None
        return (
            None if isinstance(value, ast.Constant) and value.value is ... else ast.unparse(value)
        )


def _assignments(node: ast.stmt) -> list[tuple[str, ast.expr | None, ast.expr | None]]:
    if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
        return [(node.target.id, node.value, node.annotation)]
    if isinstance(node, ast.Assign):
        return [
            (target.id, node.value, None) for target in node.targets if isinstance(target, ast.Name)
        ]
    return []


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", getattr(call.func, "id", "")))


def _keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


def _text(node: ast.expr | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _is_environ(node: object) -> bool:
    return getattr(node, "attr", getattr(node, "id", "")) == "environ"
