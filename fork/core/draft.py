"""The fork's next commit while capabilities still edit it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from fork.core.conflicts import Conflict, Resolutions
from fork.core.fork import Fork, shipped_under
from fork.core.progress import Progress
from fork.git.building import edit_tree, write_blobs
from fork.git.repository import Repository
from fork.git.trees import Tree, read_file
from fork.model import alignment
from fork.model.criteria import Judgement
from fork.model.findings import errors_in
from fork.model.ledger import Ledger, parse_ledger
from fork.model.lock import Base
from fork.model.paths import FILE, LEDGER, Changes, Edits, Item
from fork.model.report import Report

# Runs a named probe on a complete source tree. Only a user's --probes supplies one.
Prober = Callable[[str, Tree, Base], Judgement]


@dataclass
class SyncOptions:
    """What a maintainer decided on the command line. A sync that waits stores them as JSON."""

    tag: str = ""
    dry_run: bool = False
    rev: str | None = None
    branch: str | None = None
    squash: bool = False
    allow_downgrade: bool = False
    accept_moved_tag: bool = False
    probes: bool = False
    host: bool = False
    drop: list[str] = field(default_factory=list)
    keep_pins: list[str] = field(default_factory=list)
    waive: list[str] = field(default_factory=list)
    ours: list[str] = field(default_factory=list)
    theirs: list[str] = field(default_factory=list)
    merge: list[str] = field(default_factory=list)


class Draft:
    def __init__(self, old: Fork, new: Base, options: SyncOptions, progress: Progress) -> None:
        self.old, self.new, self.options, self.progress = old, new, options, progress
        self.repo, self.config, self.upstream = old.repo, old.config, old.upstream
        self.view = Tree.of(old.repo, new.commit)
        self.ledger: Ledger = old.ledger
        self.owned = dict(old.owned)
        self.patched: Edits = {}  # what the series does to the new tag
        self.report = Report()
        self.trailers: list[tuple[str, str]] = []
        self.prober: Prober | None = None
        self.resolutions = Resolutions()
        self.before_landing: Callable[[str, str], None] | None = None  # takes branch and commit
        self.conflict: Conflict | None = None  # the first one that has no resolution

    @cached_property
    def upstream_changes(self) -> Changes:
        return self.old.view.changes_to(self.view)

    @cached_property
    def arrivals(self) -> dict[str, Item]:
        """The files that are new in the new tag."""
        return {path: new for path, (old, new) in self.upstream_changes.items() if new and not old}

    @cached_property
    def shipped(self) -> dict[str, Item]:
        return shipped_under(self.ledger, self.view)

    @property
    def is_refused(self) -> bool:
        return bool(errors_in(self.report.findings))

    @property
    def can_probe(self) -> bool:
        """Probes are slow, so none runs for a sync that is refused already."""
        return self.prober is not None and not self.is_refused

    def read(self, path: str) -> bytes | None:
        """A fork-owned file, with the edits so far."""
        return read_file(self.repo, path, self.owned[path]) if path in self.owned else None

    def write(self, files: Mapping[str, bytes | None]) -> None:
        self.put(self.stored(files))

    def stored(self, files: Mapping[str, bytes | None]) -> Edits:
        return store(self.repo, self.owned, files)

    def put(self, edits: Edits) -> None:
        self.owned = with_edits(self.owned, edits)
        if LEDGER in edits:
            self.ledger = parse_ledger(self.read(LEDGER) or b"")
            vars(self).pop("shipped", None)

    def divergence(self) -> Edits:
        """The equation's edits to the new tag, for the commit."""
        patched = self.patched if self.config.patches_applied else {}
        return alignment.divergence(self.ledger, self.shipped, self.owned, patched)

    def source_tree(self, edits: Edits | None = None, patched: Edits | None = None) -> Tree:
        """What a build would see: the tag, the fork's files, and the series applied."""
        owned = with_edits(self.owned, edits or {})
        patched = self.patched if patched is None else patched
        return edit_tree(self.view, alignment.divergence(self.ledger, self.shipped, owned, patched))


def store(
    repo: Repository, present: Mapping[str, Item], files: Mapping[str, bytes | None]
) -> Edits:
    """Contents as tree items. A file that is there keeps its mode."""
    contents = {path: content for path, content in files.items() if content is not None}
    oids = write_blobs(repo, list(contents.values()))
    edits: Edits = dict.fromkeys(files)
    for path, oid in zip(contents, oids, strict=True):
        edits[path] = Item(present[path].mode if path in present else FILE, oid)
    return edits


def with_edits(files: Mapping[str, Item], edits: Edits) -> dict[str, Item]:
    return {path: item for path, item in {**files, **edits}.items() if item}
