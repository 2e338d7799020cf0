"""The fork's files as one commit, the index, or the work tree has them."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypeVar

from fork.capabilities import Capability
from fork.commands import Command
from fork.config import Config, parse_config
from fork.equation import Build, Owner, coverage, edited_files, owned_files, shipped_under
from fork.findings import BadInput, Finding, ForkError, Refused, Rule, RuleId, errors_in
from fork.git.diffs import renames
from fork.git.index import copied_index
from fork.git.network import ProgressLine
from fork.git.repository import Repository
from fork.git.trees import EditedTree, Tree, read_file, submodules_of
from fork.git.workfiles import WorkFiles
from fork.layout import Layout
from fork.ledger import format as ledger
from fork.ledger.format import EDIT, Entry, Ledger, parse_ledger
from fork.lock import Base, parse_lock
from fork.parsing import yaml_nodes
from fork.patches.format.series import Series, read_what_parses
from fork.paths import CHARTER, Changes, Edits, Item, Places
from fork.patterns import Pattern, matches_any
from fork.upstream.archive import Archive
from fork.upstream.config import UpstreamConfig
from fork.upstream.confirm import confirm_for_check
from fork.upstream.forms import open_upstream
from fork.upstream.protocol import Resolved, Upstream
from fork.urls import Url

T = TypeVar("T")

MAX_COMPARISONS = 250_000  # of a deleted file with an added one

_UTF_16 = re.compile(rb"\xff\xfe|\xfe\xff|\0?(?:[\t-~]\0){16}")


@dataclass
class ForkTree:
    repo: Repository
    places: Places
    commit: str | None  # None for the index and the work tree
    tree: Tree
    ledger: Ledger
    config: Config
    lock: Base | None

    @staticmethod
    def at(repo: Repository, places: Places, revision: str = "HEAD") -> "ForkTree":
        commit = repo.resolve(revision)
        return ForkTree.of(Tree.of(repo, commit), places, commit)

    @staticmethod
    def of(tree: Tree, places: Places, commit: str | None = None) -> "ForkTree":
        problems: list[Finding] = []

        def load(path: str, parse: Callable[[bytes, Places], T], limit: int) -> T | None:
            try:
                content = tree.read(path, limit)
                return None if content is None else _parsed(parse, content, places)
            except BadInput as error:
                problems.extend(error.findings)
                return None

        config = load(places.config, parse_config, yaml_nodes.MAX_BYTES)
        places = config.places if config else Places(places.name)
        entries = load(places.ledger, parse_ledger, ledger.MAX_BYTES)
        lock = load(places.lock, parse_lock, yaml_nodes.MAX_BYTES)
        if problems:
            raise BadInput.of(sorted(problems, key=lambda each: each.path != places.ledger))
        if entries is None:
            raise missing_file(Rule.MISSING_LEDGER, tree.repo, places.ledger, commit)
        if config and not config.layout.is_laid_over and entries.entries:
            message = (
                "has an entry, but under `layout: external` every file is the repository's own"
            )
            line = entries.entries[0].line
            raise BadInput(Rule.BAD_LEDGER, message, "Remove the entries.", places.ledger, line)
        return ForkTree(tree.repo, places, commit, tree, entries, config or Config(places), lock)

    def uses(self, capability: Capability) -> bool:
        return self.config.uses(capability, EditedTree(self.tree, {}))

    def parsed(self, path: str, parse: Callable[[bytes, Places], T]) -> T | None:
        """One of the tool's YAML files, if the fork has it."""
        content = self.tree.read(path, yaml_nodes.MAX_BYTES)
        return None if content is None else _parsed(parse, content, self.places)

    @property
    def layout(self) -> Layout:
        return self.config.layout

    def is_outside(self, path: str) -> bool:
        """Whether the path is the repository's own business, and no part of the divergence."""
        return not self.layout.is_laid_over or self.ledger.is_outside(path)

    def is_written_by_the_tool(self, path: str) -> bool:
        """So that a person need not hear of it as a part of the divergence."""
        is_its_workflow = path.endswith(("/workflows/fork-check.yml", "/workflows/fork-sync.yml"))
        return self.places.is_declaration(path) or path == CHARTER or is_its_workflow

    def concerns(self, path: str) -> bool:
        """Whether a change to the path could change the divergence."""
        return not self.is_outside(path) or self.places.is_declaration(path)

    def locked_base(self) -> Base:
        """The lock's word, which proves nothing by itself."""
        if self.lock is None:
            raise missing_file(Rule.MISSING_LOCK, self.repo, self.places.lock, self.commit)
        return self.lock

    def url(self) -> Url:
        if self.config.url is None:
            raise missing_file(Rule.MISSING_CONFIG, self.repo, self.places.config, self.commit)
        return self.config.url


@lru_cache(maxsize=8)
def _parsed(parse: Callable[[bytes, Places], Any], content: bytes, places: Places) -> Any:
    """A sync reads the same ledger and config in the old tree and in the new one."""
    return parse(content, places)


def config_in(tree: Tree, places: Places) -> Config:
    content = tree.read(places.config, yaml_nodes.MAX_BYTES)
    return Config(places) if content is None else parse_config(content, places)


def lock_in(tree: Tree, places: Places) -> Base:
    return parse_lock(tree.read(places.lock, yaml_nodes.MAX_BYTES) or b"", places)


def missing_file(rule: RuleId, repo: Repository, path: str, commit: str | None = None) -> BadInput:
    is_current = commit is None or commit == repo.find_commit("HEAD")
    if is_current and repo.top and WorkFiles(repo).exists(path):
        charter = f" {CHARTER}" * WorkFiles(repo).exists(CHARTER)
        hint = f"Commit it: git add {path.rpartition('/')[0]}{charter} && git commit"
        return BadInput(rule, "is in the work tree, but not committed", hint, path)
    hint = f"Adopt this fork with `{Command('init --upstream')} URL`, and commit what it writes."
    return BadInput(rule, "is missing", hint, path)


def working_tree(repo: Repository, places: Places, also: Sequence[Pattern] = ()) -> Tree:
    """What a commit of every edit would hold, with the untracked files that the fork owns, or that
    `also` matches."""
    declared, work = Ledger(()), WorkFiles(repo)
    with suppress(BadInput):  # whoever reads the tree reports it
        # Untracked files outside upstream's place are no concern of the tool's.
        declared = parse_ledger(
            work.read(places.ledger, ledger.MAX_BYTES) or b"", Places(places.name)
        )
        places = parse_config(work.read(places.config, yaml_nodes.MAX_BYTES) or b"", places).places
    with copied_index(repo) as index:
        index.stage_tracked()
        files = (path for path in index.untracked() if not path.endswith("/"))
        index.stage(
            [
                path
                for path in files
                if places.holds(path)
                or declared.ruling(path, shipped=False)
                or matches_any(also, path)
            ]
        )
        return index.write_tree()


class Fork(ForkTree):
    def __init__(self, files: ForkTree, base: Base, upstream: Upstream) -> None:
        super().__init__(*(getattr(files, field.name) for field in dataclasses.fields(ForkTree)))
        self.base, self.upstream, self.view = base, upstream, upstream.view(base)

    @cached_property
    def changes(self) -> Changes:
        """From the view to the fork."""
        return self.layout.changes(self.view, self.tree)

    @cached_property
    def shipped(self) -> dict[str, Item]:
        """The view's files that an entry matches."""
        return shipped_under(self.ledger, self.view)

    @cached_property
    def edited(self) -> dict[str, Item]:
        """The fork's versions of the files that differ under an `edit` entry."""
        if not (self.layout.holds_upstream and self.ledger.has(EDIT)):
            return {}
        differing = edited_files(self.ledger, self.shipped, self.changes)
        build = Build(self.view, self.ledger, patched_paths=self.patched_paths)
        return {path: item for path, item in differing.items() if build.owner(path) is Owner.FORK}

    @cached_property
    def parsed_series(self) -> tuple[Series, list[Finding]]:
        """The patches that can be read, and what is wrong with the others."""
        return read_what_parses(self.tree, self.places, self.upstream.url.public, self.view)

    @cached_property
    def patched_paths(self) -> set[str]:
        """By the patches that can be read. The check reports the others."""
        series, _ = self.parsed_series
        return {path for patch in series.patches for path in patch.paths}

    @cached_property
    def lines_to_rewrite(self) -> dict[str, bytes]:
        """By file, those that the series adds, if the rules come after it."""
        added = defaultdict[str, bytes](bytes)
        for patch in self.parsed_series[0].patches if self.config.patch_before_rewrite else ():
            for file in patch.files:
                added[file.paths[-1]] += b"".join(x for hunk in file.hunks for x in hunk.side(b"+"))
        return added

    @cached_property
    def owned(self) -> dict[str, Item]:
        """The files whose content the fork's tree decides: added, replaced or edited."""
        declared = owned_files(self.ledger, self.shipped, self.changes) | self.edited
        return self.layout.owned(self.tree, self.changes, declared)

    @cached_property
    def submodules(self) -> list[str]:
        """The gitlinks that must name the base."""
        if self.layout.holds_upstream:
            return []
        urls = {self.upstream.url.public, self.config.public_url}
        found = [path for url in urls for path in submodules_of(self.tree, url)]
        return [self.places.submodule] if self.places.submodule else sorted(set(found))

    @cached_property
    def covered(self) -> dict[Entry, list[str]]:
        return coverage(self.ledger, self.shipped, self.owned)

    def moved_copies(self, paths: Iterable[str]) -> dict[str, str]:
        """Of these files of upstream's, each that the fork deletes, and adds under another name."""
        gone = {p: self.shipped[p] for p in paths if p in self.shipped and self.ledger.deletes(p)}
        added = {
            path: item
            for path, item in (self.owned.items() if gone else ())
            if path not in self.shipped and not self.is_outside(path)
        }
        if len(gone) * len(added) > MAX_COMPARISONS:
            names = {path.rpartition("/")[2] for path in gone}
            added = {p: item for p, item in added.items() if p.rpartition("/")[2] in names}
        return renames(self.repo, gone, added) if len(gone) * len(added) <= MAX_COMPARISONS else {}

    def is_tool_file(self, path: str) -> bool:
        """Never a patch's, even before the ledger declares it."""
        return (self.places.holds(path) or path == CHARTER) and not self.view.get(path)

    def build(self, patched: Edits) -> Build:
        return Build(
            self.view,
            self.ledger,
            self.shipped,
            self.owned,
            patched,
            self.patched_paths,
            self.layout,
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


class BaseOptions(NamedTuple):
    """How a command was asked to reach upstream."""

    url: Url | None = None  # overrides the config
    tag: str | None = None  # overrides the lock
    ask_again: bool = False
    progress: ProgressLine | None = None
    branch: str | None = None  # overrides the config
    archive: Archive | None = None  # with `url`, it overrides the config too
    branch_error: ForkError | None = None  # why that could not be read; a tag does not need it


def as_trusted(config: UpstreamConfig, url: Url | None = None) -> BaseOptions:
    """To reach upstream as this config does, whatever another says."""
    return BaseOptions(url or config.url, branch=config.branch, archive=config.archive)


def open_fork(files: ForkTree, how: BaseOptions) -> Fork:
    """For commands that build on the base, and have nothing to say if it is in doubt."""
    fork, resolved = resolve_lock(files, how)
    if errors := errors_in(resolved.findings):
        raise Refused.of(errors)
    return fork


def resolve_lock(files: ForkTree, how: BaseOptions) -> tuple[Fork, Resolved]:
    url, config = files.config.url, files.config
    if how.url is not None:
        url, config = how.url, dataclasses.replace(config, archive=how.archive)
    if url is None:  # with --tag and no config, it is the `upstream` remote's, and may be empty
        url = Url(files.repo.settings.get("remote.upstream.url", "")) if how.tag else files.url()
    upstream, findings = open_upstream(files.repo, url, config, how.progress), []
    is_overridden = how.tag and not (files.lock and files.lock.tag == how.tag)
    lock = Base(how.tag or "", "") if is_overridden else files.locked_base()
    if is_overridden and files.lock:
        message = f"names {files.lock.name}, but the check was asked for {lock.tag}"
        hint = f"Leave out --tag, or run `{Command('sync', lock.tag)}`."
        findings.append(Rule.LOCK_MISMATCH.warning(message, hint, files.places.lock))
    if how.branch_error and not lock.tag:
        raise how.branch_error
    # A URL from the command line is the one to be trusted, whatever was fetched before.
    ask = how.ask_again or (how.url is not None and not how.archive)
    resolved = confirm_for_check(upstream, lock, ask=ask, branch=how.branch)
    resolved = resolved._replace(findings=[*findings, *resolved.findings])
    return Fork(files, resolved.base, upstream), resolved
