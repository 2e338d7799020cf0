"""The settings that a Python file defines, found by parsing it and never by importing it."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from fork.git.trees import Tree
from fork.paths import Item
from fork.patterns import Pattern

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

_SCOPE_OR_NAME = re.compile(rb"\n([ \t]*)(?:(class|def|async def) |((?:\w+ = )*\w+)[ \t]*[:=])")
_QUOTED = re.compile(rb"""["'](?:[\w/-]*?--([\w-]+)|([A-Z][A-Z0-9_]+)["'])""")
_READ_FROM_ENV = re.compile(rb"""env\w*(?:\.\w+)?[(\[]\s*["'](\w+)""")
_NEGATED = re.compile(rb"/--([\w-]+)")
MODULES_KEPT = 24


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


def parse_python(source: str | bytes) -> ast.Module:
    """Raises SyntaxError for whatever this Python cannot parse."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError from error


def assignments(node: ast.AST) -> list[tuple[str, ast.expr | None, ast.expr | None]]:
    """Each plain name, with its value and its annotation."""
    if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
        return [(node.target.id, node.value, node.annotation)]
    if isinstance(node, ast.Assign):
        return [(x.id, node.value, None) for x in node.targets if isinstance(x, ast.Name)]
    return []


def last_name(node: object) -> str:
    """Of `a.b.c`, c."""
    return str(getattr(node, "attr", getattr(node, "id", "")))


def called(call: ast.Call) -> str:
    return last_name(call.func)


def keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((each.value for each in call.keywords if each.arg == name), None)


def text_of(node: ast.expr | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


class Sources:
    """Most files are the same at both tags, and are read once."""

    def __init__(self) -> None:
        self.names: dict[str, set[str]] = {}
        self.modules: dict[str, ast.Module] = {}  # the last few, since each takes megabytes
        self.unparsable: set[str] = set()
        self.settings: dict[tuple[str, str], list[Setting]] = {}


class UpstreamSettings:
    def __init__(self, tree: Tree, against: Collection[Pattern], sources: Sources) -> None:
        self.tree, self._sources, self._against = tree, sources, against

    @cached_property
    def files(self) -> dict[str, Item]:
        found = self.tree.matching(self._against).items()
        return {p: item for p, item in found if item.is_file and p.endswith((".py", ".pyi"))}

    @cached_property
    def paths_by_name(self) -> dict[str, list[str]]:
        """The files that may define each name, by a look at their text."""
        paths: dict[str, list[str]] = {}
        self.tree.fetch_blobs()
        for path, item in self.files.items():
            if item.oid not in self._sources.names:
                self._sources.names[item.oid] = set(_possible_names(self.source(path)))
            for name in self._sources.names[item.oid]:
                paths.setdefault(name, []).append(path)
        return paths

    def named(self, name: str) -> list[Setting]:
        paths = self.paths_by_name.get(name, ())
        return [each for path in paths for each in self.in_file(path) if each.name == name]

    def unparsed(self, name: str) -> list[str]:
        self.named(name)
        paths = self.paths_by_name.get(name, ())
        return [path for path in paths if self.files[path].oid in self._sources.unparsable]

    def in_file(self, path: str) -> list[Setting]:
        item, known = self.tree.get(path), self._sources.settings
        if item and (path, item.oid) not in known:
            module, known[path, item.oid] = self.module(path), []
            try:
                known[path, item.oid] += (
                    settings_in(module, path, self.source(path)) if module else ()
                )
            except RecursionError:
                self._sources.unparsable.add(item.oid)
        return known[path, item.oid] if item else []

    def module(self, path: str) -> ast.Module | None:
        """None if there is no such file, or this Python cannot parse it."""
        item, modules = self.tree.get(path), self._sources.modules
        if not (item and item.is_file) or item.oid in self._sources.unparsable:
            return None
        try:
            is_known = item.oid in modules
            modules[item.oid] = (
                modules.pop(item.oid) if is_known else parse_python(self.source(path))
            )
        except SyntaxError:
            self._sources.unparsable.add(item.oid)
        if len(modules) > MODULES_KEPT:
            del modules[next(iter(modules))]
        return modules.get(item.oid)

    def source(self, path: str) -> bytes:
        return self.tree.repo.objects.read(self._item(path).oid)

    def _item(self, path: str) -> Item:
        item = self.files.get(path) or self.tree.get(path)
        assert item
        return item


def _possible_names(source: bytes) -> Iterator[str]:
    """All that `settings_in` finds, and few others. Parsing every file would take a minute."""
    scopes: list[tuple[int, bool]] = []  # the indent of each, and whether it is a class
    for indent, scope, name in _SCOPE_OR_NAME.findall(b"\n" + source):
        # A name at the margin may stand in a string, so only a scope closes another.
        around = [each for each in scopes if each[0] < len(indent)]
        if scope:
            scopes = [*around, (len(indent), scope == b"class")]
        elif around and around[-1][1]:
            yield from name.decode().split(" = ")
    if b"--" in source or b"env" in source:
        found = [b"".join(groups) for groups in _QUOTED.findall(source)]
        found += _READ_FROM_ENV.findall(source) + _NEGATED.findall(source)
        yield from (as_identifier(name.decode()) for name in found)
