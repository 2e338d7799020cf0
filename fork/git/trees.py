"""Reads trees lazily, so that the cost follows the paths asked for and not the tree's size."""

import hashlib
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from fork.findings import BadInput, Rule
from fork.git.repository import FolderItems, MissingObject, Repository
from fork.paths import (
    EXECUTABLE,
    FILE,
    FOLDER,
    GITLINK,
    SYMLINK,
    UPSTREAMS,
    Change,
    Changes,
    Edits,
    Item,
    Places,
    decode,
    is_inside_tree,
    parents,
)
from fork.patterns import Pattern, PatternIndex
from fork.urls import identity_of

MAX_CHANGES = 2_000_000
RAW_DIFF = ("-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none")

_MODES = {b"40000": FOLDER, b"040000": FOLDER, b"120000": SYMLINK, b"160000": GITLINK}
_SHARED_MODES = {mode: mode for mode in (FILE, EXECUTABLE, SYMLINK, GITLINK)}
_UNLIMITED = 1 << 30
_WORTH_A_PROCESS = range(50, 1000)  # no more, since git holds each name against each path
_MAX_ARGUMENT_BYTES = 100_000


class Tree:
    def __init__(self, repo: Repository, oid: str) -> None:
        self.repo, self.oid = repo, oid
        self._listings: dict[str, dict[str, Item]] = {}

    @classmethod
    def of(cls, repo: Repository, commit: str) -> "Tree":
        return cls(repo, repo.commit(commit).tree)

    @classmethod
    def empty(cls, repo: Repository) -> "Tree":
        return cls(repo, hashlib.new(repo.hash_name, b"tree 0\0").hexdigest())

    def listing(self, folder: str = "") -> dict[str, Item]:
        """The names directly in a folder; none if it is no folder."""
        if folder not in self._listings:
            listing = self._listings[""] = self._listings.get("") or self._parse(self.oid)
            walked = ""
            for name in folder.split("/") if folder else ():
                item = listing.get(name)
                if item is None or item.mode != FOLDER:
                    return {}
                walked = f"{walked}/{name}" if walked else name
                listing = self._listings[walked] = self._listings.get(walked) or self._parse(
                    item.oid
                )
        return self._listings[folder]

    def get(self, path: str) -> Item | None:
        """The file, symlink or gitlink at a path."""
        folder, _, name = path.rpartition("/")
        item = self.listing(folder).get(name)
        return item if item and item.mode != FOLDER else None

    def below(self, folder: str) -> "Tree":
        """One of its folders, as a tree of its own."""
        parent, _, name = folder.rpartition("/")
        return Tree(self.repo, self.listing(parent)[name].oid) if folder else self

    def has_folder(self, folder: str) -> bool:
        above, _, name = folder.rpartition("/")
        item = self.listing(above).get(name)
        return not folder or (item is not None and item.mode == FOLDER)

    def items_at(self, paths: Iterable[str]) -> dict[str, Item]:
        return {path: item for path in paths if (item := self.get(path))}

    def blobs_at(self, paths: Collection[str]) -> list[str]:
        if not _is_worth_a_process(paths):
            return [item.oid for item in self.items_at(paths).values() if item.mode != GITLINK]
        records = self.repo.git.records("ls-tree", "-z", "--full-tree", self.oid, "--", *paths)
        found = (record.partition("\t")[0].split(" ") for record in records)
        return [oid for _, kind, oid in found if kind == "blob"]

    def names_in(self, folders: Collection[str]) -> dict[str, list[str]] | None:
        """With one git process. None where asking for each folder's `names` is quicker."""
        if not _is_worth_a_process(folders):
            return None
        asked = [f"{folder}/" if folder else "." for folder in folders]
        flags = ("-z", "-t", "--name-only", "--full-tree")
        names: dict[str, list[str]] = {folder: [] for folder in folders}
        for path in self.repo.git.records("ls-tree", *flags, self.oid, "--", *asked):
            folder, _, name = path.rpartition("/")
            if folder in names:
                names[folder].append(name)
        return names

    def names(self, folder: str) -> list[str]:
        """Quicker than `listing`, which also makes an item of each."""
        above, _, name = folder.rpartition("/")
        item = self.listing(above).get(name)
        if folder in self._listings or item is None or item.mode != FOLDER:
            return list(self.listing(folder))
        entry = rb"(?s)[0-7]+ ([^\0]*\0).{%d}" % (len(item.oid) // 2)
        return decode(b"".join(re.findall(entry, self.repo.objects.read(item.oid)))).split("\0")[
            :-1
        ]

    def raw_entries(self) -> frozenset[tuple[bytes, bytes, bytes]]:
        """The top folder's modes, names and ids, as git stores them."""
        return frozenset(self._entries_of(self.oid))

    def read(self, path: str, limit: int = _UNLIMITED) -> bytes | None:
        item = self.get(path)
        return read_file(self.repo, path, item, limit) if item else None

    def walk(self, folder: str = "", depth: int = _UNLIMITED) -> Iterator[tuple[str, Item]]:
        """Everything but folders, at most `depth` levels down."""
        if not folder and depth == _UNLIMITED:
            yield from self._list()
            return
        pending = [(folder + "/" if folder else "", self.listing(folder), depth)]
        while pending:
            prefix, listing, levels = pending.pop()
            for name, item in listing.items():
                if item.mode != FOLDER:
                    yield prefix + name, item
                elif levels > 1:
                    pending.append((f"{prefix}{name}/", self._parse(item.oid), levels - 1))

    def matching(self, patterns: Iterable[Pattern]) -> dict[str, Item]:
        patterns = list(patterns)
        found = self.items_at(pattern.prefix for pattern in patterns if pattern.is_literal)
        globs = [pattern for pattern in patterns if not pattern.is_literal]
        depths: dict[str, int] = {}
        for pattern in globs:
            folder = pattern.prefix.rpartition("/")[0]
            depth = _UNLIMITED if "**" in pattern.glob else pattern.glob.count("/") + 1
            depths[folder] = max(depth, depths.get(folder, 0))
        index = PatternIndex((pattern, pattern) for pattern in globs)
        for folder, depth in depths.items():
            found.update(pair for pair in self.walk(folder, depth) if index.find(pair[0]))
        return found

    def changes_to(self, other: "Tree") -> Changes:
        """Every path whose object id or mode differs. No attribute or setting can hide one."""
        changes: Changes = {}
        if self.oid == other.oid:
            return changes
        # Git would load the whole index, though it has no use for it here.
        git = self.repo.git.within(env={"GIT_INDEX_FILE": f"{self.repo.git_dir}/no-such-index"})
        records = git.stream_records("diff-tree", *RAW_DIFF, self.oid, other.oid)
        for header, path in zip(records, records, strict=True):
            if path in changes:
                hint = "Find the damage with `git fsck`."
                raise BadInput(Rule.MALFORMED_TREE, "is in the tree twice", hint, path)
            changes[path] = parse_raw_change(header)
            if len(changes) > MAX_CHANGES:
                message = f"the trees differ in more than {MAX_CHANGES:,} paths"
                raise BadInput(Rule.OVER_LIMIT, message, "Check that the tag is the right one.")
        return changes

    def fetch_blobs(self) -> None:
        """In a partial clone, with one request rather than one for each."""
        if not self.repo.is_partial:
            return
        empty = Tree.empty(self.repo).oid
        self.repo.git.attempt("diff-tree", "-r", "--shortstat", "--no-textconv", empty, self.oid)

    def count(self) -> int:
        """How many paths the tree holds. Remembered, since nothing else needs a full listing."""
        memo = self.repo.state_dir / "path-counts" / self.oid
        with suppress(OSError, ValueError):
            number, _ = memo.read_text().split()  # the second word shows that the write finished
            return int(number)
        pieces = self.repo.git.stream("ls-tree", "-r", "-z", "--full-tree", "--name-only", self.oid)
        total = sum(piece.count(0) for piece in pieces)
        with suppress(OSError):
            memo.parent.mkdir(parents=True, exist_ok=True)
            memo.write_text(f"{total} paths")
        return total

    def _list(self) -> Iterator[tuple[str, Item]]:
        args = ("ls-tree", "-r", "-z", "--full-tree", self.oid)
        for record in self.repo.git.stream_records(*args):
            header, _, path = record.partition("\t")
            mode, _, oid = header.split(" ")
            yield path, Item(_SHARED_MODES[mode], oid)

    def _entries_of(self, oid: str) -> list[tuple[bytes, bytes, bytes]]:
        entry = rb"(?s)([0-7]+) ([^\0]*)\0(.{%d})" % (len(oid) // 2)
        return re.findall(entry, self.repo.objects.read(oid))

    def _parse(self, oid: str) -> dict[str, Item]:
        if (listing := self.repo.listings.get(oid)) is None:
            listing = self.repo.listings[oid] = FolderItems(
                (decode(name), Item(_MODES.get(mode) or _file_mode(mode), raw_oid.hex()))
                for mode, name, raw_oid in self._entries_of(oid)
            )
        return listing


class EditedTree(NamedTuple):
    """A tree with edits on top, which need not be written as a tree of its own."""

    tree: Tree
    edits: Edits

    def get(self, path: str) -> Item | None:
        return self.edits[path] if path in self.edits else self.tree.get(path)

    def at(self, paths: Iterable[str]) -> Edits:
        return {path: self.get(path) for path in paths}

    def plus(self, edits: Edits) -> "EditedTree":
        merged = self.edits | edits
        for path, item in edits.items():
            if item == self.tree.get(path):
                del merged[path]
        return EditedTree(self.tree, merged)

    def around(self, paths: Iterable[str]) -> Edits:
        """These paths, and whatever could clash with them: a file above, or files below."""
        paths = set(paths)
        wanted = {step for path in paths for step in (*parents(path), path)}
        below = {inner for path in paths for inner, _ in self.tree.walk(path)}
        below |= {path for path in self.edits if not paths.isdisjoint(parents(path))}
        return {path: item for path, item in self.at(wanted | below).items() if item}

    def has_folder(self, folder: str) -> bool:
        return any(path not in self.edits for path, _ in self.tree.walk(folder)) or any(
            item and path.startswith(folder + "/") for path, item in self.edits.items()
        )


def changes_between(
    one: EditedTree, other: EditedTree, paths: Iterable[str] | None = None
) -> Changes:
    paths = sorted(one.edits | other.edits) if paths is None else paths
    changes = {path: Change(one.get(path), other.get(path)) for path in paths}
    return {path: change for path, change in changes.items() if change.old != change.new}


def settings_in(tree: Tree, path: str) -> dict[str, str]:
    """A file in the format of git's config."""
    item = tree.get(path)
    if item is None or not item.is_file:
        return {}
    listed = tree.repo.git.attempt("config", "--no-includes", "--blob", item.oid, "--list", "-z")
    pairs = (record.partition("\n") for record in decode(listed.stdout).split("\0"))
    return {name: value for name, _, value in pairs if name}


def upstreams_in(tree: Tree) -> list[Places]:
    """Those with any of the tool's three files, so that removing one hides no upstream."""
    found = [Places(), *map(Places, sorted(tree.listing(UPSTREAMS)))]
    return [each for each in found if tree.items_at(each.essentials)]


def read_file(repo: Repository, path: str, item: Item, limit: int = _UNLIMITED) -> bytes:
    """A regular file's content. A symlink is never followed."""
    if not item.is_file:
        hint = "Replace it with a regular file."
        raise BadInput(Rule.NOT_A_FILE, "is a symlink or a submodule", hint, path)
    info = repo.objects.info(item.oid)
    if info is None:
        raise MissingObject(item.oid, f"It is the content of {path}.")
    if info.size > limit:
        message = f"is larger than the limit of {limit >> 10:,} KiB"
        raise BadInput(Rule.OVER_LIMIT, message, "Make it smaller.", path)
    return repo.objects.read(item.oid)


def parse_raw_change(header: str) -> Change:
    """From the part of a `--raw` diff record that comes before the path."""
    old_mode, new_mode, old_oid, new_oid, _ = header[1:].split(" ")
    return Change(_item(old_mode, old_oid), _item(new_mode, new_oid))


def _is_worth_a_process(paths: Collection[str]) -> bool:
    """In hundreds of folders, git reads the trees quicker than we do."""
    return (
        len(paths) in _WORTH_A_PROCESS
        and sum(map(len, paths)) <= _MAX_ARGUMENT_BYTES
        and all(is_inside_tree(path) for path in paths if path)  # git would refuse such a name
    )


def _file_mode(mode: bytes) -> str:
    # Early git stored modes such as 100664, which every git command reads as one of these two.
    return EXECUTABLE if int(mode, 8) & 0o100 else FILE


def _item(mode: str, oid: str) -> Item | None:
    return Item(_SHARED_MODES[mode], oid) if mode != "000000" else None


def submodule_urls(tree: Tree) -> dict[str, str]:
    """By path, for each gitlink that `.gitmodules` describes."""
    settings, urls = settings_in(tree, ".gitmodules"), {}
    for key, path in settings.items():
        item = tree.get(path) if key.endswith(".path") else None
        if (
            item
            and item.mode == GITLINK
            and (url := settings.get(key.removesuffix("path") + "url"))
        ):
            urls[path] = _absolute(tree, url)
    return urls


def submodules_of(tree: Tree, url: str) -> list[str]:
    return [path for path, x in submodule_urls(tree).items() if identity_of(x) == identity_of(url)]


def _absolute(tree: Tree, url: str) -> str:
    """As git reads a relative one: from the origin's URL, or else from the repository."""
    if not url.startswith(("./", "../")):
        return url
    origin = tree.repo.settings.get("remote.origin.url")
    if origin is None:
        return url
    start, separator, path = origin.rpartition("://" if "://" in origin else ":")
    return start + separator + posixpath.normpath(f"{path}/{url}")
