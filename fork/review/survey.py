"""Gathers the whole divergence of a commit, for `fork report`."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from fork.check.verdict import check
from fork.core.snapshot import Snapshot
from fork.core.subject import Subject
from fork.core.trust import Trust
from fork.criteria.judge import Judge, verdict_label
from fork.git.ages import line_ages
from fork.git.diffs import line_counts, tree_line_counts, unified_diffs
from fork.git.trees import Tree
from fork.model.criteria import Criteria, spell
from fork.model.errors import ForkError
from fork.model.findings import errors_in
from fork.model.ledger import KEEP
from fork.model.lock import parse_lock
from fork.model.page import FileView, Group, Page, Sample
from fork.model.paths import LEDGER, LOCK, PINS, Change, Changes
from fork.model.yaml_nodes import MAX_BYTES
from fork.patches.applying import changes_between
from fork.patches.check import series_of
from fork.patches.replay import states_along
from fork.patches.workbench import Workbench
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


def survey(fork: Snapshot, trust: Trust) -> Page:
    subject, checked = check(fork, trust)
    declared = [*_entries(subject), *_patches(subject), *_pins(subject)]
    judge = Judge(subject.upstream, subject.base)
    judge.prepare(each.until for each in declared)
    groups = [_group(subject, judge, each) for each in declared]

    flagged = {finding.path for finding in errors_in(checked.findings)}
    flagged -= {path for each in declared if each.kind != "patch" for path in each.changes}
    if drift := {path: change for path, change in subject.changes.items() if path in flagged}:
        files = _files(subject, drift)
        groups.append(Group("undeclared", "drift", "Nothing accounts for these.", files))
    head = fork.commit or ""
    return Page(subject.upstream.url, subject.base, head, checked, groups, _history(subject))


def _entries(subject: Subject) -> Iterator[Declared]:
    ages, shown = line_ages(subject.fork.tree, subject.fork.commit, LEDGER), set[str]()
    for entry, paths in subject.covered.items():
        own_paths = sorted(set(paths) - shown) if entry.kind != KEEP else []
        shown.update(own_paths)
        changes = {p: Change(subject.shipped.get(p), subject.owned.get(p)) for p in own_paths}
        name, age = str(entry.pattern), ages.get(entry.line)
        yield Declared(entry.kind, name, entry.rationale, entry.until, age, changes)


def _patches(subject: Subject) -> Iterator[Declared]:
    series, bench, fork = series_of(subject), Workbench(subject.repo), subject.fork
    try:
        states = states_along(bench, subject.tag_tree, series.patches)
    except ForkError:  # the check's findings say which patch does not apply
        return
    bench.flush()
    for patch, (start, end) in zip(series.patches, pairwise(states), strict=True):
        age = max(line_ages(fork.tree, fork.commit, patch.path).values(), default=None)
        until, changes = series.criteria[patch.name], changes_between(start, end)
        yield Declared("patch", patch.name, patch.title, until, age, changes)


def _pins(subject: Subject) -> Iterator[Declared]:
    pins = pins_in(subject.fork.tree)
    ages = line_ages(subject.fork.tree, subject.fork.commit, PINS) if pins else {}
    return (
        Declared("pin", pin.spec, pin.reason, pin.until, ages.get(pin.line), {}) for pin in pins
    )


def _group(subject: Subject, judge: Judge, declared: Declared) -> Group:
    kind, name, rationale, until, age, changes = declared
    group = Group(kind, name, rationale, _files(subject, changes), age)
    if not until:
        return group._replace(lifetime="no exit criterion" if kind == "patch" else "permanent")
    judgement = judge.judge(until)
    verdict = verdict_label(until, judgement)
    return group._replace(
        lifetime=f"until {spell(until)}", verdict=verdict, evidence=judgement.evidence
    )


def _files(subject: Subject, changes: Changes) -> list[FileView]:
    changes = {path: change for path, change in changes.items() if change.old != change.new}
    sizes = line_counts(subject.repo, changes)
    diffs = unified_diffs(subject.repo, dict(list(changes.items())[:MAX_DIFFS_A_GROUP]))
    return [
        FileView(path, change.verb, sizes[path], diffs.get(path, ""))
        for path, change in changes.items()
    ]


def _history(subject: Subject) -> list[Sample]:
    """The size of the divergence at each commit that moved the lock, and now."""
    repo, head = subject.repo, subject.fork.commit or ""
    moves = repo.git.text(
        "rev-list", "--first-parent", f"--max-count={MAX_SAMPLES}", head, "--", LOCK
    ).split()
    samples = []
    for commit in dict.fromkeys([*reversed(moves), head]):
        with suppress(ForkError):  # an old base may be missing here
            tree = Tree.of(repo, commit)
            base = parse_lock(tree.read(LOCK, MAX_BYTES) or b"")
            against = Tree.empty(repo) if subject.config.is_overlay else Tree.of(repo, base.commit)
            sizes = tree_line_counts(against, tree).values()
            label = base.tag if commit in moves else "now"
            added, removed = sum(s.added for s in sizes), sum(s.removed for s in sizes)
            samples.append(Sample(label, commit, len(sizes), added, removed))
    return samples
