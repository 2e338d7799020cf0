"""Applies a patch as GNU patch would: a hunk may leave out context lines at its ends."""

from itertools import zip_longest
from typing import NamedTuple

from fork.git.trees import EditedTree
from fork.parsing.diff import FileDiff, Hunk, header_path
from fork.patches.apply import DoesNotApply, apply_patches, try_patch
from fork.patches.format.patch import Patch

MAX_FUZZ = 2


class FuzzedHunk(NamedTuple):
    path: str
    line: int  # the first that the hunk changed
    hunk: int  # its number in that file's diff
    fuzz: int


def apply_with_fuzz(state: EditedTree, patch: Patch) -> tuple[EditedTree, list[FuzzedHunk]]:
    """Raises DoesNotApply. Only the hunks that need fuzz get any."""
    if (edits := try_patch(state, patch)) is not None:
        return state.plus(edits), []
    landings: list[FuzzedHunk] = []
    for files in patch.rounds:
        start = state
        for file in files:
            # A rename or a copy takes its file as the round found it.
            is_moved = "rename from" in file.headers or "copy from" in file.headers
            sources = [p for p in file.paths[:1] if is_moved and state.get(p) != start.get(p)]
            fitted = _fit_file(state.plus(start.at(sources)), patch, file, landings)
            state = fitted.plus(state.at(sources))
    return state, landings


def _fit_file(
    state: EditedTree, patch: Patch, file: FileDiff, landings: list[FuzzedHunk]
) -> EditedTree:
    try:
        return state.plus(apply_patches(state, [patch.with_only(file.text)]))
    except DoesNotApply:
        if not (file.old and file.new and file.hunks):
            raise
    head, source, previous = file.head, file.old, 0
    for number, hunk in enumerate(file.hunks, 1):
        piece = patch.with_only(head + hunk.text)
        after, fuzz = _fit_hunk(state, piece, hunk)
        # A plain diff may name a backup such as x.orig, on either side.
        path = file.new if after.get(file.new) else file.old
        sides = _lines(state, source if state.get(source) else path), _lines(after, path)
        line = next((n for n, (a, b) in enumerate(zip_longest(*sides), 1) if a != b), 1)
        if line < previous:
            raise DoesNotApply(f"{path}: hunk {number} fits only above hunk {number - 1}")
        previous = line
        landings += [FuzzedHunk(path, line, number, fuzz)] if fuzz else []
        state, source, name = after, path, header_path(path, patch.strip)
        head = b"--- %s\n+++ %s\n" % (name, name)
    return state


def _fit_hunk(state: EditedTree, piece: Patch, hunk: Hunk) -> tuple[EditedTree, int]:
    signs = b"".join(line[:1] for line in hunk.lines)
    context = len(signs) - min(len(signs.lstrip(b" ")), len(signs.rstrip(b" ")))
    for fuzz in range(min(MAX_FUZZ, context) + 1):
        try:
            return state.plus(apply_patches(state, [piece], context=context - fuzz)), fuzz
        except DoesNotApply as failure:
            complaint = str(failure)
        try:
            apply_patches(state, [piece], reverse=True, context=context - fuzz)
        except DoesNotApply:
            continue
        # With more fuzz it might go in a second time.
        raise DoesNotApply(f"{complaint}\nThat hunk fits in reverse, so it may be there already.")
    raise DoesNotApply(complaint)


def _lines(state: EditedTree, path: str) -> list[bytes]:
    item = state.get(path)
    return state.tree.repo.objects.read(item.oid).split(b"\n") if item else []
