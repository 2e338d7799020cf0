"""A pin in YAML: in a step's shell code, or in a list of dependencies such as conda's."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import yaml

from fork.model.text import Splice, TextFile
from fork.pins.files.comments import line_end, line_start, lines_with_comment
from fork.pins.files.plain import PlainFile, Span, UnsafeEdit, is_part_of, keeps_commands
from fork.pins.files.shell_files import LISTED_COMMAND, Script
from fork.pins.files.shell_tokens import OPAQUE, OPENING, Token, enclosed, read_shell

_OF_SHELL_CODE = re.compile(
    r"(?i)(?:\w+[_-])?(?:run|script|commands?|cmds?|install|bash|shell|args)"
)
_OF_DEPENDENCIES = re.compile(r"(?:\w+_)?dependencies|pip")
_COMMENT = re.compile(r"[ \t]*(?:#.*)?\r?\n?")


def read_yaml(text: str) -> list[Any] | None:
    """Its documents, with each value as written. An alias stays a name, so nothing can swell."""
    documents: list[Any] = []
    open_items = [documents]
    try:
        list(yaml.compose_all(text, yaml.BaseLoader))  # it knows which aliases are defined
        for event in yaml.parse(text, yaml.BaseLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                open_items.append([])
            elif isinstance(event, yaml.CollectionEndEvent):
                items = open_items.pop()
                pairs = zip(map(str, items[::2]), items[1::2], strict=False)
                open_items[-1].append(
                    dict(pairs) if isinstance(event, yaml.MappingEndEvent) else items
                )
            elif isinstance(event, yaml.NodeEvent):
                open_items[-1].append(getattr(event, "value", f"*{event.anchor}"))
    except (yaml.YAMLError, RecursionError):
        return None
    return documents


class YamlFile(Script):
    def read_tokens(self) -> list[Token]:
        if read_yaml(self.text) is None:
            return []
        tokens = []
        for event, keys in self._scalars():
            start, end = event.start_mark.index, event.end_mark.index
            if keys and _OF_SHELL_CODE.fullmatch(keys[-1]) and event.value.strip():
                code = read_shell(self.text, self._offsets(event), event.value)
                *step, closing = enclosed(self._opening(event, keys), code)
                tokens += [
                    *step,
                    closing._replace(end=end) if event.style in ("'", '"') else closing,
                ]
            else:
                tokens.append(Token(event.value, OPAQUE, keys, start, end))
        return tokens

    def without_specs(self, spans: Sequence[Span]) -> list[Splice]:
        items = [(span, line) for span in spans if (line := self._item_line(span))]
        if not items:
            return super().without_specs(spans)
        for chosen in (items, items[:1]):
            splices = [lines_with_comment(self.text, *line, span) for span, line in chosen]
            after = YamlFile(self.after(splices))
            if len(after.tokens) == len(self.tokens) - len(chosen) and self._has_only_lost(
                after.file
            ):
                return splices
        raise UnsafeEdit("it would leave its list empty", items[0][0])

    def without_blocks(self, spans: Sequence[Span]) -> list[Splice]:
        is_in_code = any(start < spans[0].start < end for start, end in self._block_scalars)
        return (Script if is_in_code else PlainFile).without_blocks(self, spans[:1])

    def spelled(self, span: Span, text: str) -> str:
        """Unquoted, 3.10 is the number 3.1."""
        at = self._token_at(span)
        is_value = (
            at is not None and self.tokens[at][3:] == span[:2] and self.tokens[at].role == OPAQUE
        )
        is_misread = re.fullmatch(r"\d+\.\d*0|0\d+", text)
        return f'"{text}"' if is_value and is_misread else super().spelled(span, text)

    def can_lose(self, block: Span) -> bool:
        return self._has_only_lost(self.after([Splice(block.start, block.end)]))

    def _has_only_lost(self, edited: TextFile) -> bool:
        after = read_yaml(edited.text)
        before = read_yaml(self.text)
        return after is not None and is_part_of(after, before) and keeps_commands(after, before)

    @cached_property
    def _block_scalars(self) -> list[tuple[int, int]]:
        events = (event for event, _ in self._scalars() if event.style in ("|", ">"))
        return [(event.start_mark.index, event.end_mark.index) for event in events]

    def _opening(self, event: Any, keys: tuple[str, ...]) -> Token:
        start = event.start_mark.index
        is_listed = self.text[line_start(self.text, start) : start].lstrip() == LISTED_COMMAND
        if (
            is_listed
            and event.style not in ("|", ">")
            and keys[-1].endswith(("script", "commands"))
        ):
            return Token("", OPENING, (*keys, LISTED_COMMAND), start - len(LISTED_COMMAND), start)
        is_block = event.style in ("|", ">")
        start = line_end(self.text, start) - 1 if is_block else start + bool(event.style)
        return Token("", OPENING, keys, start, start)

    def _item_line(self, span: Span) -> tuple[int, int] | None:
        at = self._token_at(span)
        if at is None or not _OF_DEPENDENCIES.fullmatch("".join(self.tokens[at].context[-1:])):
            return None
        token, text = self.tokens[at], self.text
        start, end = line_start(text, token.start), line_end(text, token.end)
        is_whole = token.text.rpartition("::")[2] == text[span.start : span.end].rpartition("::")[2]
        is_alone = text[start : token.start].strip() == "-" and _COMMENT.fullmatch(
            text, token.end, end
        )
        return (start, end) if is_whole and is_alone else None

    def _scalars(self) -> Iterator[tuple[Any, tuple[str, ...]]]:
        """Each with the keys that lead to it. A key itself has an empty one last."""
        keys: list[str | None] = []  # one an open collection; None for a list
        for event in yaml.parse(self.text, yaml.BaseLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                keys.append("" if isinstance(event, yaml.MappingStartEvent) else None)
                continue
            if isinstance(event, yaml.CollectionEndEvent):
                keys.pop()
            elif isinstance(event, yaml.ScalarEvent):
                yield event, tuple(key for key in keys if key is not None)
            if keys and keys[-1] is not None:
                keys[-1] = "" if keys[-1] else getattr(event, "value", "") or "?"

    def _offsets(self, event: Any) -> list[int]:
        """Where each character of the value stands. A wrong guess only fails the verification."""
        text, at, end = self.text, event.start_mark.index, event.end_mark.index
        at = line_end(text, at) if event.style in ("|", ">") else at + bool(event.style)
        offsets = []
        for character in event.value:
            if not character.isspace():
                at = found if (found := text.find(character, at, end)) >= 0 else at
            offsets.append(min(at, end - 1))
            at += not character.isspace()
        return offsets
