"""The repository that a criterion names after its `@`, and the release at which it is judged."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from fork.core import upstreams
from fork.core.fork_tree import config_in, lock_in
from fork.core.newer import last_of
from fork.core.tag_bases import ask_for_tag
from fork.core.tag_history import family_of
from fork.core.upstream import Upstream
from fork.git.network import OtherHash, Unreachable
from fork.git.side_repository import side_repository
from fork.git.trees import Tree
from fork.model.config import Config
from fork.model.criteria import Criterion
from fork.model.errors import CannotTell, ForkError
from fork.model.findings import Rule
from fork.model.lock import Base
from fork.model.paths import Places
from fork.model.tag_names import read_tag
from fork.model.urls import identity_of

if TYPE_CHECKING:
    from fork.criteria.judge import Judge


class Dependency:
    def __init__(self, ours: Upstream, url: str) -> None:
        url = os.path.join(ours.repo.folder, url) if url.startswith(".") else url
        self._ours = ours
        self.upstream = self._open(url, "sha1")  # until its tags show another hash
        self.judges: dict[Base, Judge] = {}
        self._failure: ForkError | None = None

    def _open(self, url: str, hash_name: str) -> Upstream:
        repo = side_repository(self._ours.repo, url, hash_name)
        return Upstream(repo, url, Config(Places()), self._ours.progress)

    @staticmethod
    def at(ours: Upstream, url: str) -> "Dependency":
        """Each is asked once in a run, however many bases are judged."""
        if url not in ours.dependencies:
            ours.dependencies[url] = Dependency(ours, url)
        known: Dependency = ours.dependencies[url]
        return known

    @property
    def tags(self) -> dict[str, str]:
        if self._failure is None:
            try:
                return self._list_tags()
            except Unreachable as error:
                self._failure = error
        raise self._failure

    def _list_tags(self) -> dict[str, str]:
        try:
            return self.upstream.advertised
        except OtherHash as other:
            self.upstream = self._open(self.upstream.url, other.hash_name)
            return self.upstream.advertised

    @cached_property
    def vendored_base(self) -> Base | None:
        """Where it is another of the fork's upstreams, the release that the fork has of it."""
        repo = self._ours.repo
        for places in upstreams.in_commits(repo, "HEAD"):
            tree = Tree.of(repo, repo.resolve("HEAD"))
            if identity_of(config_in(tree, places).url or "") == identity_of(self.upstream.url):
                return lock_in(tree, places)
        return None

    def is_upstreams(self, release: Base) -> bool:
        """Then this is a mirror or a clone, whose latest release the fork may lack."""
        return release.commit in self._ours.advertised.values()

    def latest_for(self, criterion: Criterion) -> Base:
        """Of the component that the criterion names, where one repository releases several."""
        wanted = read_tag(criterion.value) if criterion.kind == "release" else None
        model = criterion.value if wanted and wanted.prefix else ""
        family = family_of(self.upstream, model) if self.tags else None
        if not (family and family.releases):
            raise CannotTell(Rule.UNKNOWN_TAG, "it has no tag that reads as a release")
        last = family.releases[-1]
        rivals = [x.tag for x in family.others if x.is_final and x.prefix not in ("", last.prefix)]
        if last.prefix and rivals and not model:
            message = f"it releases several things, such as {last.tag} and {rivals[0]}"
            raise CannotTell(Rule.UNKNOWN_TAG, f"{message}; name one's tag with release:TAG@URL")
        tag = last_of(self.upstream, family)
        return Base(tag, self.tags[tag])

    def fetch(self, base: Base) -> None:
        if self.upstream.fetched(base.tag) != base.commit:
            ask_for_tag(self.upstream, base.tag)
