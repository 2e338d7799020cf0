"""Three-way merges by git's own engine, with no work tree."""

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from fork.git.building import trees_of
from fork.git.process import GitFailed
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.model.paths import Item, decode, encode

# Commits that only carry a tree need neither the user's name nor a signature.
SCRATCH_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "fork"), ("EMAIL", "fork@invalid"), ("DATE", "@1000000000 +0000"))
}


class Merge(NamedTuple):
    tree: str
    conflicts: set[str]


class MergedFiles(NamedTuple):
    files: dict[str, Item]
    conflicts: set[str]


def scratch_commit(
    tree: Tree, parents: list[str], message: str, env: Mapping[str, str] = SCRATCH_IDENTITY
) -> str:
    flags = [word for parent in parents for word in ("-p", parent)]
    return tree.repo.git.text(
        "commit-tree", *flags, tree.oid, stdin=encode(message + "\n"), env=env
    )


def plain_merging(repo: Repository) -> tuple[str, ...]:
    """Flags under which renames are followed, no folder is guessed to have moved, and no custom
    driver runs. Upstream is "ours" here, so the usual `merge=ours` would drop the fork's side."""
    drivers = [name for name in repo.settings if re.fullmatch(r"merge\..+\.driver", name)]
    settings = [f"{name}=git merge-file -q %A %O %B" for name in drivers]
    settings += ["merge.renames=true", "merge.directoryRenames=false", "rerere.enabled=false"]
    return tuple(word for setting in settings for word in ("-c", setting))


def merge_commits(repo: Repository, ours: str, theirs: str) -> Merge | None:
    """None when the two share no history here."""
    flags = ("--write-tree", "-z", "--name-only", "--no-messages")
    outcome = repo.git.configured(plain_merging(repo)).attempt("merge-tree", *flags, ours, theirs)
    if outcome.code > 1 or not outcome.stdout:
        if repo.git.attempt("merge-base", ours, theirs).code:
            return None
        raise GitFailed("merge-tree", outcome.stderr)
    tree, *conflicts = decode(outcome.stdout).rstrip("\0").split("\0")
    return Merge(tree, set(conflicts) or ({"."} if outcome.code else set()))


def merge_files(
    repo: Repository,
    base: Mapping[str, Item | None],
    ours: Mapping[str, Item | None],
    theirs: Mapping[str, Item | None],
) -> MergedFiles:
    """Merges three small trees of just these files."""
    merged = merge_trees(*trees_of(repo, [base, ours, theirs]))
    return MergedFiles(dict(Tree(repo, merged.tree).walk()), merged.conflicts)


def merge_trees(base: Tree, ours: Tree, theirs: Tree) -> Merge:
    # Git 2.39 has no `merge-tree --merge-base`, so the base becomes the sides' parent.
    root = scratch_commit(base, [], "base")
    merged = merge_commits(
        base.repo, *(scratch_commit(side, [root], "side") for side in (ours, theirs))
    )
    assert merged, "the sides have a parent in common"
    return merged


def merge_texts(repo: Repository, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """One file's merge in one process. None on a conflict, or for a binary file."""
    with tempfile.TemporaryDirectory(prefix="fork-") as folder:
        files = {
            Path(folder, "ours"): ours,
            Path(folder, "base"): base,
            Path(folder, "theirs"): theirs,
        }
        for file, content in files.items():
            file.write_bytes(content)
        outcome = repo.git.attempt("merge-file", "--stdout", "--quiet", *map(str, files))
    return None if outcome.code else outcome.stdout
