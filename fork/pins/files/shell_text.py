"""The text to delete so that some tokens go, and the layout stays as a person would leave it."""

import re
from collections.abc import Sequence

from fork.model.text import Splice
from fork.pins.files.comments import line_end, line_start, lines_with_comment
from fork.pins.files.plain import Span
from fork.pins.files.shell_tokens import END, OPENING, Token

_REST_OF_LINE = re.compile(r"[ \t]*(?P<backslash>\\[ \t]*)?(?:(?<=[ \t])#[^\n]*)?\r?(?:\n|\Z)")


def has_own_lines(text: str, tokens: Sequence[Token], cut: range) -> bool:
    start, end = tokens[cut.start].start, tokens[cut.stop - 1].end
    return not text[line_start(text, start) : start].strip() and bool(
        _REST_OF_LINE.match(text, end)
    )


def deleting(text: str, tokens: Sequence[Token], cut: range, span: Span) -> list[Splice]:
    first, last = tokens[cut.start], tokens[cut.stop - 1]
    if has_own_lines(text, tokens, cut):
        start, end = line_start(text, first.start), line_end(text, last.end)
        whole = lines_with_comment(text, start, end, span)
        return [*loose_backslash(text, tokens, cut.start - 1, last.end), whole]
    before, after = tokens[cut.start - 1], tokens[cut.stop]
    leads = not text[line_start(text, first.start) : first.start].strip()
    is_followed = last.role in ("&&", ";") and after.role != END
    if is_followed and not re.fullmatch(r"[ \t]*(?:\\\s*)?", text[last.end : after.start]):
        is_followed = False  # by a comment, or by a line that stands by itself
    if leads or is_followed or (before.role == OPENING and before.start == before.end):
        splice = Splice(first.start, after.start)
    else:
        splice = Splice(before.end, last.end)
    if not re.search(r"\s#", text[splice.start : splice.end]):
        return [splice]
    return [token_removal(text, tokens[at]) for at in cut]


def token_removal(text: str, token: Token) -> Splice:
    rest = text[token.end : line_end(text, token.end)]
    return Splice(token.start, token.end + len(rest) - len(rest.lstrip(" \t")))


def loose_backslash(text: str, tokens: Sequence[Token], kept: int, gone_to: int) -> list[Splice]:
    """When the last line of a command goes, the line before must no longer continue."""
    gone = _REST_OF_LINE.match(text, gone_to)
    if kept < 0 or (gone and gone["backslash"]):
        return []
    rest = _REST_OF_LINE.match(text, tokens[kept].end)
    return [Splice(tokens[kept].end, rest.end("backslash"))] if rest and rest["backslash"] else []
