"""Checkouts beside the user's: linked worktrees for people, and scratch ones for commands."""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from fork.findings import Finding, ForkError, Rule
from fork.git.index import Index, in_parallel, temporary_index, trust_file_times
from fork.git.lfs import POINTERS_ONLY, ready_for_checkout
from fork.git.merging import Stages, scratch_commit
from fork.git.process import Runner, configuring, lines, nul
from fork.git.repository import Repository
from fork.git.scratch import scratch_repository
from fork.git.trees import Tree, parse_raw_change
from fork.paths import GITLINK, decode, encode
from fork.wording import shell_word

_PLAIN = configuring("core.splitIndex=false", "core.safecrlf=false", "core.sparseCheckout=false")
_WATCHFUL = configuring(
    "core.ignoreStat=false", "core.fsmonitor=false", "core.untrackedCache=false"
)
_REBASING = ("rebase-merge", "rebase-apply", "sequencer")


def add(repo: Repository, purpose: str, commit: str, folder: Path | None = None) -> Path:
    git = repo.git.configured(_PLAIN + repo.no_hooks + in_parallel(repo))
    try:
        git = git.configured(ready_for_checkout(Tree.of(repo, commit)))
    except ForkError:  # people can edit and resolve without the large files
        git = git.within(env=POINTERS_ONLY)
    if folder is None:
        (repo.state_dir / "worktrees").mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=f"{purpose}-", dir=repo.state_dir / "worktrees"))
    git.run("worktree", "add", "--quiet", "--detach", str(folder), commit)
    return folder


def repair(repo: Repository, folder: Path) -> None:
    repo.git.configured(repo.no_hooks).run("worktree", "repair", str(folder))


def show_conflict(tree: Tree, folder: Path, unmerged: Mapping[str, Stages]) -> None:
    """Leaves a new worktree as a merge with this outcome would."""
    git = _git_in(tree.repo, folder)
    with known_untouched(tree.repo, folder):
        git.run("read-tree", "--reset", "-u", tree.oid, env=POINTERS_ONLY)
    with known_untouched(tree.repo, folder):
        Index(tree.repo, git).mark_unmerged(unmerged)


def begin_merge(repo: Repository, folder: Path, theirs: str) -> None:
    """So that `git status`, `git log --merge` and editors know the other side."""
    git_dir = _own_git_dir(repo, folder)
    (git_dir / "MERGE_MSG").write_text("Resolve a conflict of `fork sync`\n")
    (git_dir / "MERGE_HEAD").write_text(f"{theirs}\n")


def end_merge(repo: Repository) -> None:
    for name in ("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "MERGE_RR"):
        (repo.git_dir / name).unlink(missing_ok=True)


def is_reset_to(repo: Repository, folder: Path, commit: str) -> bool:
    """As after `git merge --abort`: the merge is over, and made no commit."""
    is_merging = (_own_git_dir(repo, folder) / "MERGE_HEAD").exists()
    return not is_merging and head_of(repo, folder) == commit


def unstage(repo: Repository, folder: Path, paths: Iterable[str]) -> None:
    """The files become untracked."""
    Index(repo, repo.git_in(folder).configured(repo.no_hooks)).update(dict.fromkeys(paths))


def holds_current_folder(folder: Path) -> bool:
    with suppress(FileNotFoundError):
        return Path.cwd().is_relative_to(folder.resolve())
    return False


def _own_git_dir(repo: Repository, folder: Path) -> Path:
    return Path(repo.git_in(folder).text("rev-parse", "--absolute-git-dir"))


@contextmanager
def known_untouched(repo: Repository, folder: Path) -> Iterator[None]:
    """For a worktree that nobody has been told of yet, so that git may trust its files' times.

    Otherwise each command reads every file again that was written in the index's own second.
    """
    git_dir = _git_dir_of(repo, folder)
    assert git_dir, "it has just been added"
    index = git_dir / "index"
    written = index.stat()
    trust_file_times(index)
    later = index.stat().st_mtime_ns
    try:
        yield
    finally:
        if index.stat().st_mtime_ns == later:  # git has not written it anew
            os.utime(index, ns=(written.st_atime_ns, written.st_mtime_ns))


def unstaged_paths(repo: Repository, folder: Path) -> list[str]:
    flags = (
        "--porcelain",
        "-z",
        "--untracked-files=all",
        "--no-renames",
        "--ignore-submodules=all",
    )
    with _hiding_nothing(repo, folder) as git:
        return [line[3:] for line in git.records("status", *flags) if line[1] != " "]


def is_all_committed(repo: Repository, folder: Path) -> bool:
    """Whether the files and the index are both as HEAD has them."""
    tree = repo.commit(head_of(repo, folder)).tree
    return files_as_tree(repo, folder) == tree and not _has_staged(repo.git_in(folder), tree)


def staged_in(repo: Repository, folder: Path) -> Tree:
    """Less the paths that are unmerged."""
    with _index_copy(repo, folder) as (git, _):
        index = Index(repo, git)
        index.update(dict.fromkeys(index.unmerged()))
        return index.write_tree()


def head_of(repo: Repository, folder: Path) -> str:
    return repo.git_in(folder).text("rev-parse", "HEAD")


def unreferenced_head(repo: Repository, submodule: str) -> str | None:
    """The commit that a submodule is on, if no ref there reaches it."""
    folder = repo.work_tree() / submodule
    if not os.path.lexists(folder / ".git"):
        return None
    lasting = ("--branches", "--tags", "--remotes")
    found = repo.git_in(folder).attempt("rev-list", "-1", "HEAD", "--not", *lasting, "--")
    return decode(found.stdout).strip() or None


def is_rebasing(repo: Repository, folder: Path) -> bool:
    git_dir = _own_git_dir(repo, folder)
    return any((git_dir / name).exists() for name in _REBASING)


def is_in_use(repo: Repository, branch: str) -> bool:
    """Whether moving the branch would disturb a worktree: it is checked out, or will be again."""
    ref = f"refs/heads/{branch}"
    for git_dir in (repo.common_dir, *repo.common_dir.glob("worktrees/*")):
        for name in ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"):
            if (git_dir / name).is_file() and decode((git_dir / name).read_bytes()).strip() in (
                ref,
                branch,
            ):
                return True
    return f"branch {ref}" in repo.git.records("worktree", "list", "--porcelain", "-z")


def files_as_tree(repo: Repository, folder: Path) -> str:
    """The worktree's files as they are now, but for ignored ones. Its index stays as it is."""
    with _hiding_nothing(repo, folder) as git:
        # `git add` fails on a submodule that conflicts and is not checked out.
        unmerged = [line.split("\t", 1) for line in git.records("ls-files", "-z", "--unmerged")]
        links = [f"{facts[:-2]}\t{path}" for facts, path in unmerged if facts.startswith(GITLINK)]
        git.run("update-index", "-z", "--index-info", stdin=nul(links))
        git.run("add", "--all")
        # The files are read. Git would read them again only to prepare this copy for more.
        trust_file_times(git.env["GIT_INDEX_FILE"])
        return git.text("write-tree")


def remove_unless_worked_in(
    repo: Repository, folder: Path, expendable: str, head: str | None
) -> list[Finding]:
    """Removes the worktree on proof that it holds just that tree, and no history but `head`'s.

    Without `head` the tree was taken as a result, so the commits that led to it may go too.
    """
    word = shell_word(str(folder))
    message, detail = "holds work of yours, so it was kept", ""
    command = f"git worktree remove --force {word}"
    try:
        git_dir = _git_dir_of(repo, folder)
        if git_dir is None:
            if not os.path.lexists(folder):
                return []
            message, command = "is no worktree that git knows, so it was kept", f"rm -r {word}"
        elif (git_dir / "locked").exists():
            message = "is locked, so it was kept"
            command = f"git worktree unlock {word} && {command}"
        elif not _records_work(repo, git_dir, expendable, head) and not (
            os.path.lexists(folder) and _holds_other_files(repo, folder, expendable)
        ):
            repo.git.configured(repo.no_hooks).run("worktree", "remove", "--force", str(folder))
            return []
    except (ForkError, OSError) as error:
        message = "could not be examined or removed, so it was kept"
        detail = error.findings[0].detail if isinstance(error, ForkError) else str(error)
    hint = f"When you no longer need it: {command}"
    return [Rule.WORK_KEPT.warning(message, hint, str(folder), detail=detail)]


def _git_dir_of(repo: Repository, folder: Path) -> Path | None:
    """Found from the repository's side, since it outlives a folder that was deleted or moved."""
    for link in repo.common_dir.glob("worktrees/*/gitdir"):
        named = link.parent / decode(link.read_bytes()).removesuffix("\n")
        if named.parent.resolve() == folder.resolve():
            return link.parent
    return None


def _records_work(repo: Repository, git_dir: Path, expendable: str, head: str | None) -> bool:
    """Whether the worktree's own part of `.git` holds something that is nowhere else."""
    # `modules` has the repositories of submodules, also after `git submodule deinit`.
    if any((git_dir / name).exists() for name in (*_REBASING, "modules", "MERGE_AUTOSTASH")):
        return True
    git = repo.git_in(git_dir).within(env={"GIT_DIR": str(git_dir)})
    now = git.text("rev-parse", "--verify", "HEAD")
    if head not in (None, now) or _has_staged(git, expendable):
        return True
    private = ("refs/worktree/", "refs/bisect/", "refs/rewritten/")
    tips = git.text("for-each-ref", "--format=%(objectname)", *private).split()
    if head:
        tips += git.text("rev-list", "--walk-reflogs", "HEAD", "--").split()
    lasting = (
        "--branches",
        "--tags",
        "--remotes",
        "--glob=refs/fork/tags",
        "--glob=refs/fork/upstreams",
        now,
    )
    asked = lines(set(tips) - {now})
    return bool(
        asked and git.run("rev-list", "-1", "--objects", "--stdin", "--not", *lasting, stdin=asked)
    )


def _has_staged(git: Runner, tree: str) -> bool:
    """Unmerged entries do not count: they are versions that commits hold."""
    flags = ("--cached", "--name-only", "--diff-filter=u", "--ignore-submodules=none")
    return bool(git.run("diff-index", *flags, tree, "--"))


def _holds_other_files(repo: Repository, folder: Path, expendable: str) -> bool:
    # Git does not look at ignored files, into a submodule's folder, or at a nested `.git`.
    known = {".git", *(path for path, _ in Tree(repo, expendable).walk())}
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(encode(str(folder / prefix))) as entries:
            for entry in entries:
                path = prefix + decode(entry.name)
                if entry.is_dir(follow_symlinks=False):
                    pending.append(path + "/")
                elif path not in known:
                    return True
    return files_as_tree(repo, folder) != expendable


@contextmanager
def _index_copy(repo: Repository, folder: Path) -> Iterator[tuple[Runner, Path]]:
    """Git on a copy of the worktree's index, and the worktree's own part of `.git`."""
    git = _git_in(repo, folder).configured(_WATCHFUL)
    git_dir = Path(git.text("rev-parse", "--absolute-git-dir"))
    with tempfile.TemporaryDirectory(prefix="fork-") as scratch:
        copy = str(shutil.copy2(git_dir / "index", scratch))
        yield git.within(env={"GIT_INDEX_FILE": copy}), git_dir


@contextmanager
def _hiding_nothing(repo: Repository, folder: Path) -> Iterator[Runner]:
    """Git on a copy of the worktree's index, without assume-unchanged and skip-worktree."""
    with _index_copy(repo, folder) as (git, git_dir):
        is_sparse = (git_dir / "info/sparse-checkout").exists()
        flagged = []
        for record in git.records("ls-files", "-z", "--stage", "-v"):
            flag, path = record[0], record.partition("\t")[2]
            is_left_out = is_sparse and flag in "Ss" and not os.path.lexists(folder / path)
            if flag in "hSs" and not is_left_out:
                flagged.append(record[2:])
        if flagged:  # entered anew, they lose their flags and their cached times
            git.run("update-index", "-z", "--index-info", stdin=nul(flagged))
        _pass_over_never_clean(
            repo, git, folder, Path(git.env["GIT_INDEX_FILE"]).with_name("fresh")
        )
        yield git


def _pass_over_never_clean(repo: Repository, git: Runner, folder: Path, fresh: Path) -> None:
    """A file committed with CRLF under `text` looks edited, even as git has just written it."""
    records = git.records("diff-files", "-z", "--raw", "--diff-filter=M", "--ignore-submodules=all")
    unmerged = set(Index(repo, git).unmerged())
    paths = [
        path
        for (old, new), path in zip(map(parse_raw_change, records[::2]), records[1::2], strict=True)
        if old and new and old.is_file and old.mode == new.mode and path not in unmerged
    ]
    if paths:
        names = ("-z", "--stdin")
        git.run("checkout-index", f"--prefix={fresh}/", *names, stdin=nul(paths), env=POINTERS_ONLY)
        same, _, _ = filecmp.cmpfiles(folder, fresh, paths, shallow=False)
        git.run("update-index", "--assume-unchanged", *names, stdin=nul(same))


def check_out(tree: Tree, folder: Path) -> None:
    """Writes a tree's files into a folder, which does not become a repository."""
    with temporary_index(tree.repo) as index:
        place = {"GIT_DIR": str(tree.repo.git_dir), "GIT_WORK_TREE": str(folder)}
        git = index.git.within(str(folder), place).configured(ready_for_checkout(tree))
        git.run("read-tree", "--reset", "-u", tree.oid)


@contextmanager
def scratch_checkout(tree: Tree) -> Iterator[Path]:
    """A repository of its own that borrows the objects, so that a command may use git in it
    and cannot move the fork's refs by accident."""
    repo = tree.repo
    with scratch_repository(repo, borrows=True) as folder:
        git = _git_in(repo, folder)
        # The fork's own git writes the files: it has the filters, and can fetch missing blobs.
        writer = _on_files(repo, folder).configured(ready_for_checkout(tree))
        writer.run("read-tree", "--reset", "-u", tree.oid)
        shutil.copy2(folder.with_name("index"), folder / ".git/index")
        git.run("update-ref", "--no-deref", "HEAD", scratch_commit(tree, [], "Scratch checkout"))
        yield folder


def scratch_result(tree: Tree, folder: Path, is_wanted: Callable[[str], bool]) -> str:
    """The tree that a command left. Ignored files count only where they are wanted."""
    git = _on_files(tree.repo, folder)
    git.run("add", "--all")
    if ignored := [path for path in git.records("ls-files", "-z", "--others") if is_wanted(path)]:
        git.run("update-index", "--add", "-z", "--stdin", stdin=nul(ignored))
    return git.text("write-tree")


def _git_in(repo: Repository, folder: Path) -> Runner:
    return repo.git_in(folder).configured(_PLAIN + repo.no_hooks)


def _on_files(repo: Repository, folder: Path) -> Runner:
    place = {
        "GIT_DIR": str(repo.git_dir),
        "GIT_WORK_TREE": str(folder),
        "GIT_INDEX_FILE": str(folder.with_name("index")),
    }
    return _git_in(repo, folder).within(env=place).configured(_WATCHFUL)
