"""A pin in a file that holds shell code: a script, a Dockerfile, or lines of any other text."""

import re
import shlex
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from fork.model.text import Splice
from fork.pins.files import shell_text
from fork.pins.files.dockerfile import read_dockerfile
from fork.pins.files.installers import Install, may_take_a_value, read_install
from fork.pins.files.plain import PlainFile, Span, UnsafeEdit
from fork.pins.files.shell_cuts import JOINS, NoCut, command_around, empty_blocks, statements_cut
from fork.pins.files.shell_tokens import (
    END,
    ITEM,
    NAME,
    OPAQUE,
    OPENING,
    REDIRECT,
    WORD,
    Token,
    enclosed,
    offsets_of,
    read_shell,
)

_LOGICAL_LINE = re.compile(r"(?m)^(?:\t[@+-]*)?((?:.*\\\r?\n)*.*)")
LISTED_COMMAND = "- "
_GO_WHEN_EMPTY = (("RUN",), (LISTED_COMMAND,))


class Cut(NamedTuple):
    tokens: range
    splices: list[Splice]
    span: Span


class Script(PlainFile):
    def read_tokens(self) -> list[Token]:
        offsets = offsets_of(self.text, 0, len(self.text))
        return enclosed(Token("", OPENING, (), 0, 0), read_shell(self.text, offsets))

    @cached_property
    def tokens(self) -> list[Token]:
        return self.read_tokens()

    def without_specs(self, spans: Sequence[Span]) -> list[Splice]:
        pinned = {at for span in spans if (at := self._token_at(span)) is not None}
        commands: dict[int, tuple[range, Install | None]] = {}

        def cut(span: Span) -> Cut:
            at = self._argument(span)
            if at not in commands:
                command = command_around(self.tokens, at)
                commands.update(dict.fromkeys(command, (command, self._install(command))))
            return self._spec_cut(span, at, *commands[at], pinned)

        return self._verified(_cuts(spans, cut))

    def without_blocks(self, spans: Sequence[Span]) -> list[Splice]:
        return self._verified(_cuts(spans, self._block_cut))

    def spelled(self, span: Span, text: str) -> str:
        at = self._token_at(span)
        token = None if at is None else self.tokens[at]
        if token and token.role == WORD and not re.search(r"""["'`(\s]""", token.text):
            return shlex.quote(text) if re.search(r"[<>;&|()]", text) and "$" not in text else text
        if token:  # it may be a string of many lines
            self.inside_quotes(span, text, self.text[token.start : span.start])
        return super().spelled(span, text)

    def takes(self, splices: Sequence[Splice]) -> bool:
        moved, shift = [], 0
        for start, end, text in splices:
            moved.append(Splice(start + shift, start + shift + len(text)))
            shift += len(text) - (end - start)
        after = type(self)(self.after(splices))
        return _form(self.tokens, splices) == _form(after.tokens, moved) and all(
            after._token_at(Splice(at, at + 1)) is not None  # or else it is in a comment
            for start, end, _ in moved
            for at in (start, end - 1)
        )

    @cached_property
    def _starts(self) -> list[int]:
        return [token.start for token in self.tokens]

    def _token_at(self, span: Span | Splice) -> int | None:
        at = bisect_right(self._starts, span.start) - 1
        return at if at >= 0 and span.end <= self.tokens[at].end else None

    def _argument(self, span: Span) -> int:
        at = self._token_at(span)
        if at is None or self.tokens[at].role != WORD:
            raise NoCut("it is no argument of a shell command that can be read")
        token = self.tokens[at]
        before, after = self.text[token.start : span.start], self.text[span.end : token.end]
        quote = before[:1] if before[:1] in ("'", '"') else ""
        is_whole = re.fullmatch(rf"{quote}(?:[\w-]+::)?", before)  # with conda's channel
        if not (is_whole and re.fullmatch(rf"\s*(?:;[^$`]*)?{quote}" if quote else "", after)):
            raise NoCut("it is only a part of an argument")
        return at

    def _install(self, command: range) -> Install | None:
        # Of the words after a redirection, the parser cannot say whose they are.
        words = takewhile(lambda token: token.role != REDIRECT, (self.tokens[at] for at in command))
        return read_install([word.text for word in words])

    def _spec_cut(
        self, span: Span, at: int, command: range, install: Install | None, pinned: set[int]
    ) -> Cut:
        tokens, place = self.tokens, at - command.start
        if install is None:
            raise NoCut("it is no argument of an install by pip, uv or conda")
        doubt = next(iter(install.doubts.values()), "")
        if install.has_unknown_option:
            raise NoCut(next(each for each in install.doubts.values() if "option" in each))
        if place not in install.packages:
            raise NoCut(install.doubts.get(place, "it is the value of an option"))
        if any(command.start + other not in pinned for other in install.packages):
            choices = [range(at, at + 1)]
        elif doubt:
            raise NoCut(f"it may be all that this installs, and {doubt}")
        elif not install.does_nothing_else or any(tokens[x].role == REDIRECT for x in command):
            raise NoCut("it is all that this installs, but the command does more than that")
        elif len(install.packages) > 1:  # other pins go too, and each takes its own comment along
            choices = [range(at, at + 1)] if place != install.packages[-1] else []
        else:
            choices = self._statements(command)
        own = [each for each in choices if shell_text.has_own_lines(self.text, tokens, each)]
        chosen = (own or choices or [range(at, at)])[0]
        splices = shell_text.deleting(self.text, tokens, chosen, span) if chosen else []
        return Cut(chosen, splices, span)

    def _statements(self, core: range) -> list[range]:
        cuts = statements_cut(self.tokens, core)
        opening, end = self.tokens[cuts[0].start - 1], self.tokens[cuts[0].stop]
        if opening.role == OPENING and opening.context[-1:] in _GO_WHEN_EMPTY and end.role == END:
            return [range(cuts[0].start - 1, cuts[0].stop + 1)]
        return cuts

    def _block_cut(self, span: Span) -> Cut:
        tokens, lines = self.tokens, Splice(span.start, span.end)
        inside = range(bisect_right(self._starts, span.start), bisect_left(self._starts, span.end))
        if inside and tokens[inside.stop - 1][3:] == (span.end, span.end):
            inside = inside[:-1]
        if any(
            x.end > at > x.start
            for at in lines[:2]
            for x in tokens[bisect_left(self._starts, at) - 1 :][:1]
        ):
            raise NoCut("its block is within a string, or in code that cannot be read")
        following = tokens[inside.stop : inside.stop + 1]
        if any(map(_starts_a_stage, tokens[inside.start : inside.stop])) and not all(
            map(_starts_a_stage, following)
        ):
            raise NoCut("its block holds the FROM of the instructions after it")
        if not inside or tokens[inside.start].role == OPENING:
            return Cut(inside, [lines], span)
        inside = inside[:-1] if tokens[inside[-1]].role == END else inside
        core = _without_operators(tokens, inside)
        if not core or tokens[core.start].role in (*JOINS, OPAQUE, REDIRECT):
            raise NoCut("the lines around its block cannot do without it")
        if tokens[core.start].role in (WORD, ITEM):
            choices = [self._arguments(inside)]
        else:
            choices = statements_cut(tokens, core)
        chosen = next((x for x in choices if set(x) <= set(inside)), choices[0])
        outside = [at for at in chosen if at not in inside]
        splices = [
            Splice(tokens[at - 1].end, tokens[at].end)
            if at < inside.start
            else shell_text.token_removal(self.text, tokens[at])
            for at in outside
        ]
        loose = shell_text.loose_backslash(
            self.text, tokens, inside.start - 1, tokens[inside[-1]].end
        )
        return Cut(chosen, [*splices, *loose, lines], span)

    def _arguments(self, inside: range) -> range:
        """Of a block within one command."""
        if len({self.tokens[at].role for at in inside}) > 1:
            raise NoCut("its block holds only a part of a command")
        command = command_around(self.tokens, inside.start)
        if self.tokens[inside.start].role == WORD and (install := self._install(command)):
            if all(command.start + at in inside for at in install.packages):
                raise NoCut("without its block, this may install nothing")
            if {inside.start - command.start, inside.stop - command.start} & {*install.values}:
                raise NoCut("its block parts an option from its value")
        elif (
            may_take_a_value(self.tokens[inside.start - 1].text)
            and self.tokens[inside.start].text[0] != "-"
        ):
            raise NoCut("its block may part an option from its value")
        return inside

    def _verified(self, cuts: list[Cut]) -> list[Splice]:
        gone = {at for cut in cuts for at in cut.tokens}
        splices = sorted(splice for cut in cuts for splice in cut.splices)
        expected = [token for at, token in enumerate(self.tokens) if at not in gone]
        after = type(self)(self.after(splices))
        if empty_blocks(expected) > empty_blocks(self.tokens):
            reason = "it would leave a block or a step empty"
        elif _meaning(after.tokens) != _meaning(expected):
            reason = "the code around it would be read otherwise without it"
        elif after._installs_of_nothing() > self._installs_of_nothing():
            reason = "it would leave an install of nothing"
        else:
            return splices
        if len(cuts) > 1:
            return self._verified(cuts[: len(cuts) // 2])
        raise UnsafeEdit(reason, cuts[0].span)

    def _installs_of_nothing(self) -> int:
        names = (at for at, token in enumerate(self.tokens) if token.role == NAME)
        installs = (self._install(command_around(self.tokens, at)) for at in names)
        return sum(not install.packages for install in installs if install)


class Dockerfile(Script):
    def read_tokens(self) -> list[Token]:
        return read_dockerfile(self.text)


class CommandLines(Script):
    """A Makefile, or text of an unknown kind. Only lines that install something are read."""

    def read_tokens(self) -> list[Token]:
        tokens, is_makefile = [], bool(re.search(r"(?i)makefile[^/]*$|\.mk$", self.file.path))
        for line in _LOGICAL_LINE.finditer(self.text):
            if not line[1].strip():
                continue
            is_recipe, (start, end) = is_makefile and line[0].startswith("\t"), line.span(1)
            code = [Token(line[1], OPAQUE, (), start, end)]
            if is_recipe or re.search(r"\sinstall\s", line[1]):
                code = read_shell(self.text, offsets_of(self.text, start, end))
            context = (LISTED_COMMAND if is_recipe else "line",)
            tokens += enclosed(Token("", OPENING, context, line.start(), start), code)
        return tokens

    def _statements(self, core: range) -> list[range]:
        cuts = super()._statements(core)
        if self.tokens[cuts[0].start].role == OPENING:
            before = (
                self.text[: self.tokens[cuts[0].start].start].rstrip("\r\n").rpartition("\n")[2]
            )
            after = self.text[self.tokens[core[-1]].end :].partition("\n")[2]
            if not (before.startswith("\t") or after.startswith("\t")):
                raise NoCut("it would leave its recipe empty")
        return cuts

    def without_blocks(self, spans: Sequence[Span]) -> list[Splice]:
        return PlainFile.without_blocks(self, spans)

    def takes(self, splices: Sequence[Splice]) -> bool:
        return PlainFile.takes(self, splices) and super().takes(splices)


def _cuts(spans: Sequence[Span], cut: Callable[[Span], Cut]) -> list[Cut]:
    """Those that are too far apart to affect each other."""
    chosen: list[Cut] = []
    for span in spans:
        try:
            found = cut(span)
        except NoCut as reason:
            raise UnsafeEdit(str(reason), span) from None
        is_apart = not chosen or (
            found.tokens.start > chosen[-1].tokens.stop + 1
            and min(found.splices, default=Splice(0, 0)).start >= max(chosen[-1].splices).end
        )
        chosen += [found] if is_apart and found.splices else []
    return chosen


def _starts_a_stage(token: Token) -> bool:
    return (token.role, token.context) == (OPENING, ("FROM",))


def _without_operators(tokens: Sequence[Token], run: range) -> range:
    run = run[1:] if run and tokens[run[0]].role in ("&&", ";") else run
    return run[:-1] if run and tokens[run[-1]].role in ("&&", ";") else run


def _meaning(tokens: Iterable[Token]) -> list[tuple[object, ...]]:
    """A line break does what a semicolon does."""
    return [token[:3] for token in tokens if token.role != ";"]


def _form(tokens: Sequence[Token], changed: Sequence[Splice]) -> list[tuple[object, ...]]:
    """The meaning, less the text in the changed places, where one word may become several."""
    starts, form = [splice.start for splice in changed], list[tuple[object, ...]]()
    for token in tokens:
        last = bisect_left(starts, token.end) - 1
        if last < 0 or changed[last].end <= token.start or token.start == token.end:
            form.append(token[:3])
        elif token.role == ITEM or form[-1:] != [(last, *token[1:3])]:
            form.append((last, *token[1:3]))
    return form
