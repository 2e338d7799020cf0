"""Reads what a commit of the fork's own does to the source, the series and the ledger."""

from typing import NamedTuple

from fork.core.fork import Fork
from fork.core.fork_tree import ForkTree
from fork.core.series import read_series
from fork.core.source import Source
from fork.core.workfiles import FileEdits
from fork.git.repository import Commit
from fork.git.trees import EditedTree, Tree
from fork.model.errors import BadInput, Refused
from fork.model.findings import Rule
from fork.model.ledger import EDIT, KEEP, parse_ledger
from fork.model.ledger_edit import with_entries, with_replacements
from fork.model.patch import Patch
from fork.model.paths import Changes, Edits, sides
from fork.model.patterns import Pattern
from fork.model.wording import short
from fork.patches.applying import DoesNotApply, apply_patches, changes_between


class OwnCommit(NamedTuple):
    before: EditedTree  # the source, with the series applied
    edits: Edits  # to that, apart from the ledger and the patch files
    patches: list[Patch]  # that it adds or changes
    new_patches: list[Patch]
    dropped: set[str]  # the names of the patches that it removes
    ledger: FileEdits  # this branch's, with the entries that the commit adds
    source: Source  # this branch's, under that ledger
    beside: Changes  # to the repository's files, where those are no part of the source

    def is_the_ledgers(self, fork: Fork, path: str) -> bool:
        entry = self.source.ruling(path)
        is_patched = path in fork.patched_paths or any(path in x.paths for x in self.patches)
        may_be_patched = entry and entry.yields_to_patches and path not in fork.edited
        return bool(entry and entry.kind != KEEP and not (may_be_patched and is_patched))


def read_own_commit(fork: Fork, commit: Commit) -> OwnCommit | None:
    """None for a commit that holds no fork, as upstream's do not."""
    repo, places = fork.repo, fork.places
    trees = Tree.of(repo, commit.parents[0]), Tree(repo, commit.tree)
    if trees[1].get(places.ledger) is None:
        return None
    if trees[0].get(places.ledger) is None or trees[0].get(places.lock) != trees[1].get(
        places.lock
    ):
        message = f"{short(commit.oid)} adopts the fork or moves its base, so it is no backport"
        raise BadInput(Rule.BAD_USAGE, message, "Move this branch's base with `fork sync`.")
    old, new = (ForkTree.of(tree, places) for tree in trees)
    (before, old_patches), (after, patches) = _built(fork, old), _built(fork, new)
    changes = {
        path: change
        for path, change in trees[0].changes_to(trees[1]).items()
        if path != places.ledger and not path.startswith(places.patches + "/")
    }
    beside = changes if fork.config.is_external else {}
    paths = {*before.edits, *after.edits, *(changes.keys() - beside.keys())} - {places.ledger}
    paths = {path for path in paths if not path.startswith(places.patches + "/")}
    _, edits = sides(changes_between(before, after, sorted(paths)))
    was = {patch.name: patch.content for patch in old_patches}
    changed = [patch for patch in patches if was.get(patch.name) != patch.content]

    known = {entry.label for entry in (*old.ledger.entries, *fork.ledger.entries)}
    known |= {f"{EDIT} {Pattern(path)}" for path in fork.patched_paths}  # here it is a patch's
    entries = {entry.pattern: entry for entry in new.ledger.entries if entry.label not in known}
    content = present = fork.tree.read(places.ledger) or b""
    replaced = {e: [entries.pop(e.pattern)] for e in fork.ledger.entries if e.pattern in entries}
    content = with_replacements(content, replaced, places)
    content = with_entries(content, list(entries.values()), places) if entries else content
    source = fork.source({})._replace(ledger=parse_ledger(content, places))
    ledger: FileEdits = {places.ledger: content} if content != present else {}
    added, dropped = (
        [p for p in changed if p.name not in was],
        was.keys() - {p.name for p in patches},
    )
    return OwnCommit(before, edits, changed, added, dropped, ledger, source, beside)


def _built(fork: Fork, files: ForkTree) -> tuple[EditedTree, list[Patch]]:
    state = EditedTree(files.tree, {})
    patches = read_series(files.tree, files.places, fork.upstream.url).patches
    if not files.config.holds_upstream:
        laid_over = dict(files.tree.walk()) if files.config.is_overlay else {}
        state = EditedTree(fork.upstream.view(files.locked_base()), {**laid_over})
    try:
        edits = {} if files.config.patches_applied else apply_patches(state, patches)
    except DoesNotApply as failure:
        message = "the series does not apply at that commit or its parent, so its change is unknown"
        hint = "Name the commit that mends it, or take the patch file with `fork patches add FILE`."
        raise Refused(Rule.PATCH_DOES_NOT_APPLY, message, hint, detail=str(failure)) from None
    return state.plus(edits), patches
