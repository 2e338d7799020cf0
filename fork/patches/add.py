"""`fork patches add`."""

from pathlib import Path
from typing import NamedTuple

from fork.core.fork import Fork
from fork.git.log import authors_of_commits
from fork.git.merging import merge_trees
from fork.git.repository import Commit
from fork.git.trees import EditedTree, Tree
from fork.history.locating import fetch_commit
from fork.model.errors import BadInput, CannotTell, Refused
from fork.model.findings import Rule
from fork.model.patch import MAX_BYTES, Patch, as_header, as_mail, without_until
from fork.model.paths import Change
from fork.model.wording import excerpt, short
from fork.patches.applying import DoesNotApply, changes_between, try_patch
from fork.patches.fuzz import FuzzedHunk, apply_with_fuzz
from fork.patches.porting import OwnCommit, read_own_commit
from fork.patches.stack import Stack
from fork.patches.writing import SeriesEdit, until_line


class Backport(NamedTuple):
    commit: str
    edit: SeriesEdit
    left_out: list[str]  # since the ledger deletes them


def add_file(
    fork: Fork, file: Path, name: str | None, until: str | None
) -> tuple[SeriesEdit, list[FuzzedHunk]]:
    stack = Stack(fork)
    name = _unused(stack, name or file.name)
    if file.stat().st_size > MAX_BYTES:
        message = f"is larger than the limit of {MAX_BYTES >> 10:,} KiB"
        raise BadInput(Rule.OVER_LIMIT, message, "Split it.", str(file))
    try:
        patch = Patch(name, file.read_bytes(), fork.places)
        patch.criteria(fork.upstream.url)
    except BadInput as error:
        raise BadInput.of(each._replace(path=str(file)) for each in error.findings) from None
    patch = patch.with_until(until_line(until))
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
        return _add_own_commit(stack, commit, own, name, until)
    base, theirs = (EditedTree(Tree.of(repo, each), {}) for each in (commit.parents[0], oid))
    merged = merge_trees(base, stack.states[-1], theirs)
    if merged.conflicts:
        message = f"{short(oid)} conflicts in {', '.join(merged.conflicting_paths)}"
        hint = (
            f"Run `fork patches edit`, and there `git cherry-pick -x {short(oid)}`; then `fork "
            "patches export`."
        )
        raise Refused(Rule.PATCH_CONFLICT, message, hint)
    edits = merged.edits
    skipped = [path for path in edits if fork.ledger.deletes(path)]
    after = stack.states[-1].plus(
        {path: item for path, item in edits.items() if path not in skipped}
    )
    if after == stack.states[-1]:
        raise _there_already(fork, oid)
    title = commit.message.partition("\n")[0]
    header = _header(fork, commit, until or f"commit:{oid}")
    patch = stack.new_patch(
        _unused(stack, name or stack.free_name(title)), header, stack.states[-1], after
    )
    edit = stack.save(patch.name, [*stack.patches, patch], stack.following(after.edits))
    return Backport(oid, edit, skipped)


def _add_own_commit(
    stack: Stack, commit: Commit, own: OwnCommit, name: str | None, until: str | None
) -> Backport:
    """What it does to the ledger's paths goes straight to the files, and the rest to a patch."""
    fork, top = stack.fork, stack.states[-1]
    skipped = [path for path, item in own.edits.items() if item and fork.ledger.deletes(path)]
    theirs = own.before.plus({p: item for p, item in own.edits.items() if p not in skipped})
    ours = EditedTree(fork.view, fork.source(top.edits).edits())
    merged = merge_trees(own.before, ours, theirs)
    if merged.conflicts:
        message = f"{short(commit.oid)} conflicts in {', '.join(merged.conflicting_paths)}"
        hint = (
            "Make that change by hand: in the file, or in `fork patches edit` if it is a patch's."
        )
        if fork.config.patches_applied:
            picking = f"`git cherry-pick -x {short(commit.oid)}`"
            hint = f"Run {picking}, resolve those files, and run `fork patches refresh`."
        raise Refused(Rule.PATCH_CONFLICT, message, hint)
    if not merged.edits:
        raise _there_already(fork, commit.oid)
    direct = {p: item for p, item in merged.edits.items() if own.is_the_ledgers(fork, p)}
    after = top.plus({path: item for path, item in merged.edits.items() if path not in direct})
    changes = stack.following(after.edits)
    # An overlay has no file for a path that it deletes.
    was = fork.tree.get if fork.config.is_overlay else ours.get
    changes |= {path: Change(was(path), item) for path, item in direct.items()}
    added = [_patch_of_own_commit(stack, commit, own, name, until, after)] if after != top else []
    name = added[0].name if added else ""
    edit = stack.save(name, [*stack.patches, *added], changes, also=own.ledger, source=own.source)
    return Backport(commit.oid, edit, skipped)


def _patch_of_own_commit(
    stack: Stack,
    commit: Commit,
    own: OwnCommit,
    name: str | None,
    until: str | None,
    after: EditedTree,
) -> Patch:
    """Upstream will never have this commit, so the criteria are those of the patches in it."""
    fork, title = stack.fork, commit.message.partition("\n")[0]
    if len(own.patches) == 1 and own.new_patches:
        [model] = own.patches
        is_free = all(patch.name != model.name for patch in stack.patches)
        name = _unused(stack, name or (model.name if is_free else stack.free_name(title)))
        patch = stack.new_patch(name, model.header, stack.states[-1], after)
        return patch.with_until(until_line(until))
    criteria = dict.fromkeys(each for p in own.patches for each in p.criteria(fork.upstream.url))
    header = _header(fork, commit, until or ",".join(map(str, criteria)))
    name = _unused(stack, name or stack.free_name(title))
    return stack.new_patch(name, header, stack.states[-1], after)


def _header(fork: Fork, commit: Commit, until: str) -> bytes:
    authors = list(authors_of_commits(fork.repo, [commit.oid]).values())
    header = as_mail(without_until(commit.message), authors)
    return header + as_header(until_line(until)) if until else header


def _there_already(fork: Fork, oid: str) -> Refused:
    message = f"{fork.base.name} with the series already has the change of {short(oid)}"
    return Refused(Rule.PATCH_EMPTY, message, "There is nothing to add.")


def _unused(stack: Stack, typed: str) -> str:
    name = stack.typed_name(typed)
    if any(patch.name == name for patch in stack.patches):
        raise Refused(Rule.BAD_USAGE, f"the series already has {name}", "Pick another with --name.")
    return name
