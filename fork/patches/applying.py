"""Applies patches with `git apply`, in an index of just the files that they touch."""

import tempfile
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from fork.git.building import temporary_index
from fork.git.objects import MissingObject
from fork.git.trees import Tree
from fork.model.patch import Patch
from fork.model.paths import Change, Changes, Edits, Item, parents

# No setting may loosen the match or alter what is added.
_EXACT = ("-c", "apply.ignoreWhitespace=no", "apply", "--cached", "--whitespace=nowarn")


class State(NamedTuple):
    """A tag's tree with edits on top."""

    tree: Tree
    edits: Edits

    def get(self, path: str) -> Item | None:
        return self.edits[path] if path in self.edits else self.tree.get(path)

    def at(self, paths: Iterable[str]) -> Edits:
        return {path: self.get(path) for path in paths}

    def plus(self, edits: Edits) -> "State":
        merged = self.edits | edits
        for path, item in edits.items():
            if item == self.tree.get(path):
                del merged[path]
        return State(self.tree, merged)

    def around(self, paths: Iterable[str]) -> Edits:
        """These paths, and whatever could clash with them: a file above, or files below."""
        paths = set(paths)
        wanted = {step for path in paths for step in (*parents(path), path)}
        below = {inner for path in paths for inner, _ in self.tree.walk(path)}
        below |= {path for path in self.edits if not paths.isdisjoint(parents(path))}
        return {path: item for path, item in self.at(wanted | below).items() if item}


def changes_between(one: State, other: State) -> Changes:
    changes = {
        path: Change(one.get(path), other.get(path)) for path in sorted(one.edits | other.edits)
    }
    return {path: change for path, change in changes.items() if change.old != change.new}


class DoesNotApply(Exception):
    """Carries git's words."""


def apply_patches(
    state: State, patches: Sequence[Patch], *, reverse: bool = False, context: int | None = None
) -> Edits:
    """What the patches, one after another, do to the state. Hunks may move, but never fuzz, unless
    `context` says how few of their context lines will do."""
    if not patches:
        return {}
    repo = state.tree.repo
    before = state.around({path for patch in patches for path in patch.paths})
    with temporary_index(repo) as index, tempfile.TemporaryDirectory(prefix="fork-") as folder:
        index.update(before)
        order = -1 if reverse else 1
        for (strip, bare), group in groupby(
            patches[::order], lambda patch: (patch.strip, patch.lacks_context)
        ):
            files = []
            for number, diffs in enumerate(x for patch in group for x in patch.rounds[::order]):
                files.append(str(Path(folder, str(number))))
                Path(files[-1]).write_bytes(b"".join(diff.text for diff in diffs))
            flags = [f"-p{strip}", "--unidiff-zero"] if bare else [f"-p{strip}"]
            flags += ["--reverse"] if reverse else []
            flags += [] if context is None else [f"-C{context}"]
            outcome = index.git.attempt(*_EXACT, *flags, *files)
            if outcome.code:
                _require_blobs(state, before)
                raise DoesNotApply(outcome.stderr.strip().replace(folder + "/", "patch "))
        after = index.files()
    return {
        path: after.get(path)
        for path in sorted(before | after)
        if before.get(path) != after.get(path)
    }


def try_patch(state: State, patch: Patch, *, reverse: bool = False) -> Edits | None:
    try:
        return apply_patches(state, [patch], reverse=reverse)
    except DoesNotApply:
        return None


def _require_blobs(state: State, files: Edits) -> None:
    """A patch that fails for want of a blob may well apply."""
    for path, item in files.items():
        if item and item.is_file and state.tree.repo.objects.info(item.oid) is None:
            raise MissingObject(item.oid, f"It is the content of {path}.")
