"""A parsed regex. Each part knows what its parts add up to."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from typing import Literal, NamedTuple

from fork.model.errors import InvalidText

MAX_DEPTH = 60
MAX_SIZE = 100_000  # about 20 MB when compiled
MAX_REPEATS = 1000  # RE2's limit, also for the product of nested counts


class Node(NamedTuple):
    kind: Literal["char", "byte", "anchor", "group", "sequence", "choice", "repeat"]
    parts: Sequence["Node"] = ()
    text: str = ""  # an anchor in Python's syntax, or a group's name
    chars: int = 0  # all that it can consume
    least: int = 1
    most: int | None = 1
    is_lazy: bool = False
    can_be_empty: bool = False
    prefers_empty: bool = False  # to some longer match
    has_group: bool = False
    has_byte: bool = False
    repeats: int = 1
    depth: int = 0
    size: int = 1


def char(chars: int) -> Node:
    ranges = (chars ^ chars << 1).bit_count() // 2
    return Node("char", chars=chars, size=max(ranges, 1) + (8 if chars >> 0x80 else 0))


def anchor(text: str) -> Node:
    return Node("anchor", text=text, can_be_empty=True)


def group(name: str, part: Node) -> Node:
    return _around([part])._replace(kind="group", text=name, has_group=True)


def sequence(parts: Sequence[Node]) -> Node:
    return parts[0] if len(parts) == 1 else _around(parts)


def choice(parts: Sequence[Node]) -> Node:
    if len(parts) == 1:
        return parts[0]
    node = _around(parts)
    if all(part.kind == "char" for part in parts):  # as in (.|\n)*, which then needs no memory
        return char(node.chars)
    empty = [index for index, part in enumerate(parts) if part.can_be_empty]
    hides = bool(empty) and any(part.chars for part in parts[empty[0] + 1 :])
    prefers_empty = hides or any(part.prefers_empty for part in parts)
    return node._replace(kind="choice", can_be_empty=bool(empty), prefers_empty=prefers_empty)


def repeat(part: Node, least: int, most: int | None, is_lazy: bool) -> Node:
    repeats = part.repeats * (most or least or 1)
    if repeats > MAX_REPEATS or (most is not None and most < least):
        hint = f"Write {{least,most}}. Nested counts multiply, and may come to {MAX_REPEATS}."
        raise InvalidText("the regex does not parse: invalid repetition size", hint)
    if most is None and (least == 1 or (least == 0 and not is_lazy)) and _takes_all(part):
        return part  # (.*)* is (.*)
    # After an empty round, RE2 and a backtracking engine go on differently.
    if most not in (0, 1, least) and part.can_be_empty and (part.prefers_empty or part.has_group):
        raise InvalidText(
            "the regex repeats a part that can match nothing, which has no certain result here",
            "Have that part match at least one character: (a+|b)* for (a*|b)*.",
        )
    can_be_empty = part.can_be_empty or least == 0
    prefers_empty = part.prefers_empty or (is_lazy and can_be_empty and least != most)
    # `regex` writes out the rounds that must match, and then a loop.
    node = _around([part], copies=least + 1)
    node = node._replace(kind="repeat", least=least, most=most, is_lazy=is_lazy)
    return node._replace(can_be_empty=can_be_empty, prefers_empty=prefers_empty, repeats=repeats)


def _takes_all(node: Node) -> bool:
    if node.kind == "group":
        return _takes_all(node.parts[0])
    is_star = (node.least, node.most, node.is_lazy) == (0, None, False)
    return is_star and node.parts[0].kind == "char"


def too_large() -> InvalidText:
    hint = "Split it into several rules, nest less, or write + for a high count."
    return InvalidText("the regex is too large", hint)


def in_a_row(node: Node) -> Iterator[Node]:
    """The parts that match one after another, out of their groups."""
    if node.kind in ("group", "sequence"):
        for part in node.parts:
            yield from in_a_row(part)
    else:
        yield node


def _around(parts: Sequence[Node], copies: int = 1) -> Node:
    depth = 1 + max((part.depth for part in parts), default=0)
    size = 1 + copies * sum(part.size for part in parts)
    if depth > MAX_DEPTH or size > MAX_SIZE:
        raise too_large()
    can_be_empty = all(part.can_be_empty for part in parts)
    return Node(
        "sequence",
        parts,
        chars=reduce(or_, [part.chars for part in parts] or [0]),
        can_be_empty=can_be_empty,
        prefers_empty=can_be_empty and any(part.prefers_empty for part in parts),
        has_group=any(part.has_group for part in parts),
        has_byte=any(part.has_byte for part in parts),
        repeats=max((part.repeats for part in parts), default=1),
        depth=depth,
        size=size,
    )
