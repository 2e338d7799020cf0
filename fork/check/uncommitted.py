"""Says when edits that are not committed would change the check's answer."""

from collections import Counter
from contextlib import suppress

from fork.check.proof import prove
from fork.core.bases import BaseOptions
from fork.core.fork import Fork
from fork.core.fork_tree import ForkTree, working_tree
from fork.core.workfiles import WorkFiles
from fork.git.index import Index
from fork.git.trees import Tree
from fork.model.errors import ForkError
from fork.model.findings import Finding, Rule, errors_in

# About 35,000 files. Past that, looking at each of them would take longer than the proof.
MAX_SCANNED_INDEX = 4 << 20


def has_uncommitted_edits(fork: ForkTree) -> bool:
    repo = fork.repo
    if repo.top is None:
        return False
    with suppress(ForkError, OSError):  # this is a courtesy, and must not fail the check
        files = WorkFiles(repo)
        for path in (fork.places.ledger, fork.places.config, fork.places.lock, fork.places.pins):
            if files.read(path) not in (None, fork.tree.read(path)):
                return True
        if repo.index_file.stat().st_size <= MAX_SCANNED_INDEX:
            return Index(repo).has_edits()
    return False


def uncommitted_findings(fork: Fork, found: list[Finding], how: BaseOptions) -> list[Finding]:
    try:
        tree = working_tree(fork.repo, fork.places)
        edited = list(fork.tree.changes_to(tree))
    except ForkError:
        return []
    effect = _effect(fork, found, how, tree) if edited else None
    if effect is None:
        return []
    edited.sort(key=lambda path: not fork.places.holds(path))
    names = ", ".join(edited[:3]) + (f" and {len(edited) - 3} more" if len(edited) > 3 else "")
    message = f"uncommitted edits ({names}) were not checked, and would change the answer: {effect}"
    hint = "Commit them, or stage them and run `fork check --staged`."
    return [Rule.UNCOMMITTED_EDITS.note(message, hint)]


def _effect(fork: Fork, found: list[Finding], how: BaseOptions, tree: Tree) -> str | None:
    try:
        working = ForkTree.of(tree, fork.places)
        if working.lock != fork.lock or (working.config.url != fork.config.url and how.url is None):
            return "they change the base or upstream's URL"
        errors = errors_in(prove(Fork(working, fork.base, fork.upstream)).findings)
    except ForkError as error:
        errors = error.findings
    before = Counter((f.rule, f.path) for f in errors_in(found) if f.rule != Rule.LOCK_MISMATCH)
    if Counter((error.rule, error.path) for error in errors) == before:
        return None
    new = [error for error in errors if (error.rule, error.path) not in before]
    if new:
        return f"{new[0].rule} in {new[0].path}"
    return "they mend some of the errors" if errors else "they mend the errors in the tree"
