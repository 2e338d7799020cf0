"""Three-way merges by git's `ort`, as a cherry-pick makes them, with no work tree.

Git runs in a scratch git directory that shares the objects. So no merge driver and no attribute
of this clone's can pick a side, and every clone gets the same result.
"""

import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from fork.git.building import write_blobs
from fork.git.process import SCRATCH_IDENTITY, GitFailed, Runner, configuring
from fork.git.repository import Repository
from fork.git.scratch import scratch_repository
from fork.git.trees import EditedTree, Tree
from fork.paths import (
    ATTRIBUTES,
    FILE,
    Edits,
    Item,
    decode,
    encode,
    is_inside_tree,
    parents,
    quote,
    sides,
)

LONG_MARKER = 199  # no file has such a line by chance

_OURS, _THEIRS = "upstream", "fork"  # as conflict markers name the sides
_SETTINGS = (
    "merge.renameLimit=7000",
    "merge.renames=true",
    "merge.directoryRenames=conflict",
    "merge.renormalize=false",
    "diff.algorithm=histogram",
    "attr.tree=",
    "core.ignoreCase=false",
)
# `union`, `ours` and the like settle a conflict unasked. Even `text` may name a command.
_DRIVER = re.compile(rb"(?<=\s)(?:merge=(binary(?=\s))?\S*|!merge(?=\s))")
_MARKER = re.compile(rb"(?:<{7,}|\|{7,}|>{7,}) ")
_REGION = re.compile(
    rb"(?ms)^<{%d} [^\n]*\n(.*?)^\|{%d} [^\n]*\n(.*?)^={%d}\r?\n(.*?)^>{%d} [^\n]*\n"
    % ((LONG_MARKER,) * 4)
)


class Stages(NamedTuple):
    """The three versions of an unmerged path, as the index holds them."""

    base: Item | None = None
    ours: Item | None = None
    theirs: Item | None = None


class ConflictNotice(NamedTuple):
    kind: str  # git's stable name, such as "CONFLICT (contents)"
    paths: list[str]
    message: str


class Merge(NamedTuple):
    edits: Edits  # to `ours`; a file that conflicts holds markers
    unmerged: Mapping[str, Stages] = {}
    conflicts: tuple[ConflictNotice, ...] = ()

    @property
    def conflicting_paths(self) -> list[str]:
        """Some conflicts, such as a folder that was split in two, leave no path unmerged."""
        return sorted(self.unmerged or {path for each in self.conflicts for path in each.paths})

    def is_over_content(self, path: str) -> bool:
        """Whether both sides changed the file's lines, and nothing else is in question."""
        kinds = {each.kind for each in self.conflicts if path in each.paths}
        stages = self.unmerged.get(path, Stages())
        return kinds == {"CONFLICT (contents)"} and all(item and item.is_file for item in stages)

    def resolved_with(self, results: Edits) -> "Merge":
        """With these versions of some conflicting paths."""
        open_paths = set(self.conflicting_paths)
        notices = [
            each
            for each in self.conflicts
            if not (named := open_paths.intersection(each.paths)) or named - results.keys()
        ]
        unmerged = {path: each for path, each in self.unmerged.items() if path not in results}
        return Merge(self.edits | results, unmerged, tuple(notices))

    def joined(self, other: "Merge") -> "Merge":
        """With a merge of other paths."""
        unmerged = {**self.unmerged, **other.unmerged}
        return Merge(self.edits | other.edits, unmerged, self.conflicts + other.conflicts)


class Region(NamedTuple):
    """The three sides of one conflict within a file."""

    ours: bytes
    base: bytes
    theirs: bytes


def split_conflicts(marked: bytes) -> tuple[list[bytes], list[Region]]:
    """Of a merge with `long_markers`: the texts around its conflicts, and those conflicts."""
    parts = _REGION.split(marked)
    return parts[::4], list(map(Region, parts[1::4], parts[2::4], parts[3::4]))


def marker_lines(content: bytes) -> dict[int, bytes]:
    """By number. A line of `=` does not count, since it also underlines headings."""
    if not any(sign * 7 in content for sign in (b"<", b"|", b">")):
        return {}
    return {n: line for n, line in enumerate(content.split(b"\n"), 1) if _MARKER.match(line)}


def scratch_commit(
    tree: Tree, parents: list[str], message: str, env: Mapping[str, str] = SCRATCH_IDENTITY
) -> str:
    flags = [word for parent in parents for word in ("-p", parent)]
    return tree.repo.git.text(
        "commit-tree", *flags, tree.oid, stdin=encode(message + "\n"), env=env
    )


def merge_trees(
    base: EditedTree,
    ours: EditedTree,
    theirs: EditedTree,
    *,
    only: Collection[str] | None = None,
    long_markers: bool = False,
) -> Merge:
    """With `only`, git sees no other paths. With `long_markers`, every text file is merged by
    lines, and its conflicts are in the diff3 style, between markers of LONG_MARKER characters."""
    repo = ours.tree.repo
    if repo.is_partial:
        trees = (base, ours, theirs)
        _fetch_differences(repo, [side.tree.oid for side in trees if only is None])
        for side in trees:
            for item in side.at(only or base.edits | theirs.edits).values():
                repo.objects.info(item.oid if item and item.is_file else side.tree.oid)
    with scratch_git(repo) as git:
        if long_markers:
            git = git.configured(("-c", "merge.conflictStyle=diff3"))
            rule = b"* merge conflict-marker-size=%d\n" % LONG_MARKER
            _write(Path(git.env["GIT_DIR"], "info/attributes"), rule)
        start = Tree.of(repo, _commit_sides(git, base, ours, theirs, only))
        _copy_attributes(git, ours, theirs.edits if only is None else only)
        while True:
            tree, unmerged, conflicts = _merge_tree(git, repo, _OURS, _THEIRS)
            _, edits = sides(start.changes_to(tree))
            # A rename may have led into a folder with attributes of its own.
            if not _copy_attributes(git, ours, [*edits, *unmerged]):
                return Merge(edits, unmerged, conflicts)


def merge_files(
    repo: Repository, files: Mapping[str, Stages], *, long_markers: bool = False
) -> Merge:
    """Each by itself. The edits give every result, also one that is ours."""
    if not files:
        return Merge({})
    base, ours, theirs = (
        EditedTree(Tree.empty(repo), {path: stages[side] for path, stages in files.items()})
        for side in range(3)
    )
    merge = merge_trees(base, ours, theirs, only=files, long_markers=long_markers)
    return merge._replace(edits=ours.edits | merge.edits)


def merge_texts(repo: Repository, base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, bool]:
    """The result, and whether it is free of conflicts."""
    stages = Stages(*(Item(FILE, oid) for oid in write_blobs(repo, [base, ours, theirs])))
    merge = merge_files(repo, {"file": stages})
    result = merge.edits["file"]
    assert result, "no side deletes the file"
    return repo.objects.read(result.oid), not merge.conflicts


def merge_commits(repo: Repository, ours: str, theirs: str) -> Merge | None:
    """As `git merge` would, from their merge base. None when they share no history here."""
    if (base := repo.merge_base(ours, theirs)) is None:
        return None
    if repo.is_partial:
        _fetch_differences(repo, [base, ours, theirs])
    with scratch_git(repo) as git:
        with suppress(FileNotFoundError):
            shutil.copy(repo.common_dir / "shallow", git.env["GIT_DIR"])
        tree, unmerged, conflicts = _merge_tree(git, repo, ours, theirs)
    return Merge(sides(Tree.of(repo, ours).changes_to(tree))[1], unmerged, conflicts)


def _fetch_differences(repo: Repository, trees: list[str]) -> None:
    """The scratch git may not reach a partial clone's remote, so the clone's own git fetches."""
    for tree in set(trees[1:]) - set(trees[:1]):
        repo.git.run("diff-tree", "-r", "--shortstat", "--no-textconv", trees[0], tree)


@contextmanager
def scratch_git(repo: Repository) -> Iterator[Runner]:
    with scratch_repository(repo, borrows=False) as work_tree:
        git_dir = work_tree / ".git"
        env = {
            "GIT_DIR": str(git_dir),
            "GIT_WORK_TREE": str(work_tree),
            "GIT_OBJECT_DIRECTORY": repo.objects_dir,  # the result must go there too
            "GIT_ATTR_NOSYSTEM": "1",
        }
        (git_dir / "defaults").write_text("* merge\n")
        own = (f"include.path={repo.common_dir}/config", f"core.attributesFile={git_dir}/defaults")
        flags = configuring(*own, *_SETTINGS) + repo.no_hooks
        yield repo.git_in(work_tree).within(env=env).configured(flags)


def _commit_sides(
    git: Runner,
    base: EditedTree,
    ours: EditedTree,
    theirs: EditedTree,
    only: Collection[str] | None,
) -> str:
    """Returns our commit. Git 2.39 has no `--merge-base`, so the base becomes the sides' parent."""
    lines = []
    for mark, (name, side) in enumerate((("base", base), (_OURS, ours), (_THEIRS, theirs)), 1):
        lines += [f"commit refs/heads/{name}", f"mark :{mark}"]
        lines += ["committer fork <fork@invalid> 1000000000 +0000", "data 0"]
        lines += ["from :1"] if mark > 1 else []
        lines.append(f'M 040000 {side.tree.oid} ""' if only is None else "deleteall")
        edits = side.edits if only is None else side.at(only)
        lines += edit_commands(edits)
    stream = encode("\n".join([*lines, "", "get-mark :2", "done", ""]))
    return git.text("fast-import", "--quiet", "--done", stdin=stream)


def edit_commands(edits: Edits) -> list[str]:
    """For `git fast-import`."""
    deleting = [f"D {quote(path)}" for path, item in edits.items() if item is None]
    return deleting + [f"M {x.mode} {x.oid} {quote(path)}" for path, x in edits.items() if x]


def _copy_attributes(git: Runner, ours: EditedTree, paths: Iterable[str]) -> bool:
    """Those of our tree that govern these paths. Returns whether any was new."""
    folders = {"", *(f"{folder}/" for path in paths for folder in parents(path))}
    is_any_new = False
    for path, item in ours.at(folder + ATTRIBUTES for folder in sorted(folders)).items():
        place = Path(git.folder, path)
        if item and item.is_file and is_inside_tree(path) and not place.exists():
            rules = ours.tree.repo.objects.read(item.oid) + b"\n"
            _write(place, _DRIVER.sub(lambda found: b"-merge" if found[1] else b"merge", rules))
            is_any_new = True
    return is_any_new


def _merge_tree(
    git: Runner, repo: Repository, ours: str, theirs: str
) -> tuple[Tree, dict[str, Stages], tuple[ConflictNotice, ...]]:
    outcome = git.attempt("merge-tree", "--write-tree", "-z", ours, theirs)
    if outcome.code not in (0, 1) or not outcome.stdout:
        raise GitFailed("merge-tree", outcome.stderr)
    records = iter(decode(outcome.stdout).split("\0"))
    tree = Tree(repo, next(records))
    unmerged: dict[str, Stages] = {}
    for record in iter(lambda: next(records, ""), ""):
        facts, _, path = record.partition("\t")
        mode, oid, stage = facts.split(" ")
        version = {Stages._fields[int(stage) - 1]: Item(mode, oid)}
        unmerged[path] = unmerged.get(path, Stages())._replace(**version)
    conflicts = []
    # Advice on submodules follows the notices, as plain text.
    while (number := next(records, "")).isdigit():
        paths = [next(records) for _ in range(int(number))]
        notice = ConflictNotice(next(records), paths, next(records).strip())
        conflicts += [notice] if notice.kind.startswith("CONFLICT") else []
    if outcome.code and not conflicts:
        conflicts.append(ConflictNotice("CONFLICT", [*unmerged] or ["."], "git names no cause"))
    return tree, unmerged, tuple(conflicts) if outcome.code else ()


def _write(place: Path, content: bytes) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    place.write_bytes(content)
