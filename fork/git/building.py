"""Writes blobs and trees, in temporary indexes that never touch the user's own."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from fork.git.filters import ready_for_checkout
from fork.git.process import Runner
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.model.errors import Refused
from fork.model.findings import Rule
from fork.model.paths import Item, encode, quote

# A split temporary index would expire the real shared index. The rest spares work and hooks.
_TEMPORARY = (
    *("-c", "core.splitIndex=false"),
    *("-c", "core.fsmonitor=false"),
    *("-c", "core.untrackedCache=false"),
    *("-c", "core.hooksPath=/dev/null"),
    *("-c", "index.skipHash=true"),
)
_WHOLE = (
    "-c",
    "core.sparseCheckout=false",
    "-c",
    "index.sparse=false",
    "-c",
    "core.ignoreCase=false",
)


class TemporaryIndex:
    def __init__(self, repo: Repository, git: Runner, settings: tuple[str, ...]) -> None:
        self.repo = repo
        self.git = git.configured(settings)

    def update(self, edits: Mapping[str, Item | None]) -> None:
        """Git drops a clashing or invalid path in silence: verify the tree that results."""
        if not edits:
            return
        absent = Item("0", "0" * (64 if self.repo.hash_name == "sha256" else 40))
        # Removals first, so that a file can take a folder's place. Sorted input is appended.
        ordered = sorted(edits, key=lambda path: (edits[path] is not None, path))
        lines = (f"{' '.join(edits[path] or absent)}\t{path}\0" for path in ordered)
        self.git.run("update-index", "-z", "--index-info", stdin=encode("".join(lines)))

    def files(self) -> dict[str, Item]:
        listing = (
            record.partition("\t") for record in self.git.records("ls-files", "-z", "--stage")
        )
        return {path: Item(*facts.split(" ")[:2]) for facts, _, path in listing}

    def write_tree(self) -> Tree:
        # Without --missing-ok a blobless clone would download every blob.
        return Tree(self.repo, self.git.text("write-tree", "--missing-ok"))


@contextmanager
def temporary_index(repo: Repository, tree: Tree | None = None) -> Iterator[TemporaryIndex]:
    """A new index: empty, or reset to a tree."""
    with tempfile.TemporaryDirectory(prefix="fork-") as folder:
        git = repo.git.within(env={"GIT_INDEX_FILE": str(Path(folder, "index"))})
        index = TemporaryIndex(repo, git, _TEMPORARY + _WHOLE)
        if tree:
            index.git.run("read-tree", tree.oid)
        yield index


@contextmanager
def copied_index(repo: Repository) -> Iterator[TemporaryIndex]:
    """A copy of the user's index, for questions whose asking would rewrite it."""
    with tempfile.TemporaryDirectory(prefix="fork-") as folder:
        copy = Path(folder, "index")
        with suppress(FileNotFoundError):
            shutil.copy2(repo.index_file, copy)  # with its time, by which git spots racy edits
        yield TemporaryIndex(repo, repo.git.within(env={"GIT_INDEX_FILE": str(copy)}), _TEMPORARY)


def edit_tree(tree: Tree, edits: Mapping[str, Item | None]) -> Tree:
    if not edits:
        return tree
    with temporary_index(tree.repo, tree) as index:
        index.update(edits)
        return index.write_tree()


def tree_of(repo: Repository, files: Mapping[str, Item | None]) -> Tree:
    """A tree of just these files."""
    return edit_tree(Tree.empty(repo), files)


def trees_of(repo: Repository, sets: Sequence[Mapping[str, Item | None]]) -> list[Tree]:
    """A tree for each set of files, all for the price of one."""
    numbered = {f"{n}/{path}": item for n, files in enumerate(sets) for path, item in files.items()}
    folders = tree_of(repo, {path: item for path, item in numbered.items() if item}).listing()
    return [
        Tree(repo, folders[str(n)].oid) if str(n) in folders else Tree.empty(repo)
        for n in range(len(sets))
    ]


def staged_tree(repo: Repository) -> Tree:
    repo.work_tree()
    with copied_index(repo) as index:
        if unmerged := index.git.records("ls-files", "-z", "--unmerged"):
            hint = "Resolve the conflict, and `git add` the file."
            raise Refused(
                Rule.UNMERGED_INDEX, "has a conflict", hint, unmerged[0].partition("\t")[2]
            )
        return index.write_tree()


def write_blobs(repo: Repository, contents: Sequence[bytes]) -> list[str]:
    """Stores the bytes as they are, with one git process for all."""
    if not contents:
        return []
    with tempfile.TemporaryDirectory(prefix="fork-") as folder:
        files = [Path(folder, str(number)) for number in range(len(contents))]
        for file, content in zip(files, contents, strict=True):
            file.write_bytes(content)
        names = encode("".join(quote(str(file)) + "\n" for file in files))
        return repo.git.text(
            "hash-object", "-w", "--no-filters", "--stdin-paths", stdin=names
        ).split()


def check_out(tree: Tree, folder: Path) -> None:
    """Writes a tree's files into a folder, which does not become a repository."""
    with temporary_index(tree.repo) as index:
        place = {"GIT_DIR": str(tree.repo.git_dir), "GIT_WORK_TREE": str(folder)}
        git = index.git.within(str(folder), place).configured(ready_for_checkout(tree))
        git.run("read-tree", "--reset", "-u", tree.oid)
