"""Shell code as tokens that know their place in the grammar, so that two versions compare."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

NAME, WORD, REDIRECT = "name", "word", "redirect"  # NAME: the first word of a command
OPENING, END = "opening", "end"  # of an instruction, a script or a YAML value
ITEM, OPAQUE = "item", "opaque"  # of a list that is no command; text that is not read
CONDITION = "condition"

_PARSER = Parser(Language(tree_sitter_bash.language()))
# The parser groups these otherwise than a shell does, so only their operators count.
_FLAT = ("program", "list", "pipeline", "redirected_statement")
_WHOLE = ("string", "concatenation", "command_substitution", "expansion", "simple_expansion")
_WHOLE_STATEMENTS = ("test_command", "declaration_command", "unset_command")
_REQUIREMENTS = re.compile(
    r"(?:[ \t]*(?:#.*|[\w.\[\],-]+(?:[=<>!~]=?[\w.*+,<>=!~-]+)?)?\n)*+[ \t]*"
)
# To a shell, `a\` and `b` on the next line are one word. To the parser they are two.
_JOINED_WORD = re.compile(r"(?<=[^\s;&|(){}])\\\n(?=[^\s;&|()])|(?<=\\)\n(?=[ \t]*(?:\n|#))")


class Token(NamedTuple):
    text: str
    role: str  # one of the above, or the parser's word for it, such as && or fi
    context: tuple[str, ...]
    start: int
    end: int


def read_shell(text: str, offsets: Sequence[int], code: str | None = None) -> list[Token]:
    """The code that stands at these offsets of the text. What does not parse is one token."""
    code = "".join(text[at] for at in offsets) if code is None else code
    tokens = _read(code)
    if tokens is None:
        return [Token(code.strip(), OPAQUE, (), offsets[0], offsets[-1] + 1)]
    return [
        Token(word, role, context, offsets[start], offsets[end - 1] + 1)
        for word, role, context, start, end in tokens
    ]


@lru_cache(maxsize=4096)
def _read(code: str) -> list[Token] | None:
    # One byte a character, and a workflow's ${{ expression }} as the variable that it acts as.
    plain = re.sub(r"[^\x01-\x7f]", "_", code)
    plain = re.sub(r"\$\{\{.*?\}\}", lambda found: "${" + "_" * (len(found[0]) - 3) + "}", plain)
    plain = _JOINED_WORD.sub(lambda found: "__" if len(found[0]) == 2 else "\0", plain)
    # Before an empty or a comment line, a backslash joins nothing.
    root = _PARSER.parse(plain.replace("\\\0", " \n").encode() + b"\n").root_node
    return None if root.has_error else [x for x in _tokens(root, code) if x.text.strip()]


def _tokens(root: Node, code: str) -> Iterator[Token]:
    def token(node: Node, role: str, context: tuple[str, ...]) -> Token:
        start, end = node.start_byte, min(node.end_byte, len(code))
        start += len(code[start:end]) - len(re.sub(r"\A(?:\s|\\\n)*", "", code[start:end]))
        return Token(code[start:end], role, context, start, end)

    pending: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    while pending:  # a long chain nests too deep for recursion
        node, context = pending.pop()
        kind, children = node.type, [child for child in node.children if child.type != "comment"]
        if kind == "command":
            for number, child in enumerate(children):
                role = REDIRECT if child.type.endswith("redirect") else WORD if number else NAME
                yield token(child, role, context)
        elif kind == "array":
            yield from (
                token(x, ITEM if x.is_named else x.type, (*context, kind)) for x in children
            )
        elif kind == "heredoc_body":
            yield from _data(token(node, OPAQUE, context))
        elif kind in _WHOLE_STATEMENTS or (
            kind == "variable_assignment" and children[-1].type != "array"
        ):
            yield token(node, NAME, context)
        elif kind in _WHOLE or not (children or node == root):
            yield token(node, REDIRECT if "file_redirect" in context else kind, context)
        else:
            inner = context if kind in _FLAT else (*context, kind)
            conditions = node.children_by_field_name(CONDITION)
            if kind == "elif_clause":  # which has no such field
                conditions = children[1 : [child.type for child in children].index("then")]
            pending += [
                (x, (*inner, CONDITION) if x in conditions else inner) for x in children[::-1]
            ]


def _data(body: Token) -> list[Token]:
    """Only of a list of requirements is it known that each line stands by itself."""
    if not _REQUIREMENTS.fullmatch(body.text):
        return [body]
    return [
        Token(line[1], ITEM, body.context, body.start + line.start(1), body.start + line.end(1))
        for line in re.finditer(r"(?m)^[ \t]*([^\s#].*)", body.text)
    ]


def read_data(text: str, offsets: Sequence[int]) -> list[Token]:
    """A here-document that no shell runs."""
    body = "".join(text[at] for at in offsets)
    tokens = _data(Token(body, OPAQUE, (), 0, len(body))) if body else []
    return [x._replace(start=offsets[x.start], end=offsets[x.end - 1] + 1) for x in tokens]


def offsets_of(text: str, start: int, end: int) -> list[int]:
    """Without the carriage returns that a checkout on Windows has."""
    return [at for at in range(start, end) if text[at : at + 2] != "\r\n"]


def enclosed(opening: Token, tokens: list[Token]) -> list[Token]:
    end = (tokens[-1] if tokens else opening).end
    return [opening, *tokens, Token("", END, (), end, end)]
