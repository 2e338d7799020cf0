"""The settings that a Python file defines, found by parsing it and never by importing it."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from fork.audit.syntax import assignments, called, keyword, last_name, text_of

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
    domain: ast.expr | None = None  # its annotation or its `choices`
    formula: ast.expr | None = None  # its default, if that is no constant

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


def settings_in(module: ast.Module, path: str, source: bytes) -> list[Setting]:
    """In the file's order."""
    reader = _Reader(module, path)
    found = list(reader.fields(module.body))
    if any(word in source for word in (b'"--', b"'--", b"env")):
        found += (each for node in ast.walk(module) for each in reader.flags_and_variables(node))
    return sorted(found, key=lambda setting: setting.line)


class _Reader:
    def __init__(self, module: ast.Module, path: str) -> None:
        self.path = path
        self.constants = {
            name: value for node in module.body for name, value, _ in assignments(node) if value
        }

    def fields(self, body: list[ast.stmt], owner: str = "") -> Iterator[Setting]:
        for node, following in zip(body, [*body[1:], None], strict=False):
            if isinstance(node, ast.ClassDef):
                yield from self.fields(node.body, node.name)
            elif isinstance(node, ast.If | ast.Try):
                yield from self.fields(node.body + node.orelse, owner)
            for name, value, annotation in assignments(node) if owner else ():
                doc = text_of(following.value) if isinstance(following, ast.Expr) else ""
                wording = " ".join(ast.unparse(part) for part in (annotation, value) if part)
                factory = None
                if isinstance(value, ast.Call) and called(value) in _FIELD_MAKERS:
                    factory = keyword(value, "default_factory")
                    value = keyword(value, "default") or next(iter(value.args), None)
                yield Setting(
                    name,
                    FIELD,
                    owner,
                    self._constant(value),
                    self.path,
                    node.lineno,
                    f"{wording} {doc}",
                    annotation,
                    None if self._constant(value) else value or factory,
                )

    def flags_and_variables(self, node: ast.AST) -> Iterator[Setting]:
        def setting(
            name: str, kind: str, default: ast.expr | None, line: int, doc: str = ""
        ) -> Setting:
            constant = self._constant(default)
            found = Setting(
                as_identifier(name), kind, "", constant, self.path, line, f"{constant} {doc}"
            )
            return found._replace(domain=_choices(node), formula=None if constant else default)

        if isinstance(node, ast.Call):
            function, texts = called(node), [self._text(argument) for argument in node.args]
            if function in _FLAG_MAKERS:
                doc, default = text_of(keyword(node, "help")), keyword(node, "default")
                if default is None and (action := text_of(keyword(node, "action"))) in _SWITCHES:
                    default = ast.Constant(_SWITCHES[action])
                flags = [
                    flag for text in texts for flag in text.split("/") if flag.startswith("--")
                ]
                yield from (setting(flag, FLAG, default, node.lineno, doc) for flag in flags)
                if variable := text_of(keyword(node, "envvar")):
                    yield setting(variable, VARIABLE, default, node.lineno, doc)
            elif (
                texts
                and texts[0].isidentifier()
                and (
                    _is_environ(getattr(node.func, "value", None))
                    or ("env" in function.lower() and texts[0].isupper())
                )
            ):
                default = node.args[1] if len(texts) > 1 else keyword(node, "default")
                yield setting(texts[0], VARIABLE, default, node.lineno)
        elif (
            isinstance(node, ast.Subscript)
            and _is_environ(node.value)
            and isinstance(node.ctx, ast.Load)
            and self._text(node.slice)
        ):
            yield setting(self._text(node.slice), VARIABLE, None, node.lineno)
        elif (
            isinstance(node, ast.Compare)
            and _is_environ(node.comparators[0])
            and self._text(node.left)
        ):
            yield setting(self._text(node.left), VARIABLE, None, node.lineno)

    def _text(self, node: ast.expr) -> str:
        return text_of(self.constants.get(node.id) if isinstance(node, ast.Name) else node)

    def _constant(self, value: ast.expr | None) -> str | None:
        """A default that merely moved into a constant, or behind a call, has not changed."""
        if isinstance(value, ast.Name):
            value = self.constants.get(value.id)
        if value is None or not all(isinstance(node, _CONSTANT_NODES) for node in ast.walk(value)):
            return None
        return (
            None if isinstance(value, ast.Constant) and value.value is ... else ast.unparse(value)
        )


def _choices(node: ast.AST) -> ast.expr | None:
    if not isinstance(node, ast.Call):
        return None
    positional = node.args[2] if "choice" in called(node) and len(node.args) > 2 else None
    return keyword(node, "choices") or keyword(node, "type") or positional


def _is_environ(node: object) -> bool:
    return last_name(node) == "environ"
