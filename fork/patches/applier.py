"""Applies and rewrites single patches, with as few git processes as a long series needs.

Plain edits of text files are worked out in memory where only one result is possible, and all else
goes to git. The check then applies the finished series with git alone.
"""

from collections.abc import Mapping, Sequence

from fork.git.building import blob_id, write_blobs
from fork.git.diffs import diff_each
from fork.git.repository import Repository
from fork.git.trees import EditedTree
from fork.model.diff import FileDiff, Hunk
from fork.model.patch import Patch
from fork.model.paths import Changes, Edits, Item
from fork.patches.applying import try_patch
from fork.patches.blocks import Blocks, spliced

MAX_UNWRITTEN_BYTES = 16 << 20
RECENT_FILES = 6  # a step of a series reads the few versions around it, again and again


class Applier:
    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self._unwritten: dict[str, bytes] = {}
        self._unwritten_bytes = 0
        self._recent: dict[str, bytes] = {}

    def flush(self) -> None:
        """Git can use an item from here only after this."""
        write_blobs(self.repo, list(self._unwritten.values()))
        self._unwritten.clear()
        self._unwritten_bytes = 0

    def apply(self, state: EditedTree, patch: Patch) -> Edits | None:
        if (edits := self._apply_if_unambiguous(state, patch)) is not None:
            return edits
        if not self._has_images(state, patch, reverse=False):
            return None
        self.flush()
        return try_patch(state, patch)

    def applies_in_reverse(self, state: EditedTree, patch: Patch) -> bool:
        if not self._has_images(state, patch, reverse=True):
            return False
        self.flush()
        return try_patch(state, patch, reverse=True) is not None

    def _apply_if_unambiguous(self, state: EditedTree, patch: Patch) -> Edits | None:
        """The result, if each hunk fits in exactly one place."""
        edits: Edits = {}
        for file in patch.files:
            path = file.paths[0]
            item = edits.get(path) or state.get(path)
            if not (is_plain(file) and item and item.is_file) or patch.lacks_context:
                return None
            content = _replace_unique(self.read(item), file.hunks)
            if content is None:
                return None
            edits[path] = Item(item.mode, self.put(content))
        return edits

    def bodies(self, steps: Sequence[Changes], strip: int = 1) -> list[bytes]:
        """Each step as a diff that git and GNU patch both read."""
        self.flush()
        flags = ("-p", "-U3", "-M", f"--src-prefix={'a/' * strip}", f"--dst-prefix={'b/' * strip}")
        bodies: dict[int, bytes] = {}
        # An attribute such as -diff would make a binary diff of text, which GNU patch cannot read.
        kinds = ["--binary" if self._is_binary(step) else "--text" for step in steps]
        for kind in set(kinds):
            chosen = {n: step for n, step in enumerate(steps) if kinds[n] == kind}
            diffs = diff_each(self.repo, list(chosen.values()), *flags, kind, with_attributes=True)
            bodies |= zip(chosen, diffs, strict=True)
        return [bodies[number] for number in range(len(steps))]

    def refreshed(self, work: Mapping[Patch, Changes]) -> dict[Patch, Patch]:
        """Each patch with the diff of those changes."""
        fresh: dict[Patch, Patch] = {}
        for strip in {patch.strip for patch in work}:
            alike = [patch for patch in work if patch.strip == strip]
            bodies = self.bodies([work[patch] for patch in alike], strip)
            fresh |= {p: p.with_body(body) for p, body in zip(alike, bodies, strict=True)}
        return fresh

    def _has_images(self, state: EditedTree, patch: Patch, *, reverse: bool) -> bool:
        """False only where git is sure to refuse: some hunk's text is nowhere in its file."""
        if len(patch.rounds) > 1 or len(patch.paths) != len(patch.files):
            return True
        for file in filter(is_plain, patch.files):
            item = state.get(file.paths[0])
            if item is None:
                return not file.hunks[0].old_start
            blocks = Blocks(self.read(item)) if item.is_file else None
            images = (hunk.after if reverse else hunk.before for hunk in file.hunks)
            if blocks and any(next(blocks.places(image), None) is None for image in images):
                return False
        return True

    def _is_binary(self, step: Changes) -> bool:
        items = (item for change in step.values() for item in change if item and item.is_file)
        return any(b"\0" in self.read(item) for item in items)

    def read(self, item: Item) -> bytes:
        content = self._recent.get(item.oid) or self._unwritten.get(item.oid)
        return self._remember(item.oid, content or self.repo.objects.read(item.oid))

    def put(self, content: bytes) -> str:
        """It must not be empty."""
        oid = blob_id(self.repo, content)
        if self.repo.is_partial or not self.repo.objects.info(oid):  # asking there would fetch
            self._unwritten[oid] = content
            self._unwritten_bytes += len(content)
        if self._unwritten_bytes > MAX_UNWRITTEN_BYTES:
            self.flush()
        self._remember(oid, content)
        return oid

    def _remember(self, oid: str, content: bytes) -> bytes:
        self._recent.pop(oid, None)
        self._recent[oid] = content
        if len(self._recent) > RECENT_FILES:
            del self._recent[next(iter(self._recent))]
        return content


def is_plain(file: FileDiff) -> bool:
    return file.old == file.new and bool(file.hunks) and file.headers.keys() <= {"index"}


def _replace_unique(content: bytes, hunks: list[Hunk]) -> bytes | None:
    """Git lets no hunk match lines that an earlier one has written, so each is sought in this."""
    blocks, splices = Blocks(content), []
    for hunk in hunks:
        before = hunk.before
        if (at := blocks.only_place(before)) is None:
            return None
        # Git holds a hunk to the start or the end of the file where its context says so.
        must_end = hunk.lines[-1][:1] != b" " or not before.endswith(b"\n")
        if (hunk.old_start <= 1 and at) or (must_end and at + len(before) != len(content)):
            return None
        splices.append((at, len(before), hunk.after))
    return spliced(content, splices) or None  # an emptied file may mean a deleted one
