"""Deletes a pin from one file and changes nothing else, or says why it cannot."""

import re
import tomllib
from typing import Any

from fork.model.pins import Pin, normalised
from fork.model.text import Splice, TextFile
from fork.pins import shell
from fork.pins.mentions import SpecMention, mentions_of

_DOCKERFILE = re.compile(r"(?:^|[/.])(?:docker|container)file[^/]*$", re.IGNORECASE)

_MARKER = re.compile(r"\s*(?:#|//|;|--|<!--|/\*)\W*(\w*)\W*fork-pin\b(.*)", re.IGNORECASE)


class UnsafeEdit(Exception):
    def __init__(self, reason: str, line: int) -> None:
        super().__init__(reason)
        self.line = line


def without_pin(content: bytes, path: str, pin: Pin) -> bytes:
    original = TextFile(content, path)
    blocks = _blocks(original, pin.name)
    # One at a time, since each removal decides what the next one leaves behind.
    content = original.edited(blocks)
    while mentions := mentions_of(pin, (file := TextFile(content, path)).text):
        splice = _removal(file, mentions[0])
        if splice is None:
            text = file.lines()[file.line_at(mentions[0].start) - 1]
            line = original.lines().index(text) + 1 if text in original.lines() else 1
            raise UnsafeEdit("it is not plain what should become of this line", line)
        content = file.edited([splice])
    return content


def _blocks(file: TextFile, name: str) -> list[Splice]:
    blocks, opened = [], None
    for number, line in enumerate(file.lines(), 1):
        marker = _MARKER.match(line)
        words = re.findall(r"\w[\w.-]*", marker[1] + " " + marker[2]) if marker else []
        names = [word for word in words if word.lower() not in ("begin", "start", "end")]
        if not names or normalised(names[0]) != normalised(name):
            continue
        is_end = "end" in map(str.lower, words[:2])
        if is_end == (opened is None):
            raise UnsafeEdit("its begin and end comments do not pair up", number)
        if opened is not None:
            span = file.line_splice(opened).start, file.line_splice(number).end
            is_needed = _is_script(file) and not shell.can_do_without(file.text, *span)
            if is_needed or not shell.keeps_lines_joined(file.text, *span):
                raise UnsafeEdit("the lines around its block cannot do without it", opened)
            blocks.append(Splice(*span))
        opened = None if is_end else number
    if opened is not None:
        raise UnsafeEdit("this block has no end comment", opened)
    return blocks


def _removal(file: TextFile, mention: SpecMention) -> Splice | None:
    path, text = file.path, file.text
    if path.endswith(".toml"):
        return _from_toml_list(text, mention)
    if path.endswith((".txt", ".in")) and not _DOCKERFILE.search(path):
        start, end = shell.logical_line(text, mention.start)
        rest = re.match(r"\s*(?:\Z|[;#\\]|--hash)", text[mention.end : end])
        return Splice(start, end) if rest and not text[start : mention.start].strip() else None
    is_dockerfile = _DOCKERFILE.search(path) is not None
    return shell.removal(text, mention, is_dockerfile=is_dockerfile, is_script=_is_script(file))


def _is_script(file: TextFile) -> bool:
    has_shebang = re.match(r"#![^\n]*\b(?:ba|z|da)?sh\b", file.text) is not None
    return has_shebang or file.path.endswith((".sh", ".bash"))


def _from_toml_list(text: str, mention: SpecMention) -> Splice | None:
    start = mention.start - 1
    string = re.compile(r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'""").match(text, max(start, 0))
    if string is None or not re.match(r"""\s*[;"']""", text[mention.end :]):
        return None
    line_start, end = text.rfind("\n", 0, start) + 1, string.end()
    if not text[line_start:start].strip() and (
        rest := re.compile(r"[ \t]*,?[ \t]*(?:#[^\n]*)?\r?\n").match(text, end)
    ):
        splice = Splice(line_start, rest.end())
    elif comma := re.compile(r"[ \t]*,[ \t]*").match(text, end):
        splice = Splice(start, comma.end())
    else:
        leading = re.search(r",[ \t]*\Z", text[line_start:start])
        splice = Splice(start - len(leading[0]) if leading else start, end)
    try:
        item = tomllib.loads(f"item = {string[0]}")["item"]
        before, after = (
            tomllib.loads(text),
            tomllib.loads(text[: splice.start] + text[splice.end :]),
        )
    except tomllib.TOMLDecodeError:
        return None
    return splice if before != after and _pruned(before, item) == _pruned(after, item) else None


def _pruned(value: Any, item: str) -> Any:
    if isinstance(value, dict):
        return {key: _pruned(inner, item) for key, inner in value.items()}
    if not isinstance(value, list) or "install" in value:  # a command needs its argument
        return value
    return [_pruned(inner, item) for inner in value if inner != item]
