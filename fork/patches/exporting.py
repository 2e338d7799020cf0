"""`fork export`: the tag with the series, as a folder or as a branch of commits."""

from pathlib import Path

from fork.core.fork import Fork
from fork.git.building import check_out, edit_tree
from fork.git.index import temporary_index
from fork.git.log import logged
from fork.git.merging import SCRATCH_IDENTITY, scratch_commit
from fork.git.refs import update_refs
from fork.git.trees import Tree
from fork.model.errors import Refused
from fork.model.findings import Rule, errors_in
from fork.model.mail import CO_AUTHOR
from fork.model.patch import Patch
from fork.model.paths import parents, sides
from fork.model.report import Report
from fork.model.wording import count, shell_word, short
from fork.patches.applying import changes_between
from fork.patches.check import check_series
from fork.patches.stack import Stack

PATCH_TRAILER = "Fork-Patch"


def source_tree(fork: Fork, *, with_fork: bool) -> Tree:
    """The tag with the series applied, and `with_fork`, the ledger too."""
    proof = check_series(fork)
    if errors := errors_in(proof.findings):
        raise Refused.of(errors)
    if with_fork:
        return fork.source_tree(proof.patched)
    return edit_tree(fork.view, proof.patched)


def export(fork: Fork, folder: Path | None, branch: str | None, *, with_fork: bool) -> Report:
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refused(
            Rule.FOLDER_NOT_EMPTY,
            "is not an empty folder",
            "Name a new or an empty one.",
            str(folder),
        )
    tree, stack = source_tree(fork, with_fork=with_fork), Stack(fork)
    what = f"{fork.base} with {count(len(stack.patches), 'patch', 'patches')}"
    report = Report(
        f"Exported {what}",
        data={"tree": tree.oid, "folder": folder and str(folder), "branch": branch, "commit": None},
    )
    if branch:
        tip = commit_series(stack, full_credit=True)
        if with_fork:
            tip = scratch_commit(tree, [tip], "Add the fork's files")
        ref = _free_ref(fork, branch, tip)
        report.lines.append(f"Branch {branch} is at {short(tip)}, with one commit a patch.")
        report.data["commit"] = tip
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        check_out(tree, folder)
        report.lines.append(f"The files of tree {short(tree.oid)} are in {folder}.")
    if branch and fork.repo.ref(ref) != tip:
        update_refs(fork.repo, f"create {ref} {tip}", reason="fork export")
    return report


def commit_series(stack: Stack, *, full_credit: bool = False) -> str:
    """One commit a patch, on the tag. The same series always gives the same ids.

    `full_credit` adds the author's date and the co-authors, for commits that are not read back."""
    repo, tip = stack.fork.repo, stack.fork.base.commit
    date = f"@{next(logged(repo, [tip], '-1')).time} +0000"
    with temporary_index(repo, stack.fork.view) as index:
        for number, patch in enumerate(stack.patches):
            index.update(sides(changes_between(*stack.states[number : number + 2]))[1])
            env = SCRATCH_IDENTITY | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
            message, authors = commit_message(patch), patch.authors
            if authors:
                env |= {"GIT_AUTHOR_NAME": authors[0].name, "GIT_AUTHOR_EMAIL": authors[0].email}
            if authors and full_credit:
                env["GIT_AUTHOR_DATE"] = authors[0].git_date or date
                message += "".join(f"\n{CO_AUTHOR}: {x.name} <{x.email}>" for x in authors[1:])
            tip = scratch_commit(index.write_tree(), [tip], message, env)
    return tip


def commit_message(patch: Patch) -> str:
    title = patch.title.replace("\0", "").lstrip("#; ") or "Patch"
    return f"{title}\n\n{PATCH_TRAILER}: {patch.name}"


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
