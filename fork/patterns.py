"""Path patterns: `*` and `?` stay within a segment, `**` crosses segments, the rest is literal."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Generic, TypeVar

from fork.findings import InvalidText
from fork.paths import QUOTED, is_inside_tree, quote, unquote
from fork.wording import excerpt, printable

MAX_LENGTH = 4096
MAX_WILDCARDS = 64

_WILDCARD = re.compile(r"[*?]")
_CROSSING = re.compile(r"((?<![^/])(?:\*{2,}/)+|\*{2,})")

T = TypeVar("T")


class Pattern:
    """A literal `prefix`, and a `glob` that is empty or starts with a wildcard."""

    def __init__(self, prefix: str, glob: str = "") -> None:
        self.prefix, self.glob = prefix, glob

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        if len(text) > MAX_LENGTH:
            raise InvalidText(f"the path is longer than {MAX_LENGTH} characters", "Shorten it.")
        is_quoted = QUOTED.fullmatch(text) is not None
        path = _without_quotes(text) if is_quoted else _without_backslashes(text)
        path = re.sub(r"^(?:\.?/)+", "", re.sub("/{2,}", "/", path))
        is_folder, path = path.endswith("/"), path.removesuffix("/")
        if not is_inside_tree(path):
            raise InvalidText(
                f"{excerpt(text)} is not a path inside the repository",
                "Write it from the repository's root, without '.', '..' or '.git'.",
            )
        wildcard = None if is_quoted else _WILDCARD.search(path)
        if wildcard is None:
            return cls.folder(path) if is_folder else cls(path)
        glob = path[wildcard.start() :]
        if len(re.findall(r"\*+", glob)) > MAX_WILDCARDS:
            raise InvalidText(f"the path has over {MAX_WILDCARDS} wildcards", "Simplify it.")
        if is_folder and not glob.endswith("**"):
            glob += "/**"
        return cls(path[: wildcard.start()], glob)

    @classmethod
    def folder(cls, path: str) -> "Pattern":
        return cls(path + "/", "**")

    @property
    def is_literal(self) -> bool:
        return not self.glob

    @property
    def suffix(self) -> str:
        """Literal text that ends every matching path."""
        return re.split(r"\*\*/|[*?]", self.glob)[-1]

    @property
    def can_be_written(self) -> bool:
        """Whether a ledger can hold it. Only a literal path or a whole folder can be quoted."""
        text = str(self)
        is_word = QUOTED.fullmatch(text) or re.fullmatch(r'[^\s"\\]+', text)
        return bool(is_word) and printable(text) == text and Pattern.parse(text) == self

    def matches(self, path: str) -> bool:
        if not self.glob:
            return path == self.prefix
        if not path.startswith(self.prefix):
            return False
        return self.glob == "**" or self._regex.match(path, len(self.prefix)) is not None

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        # Each wildcard takes its first fit for good (an atomic group). A later fit can never
        # help, and without backtracking no pattern takes exponential time.
        lead = "" if self.prefix.endswith("/") or not self.prefix else "x"
        first, *rest = _CROSSING.split(lead + self.glob)
        regex = _within_segments(first[len(lead) :], is_last=not rest)
        for index in range(0, len(rest), 2):
            skip = "(?:.*?/)??" if rest[index].endswith("/") else ".*?"
            regex += f"(?>{skip}{_within_segments(rest[index + 1], index + 2 == len(rest))})"
        return re.compile(regex, re.DOTALL)

    def __str__(self) -> str:
        """The spelling that `parse` reads back, as one word of a ledger."""
        text = self.prefix + self.glob
        is_plain = printable(text) == text and not re.search(r'[\s"\\]', text)
        if is_plain and not _WILDCARD.search(self.prefix):
            return text
        if self.is_literal or (self.glob == "**" and self.prefix.endswith("/")):
            return quote(self.prefix)
        return text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pattern) and (self.prefix, self.glob) == (other.prefix, other.glob)

    def __hash__(self) -> int:
        return hash((self.prefix, self.glob))


def _within_segments(chunk: str, is_last: bool) -> str:
    pieces = ["[^/]".join(map(re.escape, piece.split("?"))) for piece in chunk.split("*")]
    if is_last:
        pieces[-1] += r"\Z"
    return pieces[0] + "".join(f"(?>[^/]*?{piece})" for piece in pieces[1:])


def _without_quotes(text: str) -> str:
    try:
        return unquote(text)
    except ValueError as error:
        raise InvalidText(str(error), "Separate folders with '/'.") from None


def _without_backslashes(text: str) -> str:
    if "\\" in text:
        raise InvalidText(
            f"the backslash in {excerpt(text)} is ambiguous",
            "Separate folders with '/'. If the name holds a backslash, put the path in double "
            "quotes and double the backslash.",
        )
    return text


class PatternIndex(Generic[T]):
    """Finds the patterns that match a path without trying each of them."""

    def __init__(self, pairs: Iterable[tuple[Pattern, T]]) -> None:
        self._literals: dict[str, list[T]] = {}
        self._by_prefix: dict[str, list[tuple[Pattern, T]]] = {}
        self._by_suffix: dict[str, list[tuple[Pattern, T]]] = {}
        for pattern, value in pairs:
            if pattern.is_literal:
                self._literals.setdefault(pattern.prefix, []).append(value)
                continue
            rivals = len(self._by_prefix.get(pattern.prefix, ()))
            if pattern.suffix and len(self._by_suffix.get(pattern.suffix, ())) < rivals:
                self._by_suffix.setdefault(pattern.suffix, []).append((pattern, value))
            else:
                self._by_prefix.setdefault(pattern.prefix, []).append((pattern, value))
        self._prefix_lengths = sorted({len(prefix) for prefix in self._by_prefix})
        self._suffix_lengths = sorted({len(suffix) for suffix in self._by_suffix})

    def find(self, path: str) -> list[T]:
        size = len(path)
        candidates: list[tuple[Pattern, T]] = []
        for length in self._prefix_lengths:
            if length <= size:
                candidates += self._by_prefix.get(path[:length], ())
        for length in self._suffix_lengths:
            if length <= size:
                candidates += self._by_suffix.get(path[-length:], ())
        globs = [value for pattern, value in candidates if pattern.matches(path)]
        return [*self._literals.get(path, ()), *globs]

    def most_alike(self) -> list[T]:
        """The largest group of patterns that must be tried one by one."""
        groups = [*self._by_prefix.values(), *self._by_suffix.values()]
        return [value for _, value in max(groups, key=len, default=[])]


def matches_any(patterns: Iterable[Pattern], path: str) -> bool:
    return any(pattern.matches(path) for pattern in patterns)
