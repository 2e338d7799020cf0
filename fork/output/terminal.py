"""Breaks a line for a narrow terminal, so that a command in it can still be pasted."""

import re
from collections.abc import Iterator

from rich.cells import cell_len

# In backticks, or from its first word to the end of the line.
_COMMAND = re.compile(
    r"\(?`(?:fork|git|cd|cp|rm|go) [^`]*`\S*|(?<=: )(?:fork|git|rm|unset) (?!.*[,;] )[^`]*$"
)
_SHELL_WORD = re.compile(r"""(?:\$'(?:\\.|[^'])*'|'[^']*'|"[^"]*"|\S)+""")
_INDENT = "    "


def wrapped(text: str, width: int) -> Iterator[tuple[str, int, int, str]]:
    """Each line as what opens it, the part of the text that it has, and what closes it."""
    commands = [found.span() for found in _COMMAND.finditer(text)]
    opening, start, end = "", 0, 0
    for first, last, is_in_a_command in _words(text, commands, width - len(_INDENT)):
        room = width - len(opening) - 2 * is_in_a_command
        if end > start and text[start:end].strip(" -|") and cell_len(text[start:last]) > room:
            is_continued = any(a < first < b for a, b in commands)
            yield opening, start, end, " \\" * is_continued
            opening, start = _INDENT, first
        end = last
    yield opening, start, end, ""


def _words(
    text: str, commands: list[tuple[int, int]], room: int
) -> Iterator[tuple[int, int, bool]]:
    """A command that fits on a line counts as one word."""
    done = 0
    for start, end in (*commands, (len(text), len(text))):
        yield from ((*x.span(), False) for x in re.compile(r"\S+").finditer(text, done, start))
        if 0 < cell_len(text[start:end]) <= room:
            yield start, end, False
        else:
            yield from ((*x.span(), True) for x in _SHELL_WORD.finditer(text, start, end))
        done = end
