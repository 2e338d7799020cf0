"""A tree of the fork, compared with its base."""

import dataclasses
import re
from collections.abc import Mapping
from functools import cached_property

from fork.core.fork_tree import ForkTree
from fork.core.series import Series, read_what_parses
from fork.core.source import Source, shipped_under
from fork.core.upstream import Upstream
from fork.git.trees import Tree, read_file
from fork.model import alignment
from fork.model.findings import Finding
from fork.model.ledger import EDIT, Entry
from fork.model.lock import Base
from fork.model.paths import Change, Changes, Edits, Item

_UTF_16 = re.compile(rb"\xff\xfe|\xfe\xff|\0?(?:[\t-~]\0){16}")


class Fork(ForkTree):
    def __init__(self, files: ForkTree, base: Base, upstream: Upstream) -> None:
        super().__init__(*(getattr(files, field.name) for field in dataclasses.fields(ForkTree)))
        self.base, self.upstream, self.view = base, upstream, upstream.view(base)

    @cached_property
    def changes(self) -> Changes:
        """From the view to the fork. In an overlay, each of the fork's files is a change."""
        if self.config.is_external:
            return {}
        if self.config.is_overlay:
            return {path: Change(self.view.get(path), item) for path, item in self.tree.walk()}
        return self.view.changes_to(self.tree)

    @cached_property
    def shipped(self) -> dict[str, Item]:
        """The view's files that an entry matches."""
        return shipped_under(self.ledger, self.view)

    @cached_property
    def edited(self) -> dict[str, Item]:
        """The fork's versions of the files that differ under an `edit` entry."""
        if not self.config.holds_upstream or not self.ledger.has(EDIT):
            return {}
        edited = alignment.edited_files(self.ledger, self.shipped, self.changes)
        for path in self.patched_paths & edited.keys():
            if (entry := self.ledger.ruling(path, shipped=True)) and entry.yields_to_patches:
                del edited[path]
        return edited

    @cached_property
    def parsed_series(self) -> tuple[Series, list[Finding]]:
        """The patches that can be read, and what is wrong with the others."""
        return read_what_parses(self.tree, self.places, self.upstream.url)

    @cached_property
    def patched_paths(self) -> set[str]:
        """By the patches that can be read. The check reports the others."""
        series, _ = self.parsed_series
        return {path for patch in series.patches for path in patch.paths}

    @cached_property
    def owned(self) -> dict[str, Item]:
        """The files whose content the fork's tree decides: added, replaced or edited."""
        if self.config.is_external:
            return dict(self.tree.walk())
        owned = alignment.owned_files(self.ledger, self.shipped, self.changes) | self.edited
        if self.config.is_overlay:
            return {path: item for path, item in owned.items() if path in self.changes}
        return owned

    def is_outside(self, path: str) -> bool:
        """Whether the path is the repository's own business, and no part of the divergence."""
        return self.config.is_external or self.ledger.is_outside(path)

    @cached_property
    def submodules(self) -> list[str]:
        """The gitlinks that must name the base."""
        if self.config.holds_upstream:
            return []
        from fork.core.submodules import submodules_of

        urls = {self.upstream.url, self.config.url or ""}
        found = [path for url in urls for path in submodules_of(self.tree, url)]
        return [self.places.submodule] if self.places.submodule else sorted(set(found))

    @cached_property
    def covered(self) -> dict[Entry, list[str]]:
        return alignment.coverage(self.ledger, self.shipped, self.owned)

    def source(self, patched: Edits) -> Source:
        return Source(
            self.view,
            self.ledger,
            self.shipped,
            self.owned,
            patched,
            is_laid_over=not self.config.is_external,
        )


def read_texts(tree: Tree, files: Mapping[str, Item]) -> dict[str, bytes]:
    """The contents to search in: regular files that are not binary."""
    return {
        path: content
        for path, item in sorted(files.items())
        if item.is_file and is_searchable(content := read_file(tree.repo, path, item))
    }


def is_searchable(content: bytes) -> bool:
    return b"\0" not in content[:8000] or _UTF_16.match(content) is not None
