"""Applies patches with `git apply`, in an index of just the files that they touch."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from fork.git.index import temporary_index
from fork.git.objects import MissingObject
from fork.git.trees import EditedTree
from fork.model.patch import Patch
from fork.model.paths import Change, Changes, Edits


def changes_between(
    one: EditedTree, other: EditedTree, paths: Iterable[str] | None = None
) -> Changes:
    paths = sorted(one.edits | other.edits) if paths is None else paths
    changes = {path: Change(one.get(path), other.get(path)) for path in paths}
    return {path: change for path, change in changes.items() if change.old != change.new}


class DoesNotApply(Exception):
    """Carries git's words."""


def apply_patches(
    state: EditedTree,
    patches: Sequence[Patch],
    *,
    reverse: bool = False,
    context: int | None = None,
) -> Edits:
    """What the patches, one after another, do to the state. Hunks may move, but never fuzz, unless
    `context` says how few of their context lines will do."""
    if not patches:
        return {}
    repo = state.tree.repo
    before = state.around({path for patch in patches for path in patch.paths})
    with temporary_index(repo) as index:
        index.update(before)
        order = -1 if reverse else 1
        for (strip, bare), group in groupby(
            patches[::order], lambda patch: (patch.strip, patch.lacks_context)
        ):
            diffs = [b"".join(x.text for x in each) for p in group for each in p.rounds[::order]]
            flags = [f"-p{strip}", "--unidiff-zero"] if bare else [f"-p{strip}"]
            flags += ["--reverse"] if reverse else []
            flags += [] if context is None else [f"-C{context}"]
            if (complaint := index.apply(diffs, *flags)) is not None:
                _require_blobs(state, before)
                raise DoesNotApply(complaint)
        after = {path: entry.item for path, entry in index.entries().items()}
    return {
        path: after.get(path)
        for path in sorted(before | after)
        if before.get(path) != after.get(path)
    }


def try_patch(state: EditedTree, patch: Patch, *, reverse: bool = False) -> Edits | None:
    try:
        return apply_patches(state, [patch], reverse=reverse)
    except DoesNotApply:
        return None


def _require_blobs(state: EditedTree, files: Edits) -> None:
    """A patch that fails for want of a blob may well apply."""
    for path, item in files.items():
        if item and item.is_file and state.tree.repo.objects.info(item.oid) is None:
            raise MissingObject(item.oid, f"It is the content of {path}.")
