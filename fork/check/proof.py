"""Holds a snapshot against the equation, and gathers what each capability finds."""

from collections.abc import Callable
from typing import NamedTuple

from fork.check import mismatches as wording
from fork.core.clashes import path_clashes
from fork.core.subject import Subject
from fork.model import alignment
from fork.model.findings import Finding, Rule
from fork.model.ledger import ADD, DEL, OWN
from fork.model.paths import Edits
from fork.patches.check import check_series, describe_drift
from fork.pins.check import check_pins
from fork.release.check import check_versions

# A capability joins the check here.
RULES: tuple[Callable[[Subject], list[Finding]], ...] = (check_pins, check_versions)


class Counts(NamedTuple):
    adds: int
    deletes: int
    owned: int
    patches: int
    patched: int
    modified: int
    unproved: int  # the tag's paths that are not proved identical


class Proof(NamedTuple):
    findings: list[Finding]
    counts: Counts
    patched: Edits


def prove(subject: Subject) -> Proof:
    """The whole check."""
    proof = prove_equation(subject)
    return proof._replace(findings=proof.findings + [f for rule in RULES for f in rule(subject)])


def prove_equation(subject: Subject) -> Proof:
    series = check_series(subject)
    applied = series.patched if subject.config.patches_applied else {}
    expected = alignment.divergence(subject.ledger, subject.shipped, subject.owned, applied)
    tag = subject.base.tag
    findings = wording.shadowing(subject.covered, subject.shipped, tag) + series.findings

    if subject.config.is_overlay:
        undeclared = sorted(subject.changes.keys() - subject.owned.keys())
        findings += map(wording.undeclared_in_overlay, undeclared)
    else:
        upstream = subject.shipped | subject.tag_tree.items_at(applied)
        found = alignment.mismatches(expected, subject.changes, upstream)
        if subject.config.patches_applied:
            drift, found = describe_drift(subject, series, found)
            findings += drift
        findings += [wording.describe(subject, mismatch) for mismatch in found]

    # What is built has the series applied, whether or not the commit has.
    findings += path_clashes(subject.tag_tree, series.patched | expected, subject.owned)
    findings += wording.stale_entries(subject.covered, tag)
    findings += wording.unshipped_own_entries(subject.ledger, subject.shipped, subject.owned)
    added = (path for path, change in subject.changes.items() if change.old is None)
    findings += wording.case_collisions(subject.tag_tree, subject.fork.tree, added)

    def declared(kind: str) -> set[str]:
        return {p for entry, paths in subject.covered.items() if entry.kind == kind for p in paths}

    differing = {path for path, change in subject.changes.items() if change.old}
    counts = Counts(
        adds=len(declared(ADD)),
        deletes=len(declared(DEL)),
        owned=len(declared(OWN)),
        patches=len(series.patches),
        patched=len(applied),
        modified=sum(
            finding.rule in (Rule.MODIFIED_UPSTREAM, Rule.STRAY_EDIT) for finding in findings
        ),
        unproved=len(differing | (declared(OWN) & subject.shipped.keys())),
    )
    return Proof(findings, counts, series.patched)
