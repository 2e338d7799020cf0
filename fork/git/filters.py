"""Tells cheaply whether a checkout involves Git LFS."""

from collections.abc import Collection

from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.model.paths import ATTRIBUTES, Item, parents

POINTERS_ONLY = {"GIT_LFS_SKIP_SMUDGE": "1"}
# Left to itself the filter asks the fork's remote, with no time limit and despite --offline.
NO_DOWNLOADS = ("-c", "lfs.url=file:///dev/null")


def uses_lfs(tree: Tree, paths: Collection[str] | None = None) -> bool:
    """Whether attributes that govern these paths, or any path, mention the filter."""
    local = tree.repo.common_dir / "info/attributes"
    if local.is_file() and b"filter=lfs" in local.read_bytes():
        return True
    if paths is None:
        found = [item for path, item in tree.walk() if path.rpartition("/")[2] == ATTRIBUTES]
    else:
        folders = {"", *(f"{folder}/" for path in paths for folder in parents(path))}
        found = list(tree.look_up(folder + ATTRIBUTES for folder in folders).values())
    objects = tree.repo.objects
    return any(
        item.is_file and objects.info(item.oid) and b"filter=lfs" in objects.read(item.oid)
        for item in found
    )


def as_checked_out(repo: Repository, path: str, item: Item) -> bytes:
    """What git would write there. Empty if a filter fails."""
    return repo.git.attempt(
        *NO_DOWNLOADS, "cat-file", "--filters", f"--path={path}", item.oid
    ).stdout


def ready_for_checkout(tree: Tree, paths: Collection[str] | None = None) -> tuple[str, ...]:
    """Fetches what writing these paths, or all, needs. Returns the flags to write them under."""
    if not uses_lfs(tree, paths):
        return ()
    from fork.git.lfs import LargeFiles

    return LargeFiles(tree, paths).fetch()
