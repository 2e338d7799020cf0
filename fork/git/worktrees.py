"""Checkouts beside the user's: linked worktrees for people, and scratch ones for commands."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fork.git.merging import SCRATCH_IDENTITY, plain_merging, scratch_commit
from fork.git.process import GitFailed, Runner
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.model.findings import Finding
from fork.model.paths import decode, encode
from fork.model.wording import shell_word

_QUIET = (
    "-c",
    "core.hooksPath=/dev/null",
    "-c",
    "core.splitIndex=false",
    "-c",
    "core.safecrlf=false",
)
_WHOLE = ("-c", "core.sparseCheckout=false")


def add(repo: Repository, purpose: str, commit: str, folder: Path | None = None) -> Path:
    if folder is None:
        (repo.state_dir / "worktrees").mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=f"{purpose}-", dir=repo.state_dir / "worktrees"))
    repo.git.configured(_QUIET + _WHOLE).run(
        "worktree", "add", "--quiet", "--detach", str(folder), commit
    )
    return folder


def pick(repo: Repository, folder: Path, commit: str) -> None:
    """Starts a cherry-pick that is expected to conflict."""

    git = repo.git_in(folder).configured(_QUIET + plain_merging(repo))
    outcome = git.attempt("cherry-pick", "--no-commit", commit, env=SCRATCH_IDENTITY)
    if outcome.code > 1:
        raise GitFailed("cherry-pick", outcome.stderr)


def unstaged_paths(repo: Repository, folder: Path) -> list[str]:
    flags = (
        "--porcelain",
        "-z",
        "--untracked-files=all",
        "--no-renames",
        "--ignore-submodules=all",
    )
    return [line[3:] for line in repo.git_in(folder).records("status", *flags) if line[1] != " "]


def head_of(repo: Repository, folder: Path) -> str:
    return repo.git_in(folder).text("rev-parse", "HEAD")


def is_rebasing(repo: Repository, folder: Path) -> bool:
    git_dir = Path(repo.git_in(folder).text("rev-parse", "--absolute-git-dir"))
    return any((git_dir / name).exists() for name in ("rebase-merge", "rebase-apply", "sequencer"))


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
    git = repo.git_in(folder).configured(_QUIET)
    with tempfile.TemporaryDirectory(prefix="fork-") as scratch:
        own_index = git.text("rev-parse", "--path-format=absolute", "--git-path", "index")
        git = git.within(
            env={"GIT_INDEX_FILE": str(shutil.copy2(own_index, Path(scratch, "index")))}
        )
        git.run("add", "--all")
        return git.text("write-tree")


def remove_unless_worked_in(
    repo: Repository, folder: Path, expendable: str, head: str | None
) -> list[Finding]:
    """Removes the worktree if its files are just that tree, and it is on `head`, where given."""
    if folder.is_dir():
        ignored = repo.git_in(folder).records(
            "ls-files", "-z", "-o", "-i", "--exclude-standard", "--directory"
        )
        has_moved = head is not None and (
            head_of(repo, folder) != head or is_rebasing(repo, folder)
        )
        if ignored or has_moved or files_as_tree(repo, folder) != expendable:
            hint = (
                f"When you no longer need it: git worktree remove --force {shell_word(str(folder))}"
            )
            return [
                Finding(
                    "work-kept", "warning", "holds work of yours, so it was kept", hint, str(folder)
                )
            ]
    repo.git.attempt("worktree", "remove", "--force", str(folder))
    return []


@contextmanager
def scratch_checkout(tree: Tree) -> Iterator[Path]:
    """A repository of its own that borrows the objects, so that a command may use git in it
    and cannot move the fork's refs by accident."""
    repo = tree.repo
    with tempfile.TemporaryDirectory(prefix="fork-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch, "source")
        folder.mkdir()
        git = _scratch_git(repo, folder)
        git.run("init", "--quiet", "--template=", f"--object-format={repo.hash_name}")
        (folder / ".git/objects/info/alternates").write_bytes(
            encode(f"{repo.common_dir}/objects\n")
        )
        # The fork's own git writes the files: it has the filters, and can fetch missing blobs.
        _on_files(repo, folder).run("read-tree", "--reset", "-u", tree.oid)
        shutil.copy2(folder.with_name("index"), folder / ".git/index")
        git.run("update-ref", "--no-deref", "HEAD", scratch_commit(tree, [], "Scratch checkout"))
        yield folder


def scratch_result(tree: Tree, folder: Path, is_wanted: Callable[[str], bool]) -> str:
    """The tree that a command left. Ignored files count only where they are wanted."""
    git = _on_files(tree.repo, folder)
    git.run("add", "--all")
    if ignored := [path for path in git.records("ls-files", "-z", "--others") if is_wanted(path)]:
        git.run("update-index", "--add", "-z", "--stdin", stdin=encode("\0".join(ignored) + "\0"))
    return git.text("write-tree")


def _scratch_git(repo: Repository, folder: Path) -> Runner:
    return repo.git_in(folder).configured(_QUIET)


def _on_files(repo: Repository, folder: Path) -> Runner:
    place = {
        "GIT_DIR": str(repo.git_dir),
        "GIT_WORK_TREE": str(folder),
        "GIT_INDEX_FILE": str(folder.with_name("index")),
    }
    return (
        _scratch_git(repo, folder)
        .within(env=place)
        .configured((*_WHOLE, "-c", "core.fsmonitor=false"))
    )
