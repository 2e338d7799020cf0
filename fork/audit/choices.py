"""The values that a setting admits: those of a `Literal`, an enum, or `choices`."""

import ast

from fork.audit.settings import Setting
from fork.audit.syntax import assignments, called, last_name, text_of
from fork.audit.upstream_settings import UpstreamSettings

_HOLD_THEIR_ARGUMENT = ("get_args", "list", "tuple", "set", "frozenset", "sorted", "Choice")
_WRAPPERS = ("Optional", "Union", "Literal", "list", "List", "set", "Sequence", "SkipValidation")
_MAX_DEPTH = 12

Values = set[str] | None  # None: any, or it cannot be told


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
