"""The equation, which sync builds and check proves:

fork tree = upstream tag - declared deletes + fork-owned paths + declared edits (+ applied patches)
"""

from collections.abc import Iterable, Mapping, Set
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from fork.commands import Command
from fork.findings import Finding, Refused, Rule
from fork.git.building import edit_tree
from fork.git.trees import Tree
from fork.layout import MERGE, Layout
from fork.ledger.format import ADD, DEL, EDIT, KEEP, OWN, Entry, Ledger, ruling_among
from fork.paths import Change, Changes, Edits, Item, Places, parents

Files = Mapping[str, Item]

NO_LEDGER = Ledger(())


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


class Owner(Enum):
    UPSTREAM = auto()
    FORK = auto()  # by the ledger
    PATCH = auto()


class Build(NamedTuple):
    """What a build of the fork sees: the view, less deletes, plus owned files and the series."""

    view: Tree
    ledger: Ledger = NO_LEDGER
    shipped: Mapping[str, Item] = {}  # the view's files that an entry matches
    owned: Mapping[str, Item] = {}
    patched: Mapping[str, Item | None] = {}  # what the series does to the view
    patched_paths: Set[str] = frozenset()  # that a patch names, even one that conflicts
    layout: Layout = MERGE

    @property
    def laid_over(self) -> Mapping[str, Item]:
        return self.owned if self.layout.is_laid_over else {}

    def with_files(self, edits: Edits) -> "Build":
        owned = {path: item for path, item in {**self.owned, **edits}.items() if item}
        return self._replace(owned=owned)

    @property
    def edited(self) -> dict[str, Item]:
        """The owned files that are upstream's with the fork's edits."""
        return {
            path: item
            for path, item in self.owned.items()
            if path in self.shipped and self.kind_of(path) == EDIT
        }

    def ruling(self, path: str) -> Entry | None:
        return self.ledger.ruling(path, shipped=self.view.get(path) is not None)

    def kind_of(self, path: str) -> str | None:
        return self.ledger.kind_of(path, shipped=self.view.get(path) is not None)

    def owner(self, path: str) -> Owner:
        """An `edit` glob or a `keep` entry gives way to a patch, unless the file is edited."""
        entry = self.ruling(path)
        if entry and (path in self.owned or not entry.yields_to_patches):
            return Owner.FORK
        if path in self.patched_paths or path in self.patched:
            return Owner.PATCH
        return Owner.FORK if entry and entry.kind == EDIT else Owner.UPSTREAM

    def is_replayed(self, path: str, places: Places) -> bool:
        """Whether a stack's commits decide the path. A sync has other steps for the rest."""
        is_decided = self.kind_of(path) in (DEL, OWN) or path in self.patched_paths
        return not (is_decided or places.is_declaration(path))

    def with_patched_paths(self, paths: Iterable[str]) -> "Build":
        return self._replace(patched_paths={*self.patched_paths, *paths})

    def permits(self, path: str, item: Item | None) -> bool:
        """Whether the ledger lets the fork's tree have this version of the path."""
        upstream, entry = self.view.get(path), self.ruling(path)
        if entry is None or entry.kind == KEEP:
            return item == upstream
        if entry.kind == EDIT:
            return item == upstream or Change(upstream, item).is_edit
        if entry.kind == OWN:
            return bool(item or not upstream or not entry.pattern.is_literal)
        return item is None if entry.kind == DEL else upstream is None

    def edits(self, *, with_series: bool = True) -> Edits:
        patched = dict(self.patched) if with_series else {}
        return divergence(self.ledger, self.shipped, self.laid_over, patched)

    def tree(self) -> Tree:
        edits = self.edits()
        if clashes := self.clashes(edits):
            raise Refused.of(clashes)
        return edit_tree(self.view, edits)

    def branch_tree(self, *, with_series: bool) -> Tree:
        """What a commit of it holds."""
        return self.layout.tree(self.view, self.edits(with_series=with_series), self.owned)

    def clashes(self, edits: Edits) -> list[Finding]:
        """The fork's files that meet a folder, or the reverse. Git would drop one side of each."""
        view = self.view
        added_in = {path.rpartition("/")[0]: path for path, item in edits.items() if item}
        added_below = {up: path for path in added_in.values() for up in parents(path)}

        @cache
        def file_at_or_above(folder: str) -> str | None:
            above = parents(folder + "/") if folder else ()
            return next((up for up in above if (edits[up] if up in edits else view.get(up))), None)

        is_upstreams_folder = cache(view.has_folder)

        def displaced_by(path: str) -> str | None:
            folder = path.rpartition("/")[0]
            if other := file_at_or_above(folder) or added_below.get(path):
                return other
            inside = view.walk(path) if is_upstreams_folder(folder) else ()
            return next((inner for inner, item in inside if edits.get(inner, item)), None)

        findings = []
        for path in sorted(self.laid_over):
            if other := displaced_by(path):
                if view.get(other):
                    whose, way = "upstream's", "declare upstream's deleted with a `del` entry"
                else:
                    whose, way = (
                        "the series'",
                        f"move the patch's file with `{Command('patches edit')}`",
                    )
                message = f"would push {whose} {other} out of the build: a file meets a folder"
                hint = f"Rename the fork's file, or {way}."
                findings.append(Rule.PATH_CLASH.error(message, hint, path))
        return findings


def shipped_under(ledger: Ledger, view: Tree) -> dict[str, Item]:
    return view.matching(entry.pattern for entry in ledger.entries)
