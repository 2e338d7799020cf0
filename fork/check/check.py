"""`check-alignment` from end to end: the verified, the proof, and the report."""

from typing import NamedTuple

from fork.check.proof import Counts, prove
from fork.check.uncommitted import has_uncommitted_edits, uncommitted_findings
from fork.core.bases import BaseOptions, upstream_of, verify_base
from fork.core.fork import Fork
from fork.core.fork_tree import ForkTree
from fork.core.interruption import unfinished_work
from fork.git.background import Background
from fork.git.repository import Repository
from fork.model.findings import Finding, Status, errors_in, status_of
from fork.model.report import Report
from fork.model.wording import count, short


class Checked(NamedTuple):
    fork: Fork
    report: Report


def check_checkout(repo: Repository, how: BaseOptions, *, staged: bool, strict: bool) -> Checked:
    """HEAD or the index, with a word on whatever else is going on in this checkout."""
    unfinished = Background(lambda: unfinished_work(repo))
    if staged:
        from fork.git.index import staged_tree

        return check(ForkTree.of(staged_tree(repo)), how, strict, unfinished)
    fork = ForkTree.at(repo)
    is_edited = Background(lambda: has_uncommitted_edits(fork))
    checked = check(fork, how, strict, unfinished)
    if is_edited.result() and not unfinished.result():
        checked.report.findings += uncommitted_findings(checked.fork, checked.report, how)
    return checked


def check(
    fork: ForkTree,
    how: BaseOptions,
    strict: bool = False,
    further: Background[list[Finding]] | None = None,
) -> Checked:
    upstream = upstream_of(fork, how)
    verified = verify_base(fork, upstream, how)
    fork = Fork(fork, verified.base, upstream)
    total = Background(fork.view.count)
    proof = prove(fork)
    findings = (further.result() if further else []) + verified.findings + proof.findings
    identical = 0 if fork.config.is_overlay else total.result() - proof.counts.unproved
    errors = len(errors_in(findings))

    report = Report(status=status_of(findings, strict=strict), findings=findings)
    if errors:
        report.headline = f"Not aligned with {verified.base}: {count(errors, 'error')}"
    else:
        report.headline = f"Aligned with {verified.base}: {describe_counts(proof.counts)}"
    where = f"commit {short(fork.commit)}" if fork.commit else "the index"
    proved = f"{count(identical, 'path')} of {where} proved identical to the tag."
    if fork.config.is_overlay:
        proved = f"This is an overlay: {where} holds only the fork's own files."
    report.lines.append(f"{proved} {verified.describe()}")
    if not errors and report.status is not Status.OK:
        report.lines.append("The check fails all the same: --strict allows no warnings.")
    counts = proof.counts._asdict()
    del counts["unproved"]
    report.data = {
        "aligned": not errors,
        "base": verified.base.as_json(),
        "commit": fork.commit,
        "relied_on": verified.witness,
        "counts": counts | {"identical": identical},
    }
    return Checked(fork, report)


def describe_counts(counts: Counts) -> str:
    parts = [count(counts.adds, "declared add"), count(counts.deletes, "declared delete")]
    if counts.owned:
        parts.append(f"{count(counts.owned, 'file')} owned and not proved")
    if counts.patched:
        patches = count(counts.patches, "patch", "patches")
        return ", ".join(
            [*parts, f"{count(counts.patched, 'file')} changed by {patches} and no other"]
        )
    parts.append(count(counts.modified, "modified upstream file"))
    if counts.patches:
        parts.append(count(counts.patches, "patch that applies", "patches that apply"))
    return ", ".join(parts)
