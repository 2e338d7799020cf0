"""Writes blobs and trees, in temporary indexes that never touch the user's own."""

import hashlib
from collections.abc import Collection, Mapping, Sequence

from fork.git.index import as_files, hash_files, temporary_index
from fork.git.process import lines
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.paths import FILE, Edits, Item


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


def write_blobs(repo: Repository, contents: Sequence[bytes]) -> list[str]:
    with as_files(contents) as files:
        return hash_files(repo, list(map(str, files)), "-w")


def blob_id(repo: Repository, content: bytes) -> str:
    return hashlib.new(repo.hash_name, b"blob %d\0%s" % (len(content), content)).hexdigest()


def store_blobs(repo: Repository, contents: Sequence[bytes]) -> list[str]:
    """For many, most of which git may have already."""
    oids = [blob_id(repo, content) for content in contents]
    known = ""
    if oids and not repo.is_partial:  # asking there would fetch
        known = repo.git.text("cat-file", "--batch-check=%(objectname)", stdin=lines(oids))
    present = set(known.split("\n"))
    write_blobs(repo, [x for x, oid in zip(contents, oids, strict=True) if oid not in present])
    return oids


def sizes_of(repo: Repository, files: Collection[Item]) -> dict[Item, int]:
    """Of those that git has. A partial clone fetches the others first, with one request."""
    if files and repo.is_partial:
        tree_of(repo, {item.oid: item for item in files}).fetch_blobs()
    asked = lines(item.oid for item in files)
    git = repo.git.without_network()
    sizes = git.text("cat-file", "--batch-check=%(objectsize)", "--buffer", stdin=asked)
    pairs = zip(files, sizes.split("\n"), strict=False)
    return {item: int(size) for item, size in pairs if size.isdigit()}


def store_files(
    repo: Repository, present: Mapping[str, Item], files: Mapping[str, bytes | None]
) -> Edits:
    """Contents as tree items. A file that is there keeps its mode."""
    contents = {path: content for path, content in files.items() if content is not None}
    edits: Edits = dict.fromkeys(files)
    for path, oid in zip(contents, write_blobs(repo, list(contents.values())), strict=True):
        edits[path] = Item(present[path].mode if path in present else FILE, oid)
    return edits
