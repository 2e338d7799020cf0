"""Applies patches with `git apply`, in an index of just the files that they touch."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice

from fork.git.building import blob_id, write_blobs
from fork.git.diffs import diff_each
from fork.git.index import temporary_index
from fork.git.repository import MissingObject, Repository
from fork.git.trees import EditedTree
from fork.parsing.diff import FileDiff, Hunk, split_bytes
from fork.patches.format.patch import Patch
from fork.paths import Changes, Edits, Item

MAX_UNWRITTEN_BYTES = 16 << 20
RECENT_FILES = 6  # a step of a series reads the few versions around it, again and again
SEARCHES_WORTH_AN_INDEX = 200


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


class Blocks:
    def __init__(self, content: bytes) -> None:
        self.content, self._searches = content, 0
        self._starts: dict[bytes, list[int]] = {}  # of each line

    def places(self, block: bytes) -> Iterator[int]:
        """The offsets at which it stands at the start of a line."""
        self._searches += 1
        if self._searches <= SEARCHES_WORTH_AN_INDEX or not block.endswith(b"\n"):
            return self._scanning(block)
        return self._looking_up(block)

    def count(self, block: bytes) -> int:
        return sum(1 for _ in self.places(block))

    def only_place(self, block: bytes) -> int | None:
        found = list(islice(self.places(block), 2)) if block else []
        return found[0] if len(found) == 1 else None

    def _scanning(self, block: bytes) -> Iterator[int]:
        if self.content.startswith(block):
            yield 0
        at = 0
        while at := self.content.find(b"\n" + block, at) + 1:
            yield at

    def _looking_up(self, block: bytes) -> Iterator[int]:
        if not self._starts:
            for offset, line in _with_offsets(self.content):
                self._starts.setdefault(line, []).append(offset)
        within, rarest = min(_with_offsets(block), key=lambda x: len(self._starts.get(x[1], ())))
        starts = (offset - within for offset in self._starts.get(rarest, ()) if offset >= within)
        for at in starts:
            if self.content.startswith(block, at) and (not at or self.content[at - 1] == 10):
                yield at


def spliced(content: bytes, splices: Iterable[tuple[int, int, bytes]]) -> bytes | None:
    """Each is an offset, a length, and what takes its place. None if two overlap."""
    pieces, done = [], 0
    for start, length, text in sorted(splices):
        if start < done:
            return None
        pieces += [content[done:start], text]
        done = start + length
    return b"".join([*pieces, content[done:]])


def _with_offsets(text: bytes) -> Iterator[tuple[int, bytes]]:
    offset = 0
    for line in split_bytes(text):
        yield offset, line
        offset += len(line)
