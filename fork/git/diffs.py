"""Differences as people read them. No proof rests on these."""

import os
import re
import tempfile
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from fork.git.building import trees_of
from fork.git.process import configuring, lines
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.parsing.diff import LineCount
from fork.paths import Change, Changes, Item, decode, encode, sides
from fork.urls import redact

_PLAIN = ("-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")
_HUNK = re.compile(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_BINARY = re.compile("(?m)^Binary files ")
_NOTABLE_MODE = re.compile(r"(?m)^(?:(?:old|new) mode|new file mode(?! 100644)) \d+\n")
_OF_COMMITS = ("--stdin", "--root", "-p", "--no-renames", "--full-index", *_PLAIN)


def renames(repo: Repository, gone: Mapping[str, Item], new: Mapping[str, Item]) -> dict[str, str]:
    """Which of the `gone` files git takes to have become which of the `new` ones."""
    if not gone or not new:
        return {}
    trees = [tree.oid for tree in trees_of(repo, [gone, new])]
    flags = ("-r", "-z", "-M", "-l0", "--name-status", "--diff-filter=R")
    records = repo.git.records("diff-tree", *flags, *trees)
    return dict(zip(records[1::3], records[2::3], strict=True))


def diff_each(
    repo: Repository, groups: Sequence[Changes], *flags: str, with_attributes: bool = False
) -> list[bytes]:
    """Git's output for each group of changes, with a fixed number of processes."""
    if not any(groups):
        return [b""] * len(groups)
    trees = trees_of(repo, [side for changes in groups for side in sides(changes)])
    pairs = list(zip(trees[::2], trees[1::2], strict=True))
    return _diff_pairs(repo, pairs, *flags, with_attributes=with_attributes)


def file_diffs(repo: Repository, changes: Sequence[Change]) -> dict[Change, bytes]:
    """For pairs of regular files, with two lines of context. Each diff has a number for a name."""
    return _file_diffs(repo, changes, "-U2")


def _file_diffs(repo: Repository, changes: Sequence[Change], *flags: str) -> dict[Change, bytes]:
    numbered = {f"{number:07}": change for number, change in enumerate(changes)}
    [output] = diff_each(repo, [numbered], "-p", "--no-renames", "--inter-hunk-context=0", *flags)
    start = b"\ndiff --git a/"
    return {
        numbered[decode(x[:7])]: start[1:] + x + b"\n" for x in (b"\n" + output).split(start)[1:]
    }


def unified_diffs(repo: Repository, *groups: Changes) -> list[dict[str, str]]:
    """Each path's hunks, or git's header where there are none, as for a mode or a binary."""
    found = _unified_diffs(repo, groups)
    # One NUL makes git call a source file binary, and would hide all else that changed in it.
    hidden = [
        {p: changes[p] for p in diffs if _BINARY.search(diffs[p]) and _is_text(repo, changes[p])}
        for changes, diffs in zip(groups, found, strict=True)
    ]
    pairs = zip(found, _unified_diffs(repo, hidden, "--text"), strict=True)
    return [{path: redact(diff) for path, diff in (x | y).items()} for x, y in pairs]


def _is_text(repo: Repository, change: Change) -> bool:
    starts = (repo.objects.read(item.oid)[:8000] for item in change if item and item.is_file)
    return all(len(re.findall(rb"[\0-\x08\x0e-\x1a]", x)) <= len(x) / 50 + 1 for x in starts)


def _unified_diffs(
    repo: Repository, groups: Sequence[Changes], *flags: str
) -> list[dict[str, str]]:
    results, outputs = [], diff_each(repo, groups, "-p", "--no-renames", *flags)
    for changes, output in zip(groups, outputs, strict=True):
        by_header: dict[str, str] = {}  # a change of type comes as two diffs under one header
        for diff in ("\n" + decode(output)).split("\ndiff --git ")[1:]:
            header, _, body = diff.partition("\n")
            by_header[header] = by_header.get(header, "") + body + "\n"
        paths = sorted((path for path, (old, new) in changes.items() if old != new), key=encode)
        results.append(dict(zip(paths, map(_hunks, by_header.values()), strict=False)))
    return results


def labelled_diffs(repo: Repository, *groups: Changes) -> list[str]:
    found = unified_diffs(repo, *groups)
    return ["\n".join(f"@@@ {path}\n{diff}" for path, diff in each.items()) for each in found]


def line_counts(repo: Repository, *groups: Changes) -> list[dict[str, LineCount]]:
    """A binary file counts no lines."""
    outputs = diff_each(repo, groups, "-z", "--numstat", "--no-renames")
    return [
        dict.fromkeys(changes, LineCount()) | _counts(output)
        for changes, output in zip(groups, outputs, strict=True)
    ]


def tree_line_counts(old: Tree, new: Tree) -> dict[str, LineCount]:
    return _counts(_diff_pairs(old.repo, [(old, new)], "-z", "--numstat", "--no-renames")[0])


class LineEdit(NamedTuple):
    """A hunk without context, as indexes into the lines of each side."""

    old: range
    new: range


def line_edits(repo: Repository, pairs: Sequence[Change]) -> list[list[LineEdit]]:
    """For pairs of regular files. None counts as an empty one."""
    diffs = _file_diffs(repo, pairs, "-U0", "--text", "--histogram")

    def span(start: bytes, size: bytes) -> range:
        first = int(start) - (size != b"0")
        return range(first, first + int(size or 1))

    return [
        [
            LineEdit(span(*found[:2]), span(*found[2:]))
            for found in _HUNK.findall(diffs.get(pair, b""))
        ]
        for pair in pairs
    ]


def commit_diffs(
    repo: Repository, steps: Sequence[tuple[str, ...]], paths: Collection[str], *flags: str
) -> dict[str, bytes]:
    """For each (commit, parent) that changes one of the paths; with no paths, anything."""
    wanted = lines(map(" ".join, steps))
    args = ("diff-tree", *_OF_COMMITS, *flags, "--", *sorted(paths))
    output = _without_attributes(repo, args, wanted)
    parts = re.split(rb"(?m)^([0-9a-f]{40}|[0-9a-f]{64})\n", output)
    return dict(zip(map(decode, parts[1::2]), parts[2::2], strict=True))


def patch_ids(repo: Repository, steps: Sequence[tuple[str, ...]]) -> dict[str, str]:
    """By commit. A large file counts by its ids, as a binary one does."""
    args = (*configuring("core.bigFileThreshold=2m"), "diff-tree", *_OF_COMMITS)
    diffs = _without_attributes(repo, args, lines(map(" ".join, steps)))
    words = repo.git.text("patch-id", "--stable", stdin=diffs).split()
    return dict(zip(words[1::2], words[::2], strict=True))


def _without_attributes(repo: Repository, args: Sequence[str], stdin: bytes) -> bytes:
    """Git that sees no `.gitattributes`, whose `-diff` would hide a change, or alter a verdict."""
    with tempfile.TemporaryDirectory(prefix="fork-") as empty:
        place = {"GIT_DIR": str(repo.git_dir), "GIT_WORK_TREE": empty}
        git = repo.git.within(empty, place | {"GIT_INDEX_FILE": f"{empty}/index"})
        git = git.configured(configuring("attr.tree=", f"core.attributesFile={os.devnull}"))
        if repo.is_partial:
            outcome = git.without_network().attempt(*args, stdin=stdin)
            if outcome.code == 0:
                return outcome.stdout
            repo.git.run(*args, stdin=stdin)  # it fetches, from where a relative URL counts
        return git.run(*args, stdin=stdin)


def _diff_pairs(
    repo: Repository, pairs: list[tuple[Tree, Tree]], *flags: str, with_attributes: bool = False
) -> list[bytes]:
    names = lines(f"{old.oid} {new.oid}" for old, new in pairs)
    args = ("-c", "diff.suppressBlankEmpty=false", "diff-tree", "--stdin", *_PLAIN, *flags)
    output = (
        repo.git.run(*args, stdin=names)
        if with_attributes
        else _without_attributes(repo, args, names)
    )
    # Git echoes each pair above its diff.
    echo = rb"(?<![^\n\0])[0-9a-f]{40,64} [0-9a-f]{40,64}\n"
    return re.split(echo, output)[1:]


def _counts(output: bytes) -> dict[str, LineCount]:
    records = (record.split("\t", 2) for record in decode(output).split("\0")[:-1])
    return {
        path: LineCount(int(added), int(removed)) if added != "-" else LineCount()
        for added, removed, path in records
    }


def _hunks(body: str) -> str:
    start = body.find("\n@@ ")
    if start != -1:
        modes = _NOTABLE_MODE.findall(body, 0, start + 1)
        return "".join(modes) + body[start + 1 :].rstrip("\n")
    return "\n".join(line for line in body.split("\n") if line and not line.startswith("index "))
