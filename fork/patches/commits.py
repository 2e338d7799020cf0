"""The series as one commit a patch."""

from fork.git.index import temporary_index
from fork.git.log import logged
from fork.git.merging import scratch_commit
from fork.git.process import SCRATCH_IDENTITY
from fork.git.trees import Tree
from fork.model.mail import CO_AUTHOR
from fork.model.patch import Patch
from fork.model.paths import sides
from fork.patches.applying import changes_between
from fork.patches.stack import Stack

PATCH_TRAILER = "Fork-Patch"


def commit_series(
    stack: Stack, *, full_credit: bool = False, onto: str = "", prefix: str = ""
) -> str:
    """One commit a patch, on the view. The same series always gives the same ids.

    `full_credit` adds the author's date and the co-authors, for commits that are not read back.
    `onto` is a commit to start from instead, which has the view's paths after `prefix`."""
    repo, base = stack.fork.repo, stack.fork.base
    tip = onto or stack.fork.upstream.view_commit(base)
    date = f"@{next(logged(repo, [base.commit], '-1')).time} +0000"
    with temporary_index(repo, Tree.of(repo, tip)) as index:
        for number, patch in enumerate(stack.patches):
            _, edits = sides(changes_between(stack.states[number], stack.states[number + 1]))
            index.update({prefix + path: item for path, item in edits.items()})
            env = SCRATCH_IDENTITY | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
            message, authors = message_of(patch), patch.authors
            if authors:
                env |= {"GIT_AUTHOR_NAME": authors[0].name, "GIT_AUTHOR_EMAIL": authors[0].email}
            if authors and full_credit:
                env["GIT_AUTHOR_DATE"] = authors[0].git_date or date
                message += "".join(f"\n{CO_AUTHOR}: {x.name} <{x.email}>" for x in authors[1:])
            tip = scratch_commit(index.write_tree(), [tip], message, env)
    return tip


def message_of(patch: Patch) -> str:
    title = patch.title.replace("\0", "").lstrip("#; ") or "Patch"
    return f"{title}\n\n{PATCH_TRAILER}: {patch.name}"
