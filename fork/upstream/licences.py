"""Upstream's licence files, whether or not the fork takes them."""

import re

from fork.git.diffs import unified_diffs
from fork.git.trees import Tree
from fork.lock import Base
from fork.paths import FOLDER, Change, Item, Take, parents
from fork.upstream.protocol import Upstream

_NAME = re.compile(
    r"(?i)(?:[a-z0-9]+[-_])?(?:(?:un)?licen[sc]es?|copying\d?|copyright|notice|patents)"
    r"(?:[-_.][\w.+-]*)?(?<!\.py)(?<!\.go)(?<!\.js)(?<!\.sh)(?<!\.c)(?<!\.h)(?<!\.rs)"
)
_OF_A_WHEEL = re.compile(r"^[^/]*(?=\.dist-info(?:/|$))")  # its name holds the version


def licence_files(tree: Tree, take: Take) -> dict[str, Item]:
    """At the root, in what is taken and above that, and in a wheel's metadata."""
    folders = {"", *filter(_OF_A_WHEEL.match, tree.listing())}
    folders.update(x for part in take.parts for x in parents(f"{part.source_folder}/") if x)
    found: dict[str, Item] = {}
    for folder in sorted(folders):
        for name, item in tree.listing(folder).items():
            path = f"{folder}/{name}".removeprefix("/")
            if item.mode == FOLDER and name.lower() in ("licenses", "licences"):
                found.update(tree.walk(path))
            elif item.mode != FOLDER and _NAME.fullmatch(name):
                found[path] = item
    return found


def in_any_release(path: str) -> str:
    """As a path for `take`."""
    return _OF_A_WHEEL.sub("*", path)


def changed_licences(upstream: Upstream, old: Base, new: Base) -> dict[str, str]:
    """Each one's diff."""
    found = (licence_files(upstream.tree(base), upstream.places.take) for base in (old, new))
    was, now = ({in_any_release(path): item for path, item in x.items()} for x in found)
    changes = {path: Change(was.get(path), now.get(path)) for path in sorted({*was, *now})}
    changed = {p: x for p, x in changes.items() if not (x.old and x.new and x.old.oid == x.new.oid)}
    return unified_diffs(upstream.repo, changed)[0]
