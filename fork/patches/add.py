"""`fork patches add`."""

from pathlib import Path

from fork.core.fork import Fork
from fork.core.spelling import as_spelled
from fork.git.merging import merge_trees, scratch_commit
from fork.git.repository import Commit
from fork.git.trees import EditedTree
from fork.history.locating import fetch_commit
from fork.model.errors import BadInput, CannotTell, Refused
from fork.model.findings import Rule
from fork.model.mime import decoded
from fork.model.patch import MAX_BYTES, Patch
from fork.model.wording import excerpt, short
from fork.patches.applying import DoesNotApply, changes_between, try_patch
from fork.patches.backport import Backport, header_for, there_already
from fork.patches.before_rewrite import as_of_the_view
from fork.patches.fuzz import FuzzedHunk, apply_with_fuzz
from fork.patches.own_commits import add_own_commit
from fork.patches.porting import read_own_commit
from fork.patches.stack import Stack
from fork.patches.writing import SeriesEdit, until_line


def add_file(
    fork: Fork, file: Path, name: str | None, until: str | None
) -> tuple[SeriesEdit, list[FuzzedHunk]]:
    stack = Stack(fork)
    name = stack.unused_name(name or file.name)
    if file.stat().st_size > MAX_BYTES:
        message = f"is larger than the limit of {MAX_BYTES >> 10:,} KiB"
        raise BadInput(Rule.OVER_LIMIT, message, "Split it.", str(file))
    try:
        patch = as_spelled(Patch(name, decoded(file.read_bytes(), is_stored=False), fork.places))
        patch.criteria(fork.upstream.url)
    except BadInput as error:
        raise BadInput.of(each._replace(path=str(file)) for each in error.findings) from None
    patch = patch.with_until(until_line(until))
    patch = as_of_the_view(fork, patch) if fork.config.rewrites else patch
    try:
        top, landings = apply_with_fuzz(stack.states[-1], patch)
    except DoesNotApply as failure:
        message = f"does not apply to {fork.base.name} with the series"
        hint = "Open the series with `fork patches edit`, apply it there by hand, and commit."
        raise Refused(
            Rule.PATCH_DOES_NOT_APPLY, message, hint, str(file), detail=str(failure)
        ) from None
    if try_patch(stack.states[-1], patch) is None:
        if top == stack.states[-1]:
            raise Refused(
                Rule.PATCH_EMPTY, "changes nothing", "There is nothing to add.", str(file)
            )
        patch = patch.with_body(stack.applier.bodies([changes_between(stack.states[-1], top)])[0])
    return stack.save(patch.name, [*stack.patches, patch], stack.following(top.edits)), landings


def add_commit(fork: Fork, revision: str, name: str | None, until: str | None) -> Backport:
    stack, repo = Stack(fork), fork.repo
    oid = repo.find_commit(revision) or fetch_commit(fork.upstream, revision)
    if oid is None:
        hint = "Give the path of a patch file, or the id of a commit: upstream's, or the fork's."
        raise BadInput(
            Rule.UNKNOWN_REVISION, f"{excerpt(revision)} is neither a file nor a commit", hint
        )
    commit = repo.commit(oid)
    if not commit.parents or not repo.find_commit(commit.parents[0]):
        message = f"the parent of {short(oid)} is not here, so its change is unknown"
        raise CannotTell(Rule.MISSING_OBJECT, message, "Fetch more history, and run this again.")
    if own := read_own_commit(fork, commit):
        return add_own_commit(stack, commit, own, name, until)
    views = (fork.upstream.view_at(each).tree for each in (commit.parents[0], oid))
    base, theirs = (EditedTree(view, {}) for view in views)
    if base.tree.oid == theirs.tree.oid and not fork.places.take.is_whole:
        message = f"{short(oid)} changes nothing that is taken from upstream"
        raise Refused(Rule.PATCH_EMPTY, message, "There is nothing to add.")
    merged = merge_trees(base, stack.states[-1], theirs)
    if merged.conflicts:
        message = f"{short(oid)} conflicts in {', '.join(merged.conflicting_paths)}"
        hint = (
            f"Run `fork patches edit`, and there `git cherry-pick {_pickable(fork, commit)}`; "
            "then `fork patches export`."
        )
        raise Refused(Rule.PATCH_CONFLICT, message, hint)
    edits = merged.edits
    skipped = [path for path in edits if fork.ledger.deletes(path)]
    after = stack.states[-1].plus(
        {path: item for path, item in edits.items() if path not in skipped}
    )
    if after == stack.states[-1]:
        raise there_already(fork, oid)
    title = commit.message.partition("\n")[0]
    header = header_for(fork, commit, until or f"commit:{oid}")
    patch = stack.new_patch(
        stack.unused_name(name or stack.free_name(title)), header, stack.states[-1], after
    )
    edit = stack.save(patch.name, [*stack.patches, patch], stack.following(after.edits))
    return Backport(oid, edit, skipped)


def _pickable(fork: Fork, commit: Commit) -> str:
    """The arguments that pick this commit's change, as the view has it."""
    if fork.config.has_plain_view:
        return f"-x {short(commit.oid)}"
    before, after = (fork.upstream.view_at(oid).tree for oid in (commit.parents[0], commit.oid))
    message = f"{commit.message.strip()}\n\n(cherry picked from commit {commit.oid})"
    return scratch_commit(after, [scratch_commit(before, [], "Before")], message)[:12]
