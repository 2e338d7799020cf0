"""Gathers the whole divergence of a commit, for `fork report`."""

from contextlib import suppress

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


def survey(fork: Snapshot, trust: Trust) -> Page:
    subject, checked = check(fork, trust)
    judge = Judge(subject.upstream, subject.base)
    pins, series = pins_in(fork.tree), series_of(subject)
    judge.prepare(
        [
            *(e.until for e in fork.ledger.entries),
            *(p.until for p in pins),
            *series.criteria.values(),
        ]
    )

    def group(
        kind: str, name: str, rationale: str, until: Criteria, age: int | None, changes: Changes
    ) -> Group:
        judgement = judge.judge(until)
        lifetime = (
            f"until {spell(until)}"
            if until
            else "no exit criterion"
            if kind == "patch"
            else "permanent"
        )
        verdict, evidence = (
            (verdict_label(until, judgement), judgement.evidence) if until else ("", "")
        )
        return Group(
            kind, name, rationale, lifetime, verdict, evidence, age, _files(subject, changes)
        )

    groups, ages = [], line_ages(fork.tree, fork.commit, LEDGER)
    shown: set[str] = set()
    for entry, paths in subject.covered.items():
        changes = {
            p: Change(subject.shipped.get(p), subject.owned.get(p))
            for p in sorted(paths)
            if p not in shown and entry.kind != KEEP
        }
        shown |= changes.keys()
        groups.append(
            group(
                entry.kind,
                str(entry.pattern),
                entry.rationale,
                entry.until,
                ages.get(entry.line),
                changes,
            )
        )
    with suppress(ForkError):  # the check's findings say which patch does not apply
        bench = Workbench(fork.repo)
        states = states_along(bench, subject.tag_tree, series.patches)
        bench.flush()
        for patch, start, end in zip(series.patches, states, states[1:], strict=False):
            age = max(line_ages(fork.tree, fork.commit, patch.path).values(), default=None)
            groups.append(
                group(
                    "patch",
                    patch.name,
                    patch.title,
                    series.criteria[patch.name],
                    age,
                    changes_between(start, end),
                )
            )
    ages = line_ages(fork.tree, fork.commit, PINS) if pins else {}
    groups += [
        group("pin", pin.spec, pin.reason, pin.until, ages.get(pin.line), {}) for pin in pins
    ]
    flagged = {finding.path for finding in checked.findings if finding.severity == "error"} - shown
    if undeclared := {path: change for path, change in subject.changes.items() if path in flagged}:
        groups.append(
            Group(
                "undeclared",
                "drift",
                "No entry or patch accounts for these.",
                "",
                "",
                "",
                None,
                _files(subject, undeclared),
            )
        )
    return Page(
        subject.upstream.url, subject.base, fork.commit or "", checked, groups, _history(subject)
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
            samples.append(
                Sample(
                    label,
                    commit,
                    len(sizes),
                    sum(s.added for s in sizes),
                    sum(s.removed for s in sizes),
                )
            )
    return samples
