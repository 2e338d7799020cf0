"""`git merge-base`, whose "no" must be told from its failure."""

import re

from fork.git.process import GitFailed, Runner, lines
from fork.model.paths import decode


def is_ancestor(git: Runner, ancestor: str, descendant: str) -> bool:
    return ask_merge_base(git, "--is-ancestor", ancestor, descendant) is not None


def ask_merge_base(git: Runner, mode: str, *commits: str) -> str | None:
    """Its output. None if its answer is no, or one of the commits is not here."""
    outcome = git.attempt("merge-base", mode, *commits)
    if outcome.code == 0:
        return decode(outcome.stdout).strip()
    # Before 2.45, git also exits with 1 where it cannot read a commit on its way.
    is_answer = outcome.code == 1 and not re.search(r"(?m)^error: ", outcome.stderr)
    if is_answer or not _are_here(git, commits):
        return None
    raise GitFailed("merge-base", outcome.stderr)


def _are_here(git: Runner, commits: tuple[str, ...]) -> bool:
    asked = lines(f"{commit}^{{commit}}" for commit in commits)
    found = git.without_network().attempt("cat-file", "--batch-check=%(objecttype)", stdin=asked)
    return decode(found.stdout).split("\n").count("commit") == len(commits)
