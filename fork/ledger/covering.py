"""Few patterns for many paths."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable

from fork.git.trees import Tree
from fork.paths import parents
from fork.patterns import Pattern

MANY_FILES = 10
MANY_EDITS = 3

FolderTest = Callable[[str], bool]  # whether a glob may stand for this folder


def cover_added(view: Tree, paths: Iterable[str], may_cover: FolderTest = bool) -> list[Pattern]:
    """`dir/**` for the outermost folder that is wholly the fork's."""
    return _cover(paths, lambda folder: not view.listing(folder) and may_cover(folder))


def cover_deleted(view: Tree, deleted: Collection[str], may_cover: FolderTest) -> list[Pattern]:
    def is_deleted(folder: str) -> bool:
        # A glob also deletes what upstream adds there later, so a few files are named singly.
        paths = [path for path, _ in view.walk(folder)]
        return len(paths) >= MANY_FILES and all(path in deleted for path in paths)

    return _cover(deleted, lambda folder: may_cover(folder) and is_deleted(folder))


def cover_edited(view: Tree, edited: Collection[str], may_cover: FolderTest) -> list[Pattern]:
    """A glob where most of what it matches is edited. The root never gets one."""
    below = Counter(folder for path in edited for folder in parents(path))

    def is_mostly_edited(pattern: Pattern) -> bool:
        matched = view.matching([pattern]) if may_cover(pattern.prefix.removesuffix("/")) else {}
        found = sum(path in edited for path in matched)
        return pattern.can_be_written and found >= MANY_EDITS and 2 * found > len(matched)

    def choices(path: str) -> Iterable[Pattern]:
        folder, _, name = path.rpartition("/")
        for above in parents(path):
            has_subfolders = any(other.startswith(above + "/") for other in below)
            if below[above] >= MANY_EDITS and has_subfolders:
                yield Pattern.folder(above)
        if below[folder] >= MANY_EDITS:
            if suffix := re.search(r"(?<=.)\.\w+\Z", name):
                yield Pattern(folder + "/", "*" + suffix[0])
            yield Pattern(folder + "/", "*")

    verdicts: dict[Pattern, bool] = {}
    patterns: dict[Pattern, None] = {}
    for path in sorted(edited):
        for pattern in choices(path):
            if pattern not in verdicts:
                verdicts[pattern] = is_mostly_edited(pattern)
            if verdicts[pattern]:
                break
        else:
            pattern = Pattern(path)
        patterns[pattern] = None
    whole = {each.prefix for each in patterns if each.glob == "*"}
    return [each for each in patterns if each.prefix not in whole or each.glob in ("*", "**")]


def _cover(paths: Iterable[str], is_whole: FolderTest) -> list[Pattern]:
    verdicts: dict[str, bool] = {}
    patterns: dict[Pattern, None] = {}
    for path in sorted(paths):
        pattern = Pattern(path)
        for folder in parents(path):
            if folder not in verdicts:
                verdicts[folder] = is_whole(folder)
            if verdicts[folder]:
                pattern = Pattern.folder(folder)
                break
        patterns[pattern] = None
    return list(patterns)
