"""`fork review`: what a pull request does to the divergence."""

from contextlib import suppress

from fork.check.check import check
from fork.core.bases import BaseOptions, open_fork
from fork.core.draft import Draft, SyncOptions
from fork.core.fork import Fork
from fork.core.fork_tree import ForkTree
from fork.core.progress import Progress
from fork.gate.records import verify
from fork.git.network import Unreachable
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.model.errors import ForkError
from fork.model.findings import Finding, Rule
from fork.model.paths import LEDGER
from fork.model.report import Report
from fork.model.wording import short
from fork.patches.check import series_of
from fork.pins.check import pins_in
from fork.review.declarations import (
    entry_changes,
    file_changes,
    pin_changes,
    placeholder_rationales,
)
from fork.review.patch_effects import patch_changes
from fork.review.proof_inputs import proof_input_changes
from fork.sync.preflight import CHECKS
from fork.sync.summary import returning_files
from fork.sync.upstream_changes import describe_move, read_history
from fork.versions.rewrite import old_mentions


def review(
    repo: Repository, base: str, head: str, how: BaseOptions, progress: Progress, *, strict: bool
) -> Report:
    head = repo.resolve(head)
    start, remarks = _merge_base(repo, repo.resolve(base), head)
    # The base first, so that its tag is fetched from a URL that the pull request had no say in.
    before = _earlier_state(repo, start, how, remarks)
    try:
        after, report = check(ForkTree.at(repo, head), how, strict)
    except ForkError as error:
        after, report = (
            None,
            Report("The fork cannot be checked", error.status, findings=error.findings),
        )
        report.data["aligned"] = False
    report.include(proof_input_changes(Tree.of(repo, start), Tree.of(repo, head)))
    report.findings += remarks
    report.data |= {"merge_base": start, "commit": head, "move": None}
    if after is None:
        return report

    if before is None:
        report.lines.append(
            f"{short(start)} has no ledger to compare with, so all of the divergence shows as new."
        )
    elif before.base == after.base:
        report.lines.append(f"The base stays at {after.base}.")
    for part in (entry_changes, pin_changes, patch_changes, file_changes):
        report.include(part(before, after))
    if before and before.base != after.base:
        report.include(_move(before, after, progress, is_proved=bool(report.data["aligned"])))
    report.findings += placeholder_rationales(after)
    report.include(_gate_state(after))
    return report


def _merge_base(repo: Repository, base: str, head: str) -> tuple[str, list[Finding]]:
    if found := repo.merge_base(base, head):
        return found, []
    if base in repo.commit(head).parents:  # as a depth-1 checkout of a pull request has it
        return base, []
    message = f"no merge base is here, so this compares with {short(base)} itself"
    hint = "Its own later changes may show as undone. Fetch more history: git fetch --unshallow"
    return base, [Rule.NO_MERGE_BASE.note(message, hint)]


def _earlier_state(
    repo: Repository, commit: str, how: BaseOptions, remarks: list[Finding]
) -> Fork | None:
    if Tree.of(repo, commit).get(LEDGER) is None:
        return None
    try:
        fork = open_fork(ForkTree.at(repo, commit), how)
        # The request may be the very one that mends these, so they must not fail its review.
        pins_in(fork.tree)
        series_of(fork)
        return fork
    except ForkError as error:
        first = error.findings[0]
        remarks.append(
            Rule.BASE_UNREADABLE.note(f"at the merge base: {first.message}", path=first.path)
        )
        return None


def _move(before: Fork, after: Fork, progress: Progress, *, is_proved: bool) -> Report:
    draft = Draft(before, after.base, SyncOptions(dry_run=True), progress)
    draft.config, draft.ledger, draft.owned = after.config, after.ledger, after.owned
    with suppress(Unreachable):  # the summary then says that history is missing
        after.upstream.fetch(
            [b.tag for b in (before.base, after.base) if after.upstream.fetched(b.tag)],
            history=True,
        )
    report = describe_move(draft, read_history(after.repo, before.base, after.base))
    report.data = {"move": report.data}
    report.lines[0] = f"The base moves from {before.base} to {after.base}. {report.lines[0]}"
    if is_proved:
        report.lines[0] += " Those changes are proved to be upstream's own, and are left out here."
    report.findings += returning_files(draft) + old_mentions(draft)
    for preflight_check in CHECKS:
        try:
            found = preflight_check(draft)
        except ForkError as error:
            found = error.findings
        # The exit status is the check's alone.
        report.findings += [
            f._replace(severity="warning") if f.severity == "error" else f for f in found
        ]
    return report


def _gate_state(fork: ForkTree) -> Report:
    if not fork.config.gate.probes:
        return Report(data={"gate": None})
    gate = verify(fork, None)
    part = Report(lines=[f"{gate.headline}."], data={"gate": gate.data})
    part.add_section("Gate", gate.sections[0].rows)
    return part
