"""What `fork init` finds: the fork's files so far, its base, and how it differs from that."""

import os
from collections.abc import Callable
from typing import NamedTuple

from fork.core.bases import resolve
from fork.core.commit_bases import confirm_commit
from fork.core.progress import Progress
from fork.core.tag_bases import lock_mismatch
from fork.core.tag_history import family_of, last_release_in
from fork.core.upstream import Upstream
from fork.core.workfiles import WorkFiles
from fork.git.index import Index
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.init.finding_base import nearest_on_branch, nearest_tag
from fork.init.nearest import Distances
from fork.model import ledger as ledger_format
from fork.model import yaml_nodes
from fork.model.config import Config, parse_config
from fork.model.errors import BadInput, Refused
from fork.model.findings import Rule
from fork.model.ledger import parse_ledger
from fork.model.lock import Base, parse_lock
from fork.model.paths import Change, Changes, Places
from fork.model.urls import URL_HINT, url_problem, without_credentials


class InitOptions(NamedTuple):
    url: str
    start: str  # the folder that a relative URL counts from
    base: str | None  # a tag or a commit
    branch: str | None  # to follow
    is_overlay: bool
    tool_source: str | None  # set for --github
    edits: str | None  # "ledger" or "patches"
    ask_edits: Callable[[int], str] | None  # on a terminal; it gets the number of modified files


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
        self.distances, self.is_base_found = Distances(self.tree), False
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
        has_series = self.work.exists(places.patches) or self.tree.listing(places.patches)
        self.may_get_series = not (places.config in self.present or has_series)
        self.edits = options.edits
        if self.modified and self.may_get_series and not self.edits and options.ask_edits:
            self.edits = options.ask_edits(len(self.modified))

    def _read(self, path: str, limit: int) -> bytes | None:
        content = self.work.read(path, limit)
        if content is None and any(e.is_skipped for e in Index(self.repo).entries(path).values()):
            return self.tree.read(path, limit)  # a sparse checkout leaves it out
        return content

    def _config(self) -> Config:
        branch = self.options.branch and self.options.branch.removeprefix("refs/heads/")
        if self.places.config not in self.present:
            return Config(self.places, branch=branch, is_overlay=self.options.is_overlay)
        config = parse_config(self.present[self.places.config], self.places)
        if branch not in (None, config.branch):
            message = f"already follows {config.branch or 'tags'}"
            hint = "Leave out --follow, or set upstream.branch there."
            raise Refused(Rule.ALREADY_ADOPTED, message, hint, self.places.config)
        return config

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
        name, upstream = self.options.base, self.upstream
        if upstream.branch:
            upstream.tip(upstream.branch)  # a branch that is not there stops here
        if self.places.lock in self.present:
            locked = parse_lock(self.present[self.places.lock], self.places)
            if name not in (None, locked.tag) and not locked.commit.startswith(name or ""):
                message = f"already names {locked.name} as the base"
                hint = "Move it with `fork sync`, or delete the lock and run this again."
                raise Refused(Rule.ALREADY_ADOPTED, message, hint, self.places.lock)
            if locked.tag:
                if (actual := resolve(upstream, locked.tag).base) == locked:
                    return locked
                hint = "If upstream's URL was wrong before, delete the lock and run this again."
                raise Refused.of([lock_mismatch(upstream, locked, actual, hint)])
            confirm_commit(upstream, locked, upstream.branch, ask=False)
            return locked
        if name:
            base = resolve(upstream, name).base
            if base.tag or upstream.branch:
                return base
            last = last_release_in(upstream, base, family_of(upstream, ""))
            return base._replace(last_tag=last.tag) if last else base
        self.is_base_found = True
        if upstream.branch:
            return nearest_on_branch(upstream, self.distances, upstream.branch)
        return nearest_tag(upstream, self.distances)

    def _changes(self) -> Changes:
        if self.config.is_overlay:
            return {path: Change(None, item) for path, item in self.tree.walk()}
        return self.view.changes_to(self.tree)


def known_url(repo: Repository, places: Places) -> str | None:
    if content := WorkFiles(repo).read(places.config, yaml_nodes.MAX_BYTES):
        return parse_config(content, places).url
    return repo.settings.get("remote.upstream.url")
