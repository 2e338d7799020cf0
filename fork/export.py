"""`fork export`: the tag with the series and the edits, as a folder or as a branch of commits."""

from pathlib import Path
from typing import NamedTuple

from fork.core.fork import Fork
from fork.core.source import Source
from fork.core.workspace import Workspace
from fork.git.building import check_out
from fork.git.merging import scratch_commit
from fork.git.refs import update_refs
from fork.model.errors import BadInput, Refused
from fork.model.findings import Rule
from fork.model.paths import parents
from fork.model.wording import shell_word
from fork.patches.check import patched_source
from fork.patches.commits import commit_series
from fork.patches.stack import Stack


class Exported(NamedTuple):
    patches: int
    edited: int
    tree: str
    commit: str | None


def export(fork: Fork, folder: Path | None, branch: str | None, *, with_fork: bool) -> Exported:
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        hint = "Name a new or an empty one."
        raise Refused(Rule.FOLDER_NOT_EMPTY, "is not an empty folder", hint, str(folder))
    source, stack, tip = patched_source(fork), Stack(fork), None
    changed = Source(fork.view, patched={**source.patched, **fork.edited}).tree()
    if with_fork and fork.config.is_external and not fork.places.submodule:
        message = "the repository's files are not laid over upstream's in an external layout"
        raise BadInput(Rule.BAD_USAGE, message, "Leave out --with-fork-files.")
    tree = Workspace.of(source, fork.places).tree if with_fork else changed
    if branch:
        tip = commit_series(stack, full_credit=True)
        tip = scratch_commit(changed, [tip], "Make the fork's edits") if fork.edited else tip
        tip = scratch_commit(tree, [tip], "Add the fork's files") if with_fork else tip
        ref = _free_ref(fork, branch, tip)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        check_out(tree, folder)
    if branch and fork.repo.ref(ref) != tip:
        update_refs(fork.repo, f"create {ref} {tip}", reason="fork export")
    return Exported(len(stack.patches), len(fork.edited), tree.oid, tip)


def _free_ref(fork: Fork, branch: str, tip: str) -> str:
    """The branch's ref, if it can be put at the tip."""
    ref = f"refs/heads/{fork.repo.branch_named(branch)}"
    for other, oid in fork.repo.refs("refs/heads").items():
        if (other == ref and oid != tip) or other in parents(ref) or ref in parents(other):
            name = other.removeprefix("refs/heads/")
            hint = f"Pick another name, or delete it first: git branch -D {shell_word(name)}"
            why = "with other commits" if other == ref else f"so git cannot have {branch} too"
            raise Refused(Rule.BRANCH_EXISTS, f"{name} exists, {why}", hint)
    return ref
