"""An index and its work tree: the user's own, a copy of it, or a temporary one."""

import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from fork.findings import Refused, Rule
from fork.git.process import GitResult, Runner, configuring, lines, nul
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.paths import ATTRIBUTES, Item, decode, parents, quote

MAX_WORKERS = 8  # that write files

# A split temporary index would expire the real shared index. The rest spares work.
_TEMPORARY = (
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "index.skipHash=true",
)
_WHOLE = ("core.sparseCheckout=false", "index.sparse=false", "core.ignoreCase=false")


class IndexEntry(NamedTuple):
    item: Item
    is_skipped: bool  # skip-worktree
    is_assumed: bool  # assume-unchanged


class Index:
    def __init__(self, repo: Repository, git: Runner | None = None) -> None:
        self.repo, self.git = repo, git or repo.git

    def update(self, edits: Mapping[str, Item | None]) -> None:
        """Git drops a clashing or invalid path in silence: verify the tree that results."""
        if not edits:
            return
        absent = Item("0", "0" * (64 if self.repo.hash_name == "sha256" else 40))
        # Removals first, so that a file can take a folder's place. Sorted input is appended.
        ordered = sorted(edits, key=lambda path: (edits[path] is not None, path))
        records = (f"{' '.join(edits[path] or absent)}\t{path}" for path in ordered)
        self.git.run("update-index", "-z", "--index-info", stdin=nul(records))

    def mark_unmerged(self, stages: Mapping[str, Sequence[Item | None]]) -> None:
        self.update(dict.fromkeys(stages))
        records = [
            f"{item.mode} {item.oid} {number}\t{path}"
            for path, items in stages.items()
            for number, item in enumerate(items, 1)
            if item
        ]
        self.git.run("update-index", "-z", "--index-info", stdin=nul(records))

    def entries(self, *paths: str) -> dict[str, IndexEntry]:
        entries = {}
        for record in self.git.records("ls-files", "-z", "--stage", "-v", "--", *paths):
            facts, _, path = record.partition("\t")
            flag, mode, oid, _ = facts.split(" ")
            entries[path] = IndexEntry(Item(mode, oid), flag in "Ss", flag.islower())
        return entries

    def unmerged(self) -> list[str]:
        records = self.git.records("ls-files", "-z", "--unmerged")
        return [record.partition("\t")[2] for record in records]

    def write_tree(self) -> Tree:
        # Without --missing-ok a blobless clone would download every blob.
        return Tree(self.repo, self.git.text("write-tree", "--missing-ok"))

    def refresh(self) -> bool:
        """Whether every file is as the index has it."""
        return not self.git.attempt("update-index", "--ignore-submodules", "--refresh").code

    def unstaged(self, *flags: str) -> list[str]:
        """Refreshes the index first, so that a new mtime alone is no edit."""
        if self.refresh():
            return []
        return self.git.records(
            "diff-files", "-z", "--name-only", "--ignore-submodules=all", *flags
        )

    def staged(self, head: str) -> list[str]:
        flags = ("--cached", "-z", "--name-only", "--ignore-submodules=none")
        return self.git.records("diff-index", *flags, head, "--")

    def has_edits(self) -> bool:
        flags = ("--porcelain", "-z", "-uno", "--no-renames", "--ignore-submodules=all")
        return bool(self.git.run("status", *flags))

    def untracked(self) -> list[str]:
        return self.git.records("ls-files", "-z", "--others", "--exclude-standard")

    def ignored(self, paths: Collection[str]) -> list[str]:
        env = {"GIT_LITERAL_PATHSPECS": "0"}  # check-ignore refuses to run with it
        outcome = self.git.attempt("check-ignore", "-z", "--stdin", stdin=nul(paths), env=env)
        return decode(outcome.stdout).split("\0")[:-1]

    def stage_tracked(self) -> None:
        self.git.run("-c", "core.safecrlf=false", "add", "--update")

    def stage(self, paths: Collection[str]) -> None:
        if paths:
            flags = ("--add", "--remove", "--replace", "-z", "--stdin")
            self.git.run("update-index", *flags, stdin=nul(paths))

    def check_out(self, paths: Collection[str], flags: tuple[str, ...] = ()) -> None:
        if paths:
            options = ("-u", "-f", "--ignore-skip-worktree-bits", "-z", "--stdin")
            self.git.run(*flags, "checkout-index", *options, stdin=nul(paths))

    def copy_out(self, paths: Collection[str], folder: str) -> None:
        """Writes the files into a folder, as a checkout would convert them."""
        if paths:
            self.git.run("checkout-index", f"--prefix={folder}/", "-z", "--stdin", stdin=nul(paths))

    def switch(
        self, old: str, new: str, flags: tuple[str, ...] = (), *, dry_run: bool = False
    ) -> GitResult:
        options = ("-m", "-u", "--no-recurse-submodules", *["-n"] * dry_run)
        return self.git.attempt(*flags, *in_parallel(self.repo), "read-tree", *options, old, new)

    def apply(self, diffs: Sequence[bytes], *flags: str) -> str | None:
        """Returns git's complaint, if it has one. No setting may loosen the match."""
        exact = ("-c", "apply.ignoreWhitespace=no", "apply", "--cached", "--whitespace=nowarn")
        with as_files(diffs) as files:
            outcome = self.git.attempt(*exact, *flags, *map(str, files))
        complaint = outcome.stderr.strip().replace(f"{files[0].parent}/", "patch ")
        return complaint if outcome.code else None


def in_parallel(repo: Repository) -> tuple[str, ...]:
    """Flags for a checkout, unless the user has chosen a number of workers."""
    if "checkout.workers" in repo.settings:
        return ()
    return configuring(f"checkout.workers={min(os.cpu_count() or 1, MAX_WORKERS)}")


@contextmanager
def temporary_index(repo: Repository, tree: Tree | None = None) -> Iterator[Index]:
    """A new index: empty, or reset to a tree."""
    with _scratch_index(repo, *_WHOLE) as index:
        if tree:
            index.git.run("read-tree", tree.oid)
        yield index


@contextmanager
def copied_index(repo: Repository) -> Iterator[Index]:
    """A copy of the user's index, for questions whose asking would rewrite it."""
    with _scratch_index(repo) as index:
        with suppress(FileNotFoundError):  # with its time, by which git spots racy edits
            shutil.copy2(repo.index_file, index.git.env["GIT_INDEX_FILE"])
        yield index


@contextmanager
def trusting_index(repo: Repository) -> Iterator[Index]:
    """A copy in which git trusts each file's size and time.

    Git reads every file that was written in the same second as the index, which after a checkout
    is most of them. The price is to miss an edit of that very second that keeps the file's size.
    """
    with copied_index(repo) as index:
        trust_file_times(index.git.env["GIT_INDEX_FILE"])
        yield index


def trust_file_times(index_file: str | Path) -> None:
    """Dates an index ahead, until git next writes it."""
    later = time.time() + 2
    os.utime(index_file, (later, later))


@contextmanager
def _scratch_index(repo: Repository, *settings: str) -> Iterator[Index]:
    with tempfile.TemporaryDirectory(prefix="fork-") as folder:
        git = repo.git.within(env={"GIT_INDEX_FILE": str(Path(folder, "index"))})
        yield Index(repo, git.configured(configuring(*_TEMPORARY, *settings) + repo.no_hooks))


@contextmanager
def as_files(contents: Sequence[bytes]) -> Iterator[list[Path]]:
    with tempfile.TemporaryDirectory(prefix="fork-") as folder:
        files = [Path(folder, str(number)) for number in range(len(contents))]
        for file, content in zip(files, contents, strict=True):
            file.write_bytes(content)
        yield files


def hash_files(repo: Repository, paths: Collection[str], *flags: str) -> list[str]:
    """The ids of the files' bytes as they are, with one git process for all."""
    args = ("hash-object", *flags, "--no-filters", "--stdin-paths")
    return repo.git.text(*args, stdin=lines(map(quote, paths))).split() if paths else []


def staged_tree(repo: Repository, unmerged_in: str | None = None) -> Tree:
    """Paths in the folder `unmerged_in` may be unmerged, and are then left out."""
    repo.work_tree()
    with copied_index(repo) as index:
        unmerged = index.unmerged()
        allowed = [path for path in unmerged if unmerged_in and path.startswith(unmerged_in + "/")]
        index.update(dict.fromkeys(allowed))
        if unmerged := [path for path in unmerged if path not in allowed]:
            hint = "Resolve the conflict, and `git add` the file."
            raise Refused(Rule.UNMERGED_INDEX, "has a conflict", hint, unmerged[0])
        return index.write_tree()


def files_unlike(repo: Repository, items: Mapping[str, Item | None]) -> list[str]:
    """The work tree's files that exist and are not these versions, whatever their flags."""
    with temporary_index(repo) as index:
        index.update(items)
        return index.unstaged("--diff-filter=d")


def with_attribute(
    tree: Tree, paths: Collection[str], attribute: str, values: Collection[str] = ("set", "true")
) -> set[str]:
    folders = {"", *(f"{folder}/" for path in paths for folder in parents(path))}
    found = tree.items_at(folder + ATTRIBUTES for folder in folders)
    files = {path: item for path, item in found.items() if item.is_file}
    if not paths or not any(attribute.encode() in (tree.read(path) or b"") for path in files):
        return set()
    with temporary_index(tree.repo) as index:
        index.update(files)
        said = index.git.records(
            "check-attr", "--cached", "-z", "--stdin", attribute, stdin=nul(paths)
        )
    return {p for p, value in zip(said[::3], said[2::3], strict=True) if value in values}
