"""The repository that a criterion names after its `@`, and the release at which it is judged."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from fork.core.tag_bases import ask_for_tag
from fork.core.tag_history import family_of
from fork.core.upstream import Upstream
from fork.git.network import Unreachable
from fork.git.side_repository import side_repository
from fork.model.config import Config
from fork.model.criteria import Criterion
from fork.model.errors import ForkError
from fork.model.lock import Base
from fork.model.paths import Places
from fork.model.tag_names import read_tag

if TYPE_CHECKING:
    from fork.criteria.judge import Judge


class Dependency:
    def __init__(self, ours: Upstream, url: str) -> None:
        url = os.path.join(ours.repo.folder, url) if url.startswith(".") else url
        repo = side_repository(ours.repo, url)
        self._ours, self.upstream = ours, Upstream(repo, url, Config(Places()), ours.progress)
        self.judges: dict[Base, Judge] = {}
        self._failure: ForkError | None = None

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
                return self.upstream.advertised
            except Unreachable as error:
                self._failure = error
        raise self._failure

    @cached_property
    def is_copy_of_upstream(self) -> bool:
        """A mirror's or a fork's latest release says nothing of what the base has."""
        return not set(self.tags.values()).isdisjoint(self._ours.advertised.values())

    def latest_for(self, criterion: Criterion) -> Base | None:
        """Of the component that the criterion names, where one repository releases several."""
        wanted = read_tag(criterion.value) if criterion.kind == "release" else None
        model = criterion.value if wanted and wanted.prefix else ""
        eras = family_of(self.upstream, model).eras() if self.tags else []
        if not eras:
            return None
        # A leap in the first number may be a change from dates to versions, or the reverse.
        tags = [era[-1].tag for era in eras]
        if len(tags) > 1:
            times = self.upstream.ancestry(tags=tags).times([self.tags[tag] for tag in tags])
            tags.sort(key=lambda tag: times.get(self.tags[tag], 0))
        return Base(tags[-1], self.tags[tags[-1]])

    def fetch(self, base: Base) -> None:
        if self.upstream.fetched(base.tag) != base.commit:
            ask_for_tag(self.upstream, base.tag)
