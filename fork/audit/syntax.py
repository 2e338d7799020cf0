"""Small questions about Python's syntax tree."""

import ast
import warnings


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
