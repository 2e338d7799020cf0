"""`fork check` from end to end: the base, and the proof against it."""

from typing import NamedTuple

from fork.check.proof import Counts, prove
from fork.check.uncommitted import has_uncommitted_edits, with_uncommitted
from fork.core.bases import BaseOptions, resolve_lock
from fork.core.fork import Fork
from fork.core.fork_tree import ForkTree
from fork.core.interruption import unfinished_work
from fork.core.resolved import Witness
from fork.git.background import Background
from fork.git.index import staged_tree
from fork.git.repository import Repository
from fork.model.findings import Finding, errors_in
from fork.model.paths import Places


class Checked(NamedTuple):
    fork: Fork
    witness: Witness
    counts: Counts
    identical: int  # how many of upstream's paths were proved so
    findings: list[Finding]

    @property
    def is_aligned(self) -> bool:
        return not errors_in(self.findings)


def check_checkout(repo: Repository, places: Places, how: BaseOptions, *, staged: bool) -> Checked:
    """HEAD or the index, with a word on whatever else is going on in this checkout."""
    unfinished = Background(lambda: unfinished_work(repo))
    files = ForkTree.of(staged_tree(repo), places) if staged else ForkTree.at(repo, places)
    is_edited = Background(lambda: not staged and has_uncommitted_edits(files))
    checked = check(files, how)
    findings = unfinished.result() + checked.findings
    if is_edited.result() and not unfinished.result():
        findings = with_uncommitted(checked.fork, findings, how)
    return checked._replace(findings=findings)


def check(files: ForkTree, how: BaseOptions) -> Checked:
    fork, resolved = resolve_lock(files, how)
    total = Background(fork.view.count)
    proof = prove(fork)
    identical = total.result() - proof.counts.unproved if fork.config.holds_upstream else 0
    return Checked(
        fork, resolved.witness, proof.counts, identical, [*resolved.findings, *proof.findings]
    )
