"""The code that gives a setting its value, where that is no constant default."""

import ast
import operator
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from fork.audit.settings import Setting, UpstreamSettings, assignments, called, last_name, text_of

Function = ast.FunctionDef | ast.AsyncFunctionDef

HOLDS_SETTINGS = re.compile(r"(?i)conf|cfg|args|opts|option|setting|param|env")
_ASSIGNED = re.compile(
    r"""(?:\n[ \t]+\(?|, )(?:\w+\.)*(\w+)(?:\.(\w+)|\[["'](\w+)["']\])"""
    r"(?=(?:, [\w., ]+\)?|: [^=\n]+)? ?[-+*|/]{0,2}=[^=])"
)
_SET_BY_A_CALL = re.compile(r"""set(?:default|attr_{0,2})\(\s*(?:[\w.]+,\s*)?["'](\w+)""")
_CLASS = re.compile(r"class (\w+(?:\([^)]*)?)")

_HOLD_THEIR_ARGUMENT = ("get_args", "list", "tuple", "set", "frozenset", "sorted", "Choice")
_WRAPPERS = ("Optional", "Union", "Literal", "list", "List", "set", "Sequence", "SkipValidation")
_MAX_DEPTH = 12
Values = set[str] | None  # None: any, or it cannot be told


class Assigning(NamedTuple):
    """An assignment with its conditions, and what it reads. Comments and layout are left out."""

    lines: tuple[str, ...]
    place: str


class _Statement(NamedTuple):
    node: ast.stmt
    conditions: tuple[ast.expr, ...]


class Candidates(NamedTuple):
    """What a file may assign, by a look at its text."""

    own: set[str]  # on `self`
    others: set[str]
    classes: set[str]  # that it defines, with their bases

    @staticmethod
    def in_source(source: bytes) -> "Candidates":
        text, found = source.decode("latin-1"), Candidates(set(), set(), set())
        for holder, *names in _ASSIGNED.findall(text):
            if holder in ("self", "cls"):
                found.own.update(names)
            elif HOLDS_SETTINGS.search(holder):
                found.others.update(names)
        found.others.update(_SET_BY_A_CALL.findall(text))
        found.classes.update(x for head in _CLASS.findall(text) for x in re.findall(r"\w+", head))
        return found

    def has(self, name: str, owners: Collection[str]) -> bool:
        return name in self.others or (name in self.own and not self.classes.isdisjoint(owners))


def formula_of(setting: Setting, upstream: UpstreamSettings) -> Iterator[Assigning]:
    if setting.formula is not None:
        helpers = _helpers([setting.formula], None, setting.path, upstream)
        yield Assigning(
            (*helpers, f"{setting.label} = {ast.unparse(setting.formula)}"), setting.path
        )


def assigning_in(
    path: str, name: str, owners: Collection[str], upstream: UpstreamSettings
) -> Iterator[Assigning]:
    """`owners` are the classes that have the setting. Another's attribute is a mere namesake."""
    module = upstream.module(path)
    for function, owner in _functions(module.body if module else [], None):
        is_own = owner is not None and not {owner.name, *map(last_name, owner.bases)}.isdisjoint(
            owners
        )
        statements = list(_statements(function.body, ()))
        chosen = [x for x in statements if _sets(x.node, name, is_own=is_own)]
        if not chosen:
            continue
        wanted = _names_read(chosen)
        for each in reversed(statements):
            if each not in chosen and wanted & _names_written(each.node):
                chosen.append(each)
                wanted |= _names_read([each])
        chosen.sort(key=lambda each: each.node.lineno)
        nodes = [node for each in chosen for node in (each.node, *each.conditions)]
        lines = [
            *_helpers(nodes, owner, path, upstream),
            *_shown(chosen),
        ]
        yield Assigning(tuple(lines), f"{path}, in {function.name}")


def _functions(
    body: list[ast.stmt], owner: ast.ClassDef | None
) -> Iterator[tuple[Function, ast.ClassDef | None]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _functions(node.body, node)
        elif isinstance(node, Function):
            yield node, owner


def _statements(body: list[ast.stmt], conditions: tuple[ast.expr, ...]) -> Iterator[_Statement]:
    for node in body:
        if isinstance(node, ast.If):
            yield from _statements(node.body, (*conditions, node.test))
            yield from _statements(node.orelse, (*conditions, ast.UnaryOp(ast.Not(), node.test)))
            if not node.orelse and isinstance(node.body[-1], ast.Return):
                conditions = (*conditions, ast.UnaryOp(ast.Not(), node.test))
        elif isinstance(node, ast.Match):
            for case in node.cases:
                test = ast.Compare(
                    node.subject, [ast.Eq()], [ast.Name(ast.unparse(case.pattern), ast.Load())]
                )
                guards = [case.guard] if case.guard else []
                yield from _statements(case.body, (*conditions, test, *guards))
        elif hasattr(node, "body"):
            for part in (node, *getattr(node, "handlers", ())):
                for block in ("body", "orelse", "finalbody"):
                    yield from _statements(getattr(part, block, []), conditions)
        else:
            yield _Statement(node, conditions)


def _sets(node: ast.stmt, name: str, *, is_own: bool) -> bool:
    def holds_it(holder: ast.expr) -> bool:
        return (
            is_own
            if last_name(holder) in ("self", "cls")
            else bool(HOLDS_SETTINGS.search(last_name(holder)))
        )

    value = getattr(node, "value", None)
    if isinstance(value, ast.Call) and called(value) in ("setdefault", "setattr", "__setattr__"):
        holders = [getattr(value.func, "value", value.func), *value.args[:1]]
        return name in map(text_of, value.args[:2]) and any(map(holds_it, holders))
    if last_name(value) == name:
        return False  # it only hands the value on
    return any(
        (last_name(target) == name or text_of(getattr(target, "slice", None)) == name)
        and holds_it(target.value)
        for target in _targets(node)
        if isinstance(target, ast.Attribute | ast.Subscript)
    )


def _targets(node: ast.stmt) -> list[ast.expr]:
    targets = node.targets if isinstance(node, ast.Assign) else []
    targets = [node.target] if isinstance(node, ast.AnnAssign | ast.AugAssign) else targets
    return [x for each in targets for x in (each.elts if isinstance(each, ast.Tuple) else [each])]


def _names_written(node: ast.stmt) -> set[str]:
    return {target.id for target in _targets(node) if isinstance(target, ast.Name)}


def _names_read(statements: list[_Statement]) -> set[str]:
    nodes = (
        x for each in statements for top in (each.node, *each.conditions) for x in ast.walk(top)
    )
    return {x.id for x in nodes if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Load)}


def _helpers(
    nodes: Collection[ast.AST], owner: ast.ClassDef | None, path: str, upstream: UpstreamSettings
) -> Iterator[str]:
    """The constants, functions and methods of the same file that these read directly."""
    inner = [each for node in nodes for each in ast.walk(node)]
    on_self = {
        x.attr for x in inner if isinstance(x, ast.Attribute) and last_name(x.value) == "self"
    }
    found: dict[str, ast.AST] = {
        method.name: method
        for method, _ in _functions(owner.body if owner else [], None)
        if method.name in on_self
    }
    for name in {each.id for each in inner if isinstance(each, ast.Name)}:
        node, where = definition_of(name, path, upstream) or (None, "")
        if where == path and node and not isinstance(node, ast.ClassDef) and name != "logger":
            found[name] = node
    for name, node in sorted(found.items()):
        if isinstance(node, Function):
            yield f"def {name}():"
            working = (x for x in _statements(node.body, ()) if not isinstance(x.node, ast.Expr))
            yield from (f"    {line}" for line in _shown(working))
        else:
            yield f"{name} = {ast.unparse(node)}"


def _shown(statements: Iterable[_Statement]) -> Iterator[str]:
    open_conditions: list[str] = []
    for node, conditions in statements:
        lines = [f"if {ast.unparse(each)}:" for each in conditions]
        shared = len(list(takewhile(bool, map(operator.eq, open_conditions, lines))))
        indented = [f"{'    ' * depth}{x}" for depth, x in enumerate([*lines, ast.unparse(node)])]
        yield from indented[shared:]
        open_conditions = lines


def choices_of(setting: Setting, upstream: UpstreamSettings) -> Values:
    """In lower case, since enums are often looked up so."""
    domain = setting.domain
    if quoted := text_of(domain):  # an annotation
        try:
            domain = ast.parse(quoted.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError):
            return None
    return _values(domain, setting.path, upstream, 0) if domain else None


def _values(node: ast.AST, path: str, upstream: UpstreamSettings, depth: int) -> Values:
    def of_all(*nodes: ast.AST, where: str = path) -> Values:
        found = [_values(each, where, upstream, depth + 1) for each in nodes]
        return None if None in found else {x for each in found for x in each or ()}

    match node if depth < _MAX_DEPTH else None:
        case ast.Constant(value):
            return {str(value).lower()}
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return of_all(*items)
        case ast.Dict(keys) if all(keys):
            return of_all(*filter(None, keys))
        case ast.BinOp(left, ast.BitOr() | ast.Add(), right):
            return of_all(left, right)
        case ast.Starred(inner) | ast.Call(ast.Attribute(inner, "keys")):
            return of_all(inner)
        case ast.Subscript(kind, ast.Tuple([first, *_])) if last_name(kind) == "Annotated":
            return of_all(first)
        case ast.Subscript(kind, inner) if last_name(kind) in _WRAPPERS:
            return of_all(inner)
        case ast.Call(args=[first, *_]) as call if called(call) in _HOLD_THEIR_ARGUMENT:
            return of_all(first)
        case ast.ListComp(ast.Attribute(attr="value" | "name"), [each]) if not each.ifs:
            return of_all(each.iter)
        case ast.ClassDef(bases=bases, body=body) if any("Enum" in last_name(x) for x in bases):
            members = [(name, value) for each in body for name, value, _ in assignments(each)]
            values = (value.value for _, value in members if isinstance(value, ast.Constant))
            return {str(each).lower() for each in (*values, *(name for name, _ in members))}
        case ast.Name(name) if found := definition_of(name, path, upstream):
            return of_all(found[0], where=found[1])
    return None


def definition_of(
    name: str, path: str, upstream: UpstreamSettings, depth: int = 0
) -> tuple[ast.AST, str] | None:
    """What a module's name stands for, and the file that says so."""
    module = upstream.module(path) if depth < _MAX_DEPTH else None
    body = list(module.body) if module else []
    for node in body:
        body += node.body if isinstance(node, ast.If | ast.Try) else ()
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == name:
            return node, path
        if values := [value for known, value, _ in assignments(node) if known == name and value]:
            return values[0], path
        if type(node).__name__ == "TypeAlias" and last_name(vars(node)["name"]) == name:
            return vars(node)["value"], path  # Python 3.12's `type` statement
        for alias in node.names if isinstance(node, ast.ImportFrom) else ():
            if (alias.asname or alias.name) == name and isinstance(node, ast.ImportFrom):
                files = _files_of(node, path)
                found = (definition_of(alias.name, file, upstream, depth + 1) for file in files)
                return next(filter(None, found), None)
    return None


def _files_of(imported: ast.ImportFrom, path: str) -> list[str]:
    folders, names = path.split("/")[:-1], imported.module.split(".") if imported.module else []
    lengths = [len(folders) - imported.level + 1] if imported.level else range(len(folders) + 1)
    stems = ["/".join([*folders[: max(length, 0)], *names]) for length in lengths]
    return [stem + ending for stem in stems for ending in (".py", "/__init__.py")]
