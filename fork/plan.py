"""The flags of a sync."""

from collections.abc import Callable, Mapping, Sequence
from typing import Generic, Literal, NamedTuple, TypeVar

from fork.config import Config
from fork.equation import Build, shipped_under
from fork.findings import Finding
from fork.git.building import store_files
from fork.git.trees import Tree, read_file
from fork.ledger.format import parse_ledger
from fork.lifetime import Judgement
from fork.lock import Base
from fork.paths import Changes, Edits, Item
from fork.rerere.conflicts import Conflict
from fork.tree import Fork

Decision = Literal["ours", "theirs", "merge"]  # on an `own` file that upstream changed

T = TypeVar("T")
# Runs a named probe on a complete build. Only a user's --probes supplies one.
Prober = Callable[[str, Build, Base], Judgement]


class SyncOptions(NamedTuple):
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
    no_reuse: bool = False
    drop_watched: bool = False
    drop: Sequence[str] = ()
    keep_pins: Sequence[str] = ()
    waive: Sequence[str] = ()
    ours: Sequence[str] = ()
    theirs: Sequence[str] = ()
    merge: Sequence[str] = ()

    @property
    def decisions(self) -> dict[Decision, Sequence[str]]:
        return {"ours": self.ours, "theirs": self.theirs, "merge": self.merge}


class Upgrade(NamedTuple):
    old: Fork
    new: Base
    config: Config
    build: Build  # on the new base, with the edits so far
    comparison: tuple[Changes, dict[str, Item]]

    @classmethod
    def of(cls, old: Fork, new: Base, made: Fork | None = None) -> "Upgrade":
        """With the fork's files as they are, or as a sync that is `made` already has left them."""
        files = made or old
        view = files.upstream.view(new)
        build = files.build({})._replace(view=view, shipped=shipped_under(files.ledger, view))
        return cls(old, new, files.config, build, _compare(old.view, view))

    @property
    def upstream_changes(self) -> Changes:
        """From the old view to the new."""
        changes, _ = self.comparison
        return changes

    @property
    def arrivals(self) -> dict[str, Item]:
        """The files that are new in the new view."""
        _, arrivals = self.comparison
        return arrivals

    def read(self, path: str) -> bytes | None:
        """A fork-owned file."""
        item = self.build.owned.get(path)
        return read_file(self.old.repo, path, item) if item else None

    def with_contents(self, files: Mapping[str, bytes | None]) -> "Upgrade":
        return self.with_files(store_files(self.old.repo, self.build.owned, files))

    def with_files(self, edits: Edits) -> "Upgrade":
        build, places = self.build.with_files(edits), self.config.places
        if item := edits.get(places.ledger):
            ledger = parse_ledger(read_file(self.old.repo, places.ledger, item), places)
            build = build._replace(ledger=ledger, shipped=shipped_under(ledger, build.view))
        return self._replace(build=build)

    def with_series(self, patched: Edits) -> "Upgrade":
        return self._replace(build=self.build._replace(patched=patched))


def _compare(old: Tree, new: Tree) -> tuple[Changes, dict[str, Item]]:
    changes = old.changes_to(new)
    return changes, {path: item for path, (was, item) in changes.items() if item and not was}


class Step(NamedTuple, Generic[T]):
    upgrade: Upgrade  # afterwards
    result: T
    findings: Sequence[Finding] = ()
    conflict: Conflict | None = None  # the first that has no resolution
