"""A parsed regex. Each part knows what its parts add up to."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import groupby
from operator import or_
from typing import Literal, NamedTuple

from fork.findings import InvalidText
from fork.upstream.re2.chars import LAST, span

MAX_DEPTH = 60
MAX_SIZE = 100_000  # about 20 MB when compiled
MAX_REPEATS = 1000  # RE2's limit, also for the product of nested counts
_MAX_WAYS = 100  # they multiply in a sequence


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
    stops_early: bool = False  # has a fork that prefers empty, reached both with and without text
    is_hollow: bool = False  # may be passed with no group, anchor or repeated set on the way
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
    return _around([part])._replace(kind="group", text=name, has_group=True, is_hollow=False)


def sequence(parts: Sequence[Node]) -> Node:
    if len(parts) == 1:
        return parts[0]
    node, consuming = _around(parts), [part for part in parts if part.chars]
    stops_early = node.stops_early or any(part.prefers_empty for part in consuming[1:])
    return node._replace(stops_early=node.can_be_empty and stops_early)


def choice(parts: Sequence[Node]) -> Node:
    if len(parts) == 1:
        return parts[0]
    node = _around(parts)
    if all(part.kind == "char" for part in parts):  # as in (.|\n)*, which then needs no memory
        return char(node.chars)._replace(parts=parts)
    empty = [index for index, part in enumerate(parts) if part.can_be_empty]
    hides = bool(empty) and any(part.chars for part in parts[empty[0] + 1 :])
    prefers_empty = hides or any(part.prefers_empty for part in parts)
    node = node._replace(is_hollow=any(part.is_hollow for part in parts))
    return node._replace(kind="choice", can_be_empty=bool(empty), prefers_empty=prefers_empty)


def repeat(part: Node, least: int, most: int | None, is_lazy: bool) -> Node:
    repeats = part.repeats * (most or least or 1)
    if repeats > MAX_REPEATS or (most is not None and most < least):
        hint = f"Write {{least,most}}. Nested counts multiply, and may come to {MAX_REPEATS}."
        raise InvalidText("the regex does not parse: invalid repetition size", hint)
    if most is None and (least == 1 or (least == 0 and not is_lazy)) and _takes_all(part):
        return part  # (.*)* is (.*)
    can_be_empty = part.can_be_empty or least == 0
    prefers_empty = part.prefers_empty or (is_lazy and can_be_empty and least != most)
    # RE2 reads (?:a+?)?? as a*?.
    goes_on = most != 1 or (is_lazy and part.is_lazy)
    # RE2 drops a set that is empty, and may not make one of alternatives.
    is_set = part.kind == "char" and not part.parts and part.chars & span(0, LAST) != 0
    # `regex` writes out the rounds that must match, and then a loop.
    node = _around([part], copies=least + 1)._replace(
        kind="repeat",
        least=least,
        most=most,
        is_lazy=is_lazy,
        can_be_empty=can_be_empty,
        prefers_empty=prefers_empty,
        stops_early=part.stops_early or (prefers_empty and goes_on),
        is_hollow=most == 0 or (can_be_empty and not is_set),
        repeats=repeats,
    )
    # After an empty round, RE2 and a backtracking engine go on differently.
    if most not in (0, 1, least) and part.can_be_empty and (part.prefers_empty or part.has_group):
        plain = _unrolled(node)
        stops_early = plain.stops_early or is_lazy
        return plain._replace(stops_early=stops_early, is_hollow=True, repeats=repeats)
    return node


def _unrolled(node: Node) -> Node:
    """What RE2 makes of a repeated part that can be empty, with no loop over such a part.

    RE2 never comes to the same place in the regex twice without reading text. So only a loop's
    first round can be empty, and it ends the loop: (a*|b)+ is a+(a+|b)*||b(a+|b)*.
    """
    [part] = node.parts
    if node.most is not None:
        rest: list[Node] = []
        for _ in range(node.most - node.least):
            rest = [repeat(sequence([part, *rest]), 0, 1, node.is_lazy)]
        return sequence([part] * node.least + rest)
    if part.stops_early:  # a new round is then cut off where the last one has choices left
        raise _uncertain("Have that part match at least one character: (a+?,?)* for (a*?,?)*.")
    if part.is_hollow and part.prefers_empty:  # RE2 may copy the loop's ends, and pass them twice
        raise _uncertain("Have that part match at least one character, or make it a group: (|a)+.")
    ways = _ways(part)
    full = [way for way in ways if not way.can_be_empty]
    later = [repeat(choice(full), 0, None, node.is_lazy)] if full else []
    loop = choice([way if way.can_be_empty else sequence([way, *later]) for way in ways])
    if node.least == 0:
        return repeat(loop, 0, 1, node.is_lazy)
    return sequence([part] * (node.least - 1) + [loop])


def _ways(node: Node) -> list[Node]:
    """The node as alternatives in the order of trial, each always empty or never."""
    if not (node.can_be_empty and node.chars) or node.most == 0:
        return [node]
    first = node.parts[0]
    if node.kind == "group":
        ways = [group(node.text, way) for way in _ways(first)]
    elif node.kind == "choice":
        ways = [way for part in node.parts for way in _ways(part)]
    elif node.kind == "sequence":
        half = len(node.parts) // 2
        head, tail = sequence(node.parts[:half]), sequence(node.parts[half:])
        ways, ends = [], _ways(tail)
        for way in _ways(head):
            ways += [sequence([way, end]) for end in (ends if way.can_be_empty else [tail])]
    elif node.least == 0 and (node.most == 1 or not first.can_be_empty):
        ways = _ways(first if node.most == 1 else repeat(first, 1, node.most, node.is_lazy))
        ways.insert(0 if node.is_lazy else len(ways), sequence([]))
    else:
        ways = _ways(_unrolled(node))
    if len(ways) > _MAX_WAYS:
        raise too_large()
    return [choice(list(run)) for _, run in groupby(ways, lambda way: way.can_be_empty)]


def _takes_all(node: Node) -> bool:
    if node.kind == "group":
        return _takes_all(node.parts[0])
    return (node.least, node.most) == (0, None) and node.parts[0].kind == "char"


def _uncertain(hint: str) -> InvalidText:
    cause = "repeats a part that tries to match nothing first, which has no certain result here"
    return InvalidText(f"the regex {cause}", hint)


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
        stops_early=any(part.stops_early for part in parts),
        is_hollow=all(part.is_hollow for part in parts),
        has_group=any(part.has_group for part in parts),
        has_byte=any(part.has_byte for part in parts),
        repeats=max((part.repeats for part in parts), default=1),
        depth=depth,
        size=size,
    )
