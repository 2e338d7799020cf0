"""`fork review`: what a pull request does to the divergence."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from fork.carry.proof import Carried
from fork.check.check import Checked, check
from fork.criteria.judge import Judge
from fork.findings import Finding, ForkError, Rule
from fork.git.diffs import unified_diffs
from fork.git.network import Unreachable
from fork.git.repository import Repository
from fork.git.trees import Tree, upstreams_in
from fork.lock import Base
from fork.manifests.workflows import Powers
from fork.patches.check import series_of
from fork.paths import Changes, Places
from fork.pins.format import pins_in
from fork.plan import Plan, PullRequest, Upgrade
from fork.review.carry import decisions_between, prove_request, with_the_way_out
from fork.review.declarations import (
    EditEffects,
    EntryChange,
    FileChange,
    edit_effects,
    entry_changes,
    file_changes,
    placeholder_rationales,
)
from fork.review.proof_inputs import ProofInputs, ViewEffect, proof_input_changes, view_effect
from fork.review.runs import run_changes
from fork.review.stack import PairedCommit, paired_commits, with_reasons
from fork.sync.preflight import run_preflight
from fork.sync.upstream_changes import (
    UpstreamChanges,
    read_history,
    returning_files,
    upstream_changes,
    workflows_let_in,
)
from fork.trailers import (
    WAIVED,
    Trailer,
)
from fork.tree import BaseOptions, Fork, ForkTree, open_fork
from fork.waivers import waiver_for
from fork.wording import short


class Errors(NamedTuple):
    standing: list[Finding]
    waived: dict[str, list[Finding]]  # by waiver; none, where a review cannot repeat the check


class Effects(NamedTuple):
    checked: Checked
    before: Base | None  # None: the merge base has no ledger to compare with
    entries: list[EntryChange]
    files: list[FileChange]
    view: ViewEffect | None
    edits: EditEffects | None  # if any file is edited, before or after
    move: UpstreamChanges | None  # if the base moves
    request: PullRequest
    preflight: Errors  # with the waived ones of the second proof
    carried: Carried | None  # if the base moves; with the findings that stand
    let_in: dict[str, Powers]  # upstream's workflows that the ledger deleted before
    runs: Changes  # to the workflows and local actions, if the base moves
    run_diffs: dict[str, str]
    is_downgrade: bool
    stack: list[PairedCommit] | None  # if the request replaces the fork's commits


class Review(NamedTuple):
    merge_base: str
    head: str
    proof_inputs: ProofInputs
    effects: Effects | ForkError | None  # an error if it cannot be checked; None if it is removed
    findings: list[Finding]  # that leave the exit code alone


def review(repo: Repository, places: Places, base: str, head: str, how: BaseOptions) -> Review:
    head = repo.resolve(head)
    start, findings = merge_base(repo, repo.resolve(base), head)
    # The base first, so that its tag is fetched from a URL that the pull request had no say in.
    before = _earlier_state(repo, places, start, how, findings)
    inputs = proof_input_changes(Tree.of(repo, start), Tree.of(repo, head), places)
    was, now = ([x.name for x in upstreams_in(Tree.of(repo, each))] for each in (start, head))
    if now and places.name in was and places.name not in now:
        return Review(start, head, inputs, None, [])
    try:
        checked = check(ForkTree.at(repo, places, head), how)
    except ForkError as error:
        return Review(start, head, inputs, error, findings)

    after, plan, move, carried = checked.fork, None, None, None
    errors, stack = Errors([], {}), None
    if before and before.base != after.base:
        with suppress(Unreachable):  # the summary then says that history is missing
            after.upstream.fetch_history(before.base, after.base)
    if before:
        plan = replace(Plan.forecast(Upgrade.of(before, after.base, made=after)), is_made=True)
        run_preflight(plan)
        is_rebased = before.config.can_be_a_stack and _replaces(repo, start, head)
        stack = paired_commits(before, after) if is_rebased else None
        replayed = {each.new for each in stack or () if each.old}
        decisions, lost = decisions_between(before, after, replayed), list[Finding]()
        stack = stack and with_reasons(stack, decisions)
        if before.base != after.base:
            carried = prove_request(before, after, decisions)
            lost = _waived(carried.findings, decisions).standing
            move = upstream_changes(plan.upgrade, read_history(before, after.base))
            findings += returning_files(plan.upgrade)
        findings += plan.findings
        accepted = [each for each in carried.findings if each not in lost] if carried else []
        errors = _waived([*plan.preflight.demoted, *map(Finding.as_warning, accepted)], decisions)
        carried = carried and carried._replace(findings=[with_the_way_out(x, after) for x in lost])
    runs = run_changes(before.tree, after.tree) if before and move else {}
    effects = Effects(
        checked,
        before.base if before else None,
        list(entry_changes(before.covered if before else {}, after.covered)),
        file_changes(before, after),
        view_effect(before, after) if before else None,
        edit_effects(before, after),
        move,
        PullRequest(before, after, Judge(after.upstream, after.base, _urls_named(before)), plan),
        errors,
        carried,
        workflows_let_in(before, after) if before else {},
        runs,
        unified_diffs(repo, runs)[0],
        is_downgrade=bool(before and move and _goes_back(before, after)),
        stack=stack,
    )
    return Review(start, head, inputs, effects, [*findings, *placeholder_rationales(after)])


def _replaces(repo: Repository, start: str, head: str) -> bool:
    return repo.merge_base(start, head) not in (None, start)


def _goes_back(before: Fork, after: Fork) -> bool:
    with suppress(ForkError):  # the summary says that history is missing
        return after.upstream.is_downgrade(before.base, after.base)
    return False


def _urls_named(fork: Fork | None) -> set[str]:
    """A stranger's pull request must not choose what CI connects to."""
    if fork is None:
        return set()
    lifetimes = [pin.until for pin in pins_in(fork)] + [each.until for each in fork.ledger.entries]
    lifetimes += series_of(fork).criteria.values()
    return {criterion.url for lifetime in lifetimes for criterion in lifetime}


def merge_base(repo: Repository, base: str, head: str) -> tuple[str, list[Finding]]:
    if found := repo.merge_base(base, head):
        # Two stacks share only upstream's commits, so the new one is held against the old.
        was, start, now = (upstreams_in(Tree.of(repo, each)) for each in (base, found, head))
        return (base if was and now and not start else found), []
    if base in repo.commit(head).parents:  # as a depth-1 checkout of a pull request has it
        return base, []
    message = f"no merge base is here, so this compares with {short(base)} itself"
    hint = "Its own later changes may show as undone. Fetch more history: git fetch --unshallow"
    return base, [Rule.NO_MERGE_BASE.note(message, hint)]


def _earlier_state(
    repo: Repository, places: Places, commit: str, how: BaseOptions, findings: list[Finding]
) -> Fork | None:
    if Tree.of(repo, commit).get(places.ledger) is None:
        return None
    try:
        fork = open_fork(ForkTree.at(repo, places, commit), how)
        # The request may be the very one that mends these, so they must not fail its review.
        _ = pins_in(fork), series_of(fork)
        return fork
    except ForkError as error:
        first = error.findings[0]
        findings.append(
            Rule.BASE_UNREADABLE.note(f"at the merge base: {first.message}", path=first.path)
        )
        return None


def _waived(errors: Sequence[Finding], decisions: Sequence[Trailer]) -> Errors:
    waived = {value: list[Finding]() for key, value in decisions if key == WAIVED}
    standing: list[Finding] = []
    for error in errors:
        waiver = waiver_for(error, list(waived))
        (waived[waiver] if waiver else standing).append(error)
    return Errors(standing, waived)
