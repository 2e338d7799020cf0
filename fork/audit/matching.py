"""Which of upstream's settings a key stands for, among all that bear its name."""

import ast
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from fork.audit.keys import Use
from fork.audit.settings import (
    FIELD,
    FLAG,
    VARIABLE,
    Setting,
    UpstreamSettings,
    as_identifier,
    last_name,
)
from fork.audit.values import HOLDS_SETTINGS, definition_of


class Meaning(NamedTuple):
    name: str
    settings: list[Setting]
    is_certain: bool  # else the file's other keys fit several classes equally well
    owners: frozenset[str]  # the classes whose own attribute of that name is this setting


def names_of(key: str) -> list[str]:
    """The most specific first. `no-x` is the key `x`, and `a.b` sets both."""
    parts = [as_identifier(part) for part in (key, *reversed(key.split(".")))]
    names = (each for part in parts for each in (part, part.removeprefix("no_")))
    return [name for name in dict.fromkeys(names) if name.isidentifier()]


def meanings(uses: Iterable[Use], upstream: UpstreamSettings) -> dict[Use, list[Meaning]]:
    """Of the keys of one file. The class that has most of them is the one that the file fills."""
    names = {use: [name for name in names_of(use.key) if upstream.named(name)] for use in uses}
    distinct = {name for each in names.values() for name in each}
    fit = Counter(group for x in distinct for group in set(map(_group, upstream.named(x))))

    def meaning(use: Use, name: str) -> Meaning:
        found = upstream.named(name)
        best = max(fit[_group(each)] for each in found)
        owners = frozenset(each.owner for each in found if fit[_group(each)] >= min(best, 3))
        kind = FLAG if use.key.startswith("--") else VARIABLE if use.key.isupper() else FIELD
        if kind != FIELD and (of_its_kind := [each for each in found if each.kind == kind]):
            return Meaning(name, of_its_kind, True, owners)
        homes = [each for each in found if fit[_group(each)] == best]
        if kind == FLAG and best == 1 < max(fit.values()):  # it may well be another program's
            homes = [each for each in homes if HOLDS_SETTINGS.search(each.owner + each.path)]
        return Meaning(name, homes, best == 1 or len(set(map(_group, homes))) == 1, owners)

    found = {use: [meaning(use, name) for name in each] for use, each in names.items()}
    return {use: [each for each in meant if each.settings] for use, meant in found.items()}


def successors(was: Setting, old: UpstreamSettings, new: UpstreamSettings) -> list[Setting]:
    """The same setting at the new tag: in its class, in a base of that, or in a renamed one."""
    named = new.named(was.name)
    if same := [each for each in named if each.identity == was.identity]:
        # A class of the same name in another file is another class, unless this one moved there.
        were = {each.path for each in old.named(was.name) if each.identity == was.identity}
        moved = [each for each in same if each.path not in were or was.kind != FIELD]
        return [each for each in same if each.path == was.path] or moved
    if was.kind != FIELD:
        return []
    siblings, bases = _fields(old, was.path, was.owner), _bases(new, was.path, was.owner)
    is_gone = not _fields(new, was.path, was.owner)
    return [
        each
        for each in named
        if each.owner in bases
        or (
            is_gone
            and each.kind == FIELD
            and not _fields(old, each.path, each.owner)
            and 2 * len(siblings & _fields(new, each.path, each.owner)) >= len(siblings)
        )
    ]


def _group(setting: Setting) -> tuple[str, str, str]:
    return setting.kind, setting.owner, setting.path


def _fields(upstream: UpstreamSettings, path: str, owner: str) -> set[str]:
    return {each.name for each in upstream.in_file(path) if each.owner == owner}


def _bases(upstream: UpstreamSettings, path: str, owner: str, depth: int = 0) -> set[str]:
    node, path = definition_of(owner, path, upstream) or (None, path)
    direct = (
        set(map(last_name, node.bases)) if isinstance(node, ast.ClassDef) and depth < 5 else set()
    )
    return direct.union(*(_bases(upstream, path, each, depth + 1) for each in direct))
