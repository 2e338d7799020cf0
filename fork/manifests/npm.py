"""What `package.json` and `pnpm-workspace.yaml` ask for, and how npm's ranges relate."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote

import nodesemver  # type: ignore[import-untyped]

from fork.findings import InvalidText
from fork.manifests.go import without_forks_label
from fork.parsing.text import TextFile
from fork.parsing.yaml_nodes import parse_nodes
from fork.patterns import Pattern, matches_any
from fork.pins import PinRule

PACKAGE_JSON, PNPM_WORKSPACE = "package.json", "pnpm-workspace.yaml"

_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
# One package in an override's key: Yarn writes `a/b@1`, and pnpm `a>b@1`.
_STEP = re.compile(r"((?:@[^/@>]+/)?[^/@>]+)(?:@((?:[^/>]|(?<=[ |@])>)*))?")
_ALIAS = re.compile(r"(npm|patch):(?:(@?[^@]+)@)?(?:npm:)?([^#]*).*")
_BRACES = re.compile(r"([^{]*)\{([^}]*)\}(.*)")
_LONGEST_RANGE = 256


class Entry(NamedTuple):
    package: str
    range: str
    key: str  # the last, as it is written
    value: str
    is_override: bool = False
    parent: str = ""  # the package below which an override holds, or the entry's catalog
    only_for: str = ""  # an override may hold only where this range is asked for

    @property
    def target(self) -> tuple[str, str, str]:
        return self.package, self.parent, self.only_for


class Manifest:
    def __init__(self, content: bytes, path: str) -> None:
        """Raises ValueError or BadInput."""
        file = TextFile(content, path)
        if path.endswith(PACKAGE_JSON):
            data = _table(json.loads(file.text))
        else:
            data = _table(parse_nodes(file, PinRule.PIN_CONFLICT)[0].plain())
        self.name = str(data.get("name", ""))
        members = data.get("workspaces") or data.get("packages")
        members = _table(members).get("packages", members)
        globs = members if isinstance(members, list) else []
        self._members = _patterns(x for x in map(str, globs) if not x.startswith("!"))
        self._left_out = _patterns(x[1:] for x in map(str, globs) if x.startswith("!"))
        self.dependencies = [x for name in _DEPENDENCIES for x in _entries(data.get(name))]
        catalogs = {"default": data.get("catalog"), **_table(data.get("catalogs"))}
        for name, table in catalogs.items():
            self.dependencies += _entries(table, f"catalog:{name}")
        pnpm = _table(data.get("pnpm"))
        tables = [data.get("overrides"), data.get("resolutions"), pnpm.get("overrides")]
        self.overrides = [each for table in tables for each in self._overrides(_table(table), [])]

    def has_workspace(self, path: str) -> bool:
        """By the path of its `package.json`, from this file's folder."""
        return matches_any(self._members, path) and not matches_any(self._left_out, path)

    def in_catalog(self, entry: Entry) -> str | None:
        """The range that a `catalog:` stands for."""
        catalog = "catalog:default" if entry.range == "catalog:" else entry.range
        target = entry.package, catalog, ""
        return next((each.range for each in self.dependencies if each.target == target), None)

    def _overrides(self, table: dict[str, Any], above: list[tuple[str, str]]) -> Iterator[Entry]:
        for key, value in table.items():
            steps = above + [step for step in _STEP.findall(key) if step[0] not in (".", "**")]
            if isinstance(value, dict):
                yield from self._overrides(value, steps)
            elif isinstance(value, str) and steps:
                parent, (package, only_for) = steps[-2][0] if steps[1:] else "", steps[-1]
                referred = (x.range for x in self.dependencies if value == f"${x.package}")
                yield Entry(package, next(referred, value), key, value, True, parent, only_for)


def overlap(one: str, other: str) -> bool | None:
    """Whether some version lies in both. None if one is no range, such as a tag or a URL."""
    if one == other:
        return True
    if max(len(one), len(other)) > _LONGEST_RANGE:
        return None
    try:
        ranges = [nodesemver.make_range(_without_alias(x), loose=False) for x in (one, other)]
    except ValueError:
        return None
    # The lowest version that both admit is one of their bounds, or the next after it.
    bounds = [x.semver for each in ranges for part in each.set for x in part if x.value]
    versions = ["0.0.0", *(x.version for x in bounds)]
    versions += [f"{x.major}.{x.minor}.{x.patch + (not x.prerelease)}" for x in bounds]
    return any(all(x.test(each, include_prerelease=True) for x in ranges) for each in versions)


def _without_alias(text: str) -> str:
    """The range in `npm:NAME@RANGE`, and in Yarn's `patch:NAME@RANGE#FILE`."""
    if not (alias := _ALIAS.fullmatch(unquote(text))):
        return text
    return without_forks_label(alias[3]) if alias[1] == "npm" and alias[2] else alias[3]


def _entries(table: object, catalog: str = "") -> list[Entry]:
    pairs = _table(table).items()
    return [Entry(key, x, key, x, parent=catalog) for key, x in pairs if isinstance(x, str)]


def _patterns(globs: Iterable[str]) -> list[Pattern]:
    patterns = []
    for glob in globs:
        start, choices, end = found.groups() if (found := _BRACES.match(glob)) else (glob, "", "")
        for choice in choices.split(","):
            with suppress(InvalidText):  # it leads out of the folder
                patterns.append(Pattern.parse(f"{start}{choice}{end}/{PACKAGE_JSON}"))
    return patterns


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
