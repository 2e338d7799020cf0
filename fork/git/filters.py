"""Tells, without a further git process, whether a checkout involves Git LFS."""

from collections.abc import Collection, Iterator

from fork.git.trees import Tree
from fork.model.paths import FOLDER, parents

POINTERS_ONLY = {"GIT_LFS_SKIP_SMUDGE": "1"}
# Left to itself the filter asks the fork's remote, with no time limit and despite --offline.
NO_DOWNLOADS = ("-c", "lfs.url=file:///dev/null")


def uses_lfs(tree: Tree, paths: Collection[str] | None = None) -> bool:
    """Whether attributes that govern these paths, or any path, mention the filter."""
    local = tree.repo.common_dir / "info/attributes"
    if local.is_file() and b"filter=lfs" in local.read_bytes():
        return True
    folders = _folders(tree) if paths is None else {"", *(up for p in paths for up in parents(p))}
    files = (tree.listing(folder).get(".gitattributes") for folder in folders)
    objects = tree.repo.objects
    return any(
        item and item.is_file and objects.info(item.oid) and b"filter=lfs" in objects.read(item.oid)
        for item in files
    )


def ready_for_checkout(tree: Tree, paths: Collection[str] | None = None) -> tuple[str, ...]:
    """Fetches what writing these paths, or all, needs. Returns the flags to write them under."""
    if not uses_lfs(tree, paths):
        return ()
    from fork.git.lfs import LargeFiles

    return LargeFiles(tree, paths).fetch()


def _folders(tree: Tree) -> Iterator[str]:
    pending = [""]
    while pending:
        yield (folder := pending.pop())
        prefix = folder + "/" if folder else ""
        pending += [prefix + n for n, item in tree.listing(folder).items() if item.mode == FOLDER]
