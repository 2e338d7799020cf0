"""What `fork init` finds: the fork's files so far, its base, and how it differs from that."""

import os
import re
from typing import NamedTuple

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
from fork.model.paths import CONFIG, LEDGER, LOCK, Change, Changes
from fork.model.patterns import Pattern
from fork.model.releases import Releases
from fork.model.urls import URL_HINT, url_problem, without_credentials

_LIMITS = {
    LEDGER: ledger_format.MAX_BYTES,
    CONFIG: yaml_nodes.MAX_BYTES,
    LOCK: yaml_nodes.MAX_BYTES,
}


class InitOptions(NamedTuple):
    url: str
    start: str  # the folder that a relative URL counts from
    tag: str | None
    is_overlay: bool
    tool_source: str | None  # set for --github


class ExistingFork:
    def __init__(self, repo: Repository, request: InitOptions, progress: Progress) -> None:
        self.repo, self.request, self.work = repo, request, WorkFiles(repo)
        self.head = repo.resolve("HEAD")
        self.tree = Tree.of(repo, self.head)
        self.present = {path: text for path in _LIMITS if (text := self._read(path)) is not None}
        self.ledger = parse_ledger(self.present.get(LEDGER, b""))
        self.config = self._config()
        self.upstream = Upstream(repo, self._url(), self.config.releases, progress.transient)
        self.base = self._base()
        self.view = Tree.of(repo, self.base.commit)
        changes = self._changes()
        self.added = {path for path, change in changes.items() if change.old is None}
        self.deleted = {path for path, change in changes.items() if change.new is None}
        self.modified = {
            path: change
            for path, change in changes.items()
            if change.old and change.new and not self.ledger.ruling(path, shipped=True)
        }

    def _read(self, path: str) -> bytes | None:
        content = self.work.read(path, _LIMITS[path])
        if content is None and any(e.is_skipped for e in Index(self.repo).entries(path).values()):
            return self.tree.read(path, _LIMITS[path])  # a sparse checkout leaves it out
        return content

    def _config(self) -> Config:
        if CONFIG in self.present:
            return parse_config(self.present[CONFIG])
        # A tag such as api/v1.2.0 names a component, whose releases are the ones to follow.
        component = re.match(r"(?![vV][0-9])[^0-9*?\\]+(?=[0-9]+[._][0-9])", self.request.tag or "")
        patterns = (Pattern(component[0], "*"),) if component else ()
        return Config(releases=Releases(patterns), is_overlay=self.request.is_overlay)

    def _url(self) -> str:
        url, known = self.request.url, self.config.url
        if problem := url_problem(url):
            raise BadInput(Rule.BAD_URL, problem, URL_HINT)
        if url != known and ":" not in url and not os.path.isabs(url):
            url = os.path.relpath(os.path.join(self.request.start, url), self.work.top)
        if known and without_credentials(url) != without_credentials(known):
            hint = "Leave out --upstream, or change the URL there."
            raise Refused(Rule.ALREADY_ADOPTED, f"already names {known} as upstream", hint, CONFIG)
        return url

    def _base(self) -> Base:
        tag = self.request.tag
        if LOCK in self.present:
            locked = parse_lock(self.present[LOCK]).tag
            if tag not in (None, locked):
                hint = "Move it with `fork sync TAG`, or delete the lock and run this again."
                raise Refused(
                    Rule.ALREADY_ADOPTED, f"already names {locked} as the base", hint, LOCK
                )
            tag = locked
        return self.upstream.base(tag) if tag else nearest_tag(self.upstream, self.tree)

    def _changes(self) -> Changes:
        if self.config.is_overlay:
            return {path: Change(None, item) for path, item in self.tree.walk()}
        return self.view.changes_to(self.tree)


def known_url(repo: Repository) -> str | None:
    if content := WorkFiles(repo).read(CONFIG, _LIMITS[CONFIG]):
        return parse_config(content).url
    return repo.settings.get("remote.upstream.url")
