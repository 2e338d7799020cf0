"""Differences as people read them. No proof rests on these."""

from collections.abc import Mapping

from fork.git.building import trees_of
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.model.page import LineCount
from fork.model.paths import Change, Item, decode, sides

PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--ignore-submodules=none")


def renames(repo: Repository, gone: Mapping[str, Item], new: Mapping[str, Item]) -> dict[str, str]:
    """Which of the `gone` files git takes to have become which of the `new` ones."""
    if not gone or not new:
        return {}
    trees = [tree.oid for tree in trees_of(repo, [gone, new])]
    flags = ("-r", "-z", "-M", "-l0", "--name-status", "--diff-filter=R")
    records = repo.git.records("diff-tree", *flags, *trees)
    return dict(zip(records[1::3], records[2::3], strict=True))


def unified_diffs(repo: Repository, changes: Mapping[str, Change]) -> dict[str, str]:
    """Each path's hunks, or git's header where there are none, as for a mode or a binary."""
    if not changes:
        return {}
    old, new = trees_of(repo, sides(changes))
    return dict(zip(old.changes_to(new), map(_hunks, _file_diffs(old, new)), strict=False))


def labelled_diff(repo: Repository, changes: Mapping[str, Change]) -> str:
    return "\n".join(f"@@@ {path}\n{diff}" for path, diff in unified_diffs(repo, changes).items())


def line_counts(repo: Repository, changes: Mapping[str, Change]) -> dict[str, LineCount]:
    counts = tree_line_counts(*trees_of(repo, sides(changes))) if changes else {}
    return {path: counts.get(path, LineCount()) for path in changes}


def tree_line_counts(old: Tree, new: Tree) -> dict[str, LineCount]:
    """A binary file counts no lines."""
    flags = ("-r", "-z", "--numstat", "--no-renames", *PLAIN_DIFF)
    records = (
        record.split("\t", 2)
        for record in old.repo.git.records("diff-tree", *flags, old.oid, new.oid)
    )
    return {
        path: LineCount(int(added), int(removed)) if added != "-" else LineCount()
        for added, removed, path in records
    }


def _file_diffs(old: Tree, new: Tree) -> list[str]:
    output = old.repo.git.run(
        "diff-tree", "-r", "-p", "--no-renames", *PLAIN_DIFF, old.oid, new.oid
    )
    by_header: dict[str, str] = {}  # a change of type comes as two diffs under one header
    for diff in ("\n" + decode(output)).split("\ndiff --git ")[1:]:
        header, _, body = diff.partition("\n")
        by_header[header] = by_header.get(header, "") + body + "\n"
    return list(by_header.values())


def _hunks(body: str) -> str:
    start = body.find("\n@@ ")
    if start != -1:
        return body[start + 1 :].rstrip("\n")
    return "\n".join(line for line in body.split("\n") if line and not line.startswith("index "))
