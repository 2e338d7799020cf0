"""Finds the submodules that are upstream."""

import posixpath

from fork.git.trees import Tree, settings_in
from fork.model.paths import GITLINK
from fork.model.urls import identity_of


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
