"""Whether upstream has its own form of a patch that conflicts, or lacks a part of it."""

import re
from collections import Counter

from fork.git.merging import LONG_MARKER, Stages, merge_trees
from fork.git.repository import Repository
from fork.git.trees import EditedTree
from fork.model.diff import split_bytes
from fork.model.paths import Item

# Both sides changed the same file. Any other conflict is about where a file belongs.
_OVER_CONTENT = ("CONFLICT (contents)", "CONFLICT (binary)", "CONFLICT (modify/delete)")
_REGION = re.compile(
    rb"(?ms)^<{%d} [^\n]*\n(.*?)^\|{%d} [^\n]*\n(.*?)^={%d}\r?\n(.*?)^>{%d} [^\n]*\n"
    % ((LONG_MARKER,) * 4)
)


def paths_upstream_lacks(base: EditedTree, ours: EditedTree, theirs: EditedTree) -> list[str]:
    """Where the merge shows a change of the patch's that upstream has not replaced with its own."""
    repo, merge = ours.tree.repo, merge_trees(base, ours, theirs, long_markers=True)
    lacking = merge.edits.keys() - merge.unmerged.keys()
    lacking.update(
        path for each in merge.conflicts if each.kind not in _OVER_CONTENT for path in each.paths
    )
    lacking.update(
        path
        for path, stages in merge.unmerged.items()
        # Where a rename meets an add, git's "ours" is a merge that holds part of the patch.
        if stages.ours != ours.get(path)
        or not _is_replaced(repo, stages, merge.edits.get(path, stages.ours))
    )
    return sorted(lacking)


def _is_replaced(repo: Repository, stages: Stages, merged: Item | None) -> bool:
    base, ours, theirs = stages
    if ours is None:  # upstream removed the file that the patch edits
        return True
    if theirs is None or merged is None or theirs.mode not in (ours.mode, base and base.mode):
        return False
    if merged.oid == ours.oid:  # a binary file or a symlink, which is replaced whole
        return True
    upstream, marked = repo.objects.read(ours.oid), repo.objects.read(merged.oid)
    without_patch = _REGION.sub(lambda region: region[1], marked)
    if not upstream.endswith(b"\n") and re.search(rb">{%d} [^\n]*\n\Z" % LONG_MARKER, marked):
        without_patch = re.sub(rb"\r?\n\Z", b"", without_patch)  # git ends each side's last line
    return without_patch == upstream and all(
        _rewrites_the_same_lines(*map(split_bytes, region)) for region in _REGION.findall(marked)
    )


def _rewrites_the_same_lines(ours: list[bytes], base: list[bytes], theirs: list[bytes]) -> bool:
    """Git also finds a conflict where the sides only change neighbouring lines."""
    taken_by_patch = Counter(filter(bytes.strip, base)) - Counter(theirs)
    if not taken_by_patch:
        return len(ours) > len(base) < len(theirs)
    return taken_by_patch <= Counter(base) - Counter(ours)
