"""Finds blocks of whole lines in a file, in time that does not grow with the number of searches."""

from collections.abc import Iterable, Iterator
from itertools import islice

from fork.model.diff import split_bytes

SEARCHES_WORTH_AN_INDEX = 200


class Blocks:
    def __init__(self, content: bytes) -> None:
        self.content, self._searches = content, 0
        self._starts: dict[bytes, list[int]] = {}  # of each line

    def places(self, block: bytes) -> Iterator[int]:
        """The offsets at which it stands at the start of a line."""
        self._searches += 1
        if self._searches <= SEARCHES_WORTH_AN_INDEX or not block.endswith(b"\n"):
            return self._scanning(block)
        return self._looking_up(block)

    def count(self, block: bytes) -> int:
        return sum(1 for _ in self.places(block))

    def only_place(self, block: bytes) -> int | None:
        found = list(islice(self.places(block), 2)) if block else []
        return found[0] if len(found) == 1 else None

    def _scanning(self, block: bytes) -> Iterator[int]:
        if self.content.startswith(block):
            yield 0
        at = 0
        while at := self.content.find(b"\n" + block, at) + 1:
            yield at

    def _looking_up(self, block: bytes) -> Iterator[int]:
        if not self._starts:
            for offset, line in _with_offsets(self.content):
                self._starts.setdefault(line, []).append(offset)
        within, rarest = min(_with_offsets(block), key=lambda x: len(self._starts.get(x[1], ())))
        starts = (offset - within for offset in self._starts.get(rarest, ()) if offset >= within)
        for at in starts:
            if self.content.startswith(block, at) and (not at or self.content[at - 1] == 10):
                yield at


def spliced(content: bytes, splices: Iterable[tuple[int, int, bytes]]) -> bytes | None:
    """Each is an offset, a length, and what takes its place. None if two overlap."""
    pieces, done = [], 0
    for start, length, text in sorted(splices):
        if start < done:
            return None
        pieces += [content[done:start], text]
        done = start + length
    return b"".join([*pieces, content[done:]])


def _with_offsets(text: bytes) -> Iterator[tuple[int, bytes]]:
    offset = 0
    for line in split_bytes(text):
        yield offset, line
        offset += len(line)
