"""Holds a fork against the equation, and gathers what each capability finds."""

from typing import NamedTuple

from fork.capabilities import hooks
from fork.check.markers import conflict_markers
from fork.check.mismatches import (
    case_collisions,
    describe,
    shadowing,
    stale_entries,
    undeclared_in_overlay,
    unshipped_own_entries,
)
from fork.check.places import check_places
from fork.criteria.check import never_met
from fork.equation import mismatches
from fork.findings import Finding, Rule
from fork.ledger.format import ADD, DEL, OWN
from fork.patches import PatchRule
from fork.patches.check import check_series, describe_drift
from fork.paths import Edits
from fork.tree import Fork


class Counts(NamedTuple):
    adds: int
    deletes: int
    owned: int
    edited: int
    patches: int
    patched: int
    modified: int
    of_the_tool: int  # among the adds
    unproved: int  # the tag's paths that are not proved identical


class Proof(NamedTuple):
    findings: list[Finding]
    counts: Counts
    patched: Edits


def prove(fork: Fork) -> Proof:
    """The whole check."""
    proof = prove_equation(fork)
    findings = [*proof.findings, *check_places(fork), *conflict_markers(fork, proof.patched)]
    for entry in fork.ledger.entries:
        findings += never_met(fork.config, entry.until, fork.places.ledger, entry.line)
    for check in hooks("check", lambda each: each.always_checks or fork.uses(each)):
        findings += check(fork)
    return proof._replace(findings=findings)


def prove_equation(fork: Fork) -> Proof:
    series = check_series(fork)
    applied = series.patched if fork.config.patches_applied else {}
    build = fork.build(applied)
    expected = build.edits()
    tag = fork.base.name
    findings = shadowing(fork.covered, fork.shipped, tag, fork.places) + series.findings

    if not fork.layout.holds_upstream:
        undeclared = sorted(fork.changes.keys() - fork.owned.keys())
        findings += map(undeclared_in_overlay, undeclared)
    else:
        upstream = fork.shipped | fork.view.items_at(applied)
        found = mismatches(expected, fork.changes, upstream)
        if fork.config.patches_applied:
            drift, found = describe_drift(fork, series, found)
            findings += drift
        findings += [describe(fork, mismatch) for mismatch in found]

    # What is built has the series applied, whether or not the commit has.
    findings += build.clashes(series.patched | expected)
    findings += stale_entries(fork.covered, tag, fork.places)
    findings += unshipped_own_entries(fork)
    added = (path for path, change in fork.changes.items() if change.old is None)
    added = (path for path in added if not fork.is_outside(path))
    findings += case_collisions(fork.view, fork.tree, added)

    def declared(kind: str) -> set[str]:
        return {p for entry, paths in fork.covered.items() if entry.kind == kind for p in paths}

    differing = {path for path, change in fork.changes.items() if change.old}
    counts = Counts(
        adds=len(declared(ADD)),
        deletes=len(declared(DEL)),
        owned=len(declared(OWN)),
        edited=len(fork.edited),
        patches=len(series.patches),
        patched=len(applied),
        modified=sum(
            finding.rule in (Rule.MODIFIED_UPSTREAM, PatchRule.STRAY_EDIT) for finding in findings
        ),
        of_the_tool=sum(map(fork.is_written_by_the_tool, declared(ADD))),
        unproved=len(differing | (declared(OWN) & fork.shipped.keys())),
    )
    return Proof(findings, counts, series.patched)
