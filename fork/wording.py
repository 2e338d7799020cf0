"""Small pieces of messages: counts, near misses, and text that must stay text."""

import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from typing import NamedTuple

GITHUB_LIMIT = 65_536  # of a description or a comment

# Controls, line separators, bidirectional overrides, and bytes that are not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_EXCERPT = 60
_NAMED_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def short(object_id: str) -> str:
    return object_id[:7]


def nearest(word: str, choices: Iterable[str], most: int = 1, cutoff: float = 0.6) -> list[str]:
    return get_close_matches(word[:200], list(choices), most, cutoff)


def did_you_mean(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """The start of a hint; empty when nothing is near."""
    return "".join(f"Did you mean '{choice}'? " for choice in nearest(word, choices, 1, cutoff))


def excerpt(text: str) -> str:
    """A value from a user's file, quoted and cut to fit a message."""
    return f"'{text}'" if len(text) <= _EXCERPT else f"'{text[:_EXCERPT]}...'"


def printable(text: str) -> str:
    """One line that cannot steer a terminal."""
    return _UNPRINTABLE.sub(lambda match: _escape(match[0]), text)


def _escape(character: str) -> str:
    if character in _NAMED_ESCAPES:
        return _NAMED_ESCAPES[character]
    is_raw_byte = "\udc80" <= character <= "\udcff"
    encoded = character.encode("utf-8", "surrogateescape" if is_raw_byte else "surrogatepass")
    return "".join(f"\\{byte:03o}" for byte in encoded)


def shell_word(text: str) -> str:
    """An argument for a suggested command, safe to paste."""
    if not _UNPRINTABLE.search(text):
        return shlex.quote(text)
    return "$'" + printable(text.replace("\\", "\\\\").replace("'", "\\'")) + "'"


def shell_path(path: str) -> str:
    return shell_word(f"./{path}" if path.startswith(("-", ":")) else path)


def describe_age(days: int | None) -> str:
    return "age unknown" if days is None else f"{count(days, 'day')} old"


class Progress(NamedTuple):
    transient: Callable[[str], None]  # a line that the next one replaces
    step: Callable[[str], None]  # a line that stays


SILENT = Progress(lambda _: None, lambda _: None)


def normalised(name: str) -> str:
    """A package's name as PEP 503 compares it."""
    return re.sub(r"[-_.]+", "-", name).lower()


def some_of(paths: Sequence[str], most: int = 5) -> str:
    hidden = len(paths) - most
    return ", ".join(paths[:most]) + (f" and {hidden:,} more" if hidden > 0 else "")
