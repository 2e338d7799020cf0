"""What the rest of the tool needs of an upstream, whatever form it comes in."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from fork.findings import Finding
from fork.git.merging import scratch_commit
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.lock import Base
from fork.upstream.config import UpstreamConfig
from fork.upstream.history import History
from fork.upstream.view import View, make_view
from fork.urls import Url

LATEST = "latest"
# Who says that a base is upstream's. "lock" is nobody, offline; "denied" is upstream's own no.
Witness = Literal["upstream", "fetched-ref", "local-tag", "lock", "denied"]


class Resolved(NamedTuple):
    base: Base
    witness: Witness
    moved_from: str | None = None  # what upstream's tag named when it was fetched, if not now
    findings: Sequence[Finding] = ()


class Upstream(ABC):
    """It lists releases, fetches one as a base, and confirms a base."""

    history: History

    def __init__(self, repo: Repository, url: Url, config: UpstreamConfig) -> None:
        self.repo, self.url, self.config, self.places = repo, url, config, config.places
        self._views: dict[str, View] = {}
        self.dependencies: dict[str, Any] = {}  # by URL: the repositories that criteria name

    @abstractmethod
    def newer_than(self, base: Base) -> list[str]:
        """Names to sync to, oldest first."""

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

    def tree(self, base: Base) -> Tree:
        """As upstream has it. Criteria and the audit read this."""
        return Tree.of(self.repo, base.commit)

    def view(self, base: Base) -> Tree:
        """Upstream's files as the fork holds them. Check, sync and patches work on this."""
        return self.view_at(base.commit).tree

    def view_at(self, commit: str) -> View:
        if commit not in self._views:
            self._views[commit] = make_view(Tree.of(self.repo, commit), self.config)
        return self._views[commit]

    def view_commit(self, base: Base) -> str:
        """A commit whose tree is the view. The same view always gives the same id."""
        if self.config.has_plain_view:
            return base.commit
        return scratch_commit(self.view(base), [], f"Upstream {base.label}, as this fork holds it")
