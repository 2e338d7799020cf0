"""A file as a str with one character for each byte, since RE2 matches UTF-8 but steps by bytes.

A character stands at its first byte. Surrogates stand for all that is no character.
"""

import re
from collections.abc import Collection

from fork.upstream.re2 import chars

REST = "\ud800"  # a later byte of a character
STRAY = "\ud801"  # a byte of no character
SURROGATE = "\ud802"  # the first byte of an encoded one
OVERLONG = "\ud803"  # or beyond Unicode
NEVER = "\ud804"

_SURROGATES = chars.span(0xD800, 0xDFFF)
_NOT_ASCII = chars.span(0x80, chars.LAST)
_CHARACTERS = chars.span(0, chars.LAST) & ~_SURROGATES
_SEQUENCE = re.compile(
    "[\x80-\xff](?:(?<=[\xc2-\xdf])[\x80-\xbf]"
    "|(?<=[\xe0-\xef])[\x80-\xbf]{2}"
    "|(?<=[\xf0-\xf4])[\x80-\xbf]{3})?"
)


def as_text(content: bytes) -> str:
    text = content.decode("latin-1")
    return text if text.isascii() else _SEQUENCE.sub(lambda found: _spread(found[0]), text)


def _spread(sequence: str) -> str:
    try:
        first = sequence.encode("latin-1").decode()
    except UnicodeDecodeError:
        first = STRAY if len(sequence) == 1 else SURROGATE if sequence[0] == "\xed" else OVERLONG
    return first + REST * (len(sequence) - 1)


def first_bytes(members: int) -> int:
    """What stands in the text for these characters."""
    if members >> 0x80 == 0:
        return members
    found = members & _CHARACTERS
    if members & _SURROGATES:
        found |= chars.of(SURROGATE)
    if members & _NOT_ASCII == _NOT_ASCII:  # RE2 then takes a short cut
        found |= chars.of(OVERLONG)
    return found


def doubtful(sets: Collection[int], has_choice: bool) -> set[str]:
    """What RE2 matches or not, depending on which of the alternatives it merges into one set."""
    found = set()
    for members in sets:
        if members & _SURROGATES not in (0, _SURROGATES):
            found.add(SURROGATE)
        if has_choice and members >> chars.LAST & 1 and members & _NOT_ASCII != _NOT_ASCII:
            found.add(OVERLONG)
    third_cases = {"Kk": "\N{KELVIN SIGN}", "Ss": "\N{LATIN SMALL LETTER LONG S}"}
    return found | {x for pair, x in third_cases.items() if has_choice and chars.of(pair) in sets}
