"""What `fork init` finds: the fork's files so far, its base, and how it differs from that."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from fork.commands import Command
from fork.config import Config, parse_config
from fork.findings import BadInput, Refused, Rule, errors_in
from fork.git.building import edit_tree
from fork.git.index import Index
from fork.git.log import commits, logged
from fork.git.repository import Repository
from fork.git.trees import EditedTree, Tree, submodule_urls, submodules_of
from fork.git.workfiles import WorkFiles
from fork.init.finding_base import (
    Distances,
    base_of_submodule,
    between_tags,
    files_in_place,
    nearest_archive,
    nearest_on_branch,
    nearest_tag,
    with_last_tag,
)
from fork.layout import EXTERNAL, MERGE, OVERLAY, Layout
from fork.ledger import format as ledger_format
from fork.ledger.format import parse_ledger
from fork.lock import Base, parse_lock
from fork.parsing import yaml_nodes
from fork.patches.apply import DoesNotApply, apply_patches
from fork.patches.format.criteria import of_the_subject
from fork.patches.format.series import PATCH_SUFFIXES, read_what_parses
from fork.patches.fuzz import apply_with_fuzz
from fork.paths import GITLINK, TOOL_FOLDER, Change, Changes, Places, Take, is_within
from fork.upstream.archive import Archive
from fork.upstream.confirm import confirm_for_check
from fork.upstream.forms import open_upstream
from fork.upstream.protocol import LATEST
from fork.urls import URL_HINT, Url, url_problem, without_credentials
from fork.wording import Progress

MAX_FOLDERS = 50
REBASE = "rebase"  # as "ledger", with `history: rebase`


class InitOptions(NamedTuple):
    url: str
    start: str  # the folder that a relative URL counts from
    base: str | None  # a tag or a commit
    branch: str | None  # to follow
    layout: Layout
    tool_source: str | None  # set for --github
    edits: str | None  # "ledger", "patches" or REBASE
    # On a terminal. It gets the number of modified files, and whether the fork is a stack.
    ask_edits: Callable[[int, bool], str] | None
    take: Take | None = None
    submodule: str | None = None
    patch_folder: str | None = None
    archive: Archive | None = None


class FoundSeries(NamedTuple):
    places: Places
    patches: int
    fits: bool  # it applies to the view, and the tree has all of its changes or none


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
        self.config = self._config()
        self.places = self.config.places
        self.ledger = parse_ledger(self.present.get(places.ledger, b""), self.places)
        self.upstream = open_upstream(repo, Url(self._url()), self.config, progress.transient)
        self.distances = Distances(self.tree, self.upstream)
        self.between: tuple[Base, Base] | None = None  # the nearest tag, and a nearer commit
        take = self.places.take
        # Upstream's files are yet to come, and `init` brings them.
        has_a_folder = self.config.layout.holds_upstream and not take.holds("")
        self.is_empty = has_a_folder and not files_in_place(self.tree, take)
        progress.transient("Looking for the release that the fork stands on")
        self.base = self._base()
        progress.transient("")  # a question may follow
        self.view = self.upstream.view(self.base)
        self.unused_series = self._find_series()
        self.changes = changes = self._changes()
        places = self.places
        self.added = {path for path, change in changes.items() if change.old is None}
        self.deleted = {path for path, change in changes.items() if change.new is None}
        self.modified = {
            path: change
            for path, change in changes.items()
            if change.old and change.new and not self.ledger.ruling(path, shipped=True)
        }
        is_new = places.ledger not in self.present and self.config.patches_applied
        is_open = places.config not in self.present or is_new
        self.may_get_series = is_open and not self._has_patch_folder()
        self.edits = options.edits
        if self.modified and self.may_get_series and not self.edits and options.ask_edits:
            self.edits = options.ask_edits(len(self.modified), self.is_a_stack)
        if self.edits == REBASE:
            self._keep_as_a_stack()
        is_plain = self.config.has_plain_view and is_within(places.patches, places.folder)
        if not (self.edits or self.may_get_series or is_plain or places.ledger in self.present):
            self.edits = "ledger"  # the only way left that changes none of the repository's files

    @cached_property
    def is_a_stack(self) -> bool:
        """Its commits stand on the base, which no merge has brought; or they say that they do."""
        base = self.base.commit
        if not (self.config.can_be_a_stack and self.repo.is_ancestor(base, self.head)):
            return False
        own = list(logged(self.repo, [self.head, f"^{base}"]))
        since = set(commits(self.repo, "--ancestry-path", f"{base}..{self.head}"))
        return len(own) > 1 and (
            len(own) == len(since)
            or any(of_the_subject(each.message) for each in own if each.oid in since)
        )

    def _keep_as_a_stack(self) -> None:
        if self.places.config in self.present and self.config.history != REBASE:
            hint = "Leave out --rebase, and set `history: rebase` there."
            raise Refused(Rule.ALREADY_ADOPTED, "exists already", hint, self.places.config)
        self.edits, self.config = "ledger", replace(self.config, history=REBASE)

    def _has_patch_folder(self) -> bool:
        return self.work.exists(self.places.patches) or bool(self.tree.listing(self.places.patches))

    def _find_series(self) -> list[FoundSeries]:
        """Takes the one that fits. Returns those that a maintainer may have meant."""
        if (
            self.places.config in self.present
            or self.options.patch_folder
            or self._has_patch_folder()
        ):
            return []
        tree = edit_tree(self.tree, dict(self.view.walk())) if self.is_empty else self.tree
        found = list(series_in(tree, self.view, self.config))
        fitting = [each for each in found if each.fits]
        if len(fitting) != 1:
            return found
        self.places = fitting[0].places
        self.config = replace(self.config, places=self.places)
        return []

    def _read(self, path: str, limit: int) -> bytes | None:
        content = self.work.read(path, limit)
        if content is None and any(e.is_skipped for e in Index(self.repo).entries(path).values()):
            return self.tree.read(path, limit)  # a sparse checkout leaves it out
        return content

    def _config(self) -> Config:
        branch = self.options.branch and self.options.branch.removeprefix("refs/heads/")
        if self.places.config not in self.present:
            return self._new_config(branch)
        config = parse_config(self.present[self.places.config], self.places)
        if branch not in (None, config.branch):
            message = f"already follows {config.branch or 'tags'}"
            hint = "Leave out --follow, or set upstream.branch there."
            raise Refused(Rule.ALREADY_ADOPTED, message, hint, self.places.config)
        given, places = self.options, config.places
        if given.archive and given.archive.source != (config.archive and config.archive.source):
            hint = "Leave out --archive, or set upstream.archive there."
            raise Refused(Rule.ALREADY_ADOPTED, "names another source already", hint, places.config)
        asked = (
            given.layout,
            given.submodule,
            given.patch_folder,
            given.take and given.take.places,
        )
        present = (config.layout, places.submodule, places.patches, places.take.places)
        if any(a not in (None, MERGE, b) for a, b in zip(asked, present, strict=True)):
            hint = "Leave out the flags for the layout, or change it there."
            raise Refused(Rule.ALREADY_ADOPTED, "has another layout already", hint, places.config)
        return config

    def _new_config(self, branch: str | None) -> Config:
        given, submodule = self.options, self.options.submodule
        if not (submodule or given.take or given.archive or given.layout is OVERLAY):
            found = submodules_of(self.tree, given.url)
            submodule = found[0] if len(found) == 1 else None
        if submodule and ((item := self.tree.get(submodule)) is None or item.mode != GITLINK):
            hint = "Name one that HEAD has; `git submodule` lists them."
            raise BadInput(Rule.BAD_USAGE, "is no submodule", hint, submodule)
        places = Places(self.places.name, given.patch_folder, given.take, submodule)
        layout = EXTERNAL if submodule else given.layout
        return Config(places, branch=branch, archive=given.archive, layout=layout)

    def _url(self) -> str:
        url, known = self.options.url, self.config.url.address if self.config.url else None
        if not url and self.config.archive:
            return ""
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
        if upstream.config.branch:
            upstream.history.tip(upstream.config.branch)  # a branch that is not there stops here
        if self.places.lock in self.present:
            locked = parse_lock(self.present[self.places.lock], self.places)
            if name not in (None, locked.tag) and not locked.commit.startswith(name or ""):
                message = f"already names {locked.name} as the base"
                hint = f"Move it with `{Command('sync')}`, or delete the lock and run this again."
                raise Refused(Rule.ALREADY_ADOPTED, message, hint, self.places.lock)
            resolved = confirm_for_check(upstream, locked, ask=False, branch=None)
            if errors := errors_in(resolved.findings):
                hint = "If upstream's URL was wrong before, delete the lock and run this again."
                raise Refused.of(each._replace(hint=hint) for each in errors)
            return locked
        gitlink = self.tree.get(self.places.submodule) if self.places.submodule else None
        if not self.config.layout.is_laid_over and not (name or gitlink):
            hint = "Name it with --base TAG, or --base latest."
            raise BadInput(Rule.BAD_USAGE, "no file here shows which release is the base", hint)
        if name or gitlink or self.is_empty:
            if gitlink and not name:
                base = base_of_submodule(upstream, gitlink.oid)
            else:
                base = upstream.resolve(name or LATEST).base
            return base if base.tag or upstream.config.branch else with_last_tag(upstream, base)
        if upstream.config.branch:
            return nearest_on_branch(upstream, self.distances, upstream.config.branch)
        if upstream.config.archive:
            return nearest_archive(upstream, self.distances)
        tag = nearest_tag(upstream, self.distances)
        base, nearer = between_tags(upstream, self.distances, tag)
        self.between = (tag, nearer) if nearer else None
        return base

    def _changes(self) -> Changes:
        if self.is_empty:
            return {}
        if self.config.layout is OVERLAY:  # a file that upstream ships too is no edit of it
            return {path: Change(None, item) for path, item in self.tree.walk()}
        return self.config.layout.changes(self.view, self.distances.ours)


def known_url(
    repo: Repository, places: Places, submodule: str | None, *, has_archive: bool
) -> str | None:
    """Empty where an archive needs none."""
    if content := WorkFiles(repo).read(places.config, yaml_nodes.MAX_BYTES):
        url = parse_config(content, places).url
        return None if url is None else url.address
    if has_archive:
        return ""
    if submodule:
        return submodule_urls(Tree.of(repo, repo.resolve("HEAD"))).get(submodule)
    return repo.settings.get(f"remote.{places.name or 'upstream'}.url") or None


def series_in(tree: Tree, view: Tree, config: Config) -> Iterator[FoundSeries]:
    """Each folder of the repository's own whose patches change upstream's files."""
    own = [path for path, _ in tree.walk() if not config.layout.is_laid_over or not view.get(path)]
    named = [p for p in own if p.endswith((*PATCH_SUFFIXES, "/series")) and "/" in p]
    folders = sorted({path.rpartition("/")[0] for path in named})
    outermost = [x for x in folders if not any(is_within(x, y) for y in folders if y != x)]
    for folder in [each for each in outermost if not is_within(each, TOOL_FOLDER)][:MAX_FOLDERS]:
        places = Places(config.places.name, folder, config.places.take, config.places.submodule)
        try:
            series, problems = read_what_parses(tree, places, "", view)
        except BadInput:
            continue
        paths = [path for patch in series.patches for path in patch.paths]
        if not view.items_at(paths):
            continue
        start = EditedTree(view, {})
        try:
            end = start
            for patch in series.patches if not config.layout.holds_upstream else ():
                end = apply_with_fuzz(end, patch)[0]
            end = start.plus(apply_patches(start, series.patches)) if end is start else end
            is_known = EditedTree(tree, {}).at(paths) in (start.at(paths), end.at(paths))
            fits = not problems and (is_known or not config.layout.holds_upstream)
        except DoesNotApply:
            fits = False
        yield FoundSeries(places, len(series.patches), fits)
