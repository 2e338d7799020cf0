"""A short ledger from a real divergence."""

from collections.abc import Callable, Collection, Iterable

from fork.git.trees import Tree
from fork.model.criteria import FOR_GOOD
from fork.model.ledger import ADD, DEL, OWN, PLACEHOLDER_RATIONALE, Entry
from fork.model.paths import CHARTER, Places, parents
from fork.model.patterns import Pattern

MANY_FILES = 10
OWN_FILES = "the fork's ledger, config and other files of its own"


def entries_for(
    tag: Tree, added: Collection[str], deleted: Collection[str], places: Places
) -> list[Entry]:
    """`dir/**` for the outermost folder that is wholly the fork's, or wholly deleted."""

    def is_the_forks(folder: str) -> bool:
        return not tag.listing(folder)

    def is_deleted(folder: str) -> bool:
        # A glob also deletes what upstream adds there later, so a few files are named singly.
        paths = [path for path, _ in tag.walk(folder)]
        return len(paths) >= MANY_FILES and all(path in deleted for path in paths)

    replaced = sorted(filter(tag.get, added))  # only an overlay adds what the tag has too
    adds = _cover(set(added) - set(replaced), is_the_forks)
    if tag.listing(
        places.folder
    ):  # upstream has such a folder too, so the fork's files are named singly
        adds = [pattern for pattern in adds if not pattern.prefix.startswith(places.patches + "/")]
        adds = list(
            dict.fromkeys([*adds, *map(Pattern, (places.ledger, places.config, places.lock))])
        )
        if any(path.startswith(places.patches + "/") for path in added):
            adds.append(Pattern.folder(places.patches))
    patterns = {ADD: adds, DEL: _cover(deleted, is_deleted), OWN: list(map(Pattern, replaced))}
    return [
        Entry(kind, each, FOR_GOOD, _rationale(each, places))
        for kind in patterns
        for each in patterns[kind]
    ]


def _cover(paths: Iterable[str], is_whole: Callable[[str], bool]) -> list[Pattern]:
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


def _rationale(pattern: Pattern, places: Places) -> str:
    if pattern.prefix == CHARTER:
        return "the fork's charter and release procedure"
    ours = (places.folder + "/", places.patches + "/", places.ledger, places.config, places.lock)
    is_ours = pattern.prefix in (*ours, places.pins)
    return OWN_FILES if is_ours else PLACEHOLDER_RATIONALE
