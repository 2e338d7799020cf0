"""What the steps of a sync work on, and what a capability's hooks are given."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

from fork.capabilities import Capability, empty_json
from fork.check.proof import Counts
from fork.config import Config
from fork.criteria.judge import Judge
from fork.equation import Build, shipped_under
from fork.findings import Finding
from fork.git.building import store_files
from fork.git.trees import EditedTree, Tree, read_file
from fork.ledger.format import Entry, parse_ledger
from fork.lifetime import Judgement
from fork.lock import Base
from fork.merge import Pick
from fork.output.report import Report, Row
from fork.paths import Changes, Edits, Item
from fork.rerere.conflicts import Conflict
from fork.rerere.replay import Resolutions, ResolvedFile, Stop
from fork.rerere.resolver import Resolver
from fork.trailers import Trailer
from fork.tree import Fork
from fork.waivers import Waived, waiving
from fork.wording import SILENT, Progress

Decision = Literal["ours", "theirs", "merge"]  # on an `own` file that upstream changed

# Runs a named probe on a complete build. Only a user's --probes supplies one.
Prober = Callable[[str, Build, Base], Judgement]


class SyncOptions(NamedTuple):
    """What a maintainer decided on the command line. A sync that waits stores them as JSON."""

    tag: str = ""
    dry_run: bool = False
    rev: str | None = None
    branch: str | None = None
    squash: bool = False
    rebase: bool = False
    in_place: bool = False
    allow_downgrade: bool = False
    accept_moved_tag: bool = False
    probes: bool = False
    host: bool = False
    no_reuse: bool = False
    database: str | None = None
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
    """A fork on its way to a new base. It is a value, so a step can try something on a copy."""

    old: Fork
    new: Base
    config: Config
    build: Build  # on the new base, with the edits so far
    upstream_changes: Changes  # from the old view to the new
    arrivals: dict[str, Item]  # the files that are new in the new view

    @classmethod
    def of(cls, old: Fork, new: Base, made: Fork | None = None) -> "Upgrade":
        """With the fork's files as they are, or as a sync that is `made` already has left them."""
        files = made or old
        view = files.upstream.view(new)
        build = files.build({})._replace(view=view, shipped=shipped_under(files.ledger, view))
        changes = old.view.changes_to(view)
        arrivals = {path: item for path, (was, item) in changes.items() if item and not was}
        return cls(old, new, files.config, build, changes, arrivals)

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


class EntryUpdate(NamedTuple):
    entry: Entry
    successors: Sequence[Entry]
    reason: str
    stays: bool = False  # its successors go beside it


class Built(NamedTuple):
    tree: Tree
    counts: Counts
    changes: Changes  # to it, from the fork's tree


class Replayed(NamedTuple):
    commit: str  # the original
    merged: Changes  # what it does on the new base
    others: Changes  # what it did to the paths that the merge loop leaves to other steps


class Replay(NamedTuple):
    commits: list[Replayed]  # that stay
    paths: set[str]  # that the merge loop decides


class Moved(NamedTuple):
    """What somebody's plain git has made of the fork, whose tree is at the new release already."""

    edits: Pick  # as they stand on what git made of the two releases
    unexplained: Edits  # by either release, and less what the old one leaked
    before: Fork | None  # the fork before that, if this clone has it


class Outcome(Protocol):
    """What a step did. It is put into words only if somebody reads the plan."""

    def show(self, report: Report, plan: "Plan") -> None: ...


class Listing(NamedTuple):
    """The usual outcome: one section, and its keys in the JSON."""

    title: str
    rows: Sequence[Row]
    json: Mapping[str, object] = {}
    forecast: str = ""  # the title in a dry run or a refusal, if that is another
    limit: int | None = 20

    def show(self, report: Report, plan: "Plan") -> None:
        title = (plan.options.dry_run and self.forecast) or self.title
        report.add_section(title, self.rows, self.limit)
        report.data |= self.json


@dataclass
class Preflight:
    checked: list[str] = field(default_factory=list)  # the names of the checks that ran
    findings: list[Finding] = field(default_factory=list)
    demoted: list[Finding] = field(default_factory=list)  # in a review: what would be errors


@dataclass
class Plan:
    """Each step takes it and adds to it. No step changes a branch, an index or a file."""

    upgrade: Upgrade  # with the edits so far
    options: SyncOptions
    resolutions: Resolutions
    progress: Progress = SILENT
    is_made: bool = False  # a review: the pull request has made the edits
    moved: Moved | None = None

    findings: list[Finding] = field(default_factory=list)  # any error refuses the sync
    outcomes: list[tuple[Outcome, Sequence[str]]] = field(default_factory=list)
    trailers: list[Trailer] = field(default_factory=list)
    picks: list[Pick] = field(default_factory=list)  # the commits and patches
    stack: Replay | None = None  # if the commits were replayed
    stops: list[Stop] = field(default_factory=list)  # in the order of the merge loop
    entry_updates: list[EntryUpdate] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)  # the new name of each edited file
    origins: dict[str, Entry] = field(default_factory=dict)  # of each edit that conflicted
    copied: dict[str, str] = field(default_factory=dict)  # the folder that each new one copies
    retired: list[object] = field(default_factory=list)  # the pins and patches that go
    waived: list[Waived] = field(default_factory=list)
    preflight: Preflight = field(default_factory=Preflight)
    prober: Prober | None = None
    result: Built | None = None  # None: it was refused before it was built

    @classmethod
    def forecast(cls, upgrade: Upgrade, options: SyncOptions | None = None) -> "Plan":
        """For a command that only looks."""
        options = (options or SyncOptions())._replace(dry_run=True)
        return cls(upgrade, options, Resolutions(upgrade.old.repo))

    @property
    def has_errors(self) -> bool:
        return any(finding.is_error for finding in self.findings)

    @property
    def may_run_commands(self) -> bool:
        return not (self.options.dry_run or self.has_errors)

    @property
    def conflict(self) -> Conflict | None:
        """The first that has no resolution."""
        return next((stop.conflict for stop in self.stops if stop.conflict), None)

    @property
    def resolved_files(self) -> list[ResolvedFile]:
        return [file for stop in self.stops for file in stop.files]

    @property
    def resolver(self) -> Resolver:
        old, unexplained = self.upgrade.old, self.moved.unexplained if self.moved else {}
        # A file with several patches does not show which of them a person meant to change.
        patches = (
            Counter(path for x in old.parsed_series[0].patches for path in x.paths)
            if unexplained
            else {}
        )
        merged = {path: item for path, item in unexplained.items() if patches.get(path) == 1}
        return Resolver(self.upgrade.build, self.upgrade.config, self.resolutions, merged)

    @property
    def history(self) -> str:
        """As the config's key, which a flag overrides."""
        flags = {"rebase": self.options.rebase, "squash": self.options.squash}
        return next((way for way in flags if flags[way]), self.upgrade.config.history)

    @cached_property
    def judge(self) -> Judge:
        """Of criteria, at the new base."""
        return Judge(self.upgrade.old.upstream, self.upgrade.new)

    def uses(self, capability: Capability) -> bool:
        files = EditedTree(self.upgrade.old.tree, dict(self.upgrade.build.owned))
        is_asked_for = any(getattr(self.options, flag) for flag in capability.flags)
        return is_asked_for or self.upgrade.config.uses(capability, files)

    def report(self, findings: Iterable[Finding]) -> None:
        """An error that --waive names becomes a warning."""
        standing, waived = waiving(findings, self.options.waive)
        self.findings += standing
        self.waived += waived

    def show(self, outcome: Outcome, verbs: Sequence[str] = ("sync",)) -> None:
        self.outcomes.append((outcome, verbs))

    def describe(self, report: Report, verb: str) -> None:
        report.data |= empty_json(verb)
        for outcome, verbs in self.outcomes:
            if verb in verbs:
                outcome.show(report, self)

    def leaves_alone(self, subject: Callable[[Config], object]) -> bool:
        """Whether this is a pull request that keeps the base, and that part of the config."""
        old, new, config, *_ = self.upgrade
        return self.is_made and old.base == new and subject(old.config) == subject(config)


class Outlook(NamedTuple):
    """What `status` and `report` look at."""

    fork: Fork
    newer: Sequence[str] = ()  # the releases that are suggested
    database: str | None = None


class PullRequest(NamedTuple):
    before: Fork | None  # None: the merge base has no fork that can be read
    after: Fork
    judge: Judge  # at the base that it ends on
    plan: Plan | None  # None if `before` is
