"""A three-way merge that needs a person, and how a conflict is known when it recurs."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from fork.git.building import write_blobs
from fork.git.merging import LONG_MARKER, Merge, marker_lines, merge_files
from fork.git.repository import Repository
from fork.git.trees import EditedTree
from fork.paths import Item

Kind = Literal["edits", "patch", "commit"]  # of a change in the merge loop

# What a stop on the edits is called. Stored fingerprints hash these names.
EDITS, OWN_FILES = "the fork's edits", "the fork's own files"

_LABEL = re.compile(rb"(?m)^([<|>]{%d}) [^\n]*" % LONG_MARKER)
_REGION = re.compile(rb"(?ms)^<{%d} .*?^>{%d} " % (LONG_MARKER, LONG_MARKER))


class Preimage(NamedTuple):
    """A conflicting path, in a form that is the same in every clone."""

    fingerprint: str  # of its conflicting lines; of its three versions, where it has none
    item: Item | None
    has_lines: bool


@dataclass(frozen=True)
class Conflict:
    name: str  # a patch, a commit, or the fork's files
    key: str  # of the three sides of all the files that the change touches
    ours: EditedTree
    theirs: EditedTree
    merge: Merge
    kind: Kind
    commit: str  # of that kind

    @classmethod
    def of(
        cls,
        name: str,
        trees: tuple[EditedTree, EditedTree, EditedTree],
        changed: Iterable[str],
        merge: Merge,
        *,
        kind: Kind,
        commit: str,
    ) -> "Conflict":
        """`trees` are the base, ours and theirs, and `changed` the paths that theirs changes."""
        paths = sorted({*changed, *merge.edits, *merge.unmerged})
        versions = [[tuple(tree.get(path) or ()) for tree in trees] for path in paths]
        return cls(name, _digest((name, paths, versions)), trees[1], trees[2], merge, kind, commit)

    @property
    def pick(self) -> str:
        """The name of the change, whichever of its files conflict."""
        return EDITS if self.kind == "edits" else self.name

    @property
    def paths(self) -> list[str]:
        return self.merge.conflicting_paths

    @cached_property
    def preimages(self) -> dict[str, Preimage]:
        repo, merge = self.ours.tree.repo, self.merge
        handed_over = self.ours.plus(merge.edits)
        found = {}
        for path in self.paths:
            stages = merge.unmerged.get(path)
            key = _digest([tuple(item or ()) for item in stages]) if stages else self.key
            found[path] = Preimage(key, handed_over.get(path), has_lines=False)
        texts = {path: merge.unmerged[path] for path in found if merge.is_over_content(path)}
        marked, contents = {}, []
        for path, item in merge_files(repo, texts, long_markers=True).edits.items():
            content = _LABEL.sub(rb"\1 ", repo.objects.read(item.oid)) if item else b""
            if item and (regions := _REGION.findall(content)):
                marked[path] = item.mode, _digest(regions)
                contents.append(content)
        for path, oid in zip(marked, write_blobs(repo, contents), strict=True):
            mode, fingerprint = marked[path]
            found[path] = Preimage(fingerprint, Item(mode, oid), has_lines=True)
        return found


def count_markers(repo: Repository, item: Item | None) -> int:
    return len(marker_lines(repo.objects.read(item.oid))) if item and item.is_file else 0


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
