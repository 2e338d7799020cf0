"""An import follows the code that uses it, so it comes and goes as that code is adapted."""

import re
from functools import cached_property

_GO = re.compile(
    rb'\s*(?:import\s+)?(?:(\w+)\s+)?"(?:[^"]*?[/-])??(\w+)(?:[./]v\d+)?"\s*(?://.*\s*)?'
)
_OTHER = re.compile(rb"""\s*(?:from\s+\S+\s+)?import\s+([\w\s,.{}*]+?)(?:\s+from\s+['"].*)?;?\s*""")


class Imports:
    """Of one version of a file, in Go, Python, Java or JavaScript."""

    def __init__(self, path: str, lines: list[bytes]) -> None:
        self._is_go, self._lines = path.endswith(".go"), lines

    def names_in(self, line: bytes) -> set[bytes]:
        """Those that the line binds, if it is an import."""
        if self._is_go:
            found = _GO.fullmatch(line)
            return {found[1] or found[2]} if found else set()
        found = _OTHER.fullmatch(line)
        return set(re.findall(rb"(\w+)\s*(?:[,}]|$)", found[1])) if found else set()

    @cached_property
    def bound(self) -> set[bytes]:
        return {name for line in self._lines for name in self.names_in(line)}

    @cached_property
    def used(self) -> set[bytes]:
        code = b"\n".join(line for line in self._lines if not self.names_in(line))
        return set(re.findall(rb"(?<![\w.])(\w+)\.\w" if self._is_go else rb"(\w+)", code))

    def can_spare(self, line: bytes, earlier: "Imports") -> bool:
        """An import that no code named may have been there for its effects."""
        names = self.names_in(line)
        return bool(names) and names <= earlier.used and names & self.used <= self.bound

    def needs(self, line: bytes) -> bool:
        names = self.names_in(line)
        others = (self.names_in(x) for x in self._lines if x.split() != line.split())
        return bool(names) and bool((names & self.used).difference(*others))
