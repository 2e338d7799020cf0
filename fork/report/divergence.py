"""`fork report`: the whole divergence of one commit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from fork.capabilities import empty_json, hooks
from fork.check.check import Checked, check
from fork.criteria.judge import Judge
from fork.findings import ForkError, errors_in
from fork.git.building import tree_of
from fork.git.diffs import line_counts, tree_line_counts, unified_diffs
from fork.git.log import commits, days_since, file_ages, line_ages
from fork.git.repository import Repository
from fork.git.trees import Tree, changes_between
from fork.ledger.format import KEEP
from fork.lifetime import Assessment
from fork.lock import Base
from fork.output.report import Report
from fork.parsing.diff import LineCount
from fork.patches.apply import Applier
from fork.patches.check import series_of
from fork.patches.format.series import Series
from fork.patches.rebase import states_along
from fork.paths import Change, Changes
from fork.pins.format import pins_in
from fork.plan import Outlook
from fork.tree import BaseOptions, Fork, ForkTree, lock_in

MAX_DIFFS_A_GROUP = 100
MAX_SAMPLES = 16


class FileView(NamedTuple):
    path: str
    verb: str
    lines: LineCount
    diff: str


class Group(NamedTuple):
    """A ledger entry, a patch, a pin, or what is undeclared."""

    kind: str
    name: str
    rationale: str
    assessment: Assessment | None
    age_days: int | None
    changes: Changes
    files: Sequence[FileView] = ()

    @property
    def lines(self) -> LineCount:
        return LineCount.total(file.lines for file in self.files)


class Sample(NamedTuple):
    """The size of the divergence at one commit."""

    base: Base | None  # None: it did not move the lock
    commit: str
    files: int
    lines: LineCount


class Divergence(NamedTuple):
    checked: Checked
    groups: list[Group]
    history: list[Sample]
    outlook: Report  # what the capabilities add


def divergence(files: ForkTree, how: BaseOptions, *, has_outlook: bool) -> Divergence:
    checked = check(files, how)
    fork, series = checked.fork, series_of(checked.fork)
    judge = Judge(fork.upstream, fork.base)
    lifetimes = [entry.until for entry in fork.ledger.entries] + [
        pin.until for pin in pins_in(fork)
    ]
    judge.prepare([*lifetimes, *series.criteria.values()])
    groups = [*_entries(fork, judge), *_patches(fork, series, judge), *_pins(fork, judge)]

    flagged = {finding.path for finding in errors_in(checked.findings)}
    flagged -= {path for group in groups if group.kind != "patch" for path in group.changes}
    if drift := {path: change for path, change in fork.changes.items() if path in flagged}:
        groups.append(
            Group("undeclared", "drift", "Nothing accounts for these.", None, None, drift)
        )
    outlook = Report(data=empty_json("report"))
    for show in hooks("outlook", fork.uses) if has_outlook else ():
        show(Outlook(fork), outlook)
    return Divergence(checked, _with_files(fork.repo, groups), _history(fork), outlook)


def _entries(fork: Fork, judge: Judge) -> Iterator[Group]:
    ages, shown = line_ages(fork.tree, fork.commit, fork.places.ledger), set[str]()
    for entry, paths in fork.covered.items():
        own_paths = sorted(set(paths) - shown) if entry.kind != KEEP else []
        shown.update(own_paths)
        own_paths = [path for path in own_paths if not fork.is_written_by_the_tool(path)]
        changes = {p: Change(fork.shipped.get(p), fork.owned.get(p)) for p in own_paths}
        name, age = str(entry.pattern), ages.get(entry.line)
        yield Group(entry.kind, name, entry.rationale, judge.judge(entry.until), age, changes)


def _patches(fork: Fork, series: Series, judge: Judge) -> Iterator[Group]:
    applier = Applier(fork.repo)
    try:
        states = states_along(applier, fork.view, series.patches)
    except ForkError:  # the check's findings say which patch does not apply
        return
    applier.flush()
    ages = (
        file_ages(fork.repo, fork.commit or "HEAD", fork.places.patches) if series.patches else {}
    )
    for patch, (start, end) in zip(series.patches, pairwise(states), strict=True):
        assessment = judge.judge(series.criteria[patch.name])
        changes = changes_between(start, end, sorted(patch.paths))
        written = (days_since(x.git_date[1:].split()[0]) for x in patch.authors if x.git_date)
        age = max((x for x in (ages.get(patch.path), *written) if x is not None), default=None)
        yield Group("patch", patch.name, patch.title, assessment, age, changes)


def _pins(fork: Fork, judge: Judge) -> Iterator[Group]:
    pins = pins_in(fork)
    ages = line_ages(fork.tree, fork.commit, fork.places.pins) if pins else {}
    for pin in pins:
        yield Group("pin", pin.label, pin.reason, judge.judge(pin.until), ages.get(pin.line), {})


def _with_files(repo: Repository, groups: list[Group]) -> list[Group]:
    changed = [{p: c for p, c in group.changes.items() if c.old != c.new} for group in groups]
    diffs = unified_diffs(repo, *(dict(list(each.items())[:MAX_DIFFS_A_GROUP]) for each in changed))
    # Git is asked again only where no plain diff shows the size.
    sizes = [
        {p: LineCount.of_hunks(text) for p, text in diff.items() if not _changes_type(changes[p])}
        for changes, diff in zip(changed, diffs, strict=True)
    ]
    rest = ({p: x[p] for p in x if p not in size} for x, size in zip(changed, sizes, strict=True))
    sizes = [x | y for x, y in zip(sizes, line_counts(repo, *rest), strict=True)]
    return [
        group._replace(
            files=[FileView(p, c.verb, size[p], diff.get(p, "")) for p, c in changes.items()]
        )
        for group, changes, size, diff in zip(groups, changed, sizes, diffs, strict=True)
    ]


def _changes_type(change: Change) -> bool:
    return bool(change.old and change.new and not change.is_edit)


def _sizes(fork: Fork, base: Base, tree: Tree) -> dict[str, LineCount]:
    against = fork.upstream.view(base) if fork.layout.holds_upstream else Tree.empty(fork.repo)
    if not fork.layout.is_laid_over or not fork.places.take.holds(""):
        files = {p: i for p, i in tree.walk() if fork.places.holds(p) or not fork.is_outside(p)}
        tree = tree_of(fork.repo, files)
    sizes = tree_line_counts(against, tree)
    return {path: size for path, size in sizes.items() if not fork.is_written_by_the_tool(path)}


def _history(fork: Fork) -> list[Sample]:
    """At each commit that moved the lock, and now."""
    repo, head, samples = fork.repo, fork.commit or "", []
    moves = commits(repo, "--first-parent", f"-{MAX_SAMPLES}", head, "--", fork.places.lock)
    for commit in dict.fromkeys([*reversed(moves), head]):
        with suppress(ForkError):  # an old base may be missing here
            tree = Tree.of(repo, commit)
            base = lock_in(tree, fork.places)
            sizes = _sizes(fork, base, tree).values()
            moved_to = base if commit in moves else None
            samples.append(Sample(moved_to, commit, len(sizes), LineCount.total(sizes)))
    return samples
