"""The settings of upstream's source at one tag, from just the files that are worth parsing."""

import ast
import re
from collections.abc import Collection, Iterator
from functools import cached_property

from fork.audit.settings import Setting, as_identifier, settings_in
from fork.audit.syntax import parse_python
from fork.git.trees import Tree
from fork.model.paths import Item
from fork.model.patterns import Pattern

_SCOPE_OR_NAME = re.compile(rb"\n([ \t]*)(?:(class|def|async def) |((?:\w+ = )*\w+)[ \t]*[:=])")
_QUOTED = re.compile(rb"""["'](?:[\w/-]*?--([\w-]+)|([A-Z][A-Z0-9_]+)["'])""")
_READ_FROM_ENV = re.compile(rb"""env\w*(?:\.\w+)?[(\[]\s*["'](\w+)""")
_NEGATED = re.compile(rb"/--([\w-]+)")

MODULES_KEPT = 24


class Sources:
    """Most files are the same at both tags, and are read once."""

    def __init__(self) -> None:
        self.names: dict[str, set[str]] = {}
        self.modules: dict[str, ast.Module] = {}  # the last few, since each takes megabytes
        self.unparsable: set[str] = set()
        self.settings: dict[tuple[str, str], list[Setting]] = {}


class UpstreamSettings:
    def __init__(self, tree: Tree, against: Collection[Pattern], sources: Sources) -> None:
        self.tree, self._sources, self._against = tree, sources, against

    @cached_property
    def files(self) -> dict[str, Item]:
        found = self.tree.matching(self._against).items()
        return {p: item for p, item in found if item.is_file and p.endswith((".py", ".pyi"))}

    @cached_property
    def paths_by_name(self) -> dict[str, list[str]]:
        """The files that may define each name, by a look at their text."""
        paths: dict[str, list[str]] = {}
        self.tree.fetch_blobs()
        for path, item in self.files.items():
            if item.oid not in self._sources.names:
                self._sources.names[item.oid] = set(_possible_names(self.source(path)))
            for name in self._sources.names[item.oid]:
                paths.setdefault(name, []).append(path)
        return paths

    def named(self, name: str) -> list[Setting]:
        paths = self.paths_by_name.get(name, ())
        return [each for path in paths for each in self.in_file(path) if each.name == name]

    def unparsed(self, name: str) -> list[str]:
        self.named(name)
        paths = self.paths_by_name.get(name, ())
        return [path for path in paths if self.files[path].oid in self._sources.unparsable]

    def in_file(self, path: str) -> list[Setting]:
        item, known = self.tree.get(path), self._sources.settings
        if item and (path, item.oid) not in known:
            module, known[path, item.oid] = self.module(path), []
            try:
                known[path, item.oid] += (
                    settings_in(module, path, self.source(path)) if module else ()
                )
            except RecursionError:
                self._sources.unparsable.add(item.oid)
        return known[path, item.oid] if item else []

    def module(self, path: str) -> ast.Module | None:
        """None if there is no such file, or this Python cannot parse it."""
        item, modules = self.tree.get(path), self._sources.modules
        if not (item and item.is_file) or item.oid in self._sources.unparsable:
            return None
        try:
            is_known = item.oid in modules
            modules[item.oid] = (
                modules.pop(item.oid) if is_known else parse_python(self.source(path))
            )
        except SyntaxError:
            self._sources.unparsable.add(item.oid)
        if len(modules) > MODULES_KEPT:
            del modules[next(iter(modules))]
        return modules.get(item.oid)

    def source(self, path: str) -> bytes:
        return self.tree.repo.objects.read(self._item(path).oid)

    def _item(self, path: str) -> Item:
        item = self.files.get(path) or self.tree.get(path)
        assert item
        return item


def _possible_names(source: bytes) -> Iterator[str]:
    """All that `settings_in` finds, and few others. Parsing every file would take a minute."""
    scopes: list[tuple[int, bool]] = []  # the indent of each, and whether it is a class
    for indent, scope, name in _SCOPE_OR_NAME.findall(b"\n" + source):
        # A name at the margin may stand in a string, so only a scope closes another.
        around = [each for each in scopes if each[0] < len(indent)]
        if scope:
            scopes = [*around, (len(indent), scope == b"class")]
        elif around and around[-1][1]:
            yield from name.decode().split(" = ")
    if b"--" in source or b"env" in source:
        found = [b"".join(groups) for groups in _QUOTED.findall(source)]
        found += _READ_FROM_ENV.findall(source) + _NEGATED.findall(source)
        yield from (as_identifier(name.decode()) for name in found)
