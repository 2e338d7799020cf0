"""A patch that was written for upstream's own text, as by a tool that patches and then rewrites."""

from time import monotonic

from fork.core.fork import Fork
from fork.core.view import MAX_SECONDS, rewritten
from fork.git.trees import Tree
from fork.model.diff import FileDiff, split_bytes
from fork.model.patch import Patch


def as_of_the_view(fork: Fork, patch: Patch) -> Patch:
    """With the rules applied to its lines, if upstream's files show that those are from before."""
    deadline = monotonic() + MAX_SECONDS
    files = [_rewritten(fork, file, deadline) for file in patch.files]
    is_from_before = any(
        _has_only(fork.view, file, now[1:], was[1:])
        for file, other in zip(patch.files, files, strict=True)
        for hunk, changed in zip(file.hunks, other.hunks, strict=True)
        for was, now in zip(hunk.lines, changed.lines, strict=True)
        if was != now and was[:1] != b"+"
    )
    return patch.read_as(files) if is_from_before else patch


def _rewritten(fork: Fork, file: FileDiff, deadline: float) -> FileDiff:
    def one(line: bytes) -> bytes:
        text, _ = rewritten(fork.config, file.paths[0], line[1:], deadline)
        # The hunk's counts must still hold.
        is_one_line = text.count(b"\n") == line.count(b"\n") and len(split_bytes(text)) == 1
        return line[:1] + text if is_one_line else line

    return file._replace(hunks=[x._replace(lines=list(map(one, x.lines))) for x in file.hunks])


def _has_only(tree: Tree, file: FileDiff, wanted: bytes, other: bytes) -> bool:
    items = [item for item in tree.items_at(file.paths).values() if item.is_file]
    lines = {line for item in items for line in split_bytes(tree.repo.objects.read(item.oid))}
    return wanted in lines and other not in lines
