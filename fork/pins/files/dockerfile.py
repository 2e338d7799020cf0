"""A Dockerfile's instructions as tokens, with the shell code of each RUN."""

import re
from collections.abc import Iterator

from fork.model.text import split_lines
from fork.pins.files.shell_tokens import (
    ITEM,
    OPAQUE,
    OPENING,
    Token,
    enclosed,
    offsets_of,
    read_data,
    read_shell,
)

_OTHER_ESCAPE = re.compile(r"(?im)^#\s*escape\s*=\s*`")
_KEYWORD = re.compile(r"(?i)\s*(?:ONBUILD\s+)?(RUN(?:\s+--\S+)*(?!\S)|\S+)")
_HEREDOC = re.compile(r""""[^"]*"|'[^']*'|(?<!\S)\d*<<(-?)(["']?)([^\s<"']+)\2(?!\S)""")
_RUNS_ITS_HEREDOC = re.compile(r"\s*(?:(?:/\S*/)?(?:ba)?sh(?:\s+-\w+)*\s*|<<\S+\s*){1,2}")
_NO_SHELL = re.compile(r"#!(?!.*\b(?:ba|da|a)?sh\b)")

Line = tuple[int, str]  # with its offset


def read_dockerfile(text: str) -> list[Token]:
    if _OTHER_ESCAPE.search(text):
        return enclosed(Token("", OPENING, (), 0, 0), [Token(text, OPAQUE, (), 0, len(text))])
    tokens, lines = [], _lines(text)
    for line in lines:
        if offsets := _joined(line, lines):
            tokens += _instruction(text, offsets, lines)
    return tokens


def _lines(text: str) -> Iterator[Line]:
    start = 0
    for line in split_lines(text):
        yield start, line
        start += len(line)


def _is_skipped(line: str) -> bool:
    return line.strip()[:1] in ("", "#")


def _joined(first: Line, lines: Iterator[Line]) -> list[int]:
    """Docker drops the empty and the comment lines within an instruction, before any shell runs."""
    offsets: list[int] = []
    following: Line | None = None if _is_skipped(first[1]) else first
    while following:
        start, line = following[0], following[1].rstrip()
        offsets += range(start, start + len(line.removesuffix("\\")))
        goes_on = line.endswith("\\")
        following = next((x for x in lines if not _is_skipped(x[1])), None) if goes_on else None
    return offsets


def _instruction(text: str, offsets: list[int], lines: Iterator[Line]) -> list[Token]:
    code = "".join(text[at] for at in offsets)
    if not (keyword := _KEYWORD.match(code)):
        return []
    name, rest = keyword[1].split()[0].upper(), code[keyword.end() :]
    start, end = offsets[len(code) - len(code.lstrip())], offsets[keyword.end() - 1] + 1
    opening, offsets = (
        Token(" ".join(keyword[0].split()), OPENING, (name,), start, end),
        offsets[keyword.end() :],
    )
    heredocs = [x for x in _HEREDOC.finditer(rest) if x[3] and name in ("RUN", "COPY", "ADD")]
    if name == "RUN" and not heredocs and not re.match(r'\s*\[\s*"', rest):
        return enclosed(opening, read_shell(text, offsets, rest) if offsets else [])
    tokens = [
        Token(word[0], ITEM, (name,), offsets[word.start()], offsets[word.end() - 1] + 1)
        for word in re.finditer(r"""(?:"[^"]*"|'[^']*'|\S)+""", rest)
    ]
    if name == "RUN" or heredocs or rest.lstrip().startswith("["):  # no word of it stands alone
        tokens = [token._replace(role=OPAQUE) for token in tokens]
    for heredoc in heredocs:
        is_run = name == "RUN" and len(heredocs) == 1 and _RUNS_ITS_HEREDOC.fullmatch(rest)
        tokens += _heredoc(text, heredoc[3], "\t" * bool(heredoc[1]), lines, is_run=bool(is_run))
    return enclosed(opening, tokens)


def _heredoc(
    text: str, delimiter: str, indent: str, lines: Iterator[Line], *, is_run: bool
) -> list[Token]:
    body: list[int] = []
    for start, line in lines:
        if line.rstrip("\r\n").lstrip(indent) == delimiter:
            is_shell = is_run and body and not _NO_SHELL.match(text, body[0])
            tokens = read_shell(text, body) if is_shell else read_data(text, body)
            at = body[0] if body else start
            closing = Token(delimiter, OPAQUE, (), start, start + len(line.rstrip()))
            return [*enclosed(Token("<<", OPENING, (), at, at), tokens), closing]
        body += offsets_of(text, start, start + len(line))
    return [Token(text[body[0] :], OPAQUE, (), body[0], len(text))] if body else []
