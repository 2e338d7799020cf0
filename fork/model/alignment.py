"""The equation, which sync builds and check proves:

fork tree = upstream tag - declared deletes + fork-owned paths + declared edits (+ applied patches)
"""

from collections.abc import Mapping
from typing import NamedTuple

from fork.model.ledger import ADD, DEL, EDIT, KEEP, OWN, Entry, Ledger, ruling_among
from fork.model.paths import Changes, Edits, Item

Files = Mapping[str, Item]


class Mismatch(NamedTuple):
    path: str
    upstream: Item | None
    expected: Item | None
    actual: Item | None


def owned_files(ledger: Ledger, shipped: Files, changes: Changes) -> dict[str, Item]:
    """The fork's files that the ledger declares as its own.

    `shipped` holds the tag's files that any entry matches; `changes` lead from tag to fork.
    """
    owned = {}
    for path, (old, new) in changes.items():
        if new and old is None and ledger.ruling(path, shipped=False):
            owned[path] = new
    for path, item in shipped.items():
        entry = ledger.ruling(path, shipped=True)
        present = changes[path].new if path in changes else item
        if present and entry and entry.kind in (OWN, ADD):
            owned[path] = present
    return owned


def edited_files(ledger: Ledger, shipped: Files, changes: Changes) -> dict[str, Item]:
    """The fork's versions of upstream's files that differ as an `edit` entry permits."""
    return {
        path: change.new
        for path, change in changes.items()
        if path in shipped and change.new and change.is_edit
        if ledger.kind_of(path, shipped=True) == EDIT
    }


def divergence(ledger: Ledger, shipped: Files, owned: Files, patched: Edits) -> Edits:
    """The right-hand side of the equation, as edits to the tag's tree. `owned` has the edited
    files too."""
    edits = dict(patched)
    for path in shipped:
        entry = ledger.ruling(path, shipped=True)
        # An `own` glob hands over a whole set of files, so those that the fork lacks stay away.
        if entry and (entry.kind == DEL or (entry.kind == OWN and not entry.pattern.is_literal)):
            edits[path] = None
    return edits | dict(owned)


def mismatches(expected: Edits, changes: Changes, upstream: Files) -> list[Mismatch]:
    """Where the fork departs from the equation. `upstream` has the tag's side of `expected`."""
    found = [
        Mismatch(path, old, wanted, new)
        for path, (old, new) in changes.items()
        if new != (wanted := expected.get(path, old))
    ]
    found += [
        Mismatch(path, upstream.get(path), wanted, upstream.get(path))
        for path, wanted in expected.items()
        if path not in changes and wanted != upstream.get(path)
    ]
    return sorted(found, key=lambda mismatch: mismatch.path)


def coverage(ledger: Ledger, shipped: Files, owned: Files) -> dict[Entry, list[str]]:
    """The paths that each entry speaks for. An entry with none is stale."""
    covered: dict[Entry, list[str]] = {entry: [] for entry in ledger.entries}
    for path, item in shipped.items():
        matching = ledger.index.find(path)
        ruling = ruling_among(matching, shipped=True)
        if ruling and ruling.kind == EDIT and owned.get(path, item) == item:
            continue
        excepts = any(entry.kind in (DEL, EDIT, OWN) for entry in matching)
        for entry in matching:
            if ruling and entry.kind == ruling.kind and (entry.kind != KEEP or excepts):
                covered[entry].append(path)
    for path in owned:
        if path not in shipped:
            for entry in ledger.index.find(path):
                if entry.kind in (ADD, OWN):
                    covered[entry].append(path)
    return covered
