"""Which tokens can leave shell code, so that the rest runs as if they had succeeded."""

import re
from collections.abc import Sequence
from itertools import pairwise

from fork.pins.files.shell_tokens import (
    CONDITION,
    END,
    NAME,
    OPAQUE,
    OPENING,
    REDIRECT,
    WORD,
    Token,
)

JOINS = ("&&", "||", "|", "|&")
_OPENS = ("then", "do", "else", "{", "(", OPENING)
_CLOSES = ("fi", "done", "elif", "else", "}", ")", ";;", "esac", END)
_STARTS_A_BLOCK = ("if", "for", "while", "until", "case", "{", "(")
_ASKS = re.compile(r"[\[!]|\(\(|(?:test|e?grep|false|which|command|type|hash|cmp|diff)\Z")


class NoCut(Exception):
    """With the reason."""


def command_around(tokens: Sequence[Token], at: int) -> range:
    first = last = at
    while tokens[first].role in (WORD, REDIRECT):
        first -= 1
    while tokens[last + 1].role in (WORD, REDIRECT):
        last += 1
    return range(first, last + 1)


def statements_cut(tokens: Sequence[Token], core: range) -> list[range]:
    """The statements with one operator beside them. Any of the ranges would do."""
    before, after = tokens[core.start - 1], tokens[core.stop]
    if after.role in (WORD, REDIRECT) or after.context[-1:] == ("heredoc_redirect",):
        raise NoCut("its command goes on beyond it")
    if before.role in (*JOINS[1:], "!") or after.role in (*JOINS[1:], "&"):
        raise NoCut("its command is part of a pipeline, a fallback or a background job")
    if any("$?" in x.text or "PIPESTATUS" in x.text for x in tokens[core.stop : core.stop + 12]):
        raise NoCut("what follows reads its exit status")
    with_last, with_next = range(core.start - 1, core.stop), range(core.start, core.stop + 1)
    if after.role == "&&":
        return [with_next, with_last] if before.role == "&&" else [with_next]
    if before.role == "&&":
        if not _ends_the_code(tokens, core.stop) or _hides_failures(tokens, core.start - 1):
            raise NoCut("under `set -e`, a failure of the command before it would become fatal")
        return [with_last]
    if CONDITION in tokens[core.start].context:
        raise NoCut("its command is a condition")
    if tokens[core.stop + (after.role == ";")].role in _CLOSES and _asks(tokens, core.start):
        raise NoCut("without it, the test before it would decide the exit status")
    return [with_next if after.role == ";" else with_last if before.role == ";" else core]


def empty_blocks(tokens: Sequence[Token]) -> int:
    """A shell refuses these, and a RUN of nothing is an error, though the parser takes them."""
    code = [x for x in tokens if x.role != ";"]
    return sum(
        (one.role in _OPENS and other.role in _CLOSES)
        and not (one.role == "(" and one.context[-1:] == ("function_definition",))
        and not (one.role == OPENING and not one.text and not one.context)  # a whole script
        for one, other in pairwise(code)
    )


def _ends_the_code(tokens: Sequence[Token], at: int) -> bool:
    """Or an `if` in a chain, where `set -e` does not count."""
    while tokens[at].role in (";", "fi"):
        at += 1
    return tokens[at].role == END or (tokens[at].role, tokens[at - 1].role) == ("&&", "fi")


def _hides_failures(tokens: Sequence[Token], operator: int) -> bool:
    """Whether `set -e` may be on, and only this && keeps it from the code within what precedes."""
    earlier = tokens[:operator]
    opening = next(at for at in range(operator - 1, -1, -1) if tokens[at].role == OPENING)
    is_set = any(x.text == "set" for x in earlier[opening:]) or any(
        x.text == "SHELL" for x in earlier
    )
    if tokens[opening].context == ("RUN",) and not is_set:
        return False
    start = max((at for at in range(opening, operator) if tokens[at].role == NAME), default=opening)
    functions = {x.text for x in earlier if x.context[-1:] == ("function_definition",)}
    runs_more = tokens[start].text in (*functions, "source", ".", "eval")
    return runs_more or any(x.role in _CLOSES for x in earlier[start:])


def _asks(tokens: Sequence[Token], start: int) -> bool:
    """Whether the statement before this one may fail though nothing is wrong."""
    depth = len(tokens[start].context)
    for at in range(start - 1, 0, -1):
        token = tokens[at]
        if token.role in (OPENING, OPAQUE) or len(token.context) < depth:
            return False
        if token.role == "||" and len(token.context) == depth:
            return False
        if token.role in (NAME, "!") and CONDITION not in token.context and _ASKS.match(token.text):
            return True
        is_first = token.role == NAME and len(token.context) == depth
        is_first = is_first or (token.role in _STARTS_A_BLOCK and len(token.context) == depth + 1)
        if is_first and tokens[at - 1].role not in (*JOINS, "!"):
            return False
    return False
