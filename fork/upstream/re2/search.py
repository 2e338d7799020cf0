"""Finds the matches that google-re2's `finditer` finds in bytes."""

from collections.abc import Collection, Iterator
from functools import cached_property
from time import monotonic

import regex

from fork.findings import InvalidText
from fork.upstream.re2 import pattern
from fork.upstream.re2.syntax import Parser
from fork.upstream.re2.text import as_text, doubtful


class Regex:
    def __init__(self, source: str, wanted: Collection[str]) -> None:
        parser = Parser(source, wanted)
        self.groups: dict[str, str | int] = {"0": 0, **parser.groups}
        self._root = parser.root
        self._doubtful = doubtful(parser.sets, "|" in source)

    @cached_property
    def _compiled(self) -> list[regex.Pattern[str]]:
        root, flags = self._root, regex.ASCII | regex.MULTILINE | regex.VERSION0
        run = pattern.alphabet(root) + "*"
        sources = [pattern.whole(root), pattern.landmark(root), f"(?r){run}", run]
        return [regex.compile(source, flags) for source in sources]

    def matches(self, content: bytes, deadline: float) -> Iterator[regex.Match[str]]:
        """Only their spans count, which are those in `content`. Raises TimeoutError."""
        _seconds_until(deadline)
        text, search = as_text(content), self._compiled[0].search
        if offsets := [text.index(char) for char in self._doubtful if char in text]:
            line = text.count("\n", 0, min(offsets)) + 1
            raise InvalidText(
                f"has no certain result on the rare bytes in line {line}",
                "List the file under `except`, or join alternatives in one set: [Kkx] for [Kk]|x.",
            )
        for at, end in self._stretches(text):
            while at <= end and (found := search(text, at, end, timeout=_seconds_until(deadline))):
                yield found
                # As in google-re2, an empty match is found twice unless the search began at it.
                at = max(found.end(), at + 1)

    def _stretches(self, text: str) -> Iterator[tuple[int, int]]:
        """Where a match can be: around the landmark, as far as the regex's own characters go."""
        _, landmark, backwards, forwards = self._compiled
        if not landmark.pattern:
            yield 0, len(text)
            return
        end = 0
        while found := landmark.search(text, end):
            before, after = (
                backwards.match(text, end, found.end()),
                forwards.match(text, found.end()),
            )
            assert before
            assert after
            end = after.end()
            yield before.start(), end + 1  # $ and \b must see what follows


def _seconds_until(deadline: float) -> float:
    seconds = deadline - monotonic()
    if seconds <= 0:  # which `regex` would take for no limit
        raise TimeoutError
    return min(seconds, 1e6)
