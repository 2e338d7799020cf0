"""The steps from an aligned fork on its old base to a proved tree on the new one."""

from collections.abc import Callable

from fork.capabilities import hooks
from fork.check.edges import broken_edges
from fork.check.mismatches import case_collisions
from fork.check.moved import with_the_move_named
from fork.check.places import trespasses
from fork.check.proof import Proof, prove, prove_equation
from fork.equation import Build
from fork.findings import Refused, Rule, errors_in
from fork.git.trees import Tree
from fork.lock import format_lock
from fork.patches import PatchRule
from fork.paths import GITLINK, Edits, Item
from fork.plan import Built, Plan
from fork.sync.carry import prove_both_sides, prove_latest_resolution
from fork.sync.downgrade import work_left_behind
from fork.sync.edits import merge_forks_files
from fork.sync.entries import (
    absorb_adds,
    check_for_room,
    declare_drops,
    remove_ended_edits,
    report_due_entries,
    report_stale_entries,
)
from fork.sync.moved import undeclared_work
from fork.sync.preflight import run_preflight
from fork.sync.replay import replay_stack
from fork.sync.worktree_changes import take_worktree_changes
from fork.tree import Fork, ForkTree
from fork.waivers import OF_THE_VIEW


def plan_sync(plan: Plan) -> None:
    """Cheap steps come first, and those that run a command last."""
    # What a pin or a version site says of a tree that has moved is judged at the end.
    old_patched = require_alignment(
        plan.upgrade.old, prove_equation if plan.moved else prove
    ).patched
    plan.progress.transient(f"Merging the fork's changes into {plan.upgrade.new.label}")
    edit_files(plan)
    plan.report(undeclared_work(plan, plan.moved) if plan.moved else ())
    plan.progress.transient("Holding the release against the fork's files")
    run_preflight(plan)
    merged = plan.upgrade.build
    for finish in hooks("finish", plan.uses):
        finish(plan)
    for finish in hooks("finish_unused", lambda each: not plan.uses(each)):
        finish(plan)
    if plan.conflict:
        prove_latest_resolution(plan, old_patched)
    else:
        check_downgrade(plan)
        remove_ended_edits(plan)
    if not plan.has_errors:
        plan.progress.transient("Proving the result")
        built = build_and_prove(plan)
        prove_both_sides(plan, old_patched, merged, built)
    report_stale_entries(plan)


def edit_files(plan: Plan) -> None:
    """The fork's files follow the new base. `status` and `preflight` look this far ahead too."""
    declare_drops(plan)
    if plan.history == "rebase" and not plan.moved and plan.upgrade.new != plan.upgrade.old.base:
        replay_stack(plan)
    absorb_adds(plan)
    merge_forks_files(plan)
    move_lock(plan)
    for step in hooks("sync", plan.uses):
        step(plan)
    report_due_entries(plan)
    take_worktree_changes(plan)
    check_for_room(plan)


def require_alignment(fork: Fork, proving: Callable[[Fork], Proof] = prove) -> Proof:
    """A sync drops whatever is undeclared."""
    proof = proving(fork)
    if errors := errors_in(with_the_move_named(fork, proof.findings)):
        headline = f"Refused: the fork is not aligned with {fork.base}, and a sync could drop work"
        raise Refused.of(errors, headline)
    return proof


def move_lock(plan: Plan) -> None:
    upgrade, places = plan.upgrade, plan.upgrade.config.places
    lock = format_lock(upgrade.new, places, upgrade.read(places.lock))
    gitlinks: Edits = dict.fromkeys(upgrade.old.submodules, Item(GITLINK, upgrade.new.commit))
    plan.upgrade = upgrade.with_contents({places.lock: lock}).with_files(gitlinks)


def check_downgrade(plan: Plan) -> None:
    if plan.options.allow_downgrade:
        plan.report(work_left_behind(plan.upgrade))


def build_and_prove(plan: Plan) -> Build:
    """The new tree, and any way in which it is not what was meant. Returns the tree's build."""
    upgrade, findings = plan.upgrade, plan.findings
    old, build = upgrade.old, upgrade.build
    tree = build.branch_tree(with_series=upgrade.config.patches_applied)
    fork = Fork(ForkTree.of(tree, old.places), upgrade.new, old.upstream)
    proof = prove(fork)
    # The checker would not miss a fork-owned file: the ledger permits it, but does not require it.
    for path, item in build.owned.items():
        change = fork.changes.get(path)
        if (change.new if change else tree.get(path)) != item:
            message = "would be lost: git cannot hold it in the new tree"
            hint = "Rename it, commit, and run this again."
            findings.append(Rule.PATH_CLASH.error(message, hint, path))
    if proof.patched != build.patched and not errors_in(proof.findings):
        message = "the rebased series does not give the files that the merge gave"
        hint = "A hunk fits in two places. Give it more context, commit, and sync again."
        findings.append(PatchRule.PATCH_DOES_NOT_APPLY.error(message, hint))
    warnings = [f for f in proof.findings if f.rule in (Rule.CASE_COLLISION, Rule.OWN_NOT_UPSTREAM)]
    arrived = [path for path in upgrade.arrivals if not build.ledger.deletes(path)]
    before, after = (
        (old.tree, tree) if upgrade.config.layout.holds_upstream else (old.view, build.view)
    )
    warnings += case_collisions(before, after, arrived)
    findings += trespasses(old, tree)
    plan.report(broken_edges(fork, upgrade.upstream_changes))
    errors = [each for each in errors_in(proof.findings) if each.rule not in OF_THE_VIEW]
    findings += errors + list(dict.fromkeys(warnings))
    plan.result = Built(
        tree, proof.counts, Tree.of(old.repo, old.commit or "HEAD").changes_to(tree)
    )
    return fork.build(proof.patched)
