"""Writes a parsed regex in the syntax of `regex`, for the text that `text.py` makes.

It spells out every set, so that no table or case rule of that package has a say.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, islice
from typing import Literal

from fork.upstream.re2 import chars, tree
from fork.upstream.re2.text import NEVER, REST, STRAY, first_bytes
from fork.upstream.re2.tree import Node

_Look = Literal["ahead", "behind"] | None

_BYTES = first_bytes(~0) | chars.of(REST + STRAY)
_MAX_GUARDS = 4  # each holds two copies of what comes before its loop
_MAX_GUARDED_SIZE = 10_000


def whole(root: Node) -> str:
    return _written(root, is_first=root.size <= _MAX_GUARDED_SIZE)


def landmark(root: Node) -> str:
    """The longest fixed text, in any case, that each match holds. Empty if there is none."""
    runs = groupby(tree.in_a_row(root), _is_letter)
    longest = max((list(run) for is_fixed, run in runs if is_fixed), key=len, default=[])
    return "".join(map(_written, longest[:32]))  # so that looking for it is linear


def alphabet(node: Node) -> str:
    """A set of all that a match can hold."""
    return _set(_members(node) | chars.of(REST))


def _written(node: Node, is_first: bool = False, look: _Look = None) -> str:
    """`is_first` says that nothing in the regex comes before the node.

    A copy that looks ahead or behind has no groups, and the latter ends where the search began.
    """
    guards = "".join(islice(_guards(node), _MAX_GUARDS)) if is_first else ""
    match node.kind:
        case "anchor":
            return node.text
        case "char" | "byte":
            stop = r"(?!\G)" if look == "behind" else ""
            rest = f"(?:{REST}{stop})*(?!{REST})" if _is_wide(node) else ""
            return _set(_members(node)) + stop + rest
        case "group":
            inner = _written(node.parts[0], is_first and _branches(node), look)
            return guards + (inner if look else f"(?P<{node.text}>{inner})")
        case "sequence":
            return guards + "".join(
                _written(part, is_first and index == 0 and _branches(part), look)
                for index, part in enumerate(node.parts)
            )
        case "choice":
            return f"(?:{'|'.join(_written(part, is_first, look) for part in node.parts)})"
        case "repeat":
            return guards + _repeat(node, is_first, look)


def _branches(node: Node) -> bool:
    """Whether it starts with alternatives, each of which needs guards of its own."""
    first = next(tree.in_a_row(node), node)
    return first.kind == "choice" or (first.kind == "repeat" and first.most == 1)


def _repeat(node: Node, is_first: bool, look: _Look) -> str:
    [part], lazy = node.parts, "?" * node.is_lazy
    one = _written(part, is_first and node.most == 1, look)
    if (node.least, node.most) == (0, 1):
        return _optional(one, node.is_lazy)
    if node.most is None and _is_wide(part) and look != "behind":
        # A loop over one set is fast, and needs no memory.
        run = f"{_set(_members(part))}{alphabet(part)}*{lazy}(?!{REST})"
        if node.least > 1:
            return f"(?:{one}){{{node.least - 1}}}{run}"
        return run if node.least else _optional(run, node.is_lazy)
    return f"(?:{one}){{{node.least},{'' if node.most is None else node.most}}}{lazy}"


def _optional(pattern: str, is_lazy: bool) -> str:
    return f"(?:|{pattern})" if is_lazy else f"(?:{pattern}|)"


def _guards(node: Node) -> Iterator[str]:
    """They keep a search from running through one long line again for each place in it.

    Take `HEAD.*TAIL`. If HEAD matched earlier in this search and on this line, TAIL has failed
    on all the rest of the line. So only a HEAD that runs into the next line can still succeed.
    The same holds for any other set in place of the dot.
    """
    parts = list(islice(tree.in_a_row(node), 100))
    for index, loop in enumerate(parts):
        if loop.most is not None or loop.parts[0].kind not in ("char", "byte"):
            continue
        if any(not (x.can_be_empty or x.chars & loop.chars) for x in parts[:index]):
            continue  # the loop stops at the next head anyway
        head, step = tree.sequence(parts[:index]), _written(loop.parts[0], look="behind")
        guard = f"(?={_written(head, look='ahead')})"
        guard += f"(?<={_written(head, look='behind')}(?:{step})+?)"
        if beyond := _members(head) & ~_members(loop):
            guard += f"(?!{alphabet(head)}*?{_set(beyond)})"
        yield f"(?!{guard})"


def _is_letter(node: Node) -> bool:
    return node.kind == "char" and node.chars > 0 and node.chars.bit_count() <= 4


def _is_wide(node: Node) -> bool:
    return node.kind == "char" and node.chars >> 0x80 != 0


def _members(node: Node) -> int:
    return _BYTES if node.has_byte else first_bytes(node.chars)


@lru_cache(256)
def _set(members: int) -> str:
    spans = chars.spans(members or chars.of(NEVER))
    return "[" + "".join(rf"\U{a:08x}" + rf"-\U{z:08x}" * (z > a) for a, z in spans) + "]"
