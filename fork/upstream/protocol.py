"""What the rest of the tool needs of an upstream, whatever form it comes in."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from fork.findings import Finding
from fork.git.merging import scratch_commit
from fork.git.network import ProgressLine
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.lock import Base
from fork.upstream.config import UpstreamConfig
from fork.upstream.history import History
from fork.upstream.view import View, make_view
from fork.urls import Url, identity_of

LATEST = "latest"
# Who says that a base is upstream's. "lock" is nobody, offline; "denied" is upstream's own no.
Witness = Literal["upstream", "fetched-ref", "local-tag", "lock", "denied"]


class Resolved(NamedTuple):
    base: Base
    witness: Witness
    moved_from: Base | None = (
        None  # what upstream had under that name when it was fetched, if not now
    )
    findings: Sequence[Finding] = ()


class Upstream(ABC):
    """It lists releases, fetches one as a base, and confirms a base."""

    def __init__(
        self,
        repo: Repository,
        url: Url,
        config: UpstreamConfig,
        progress: ProgressLine | None = None,
    ) -> None:
        self.history = History(repo, url, config, progress)  # without a URL it has no refs
        self.repo, self.url, self.config, self.places = repo, url, config, config.places
        self._views: dict[str, View] = {}
        self.dependencies: dict[str, Any] = {}  # by URL: the repositories that criteria name

    @property
    def source(self) -> Url:
        """Where its bases come from."""
        return self.config.archive.source if self.config.archive else self.url

    @property
    def name(self) -> str:
        """The project's, as its address has it."""
        if package := self.config.archive and self.config.archive.package:
            return package[1]
        last = identity_of((self.url or self.source).public).rpartition("/")[2]
        return re.sub(r"[-_.]?v?\{.*", "", last)

    @abstractmethod
    def newer_than(self, base: Base) -> list[str]:
        """Names to sync to, oldest first."""

    @abstractmethod
    def releases(self) -> list[str]:
        """Oldest first, by their names alone."""

    @abstractmethod
    def known_newer_than(self, base: Base) -> list[str]:
        """For a look ahead, which claims nothing by finding nothing."""

    @abstractmethod
    def older_than(self, base: Base) -> list[str]:
        """Newest first."""

    @abstractmethod
    def is_downgrade(self, old: Base, new: Base) -> bool: ...

    @abstractmethod
    def resolve(
        self, name: str, after: Base | None = None, *, ask: bool = False, any_branch: bool = False
    ) -> Resolved:
        """Fetches a release or a commit that a person names, or the `latest` after a base.

        What was fetched from this URL before will do, unless it must `ask`. With `any_branch`, a
        branch that the fork does not follow names its tip too."""

    @abstractmethod
    def confirm(
        self, lock: Base, *, ask: bool, branch: str | None = None, by_tags: bool = True
    ) -> Resolved:
        """What upstream has under the lock's name, which the caller compares with the lock.

        A lock on a commit counts if the trusted `branch`, or with `by_tags` any tag, reaches it."""

    @abstractmethod
    def accept_move(self, base: Base) -> None:
        """From now on its name means this, and no longer what was fetched before."""

    @abstractmethod
    def fetch_with_history(self, old: Base, name: str) -> None:
        """Both ends of a sync at once, where that is cheaper."""

    @abstractmethod
    def fetch_history(self, *bases: Base) -> None: ...

    def in_history(self, base: Base) -> Base | None:
        """The same release in upstream's git repository, if that is known."""
        return base

    def folder_in(self, commit: str) -> str:
        """Where that commit has the files that a base has at its root."""
        return ""

    def unlike_the_tag(self, archive: Base, tag: Base) -> list[str]:
        """The files that both have, but differently; by their paths in the archive."""
        changes = self.tree(tag).below(self.folder_in(tag.commit)).changes_to(self.tree(archive))
        return [path for path, (old, new) in changes.items() if old and new and old.oid != new.oid]

    def in_the_view(self, commit: str, paths: Iterable[str]) -> list[str]:
        """The places of those of the commit's paths that are taken."""
        return list(filter(None, map(self.places.take.under(self.folder_in(commit)).here, paths)))

    def tree(self, base: Base) -> Tree:
        """As upstream has it. Criteria and the audit read this."""
        return Tree.of(self.repo, base.commit)

    def view(self, base: Base) -> Tree:
        """Upstream's files as the fork holds them. Check, sync and patches work on this."""
        return self.view_at(base.commit).tree

    def view_at(self, commit: str) -> View:
        if commit not in self._views:
            self._views[commit] = make_view(
                Tree.of(self.repo, commit).below(self.folder_in(commit)), self.config
            )
        return self._views[commit]

    def view_commit(self, base: Base) -> str:
        """A commit whose tree is the view. The same view always gives the same id."""
        if self.config.has_plain_view:
            return base.commit
        return scratch_commit(self.view(base), [], f"Upstream {base.label}, as this fork holds it")
