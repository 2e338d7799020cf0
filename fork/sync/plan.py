"""Turns a draft into the next tree: each capability edits it, and the checker verifies it."""

from collections.abc import Callable

from fork.check import mismatches
from fork.check.proof import Proof, prove
from fork.core.draft import Draft
from fork.core.fork import Fork
from fork.core.fork_tree import ForkTree
from fork.git.building import edit_tree, tree_of
from fork.ledger.sync import declare_drops, refuse_clashes, report_due_entries
from fork.model import alignment
from fork.model.findings import Rule, errors_in
from fork.model.lock import format_lock
from fork.model.paths import LOCK
from fork.patches.sync import rebase_series
from fork.pins.sync import retire_met_pins
from fork.sync.own import decide_own_files
from fork.sync.preflight import run_preflight
from fork.sync.regenerate import regenerate
from fork.versions.carry import carry_folders
from fork.versions.rewrite import rewrite_versions


def refuse_shadowing(draft: Draft) -> None:
    covered = alignment.coverage(draft.ledger, draft.shipped, ())
    draft.report.findings += mismatches.shadowing(covered, draft.shipped, draft.new.tag)


def move_lock(draft: Draft) -> None:
    draft.write({LOCK: format_lock(draft.new, draft.read(LOCK))})


# A capability joins the sync here. Cheap steps come first; those that run a command, last.
STEPS: tuple[Callable[[Draft], None], ...] = (
    declare_drops,
    move_lock,
    decide_own_files,
    refuse_shadowing,
    refuse_clashes,
    carry_folders,
    rewrite_versions,
    rebase_series,
    retire_met_pins,
    report_due_entries,
    run_preflight,
    regenerate,
)


def build_candidate(draft: Draft) -> tuple[Fork, Proof]:
    """The new tree, with any way in which it is not what was meant added to the findings."""
    if draft.config.is_overlay:
        tree = tree_of(draft.repo, draft.owned)
    else:
        tree = edit_tree(draft.view, draft.divergence())
    candidate = Fork(ForkTree.of(tree), draft.new, draft.upstream)
    proof = prove(candidate)
    # The checker would not miss a fork-owned file: the ledger permits it, but does not require it.
    for path, item in draft.owned.items():
        change = candidate.changes.get(path)
        if (change.new if change else tree.get(path)) != item:
            message = "would be lost: git cannot hold it in the new tree"
            hint = "Rename it, commit, and run this again."
            draft.report.findings.append(Rule.PATH_CLASH.error(message, hint, path))
    if proof.patched != draft.patched and not errors_in(proof.findings):
        message = "the rebased series does not give the files that the merge gave"
        hint = "A hunk fits in two places. Give it more context, commit, and sync again."
        draft.report.findings.append(Rule.PATCH_DOES_NOT_APPLY.error(message, hint))
    warnings = [f for f in proof.findings if f.rule in (Rule.CASE_COLLISION, Rule.OWN_NOT_UPSTREAM)]
    warnings += mismatches.case_collisions(draft.old.tree, tree, draft.arrivals)
    draft.report.findings += errors_in(proof.findings) + list(dict.fromkeys(warnings))
    return candidate, proof
