"""Where upstream's paths stand in the repository."""

from collections.abc import Sequence
from typing import NamedTuple


class Taken(NamedTuple):
    """A file, or a folder with all below it. Neither ends in a slash, and the root is empty."""

    source: str
    place: str
    line: int | None = None
    is_folder: bool = False  # it was written as one, so a file or symlink there does not do

    def __str__(self) -> str:
        return f"{self.source or '.'}: {self.place or '.'}"


class Take(NamedTuple):
    parts: Sequence[Taken] = (Taken("", ""),)

    @property
    def is_whole(self) -> bool:
        """All of upstream, at the root."""
        return all(part.source == part.place == "" for part in self.parts)

    @property
    def places(self) -> list[str]:
        """The outermost ones."""
        places = sorted({part.place for part in self.parts})
        return [p for p in places if not any(is_within(p, other) for other in places if other != p)]

    def holds(self, path: str) -> bool:
        return any(is_within(path, part.place) for part in self.parts)

    def here(self, path: str) -> str | None:
        """The place of a path of upstream's, if it is taken."""
        return _moved(path, [(part.source, part.place) for part in self.parts])

    def upstream(self, path: str) -> str | None:
        return _moved(path, [(part.place, part.source) for part in self.parts])


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def _moved(path: str, moves: list[tuple[str, str]]) -> str | None:
    """The most specific move decides, and of equals the last."""
    fitting = [move for move in reversed(moves) if is_within(path, move[0])]
    if not fitting:
        return None
    old, new = max(fitting, key=lambda move: len(move[0]))
    return "/".join(filter(None, [new, path[len(old) :].removeprefix("/")]))
