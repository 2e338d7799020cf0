"""What a tree's own `.gitattributes` say of its paths."""

from collections.abc import Collection

from fork.git.index import temporary_index
from fork.git.process import nul
from fork.git.trees import Tree
from fork.model.paths import ATTRIBUTES, parents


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
