"""`fork export`: the tag with the series, as a folder or as a branch of commits."""

import re
from pathlib import Path

from fork.core.subject import Subject
from fork.git.building import check_out, edit_tree, temporary_index
from fork.git.merging import SCRATCH_IDENTITY, scratch_commit
from fork.git.trees import Tree
from fork.model.errors import Refused
from fork.model.findings import errors_in
from fork.model.patch import Patch
from fork.model.report import Report
from fork.model.wording import count, shell_word, short
from fork.patches.check import check_series
from fork.patches.stack import Stack, step_between

PATCH_TRAILER = "Fork-Patch"


def source_tree(subject: Subject, *, with_fork: bool) -> Tree:
    """The tag with the series applied, and `with_fork`, the ledger too."""
    proof = check_series(subject)
    if errors := errors_in(proof.findings):
        raise Refused.of(errors)
    if with_fork:
        return subject.source_tree(proof.patched)
    return edit_tree(subject.tag_tree, proof.patched)


def export(subject: Subject, folder: Path | None, branch: str | None, *, with_fork: bool) -> Report:
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refused(
            "folder-not-empty", "is not an empty folder", "Name a new or an empty one.", str(folder)
        )
    tree, stack = source_tree(subject, with_fork=with_fork), Stack(subject)
    what = f"{subject.base} with {count(len(stack.patches), 'patch', 'patches')}"
    report = Report(
        f"Exported {what}",
        data={"tree": tree.oid, "folder": folder and str(folder), "branch": branch, "commit": None},
    )
    if branch:
        tip = commit_series(stack)
        if with_fork:
            tip = scratch_commit(tree, [tip], "Add the fork's files")
        _create_branch(subject, branch, tip)
        report.lines.append(f"Branch {branch} is at {short(tip)}, with one commit a patch.")
        report.data["commit"] = tip
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        check_out(tree, folder)
        report.lines.append(f"The files of tree {short(tree.oid)} are in {folder}.")
    return report


def commit_series(stack: Stack) -> str:
    """One commit a patch, on the tag. The same series always gives the same ids."""
    repo, tip = stack.subject.repo, stack.subject.base.commit
    date = repo.git.text("log", "-1", "--format=@%ct +0000", tip, "--")
    with temporary_index(repo, stack.subject.tag_tree) as index:
        for number, patch in enumerate(stack.patches):
            index.update(step_between(*stack.states[number : number + 2])[1])
            env = (
                SCRATCH_IDENTITY
                | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
                | _author(patch)
            )
            tip = scratch_commit(index.write_tree(), [tip], commit_message(patch), env)
    return tip


def commit_message(patch: Patch) -> str:
    title = patch.title.replace("\0", "").lstrip("#; ") or "Patch"
    return f"{title}\n\n{PATCH_TRAILER}: {patch.name}"


def _author(patch: Patch) -> dict[str, str]:
    found = re.search(
        r"^(?:From|Author): *(\w[^<>\0\n]*?) *<([^<>\0\s]+)>", patch.header_text, re.M
    )
    return {"GIT_AUTHOR_NAME": found[1], "GIT_AUTHOR_EMAIL": found[2]} if found else {}


def _create_branch(subject: Subject, branch: str, tip: str) -> None:
    branch = subject.repo.branch_named(branch)
    present = subject.repo.ref(f"refs/heads/{branch}")
    if present not in (None, tip):
        hint = f"Pick another name, or delete it first: git branch -D {shell_word(branch)}"
        raise Refused("branch-exists", f"{branch} exists, with other commits", hint)
    subject.repo.git.run(
        "update-ref", "-m", "fork export", f"refs/heads/{branch}", tip, present or ""
    )
