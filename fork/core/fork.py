"""A tree of the fork, compared with its base."""

from collections.abc import Mapping
from functools import cached_property

from fork.core.clashes import path_clashes
from fork.core.fork_tree import ForkTree
from fork.core.upstream import Upstream
from fork.git.building import edit_tree
from fork.git.trees import Tree, read_file
from fork.model import alignment
from fork.model.errors import Refused
from fork.model.ledger import Entry, Ledger
from fork.model.lock import Base
from fork.model.paths import Change, Changes, Edits, Item

MAX_SCANNED_BYTES = 2 << 20


class Fork(ForkTree):
    def __init__(self, files: ForkTree, base: Base, upstream: Upstream) -> None:
        super().__init__(
            files.repo, files.commit, files.tree, files.ledger, files.config, files.lock
        )
        self.base, self.upstream = base, upstream
        self.view = Tree.of(files.repo, base.commit)

    @cached_property
    def changes(self) -> Changes:
        """From the tag to the fork. In an overlay, each of the fork's files is a change."""
        if self.config.is_overlay:
            tag = self.view
            return {path: Change(tag.get(path), item) for path, item in self.tree.walk()}
        return self.view.changes_to(self.tree)

    @cached_property
    def shipped(self) -> dict[str, Item]:
        """The tag's files that an entry matches."""
        return shipped_under(self.ledger, self.view)

    @cached_property
    def owned(self) -> dict[str, Item]:
        owned = alignment.owned_files(self.ledger, self.shipped, self.changes)
        if self.config.is_overlay:
            return {path: item for path, item in owned.items() if path in self.changes}
        return owned

    @cached_property
    def covered(self) -> dict[Entry, list[str]]:
        return alignment.coverage(self.ledger, self.shipped, self.owned)

    def source_tree(self, patched: Edits, owned: Mapping[str, Item] | None = None) -> Tree:
        """What a build would see: the tag, the ledger and the fork's files, and these patches."""
        owned = self.owned if owned is None else owned
        edits = alignment.divergence(self.ledger, self.shipped, owned, patched)
        if clashes := path_clashes(self.view, edits, owned):
            raise Refused.of(clashes)
        return edit_tree(self.view, edits)


def shipped_under(ledger: Ledger, view: Tree) -> dict[str, Item]:
    return view.matching(entry.pattern for entry in ledger.entries)


def read_texts(tree: Tree, files: Mapping[str, Item]) -> dict[str, bytes]:
    """The contents to search in: regular files that are neither huge nor binary."""
    contents = {}
    for path, item in sorted(files.items()):
        info = tree.repo.objects.info(item.oid) if item.is_file else None
        if item.is_file and (info is None or info.size <= MAX_SCANNED_BYTES):
            content = read_file(tree.repo, path, item)
            if is_searchable(content):
                contents[path] = content
    return contents


def is_searchable(content: bytes) -> bool:
    is_text = b"\0" not in content[:8000] or content.startswith((b"\xff\xfe", b"\xfe\xff"))
    return is_text and len(content) <= MAX_SCANNED_BYTES
