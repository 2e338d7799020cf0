"""Turns a draft into the next tree: each capability edits it, and the checker verifies it."""

from collections.abc import Callable

from fork.check import mismatches
from fork.check.proof import Proof, prove
from fork.core.draft import Draft
from fork.core.snapshot import Snapshot
from fork.core.subject import Subject
from fork.git.building import edit_tree, tree_of
from fork.ledger.actions import typed_pattern
from fork.ledger.due import report_due_entries
from fork.model import alignment
from fork.model.errors import BadInput
from fork.model.findings import Finding, errors_in
from fork.model.ledger import DEL, Entry
from fork.model.ledger_edit import with_entries
from fork.model.lock import format_lock
from fork.model.paths import LEDGER, LOCK, Edits, parents
from fork.model.patterns import Pattern
from fork.model.report import Row
from fork.patches.sync import rebase_series
from fork.pins.sync import retire_met_pins
from fork.release.carry import carry_folders
from fork.release.versions import rewrite_versions
from fork.sync.own import decide_own_files
from fork.sync.preflight import run_preflight
from fork.sync.regenerate import regenerate


def declare_drops(draft: Draft) -> None:
    entries: dict[Pattern, Entry] = {}
    for typed in draft.choices.drop:
        pattern = Pattern(typed) if draft.tag_tree.get(typed) else typed_pattern(typed)
        paths = draft.tag_tree.matching([pattern])
        if not paths:
            hint = "Give a path as the tag has it, from the repository's root; end a folder with /."
            raise BadInput(
                "bad-usage", f"is not in {draft.new.tag}, so it cannot be dropped", hint, typed
            )
        if any(draft.ledger.ruling(path, shipped=True) is None for path in paths):
            rationale = "not wanted in this fork (fork sync --drop)"
            entries[pattern] = Entry(DEL, pattern, (), rationale)
        elif other := next(
            (e for p in paths if (e := draft.ledger.ruling(p, shipped=True)) and e.kind != DEL),
            None,
        ):
            message = f"'{other.label}' stands against --drop {typed}"
            raise BadInput("bad-usage", message, "Remove that entry first.", LEDGER, other.line)
    if entries:
        draft.write({LEDGER: with_entries(draft.read(LEDGER) or b"", list(entries.values()))})
    draft.report.add_section("Declared deleted", [Row(str(pattern)) for pattern in entries])
    draft.report.data["declared_deleted"] = [str(pattern) for pattern in entries]


def refuse_claimed_paths(draft: Draft) -> None:
    """Upstream now needs a place that the fork holds."""
    covered = alignment.coverage(draft.ledger, draft.shipped, ())
    draft.report.findings += mismatches.shadowing(covered, draft.shipped, draft.new.tag)
    edits = draft.divergence()
    arrived = {path for path, change in draft.upstream_changes.items() if change.old is None}
    arrived -= {path for path, item in edits.items() if item is None}
    folders = {folder for path in arrived for folder in parents(path)}
    for path in sorted(draft.owned):
        clash = path if path in folders else next(filter(arrived.__contains__, parents(path)), None)
        if clash:
            message = (
                f"cannot stay: {draft.new.tag} has a "
                f"{'folder' if clash == path else 'file'} at {clash}"
            )
            hint = "Rename the fork's file and commit, or leave upstream's out with --drop."
            draft.report.findings.append(Finding("path-clash", "error", message, hint, path))


def move_lock(draft: Draft) -> None:
    draft.write({LOCK: format_lock(draft.new, draft.read(LOCK))})


# A capability joins the sync here. Cheap steps come first; those that run a command, last.
STEPS: tuple[Callable[[Draft], None], ...] = (
    declare_drops,
    move_lock,
    decide_own_files,
    refuse_claimed_paths,
    carry_folders,
    rewrite_versions,
    rebase_series,
    retire_met_pins,
    report_due_entries,
    run_preflight,
    regenerate,
)


def build_candidate(draft: Draft) -> tuple[Subject, Proof]:
    """The new tree, with any way in which it is not what was meant added to the findings."""
    if draft.config.is_overlay:
        wanted: Edits = dict(draft.owned)
        tree = tree_of(draft.repo, wanted)
    else:
        wanted = draft.divergence()
        tree = edit_tree(draft.tag_tree, wanted)
    candidate = Subject(Snapshot.of(tree), draft.new, draft.upstream)
    proof = prove(candidate)
    # The checker cannot miss a fork-owned file that git dropped, since the ledger only permits it.
    for path, item in draft.owned.items():
        change = candidate.changes.get(path)
        if (change.new if change else tree.get(path)) != item:
            message = "would be lost: git cannot hold it in the new tree"
            hint = "Rename it, commit, and run this again."
            draft.report.findings.append(Finding("path-clash", "error", message, hint, path))
    if proof.patched != draft.patched and not errors_in(proof.findings):
        message = "the rebased series does not give the files that the merge gave"
        hint = "A hunk fits in two places. Give it more context, commit, and sync again."
        draft.report.findings.append(Finding("patch-does-not-apply", "error", message, hint))
    arrived = [path for path, change in draft.upstream_changes.items() if change.old is None]
    warnings = [f for f in proof.findings if f.rule in ("case-collision", "own-not-upstream")]
    warnings += mismatches.case_collisions(draft.old.fork.tree, tree, arrived)
    draft.report.findings += errors_in(proof.findings) + list(dict.fromkeys(warnings))
    return candidate, proof
