"""Gathers the whole divergence of a commit, for `fork report`."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from fork.check.check import check
from fork.core.bases import BaseOptions
from fork.core.fork import Fork
from fork.core.fork_tree import ForkTree
from fork.criteria.judge import Judge, verdict_label
from fork.git.diffs import line_counts, tree_line_counts, unified_diffs
from fork.git.log import commits, line_ages
from fork.git.trees import Tree
from fork.model.criteria import Criteria, spell
from fork.model.errors import ForkError
from fork.model.findings import errors_in
from fork.model.ledger import KEEP
from fork.model.lock import parse_lock
from fork.model.page import FileView, Group, Page, Sample
from fork.model.paths import LEDGER, LOCK, PINS, Change, Changes
from fork.model.yaml_nodes import MAX_BYTES
from fork.patches.applier import Applier
from fork.patches.applying import changes_between
from fork.patches.check import series_of
from fork.patches.rebase import states_along
from fork.pins.check import pins_in

MAX_DIFFS_A_GROUP = 100
MAX_SAMPLES = 16


class Declared(NamedTuple):
    kind: str
    name: str
    rationale: str
    until: Criteria
    age_days: int | None
    changes: Changes


def survey(fork: ForkTree, how: BaseOptions) -> Page:
    fork, checked = check(fork, how)
    declared = [*_entries(fork), *_patches(fork), *_pins(fork)]
    judge = Judge(fork.upstream, fork.base)
    judge.prepare(each.until for each in declared)
    groups = [_group(fork, judge, each) for each in declared]

    flagged = {finding.path for finding in errors_in(checked.findings)}
    flagged -= {path for each in declared if each.kind != "patch" for path in each.changes}
    if drift := {path: change for path, change in fork.changes.items() if path in flagged}:
        files = _files(fork, drift)
        groups.append(Group("undeclared", "drift", "Nothing accounts for these.", files))
    head = fork.commit or ""
    return Page(fork.upstream.url, fork.base, head, checked, groups, _history(fork))


def _entries(fork: Fork) -> Iterator[Declared]:
    ages, shown = line_ages(fork.tree, fork.commit, LEDGER), set[str]()
    for entry, paths in fork.covered.items():
        own_paths = sorted(set(paths) - shown) if entry.kind != KEEP else []
        shown.update(own_paths)
        changes = {p: Change(fork.shipped.get(p), fork.owned.get(p)) for p in own_paths}
        name, age = str(entry.pattern), ages.get(entry.line)
        yield Declared(entry.kind, name, entry.rationale, entry.until, age, changes)


def _patches(fork: Fork) -> Iterator[Declared]:
    series, applier, fork = series_of(fork), Applier(fork.repo), fork
    try:
        states = states_along(applier, fork.view, series.patches)
    except ForkError:  # the check's findings say which patch does not apply
        return
    applier.flush()
    for patch, (start, end) in zip(series.patches, pairwise(states), strict=True):
        age = max(line_ages(fork.tree, fork.commit, patch.path).values(), default=None)
        until, changes = series.criteria[patch.name], changes_between(start, end)
        yield Declared("patch", patch.name, patch.title, until, age, changes)


def _pins(fork: Fork) -> Iterator[Declared]:
    pins = pins_in(fork.tree)
    ages = line_ages(fork.tree, fork.commit, PINS) if pins else {}
    return (
        Declared("pin", pin.spec, pin.reason, pin.until, ages.get(pin.line), {}) for pin in pins
    )


def _group(fork: Fork, judge: Judge, declared: Declared) -> Group:
    kind, name, rationale, until, age, changes = declared
    group = Group(kind, name, rationale, _files(fork, changes), age)
    if not until:
        return group._replace(lifetime="no exit criterion" if kind == "patch" else "permanent")
    judgement = judge.judge(until)
    verdict = verdict_label(until, judgement)
    return group._replace(
        lifetime=f"until {spell(until)}", verdict=verdict, evidence=judgement.evidence
    )


def _files(fork: Fork, changes: Changes) -> list[FileView]:
    changes = {path: change for path, change in changes.items() if change.old != change.new}
    [sizes] = line_counts(fork.repo, changes)
    [diffs] = unified_diffs(fork.repo, dict(list(changes.items())[:MAX_DIFFS_A_GROUP]))
    return [
        FileView(path, change.verb, sizes[path], diffs.get(path, ""))
        for path, change in changes.items()
    ]


def _history(fork: Fork) -> list[Sample]:
    """The size of the divergence at each commit that moved the lock, and now."""
    repo, head = fork.repo, fork.commit or ""
    moves = commits(repo, "--first-parent", f"--max-count={MAX_SAMPLES}", head, "--", LOCK)
    samples = []
    for commit in dict.fromkeys([*reversed(moves), head]):
        with suppress(ForkError):  # an old base may be missing here
            tree = Tree.of(repo, commit)
            base = parse_lock(tree.read(LOCK, MAX_BYTES) or b"")
            against = Tree.empty(repo) if fork.config.is_overlay else Tree.of(repo, base.commit)
            sizes = tree_line_counts(against, tree).values()
            label = base.tag if commit in moves else "now"
            added, removed = sum(s.added for s in sizes), sum(s.removed for s in sizes)
            samples.append(Sample(label, commit, len(sizes), added, removed))
    return samples
