"""The settings of upstream's source at one tag, from just the files that are worth parsing."""

import re
from collections.abc import Collection, Iterable

from fork.audit.settings import Setting, as_identifier, settings_in
from fork.git.trees import Tree
from fork.model.paths import encode

# Lines that may define a setting. A file that has none with a wanted name is not parsed.
_MAY_DEFINE = re.compile(
    rb"(?m)^[ \t]+(\w+)[ \t]*[:=](?![^\n#]*,[ \t]*$)"  # a field, but no parameter
    rb"""|["'/]--([\w-]+)"""
    rb"""|["']([A-Z]\w*)["']|env\w*(?:\.\w+)?[(\[]\s*["'](\w+)"""
)


class UpstreamSettings:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.by_path: dict[str, list[Setting]] = {}
        self.unparsed: dict[str, set[str]] = {}  # with the names that each may define

    def read(self, paths: Iterable[str], names: Collection[str]) -> None:
        words = [word for name in names for word in {encode(name), encode(name.replace("_", "-"))}]
        for path in paths:
            item = self.tree.get(path)
            if path in self.by_path or not (item and item.is_file):
                continue
            source = self.tree.repo.objects.read(item.oid)
            if len(words) < 40 and not any(word in source for word in words):
                continue
            defined = {
                as_identifier(b"".join(found).decode()) for found in _MAY_DEFINE.findall(source)
            }
            if not defined.isdisjoint(names):
                self.parse(path, defined)

    def parse(self, path: str, defined: Collection[str] = ()) -> list[Setting]:
        if path not in self.by_path:
            settings = settings_in(self.tree.read(path) or b"", path)
            self.by_path[path] = settings or []
            if settings is None:
                self.unparsed[path] = set(defined)
        return self.by_path[path]

    def all(self) -> list[Setting]:
        return [setting for settings in self.by_path.values() for setting in settings]
