"""What `fork init` finds: the fork's files so far, its base, and how it differs from that."""

import os
import re
from typing import NamedTuple

from fork.core.bases import resolve
from fork.core.progress import Progress
from fork.core.upstream import Upstream
from fork.core.workfiles import WorkFiles
from fork.git.index import Index
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.init.nearest_tag import nearest_tag
from fork.model import ledger as ledger_format
from fork.model import yaml_nodes
from fork.model.config import Config, parse_config
from fork.model.errors import BadInput, Refused
from fork.model.findings import Rule
from fork.model.ledger import parse_ledger
from fork.model.lock import Base, parse_lock
from fork.model.paths import Change, Changes, Places
from fork.model.patterns import Pattern
from fork.model.releases import Releases
from fork.model.urls import URL_HINT, url_problem, without_credentials


class InitOptions(NamedTuple):
    url: str
    start: str  # the folder that a relative URL counts from
    tag: str | None
    is_overlay: bool
    tool_source: str | None  # set for --github


class ExistingFork:
    def __init__(
        self, repo: Repository, places: Places, options: InitOptions, progress: Progress
    ) -> None:
        self.repo, self.options, self.work = repo, options, WorkFiles(repo)
        self.places, self.head = places, repo.resolve("HEAD")
        self.tree = Tree.of(repo, self.head)
        limits = dict.fromkeys((places.config, places.lock), yaml_nodes.MAX_BYTES)
        limits = {places.ledger: ledger_format.MAX_BYTES} | limits
        self.present = {p: text for p in limits if (text := self._read(p, limits[p])) is not None}
        self.ledger = parse_ledger(self.present.get(places.ledger, b""), places)
        self.config = self._config()
        self.upstream = Upstream(repo, self._url(), self.config, progress.transient)
        self.base = self._base()
        self.view = self.upstream.view(self.base)
        changes = self._changes()
        self.added = {path for path, change in changes.items() if change.old is None}
        self.deleted = {path for path, change in changes.items() if change.new is None}
        self.modified = {
            path: change
            for path, change in changes.items()
            if change.old and change.new and not self.ledger.ruling(path, shipped=True)
        }

    def _read(self, path: str, limit: int) -> bytes | None:
        content = self.work.read(path, limit)
        if content is None and any(e.is_skipped for e in Index(self.repo).entries(path).values()):
            return self.tree.read(path, limit)  # a sparse checkout leaves it out
        return content

    def _config(self) -> Config:
        if self.places.config in self.present:
            return parse_config(self.present[self.places.config], self.places)
        # A tag such as api/v1.2.0 names a component, whose releases are the ones to follow.
        component = re.match(r"(?![vV][0-9])[^0-9*?\\]+(?=[0-9]+[._][0-9])", self.options.tag or "")
        patterns = (Pattern(component[0], "*"),) if component else ()
        return Config(self.places, releases=Releases(patterns), is_overlay=self.options.is_overlay)

    def _url(self) -> str:
        url, known = self.options.url, self.config.url
        if problem := url_problem(url):
            raise BadInput(Rule.BAD_URL, problem, URL_HINT)
        if url != known and ":" not in url and not os.path.isabs(url):
            url = os.path.relpath(os.path.join(self.options.start, url), self.work.top)
        if known and without_credentials(url) != without_credentials(known):
            hint = "Leave out --upstream, or change the URL there."
            raise Refused(
                Rule.ALREADY_ADOPTED, f"already names {known} as upstream", hint, self.places.config
            )
        return url

    def _base(self) -> Base:
        tag = self.options.tag
        if self.places.lock in self.present:
            locked = parse_lock(self.present[self.places.lock], self.places).tag
            if tag not in (None, locked):
                hint = "Move it with `fork sync TAG`, or delete the lock and run this again."
                raise Refused(
                    Rule.ALREADY_ADOPTED,
                    f"already names {locked} as the base",
                    hint,
                    self.places.lock,
                )
            tag = locked
        return resolve(self.upstream, tag).base if tag else nearest_tag(self.upstream, self.tree)

    def _changes(self) -> Changes:
        if self.config.is_overlay:
            return {path: Change(None, item) for path, item in self.tree.walk()}
        return self.view.changes_to(self.tree)


def known_url(repo: Repository, places: Places) -> str | None:
    if content := WorkFiles(repo).read(places.config, yaml_nodes.MAX_BYTES):
        return parse_config(content, places).url
    return repo.settings.get("remote.upstream.url")
