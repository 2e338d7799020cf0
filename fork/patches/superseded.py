"""Whether upstream has its own form of a patch that conflicts, or lacks a part of it."""

import re
from collections import Counter
from typing import NamedTuple

from fork.criteria.history.changed_lines import ChangedLines
from fork.git.merging import LONG_MARKER, Stages, merge_trees, split_conflicts
from fork.git.trees import EditedTree
from fork.parsing.diff import has_words
from fork.paths import Changes, Item, sides

Lines = Counter[bytes]

# Both sides changed the same file. Any other conflict is about where a file belongs.
_OVER_CONTENT = ("CONFLICT (contents)", "CONFLICT (binary)", "CONFLICT (modify/delete)")


class Leftovers(NamedTuple):
    """The files that keep a patch from being dropped."""

    lacking: list[str]  # a change of the patch's survives the merge
    doubtful: list[str]  # it conflicts, but upstream's side is not shown to replace it

    @property
    def doubt(self) -> str:
        """Empty where upstream has its own form of all of it."""
        if self.lacking:
            return f"upstream lacks its change to {', '.join(self.lacking)}"
        if self.doubtful:
            return f"nothing shows that this replaces its change to {', '.join(self.doubtful)}"
        return ""


def leftovers(
    base: EditedTree, changes: Changes, ours: EditedTree, fix: ChangedLines | None
) -> Leftovers:
    """`fix` is the upstream change that the criterion names, if it names one."""
    merge = merge_trees(base, ours, base.plus(sides(changes)[1]), long_markers=True)
    lacking = merge.edits.keys() - merge.unmerged.keys()
    doubtful = {p for each in merge.conflicts if each.kind not in _OVER_CONTENT for p in each.paths}
    former_names = {old: path for path, (old, _) in changes.items() if not ours.get(path)}

    def read(item: Item | None) -> bytes:
        return ours.tree.repo.objects.read(item.oid) if item and item.is_file else b""

    for path, stages in merge.unmerged.items():
        name = path if path in changes else former_names.get(stages.base)
        merged = merge.edits.get(path, stages.ours)
        # Where a rename meets an add, git's "ours" is a merge that holds part of the patch.
        if path in doubtful or stages.ours != ours.get(path):
            doubtful.add(path)
        elif _changes_the_entry(stages) or not _is_all_conflicts(read(merged), read(stages.ours)):
            lacking.add(path)
        elif stages.ours is None:  # its code may have moved too far for git to follow
            if not (fix and any(file.old == path and not file.new for file in fix.files)):
                doubtful.add(path)
        elif (fix and fix.paths.isdisjoint((path, name))) or not _are_replaced(
            read(merged), _lines(read(stages.base)) - _lines(read(stages.ours)), fix
        ):
            doubtful.add(path)
    return Leftovers(sorted(lacking), sorted(doubtful))


def _changes_the_entry(stages: Stages) -> bool:
    """The patch deletes the file, or gives it a mode that upstream's lacks."""
    base, ours, theirs = stages
    return theirs is None or theirs.mode not in [item.mode for item in (base, ours) if item]


def _is_all_conflicts(marked: bytes, upstream: bytes) -> bool:
    """Outside its conflicts, the merged file is upstream's. A binary file conflicts whole."""
    (start, *after), regions = split_conflicts(marked)
    without_patch = start + b"".join(x.ours + text for x, text in zip(regions, after, strict=True))
    if not upstream.endswith(b"\n") and re.search(rb">{%d} [^\n]*\n\Z" % LONG_MARKER, marked):
        without_patch = re.sub(rb"\r?\n\Z", b"", without_patch)  # git ends each side's last line
    return without_patch == upstream or not upstream


def _are_replaced(marked: bytes, gone: Lines, fix: ChangedLines | None) -> bool:
    """Git also finds a conflict where the sides only change neighbouring lines, or where upstream
    moved or indented the patch's. `gone` are the lines that upstream's file has really lost."""
    edits = fix.edits if fix else []
    fix_removes = {text.strip() for edit in edits for text in edit.removed}
    fix_adds = {text.strip() for edit in edits for text in edit.added}
    for region in split_conflicts(marked)[1]:
        ours, base, theirs = map(_lines, region)
        removes, adds, upstream_adds = base - theirs, theirs - base, (ours - base).keys()
        if (removes or adds) and removes.keys() <= fix_removes and adds.keys() <= fix_adds:
            continue  # it is the fix itself, which is in effect
        if adds and adds.keys() <= fix_adds and removes <= gone:
            continue  # the fix's lines, in the place of older ones than the fix met
        if removes:
            is_the_fix = fix_removes & removes.keys() or fix_adds & upstream_adds
            is_replaced = removes <= gone and (is_the_fix or not fix)
        else:
            is_replaced = base <= ours and upstream_adds & (fix_adds if fix else adds.keys())
        if not is_replaced:
            return False
    return True


def _lines(text: bytes) -> Lines:
    """Those with a word in them, less their indent."""
    return Counter(line.strip() for line in text.split(b"\n") if has_words(line))
