"""Prepares a checkout, and tells cheaply whether it involves Git LFS."""

from collections.abc import Collection

from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.paths import ATTRIBUTES, Edits, Item, parents

POINTERS_ONLY = {"GIT_LFS_SKIP_SMUDGE": "1"}
# Left to itself the filter asks the fork's remote, with no time limit and despite --offline.
NO_DOWNLOADS = ("-c", "lfs.url=file:///dev/null")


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
    from fork.git.lfs import LargeFiles

    return LargeFiles(tree, paths).fetch()
