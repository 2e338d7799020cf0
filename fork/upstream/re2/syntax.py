"""Reads RE2's syntax: https://github.com/google/re2/wiki/Syntax."""

import re
from collections.abc import Collection

from fork.findings import InvalidText
from fork.upstream.re2 import chars, tree
from fork.upstream.re2.tree import Node

_MAX_BITS = 1 << 27  # in all sets, of which one can have a million

_HEX = "[0-9A-Fa-f]"
_NUMBER = "0|[1-9][0-9]{0,8}"
_REPEAT = rf"(?:([*+?])|\{{({_NUMBER})(,({_NUMBER})?)?\}})(\??)"
_COUNTS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_FLAGS = r"\(\?([imsU]*)(?:-([imsU]+))?"
_ANCHORS = {r"\A": r"\A", r"\z": r"\Z", r"\b": r"\b", r"\B": r"\B", "^": r"\A", "$": r"\Z"}
_CONTROLS = dict(zip("afnrtv", b"\a\f\n\r\t\v", strict=True))
_IN_NAMES = ("L", "Nl", "Mn", "Mc", "Nd", "Pc")


class Parser:
    """Keeps only the `wanted` groups, which are given by name or number."""

    def __init__(self, regex: str, wanted: Collection[str]) -> None:
        self._regex, self._wanted, self._at, self._bits = regex, wanted, 0, 0
        self._flags, self._numbers, self._names = {"m"}, dict[str, str](), dict[str, str]()
        self._growth = 0
        self.sets: set[int] = set()
        if re.search("[\ud800-\udfff]", regex):
            raise self._error("invalid UTF-8")
        self.root = self._choice(0)
        if self._at < len(regex):
            raise self._error("unexpected )")
        self.groups = self._numbers | self._names  # the name of each in the tree

    def _take(self, token: str) -> re.Match[str] | None:
        if found := re.compile(token, re.DOTALL).match(self._regex, self._at):
            self._at = found.end()
        return found

    def _error(self, cause: str) -> InvalidText:
        hint = "The syntax is RE2's, which has no lookaround and no backreferences."
        place = f"at {rest[:20]}" if (rest := self._regex[self._at :]) else "at its end"
        return InvalidText(f"the regex does not parse: {cause} {place}", hint)

    def _choice(self, depth: int) -> Node:
        if depth > tree.MAX_DEPTH:
            raise tree.too_large()
        parts = [self._sequence(depth)]
        while self._take(r"\|"):
            parts.append(self._sequence(depth))
        node = tree.choice(parts)
        self._count(node.chars)
        return node

    def _sequence(self, depth: int) -> Node:
        parts: list[Node] = []
        while not self._take(r"(?=[|)]|\Z)"):
            if found := self._take(_REPEAT):
                if not parts or self._take(f"(?={_REPEAT})"):
                    self._at = found.start()
                    raise self._error("bad repetition operator")
                parts[-1] = self._repeat(parts[-1], found)
            elif found := self._take(_FLAGS + r"\)"):
                self._set_flags(found)
            elif found := self._take(r"\\Q(.*?)(?:\\E|\Z)"):
                parts += [self._char(self._cased(chars.of(char))) for char in found[1]]
            else:
                parts.append(self._group(depth) or self._atom())
        return tree.sequence(parts)

    def _repeat(self, part: Node, found: re.Match[str]) -> Node:
        sign, first, comma, last, lazy = found.groups()
        most = int(last) if last else None if comma or sign else int(first)
        least, most = _COUNTS[sign] if sign else (int(first), most)
        node = tree.repeat(part, least, most, bool(lazy) != ("U" in self._flags))
        self._growth += node.size - part.size
        if self._growth > tree.MAX_SIZE:  # before more loops are written out in vain
            raise tree.too_large()
        return node

    def _set_flags(self, found: re.Match[str]) -> None:
        self._flags = (self._flags | set(found[1])) - set(found[2] or "")

    def _group(self, depth: int) -> Node | None:
        flags, name, captures = self._flags, None, False
        if found := self._take(_FLAGS + ":"):
            self._set_flags(found)
        elif found := self._take(r"\((?:\?P?<(?![=!])([^>]+)>|(?!\?))"):
            name, captures = self._number_group(found[1]), True
        elif self._take(r"(?=\()"):
            raise self._error("invalid perl operator")
        else:
            return None
        part = self._choice(depth + 1)
        if not self._take(r"\)"):
            raise self._error("missing )")
        self._flags = flags
        part = part._replace(is_hollow=part.is_hollow and not captures)
        return tree.group(name, part) if name else part

    def _number_group(self, name: str | None) -> str | None:
        number = str(len(self._numbers) + 1)
        key = self._numbers[number] = f"g{number}"
        if name and not re.fullmatch(r"\w+", name, re.ASCII):
            allowed = sum(map(chars.unicode, _IN_NAMES))
            if any(not allowed & chars.of(char) for char in name):
                raise self._error("invalid name of the group")
        if name:
            self._names.setdefault(name, key)
        return key if number in self._wanted or name in self._wanted else None

    def _atom(self) -> Node:
        if "m" in self._flags and (found := self._take("[$^]")):
            return tree.anchor(found[0])
        if found := self._take(r"[$^]|\\[AzbB]"):
            return tree.anchor(_ANCHORS[found[0]])
        if self._take(r"\\C"):
            return Node("byte", chars=~0, has_byte=True)
        if self._take(r"\."):
            return self._char(~0 if "s" in self._flags else ~chars.of("\n"))
        if found := self._take(r"\[(\^?)"):
            members = self._member()
            while not self._take(r"\]"):
                members |= self._member()
            return self._char(~members if found[1] else members)
        named = self._class()
        return self._char(self._cased(1 << self._code()) if named is None else named)

    def _char(self, members: int) -> Node:
        self.sets.add(members)
        self._count(members)
        return tree.char(members)

    def _count(self, members: int) -> None:
        self._bits += members.bit_length()
        if self._bits > _MAX_BITS:
            raise tree.too_large()

    def _cased(self, members: int) -> int:
        if "i" not in self._flags:
            return members
        self._count(members)
        return chars.in_any_case(members)

    def _member(self) -> int:
        """One item between brackets."""
        if found := self._take(r"\[:(\^?)(.{0,100}?):\]"):
            return self._named(chars.posix(found[2]), bool(found[1]), found)
        if (members := self._class()) is not None:
            return members
        start, first = self._at, self._code()
        last = self._code() if self._take(r"-(?=[^\]])") else first
        if last < first:
            self._at = start
            raise self._error("invalid character class range")
        return self._cased(chars.span(first, last))

    def _class(self) -> int | None:
        if found := self._take(r"\\([dswDSW])"):
            return self._named(chars.perl(found[1].lower()), found[1].isupper(), found)
        if found := self._take(r"\\([pP])(?:\{(\^?)(.*?)\}|(.))"):
            is_negated = (found[1] == "P") != bool(found[2])
            return self._named(chars.unicode(found[3] or found[4]), is_negated, found)
        return None

    def _named(self, members: int, is_negated: bool, found: re.Match[str]) -> int:
        if not members:
            self._at = found.start()
            raise self._error("unknown character class")
        return ~self._cased(members) if is_negated else self._cased(members)

    def _code(self) -> int:
        if found := self._take(r"[^\\]|\\(?![0-9A-Za-z])[\0-\x7f]"):
            return ord(found[0][-1])
        if found := self._take(r"\\([afnrtv])"):
            return _CONTROLS[found[1]]
        if found := self._take(r"\\(0[0-7]{0,2}|[1-7][0-7]{1,2})"):
            return int(found[1], 8)
        if found := self._take(rf"\\x(?:({_HEX}{{2}})|\{{0*((?:10|{_HEX})?{_HEX}{{1,4}})\}})"):
            return int(found[1] or found[2], 16)
        raise self._error("invalid escape sequence" if self._regex[self._at :] else "missing ]")
