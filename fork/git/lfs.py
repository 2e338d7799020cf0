"""Git LFS: whether a checkout involves it, and its objects, fetched ahead of that.

Left to itself, the filter would ask only the fork's remote.
"""

import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from fork.findings import CannotTell, ForkError, Rule
from fork.git import network
from fork.git.building import tree_of
from fork.git.index import temporary_index
from fork.git.merging import scratch_commit
from fork.git.process import configuring, nul
from fork.git.repository import Repository
from fork.git.trees import Tree, settings_in, upstreams_in
from fork.lock import parse_lock
from fork.parsing import yaml_nodes
from fork.parsing.schema import Document
from fork.paths import ATTRIBUTES, FILE, Edits, Item, parents
from fork.urls import Url, url_problem
from fork.wording import count

_SELECTION = ("lfs.fetchinclude", "lfs.fetchexclude")
_POINTER = re.compile(rb"version https://\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize [1-9]")

POINTERS_ONLY = {"GIT_LFS_SKIP_SMUDGE": "1"}
# Left to itself the filter asks the fork's remote, with no time limit and despite --offline.
NO_DOWNLOADS = ("-c", "lfs.url=file:///dev/null")


class LargeFiles:
    """The LFS files among some paths of a tree, or among all."""

    def __init__(self, tree: Tree, paths: Collection[str] | None = None) -> None:
        self.repo, self.tree, self._paths = tree.repo, tree, paths
        self.settings = lfs_config(tree) | tree.repo.settings

    @property
    def stay_pointers(self) -> bool:
        """Whether git is set up to write the pointers, and not what they point to."""
        skips = os.environ.get("GIT_LFS_SKIP_SMUDGE", "").lower() in ("1", "true", "t", "on", "yes")
        return skips or not self._filter or "--skip" in self._filter.split()

    def fetch(self, progress: network.ProgressLine | None = None) -> tuple[str, ...]:
        """Returns the flags under which a checkout needs no other object."""
        # Even to write a pointer, the filter must be able to start: asking proves that.
        missing = self._missing() if self._filter and self.commit else []
        if missing and not self.stay_pointers:
            self._download(missing, progress)
        # The filter may meet the old .lfsconfig or the new, by the order in which git writes.
        chosen = (f"{name}={self.settings.get(name, '')}" for name in _SELECTION)
        return (*NO_DOWNLOADS, *configuring(*chosen))

    @cached_property
    def commit(self) -> str | None:
        """A commit of just these files, since git-lfs works on commits. None if there are none."""
        files = dict(self.tree.walk()) if self._paths is None else self.tree.items_at(self._paths)
        names = nul(path for path, item in files.items() if item.is_file)
        with temporary_index(self.repo, self.tree) as index:
            said = index.git.records(
                "check-attr", "--cached", "-z", "--stdin", "filter", stdin=names
            )
        large = {
            p: files[p] for p, name in zip(said[::3], said[2::3], strict=True) if name == "lfs"
        }
        return scratch_commit(tree_of(self.repo, large), [], "Large files") if large else None

    @property
    def _filter(self) -> str:
        return self.settings.get("filter.lfs.process") or self.settings.get("filter.lfs.smudge", "")

    @property
    def _selection(self) -> list[str]:
        include, exclude = (self.settings.get(name, "") for name in _SELECTION)
        return [f"--include={include}", f"--exclude={exclude}"]

    def _missing(self) -> list[str]:
        assert self.commit
        outcome = self.repo.git.attempt("lfs", "ls-files", "--json", *self._selection, self.commit)
        if outcome.code:
            message = "the files need Git LFS, and git-lfs cannot list them"
            hint = "Install git-lfs 3.2 or later, or mend what it reports, and run this again."
            raise CannotTell(Rule.LFS_MISSING, message, hint, detail=outcome.stderr.strip())
        files = json.loads(outcome.stdout)["files"] or []
        return [file["name"] for file in files if file["size"] and not file["downloaded"]]

    def _download(self, missing: list[str], progress: network.ProgressLine | None) -> None:
        assert self.commit
        complaints = []
        for remote, server in () if self.repo.offline else self._sources():
            try:
                network.fetch_lfs(self.repo, remote, server, self._selection, self.commit, progress)
            except network.Unreachable as error:  # it may have brought some all the same
                complaints += [error.findings[0].detail or error.findings[0].message]
            if not (missing := self._missing()):
                return
        others = f", nor for {count(len(missing) - 1, 'other file')}" if missing[1:] else ""
        if self.repo.offline:
            message, way = f"has no Git LFS object here{others}", "Run it without --offline"
        else:
            message = f"got no Git LFS object from upstream or the fork's remote{others}"
            way = "Check the network and git's credentials"
        hint = (
            f"{way}. To do with a pointer in its place, add the path to git's lfs.fetchexclude, or "
            "set GIT_LFS_SKIP_SMUDGE=1."
        )
        raise CannotTell(Rule.LFS_MISSING, message, hint, missing[0], detail="\n".join(complaints))

    def _sources(self) -> Iterator[tuple[str, str | None]]:
        """Each remote, and its LFS server: upstream, then the fork's own for the fork's files."""
        yield from self._upstreams()
        named = (re.fullmatch(r"remote\.(.+)\.url", name) for name in self.settings)
        remotes = [found[1] for found in named if found]
        tracked = self.settings.get(f"branch.{self.repo.branch()}.remote")
        liked = (tracked, self.settings.get("remote.lfsdefault"), "origin", *remotes)
        server = self.settings.get("lfs.url")
        if remote := next((name for name in liked if name in remotes), server):
            yield remote, server

    def _upstreams(self) -> Iterator[tuple[str, str]]:
        # A tree without the fork's files is the tag with patches, and HEAD knows whose it is.
        fork = self.tree
        if not upstreams_in(fork) and (head := self.repo.find_commit("HEAD")):
            fork = Tree.of(self.repo, head)
        for places in upstreams_in(fork):
            tag = self.tree
            with suppress(ForkError, KeyError):
                content = fork.read(places.config, yaml_nodes.MAX_BYTES) or b""
                config = Document(content, places.config, Rule.BAD_CONFIG)
                if lock := self.tree.read(places.lock, yaml_nodes.MAX_BYTES):
                    commit = parse_lock(lock, places).commit
                    tag = Tree.of(self.repo, commit) if self.repo.has_locally(commit) else tag
                if url := config.text(config.scalar_at("upstream", "url")):
                    yield (server := server_of(tag, Url(url))), server


def is_installed(repo: Repository) -> bool:
    return repo.git.attempt("lfs", "version").code == 0


def pointers_in(repo: Repository, *revisions: str) -> dict[str, Item]:
    """The LFS pointers among the objects that `git rev-list` finds, by their LFS ids."""
    small_blobs = ("--filter=object:type=blob", "--filter=blob:limit=1024")
    flags = ("--objects", "--no-object-names", "--filter-provided-objects", *small_blobs)
    blobs = repo.git.text("rev-list", *flags, "--missing=allow-promisor", *revisions).split()
    found = ((_POINTER.match(repo.objects.read(oid)), oid) for oid in blobs)
    return {pointer[1].decode(): Item(FILE, oid) for pointer, oid in found if pointer}


def object_file(repo: Repository, oid: str) -> Path:
    store = repo.common_dir / repo.settings.get("lfs.storage", "lfs")
    return store / "objects" / oid[:2] / oid[2:4] / oid


def fetch_objects(repo: Repository, pointers: dict[str, Item], servers: list[str]) -> list[str]:
    """Asks each server for what is not here. Returns the ids that none had."""
    commit = scratch_commit(tree_of(repo, pointers), [], "Large files")
    everything = ["--include=", "--exclude="]
    for server in servers:
        with suppress(network.FetchRefused):  # it may have brought some all the same
            network.fetch_lfs(repo, server, server, everything, commit)
    files = json.loads(repo.git.run("lfs", "ls-files", "--json", *everything, commit))["files"]
    return [file["name"] for file in files or () if not file["downloaded"]]


def lfs_config(tree: Tree) -> dict[str, str]:
    """What bears on a fetch in the tree's `.lfsconfig`."""
    return {
        name: value
        for name, value in settings_in(tree, ".lfsconfig").items()
        if name in _SELECTION or (name == "lfs.url" and not url_problem(value))
    }


def server_of(tag: Tree, upstream: Url) -> str:
    """Upstream's LFS server. Spelt out, or an `lfs.url` of the fork's would replace it."""
    if named := lfs_config(tag).get("lfs.url"):
        return named
    url = tag.repo.git.text(
        "ls-remote", "--get-url", "--", upstream.address
    )  # with `insteadOf` applied
    if ":" not in url.partition("/")[0]:
        return "file://" + os.path.abspath(
            os.path.join(tag.repo.git.folder, os.path.expanduser(url))
        )
    if re.match("(https?|git)://", url):
        return url.rstrip("/").removesuffix(".git") + ".git/info/lfs"
    return url


def uses_lfs(tree: Tree, paths: Collection[str] | None = None, edits: Edits | None = None) -> bool:
    """Whether attributes that govern these paths, or any path, mention the filter.

    Those among the `edits` to the tree count too.
    """
    local = tree.repo.common_dir / "info/attributes"
    if local.is_file() and b"filter=lfs" in local.read_bytes():
        return True
    if paths is None:
        found = [i.oid for p, i in tree.walk() if i.is_file and p.rpartition("/")[2] == ATTRIBUTES]
    else:
        folders = {path[: path.rfind("/") + 1] for path in paths} | {""}
        folders |= {f"{above}/" for folder in folders for above in parents(folder)}
        found = tree.blobs_at([folder + ATTRIBUTES for folder in folders])
    found += [i.oid for p, i in (edits or {}).items() if p.endswith(ATTRIBUTES) and i and i.is_file]
    objects = tree.repo.objects
    return any(objects.info(oid) and b"filter=lfs" in objects.read(oid) for oid in found)


def as_checked_out(repo: Repository, path: str, item: Item) -> bytes:
    """What git would write there. Empty if a filter fails."""
    return repo.git.attempt(
        *NO_DOWNLOADS, "cat-file", "--filters", f"--path={path}", item.oid
    ).stdout


def ready_for_checkout(tree: Tree, paths: Collection[str] | None = None) -> tuple[str, ...]:
    """Fetches what writing these paths, or all, needs. Returns the flags to write them under."""
    if paths is None:
        tree.fetch_blobs()  # from another folder, git could not follow a relative URL
    if not uses_lfs(tree, paths):
        return ()

    return LargeFiles(tree, paths).fetch()
