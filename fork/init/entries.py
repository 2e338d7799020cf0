"""A short ledger from a real divergence."""

from collections.abc import Collection

from fork.git.trees import Tree
from fork.ledger.covering import cover_added, cover_deleted
from fork.model.criteria import FOR_GOOD
from fork.model.ledger import ADD, DEL, OWN, PLACEHOLDER_RATIONALE, Entry
from fork.model.paths import CHARTER, TOOL_FOLDER, Places
from fork.model.patterns import Pattern

OWN_FILES = "the fork's ledger, config and other files of its own"


def entries_for(
    tag: Tree, added: Collection[str], deleted: Collection[str], places: Places
) -> list[Entry]:
    replaced = sorted(filter(tag.get, added))  # only an overlay adds what the tag has too
    adds = cover_added(tag, set(added) - set(replaced), places.take.holds)
    # Where upstream has such a folder too, the fork's files are named singly.
    if tag.listing(places.folder) and places.ledger in added:
        adds = [pattern for pattern in adds if not pattern.prefix.startswith(places.patches + "/")]
        adds = list(
            dict.fromkeys([*adds, *map(Pattern, (places.ledger, places.config, places.lock))])
        )
        if any(path.startswith(places.patches + "/") for path in added):
            adds.append(Pattern.folder(places.patches))
    patterns = {
        ADD: adds,
        DEL: cover_deleted(tag, deleted, places.take.holds),
        OWN: list(map(Pattern, replaced)),
    }
    return [
        Entry(kind, each, FOR_GOOD, _rationale(each, places))
        for kind in patterns
        for each in patterns[kind]
    ]


def _rationale(pattern: Pattern, places: Places) -> str:
    if pattern.prefix == CHARTER:
        return "the fork's charter and release procedure"
    ours = (
        TOOL_FOLDER + "/",
        places.folder + "/",
        places.patches + "/",
        places.ledger,
        places.config,
        places.lock,
    )
    is_ours = pattern.prefix in (*ours, places.pins)
    return OWN_FILES if is_ours else PLACEHOLDER_RATIONALE
