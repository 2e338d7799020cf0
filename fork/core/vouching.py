"""Proves that a commit is upstream's own.

A forge serves any stranger's commit by its id, through upstream's URL. So only a branch or a tag
of upstream's that reaches the commit counts.
"""

from contextlib import suppress

from fork.core.upstream import ONLINE, Upstream
from fork.git.log import commits_starting
from fork.git.network import FetchRefused
from fork.model.errors import BadInput, CannotTell, Refused
from fork.model.findings import Rule
from fork.model.lock import Base

# Most forks are a few days behind, so a little of the branch is usually proof enough.
_DEPTHS = (50, 1000, None)


def vouch(upstream: Upstream, commit: str, branch: str, *, or_default: bool = False) -> bool:
    """Asks upstream whether this branch, or any tag, reaches the commit. If so, it is then here."""
    witness = branch if _branch_reaches(upstream, branch, commit) else ""
    if or_default and not witness and upstream.default_branch != branch:
        default = upstream.default_branch
        witness = default if _branch_reaches(upstream, default, commit) else ""
    if not (witness or _a_tag_reaches(upstream, commit)):
        return False
    if not upstream.repo.has_locally(commit):
        _fetch(upstream, commit, witness)
    upstream.remember_vouched(commit, branch)
    return True


def find_base(upstream: Upstream, typed: str) -> Base:
    """The commit that a maintainer names, with its history, and the branch that reaches it."""
    repo, prefix = upstream.repo, typed.lower()

    def reached_from(*tips: str) -> str | None:
        ancestry = upstream.local_ancestry
        here = ancestry.times([prefix]) if len(prefix) in (40, 64) else None
        found = commits_starting(repo, prefix) if here is None else list(here)
        found = [commit for commit in found if ancestry.any_reaches(tips, commit)]
        if len(found) > 1:
            message = f"several of upstream's commits begin with {typed}"
            raise BadInput(Rule.UNKNOWN_REVISION, message, "Give more of the id.")
        return found[0] if found else None

    first = upstream.branch or upstream.default_branch
    rounds = [[first] if first in upstream.branches else []]
    rounds += [] if upstream.branch else [sorted(upstream.branches.keys() - {first})]
    for branches in filter(None, rounds):
        upstream.fetch_branches(branches)
        if commit := reached_from(*(upstream.branches[name] for name in branches)):
            reaches = upstream.local_ancestry.reaches
            branch = next(name for name in branches if reaches(upstream.branches[name], commit))
            upstream.remember_vouched(commit, branch)
            return Base("", commit, branch)
    upstream.fetch(upstream.advertised, history=True)
    if commit := reached_from(*upstream.advertised.values()):
        upstream.remember_vouched(commit, upstream.branch or "")
        tags = upstream.advertised.items()
        tag = next(tag for tag, tip in tags if upstream.local_ancestry.reaches(tip, commit))
        return Base("", commit, in_tag=tag)
    if repo.offline:
        message = f"nothing that was fetched from upstream reaches {typed}"
        raise CannotTell(Rule.TAG_NOT_FETCHED, message, ONLINE)
    hint = "Check the id. To carry a change that upstream has not merged: fork patches add COMMIT"
    raise Refused(Rule.BASE_NOT_UPSTREAM, f"{unreached(upstream.branch)} reaches {typed}", hint)


def unreached(branch: str | None) -> str:
    if branch:
        return f"neither upstream's {branch} nor any of its tags"
    return "no branch or tag of upstream's"


def _branch_reaches(upstream: Upstream, branch: str, commit: str) -> bool:
    if branch not in upstream.branches:
        return False
    if upstream.tip(branch) == commit or upstream.local_ancestry.reaches(
        upstream.tip(branch), commit
    ):
        return True
    graph = upstream.graph
    for depth in _DEPTHS if upstream.repo.is_shallow or upstream.repo.is_partial else [None]:
        graph.fetch([f"refs/heads/{branch}"], depth)
        if graph.ancestry.reaches(f"refs/heads/{branch}", commit):
            return True
        if not graph.is_cut_off:
            break
    return False


def _a_tag_reaches(upstream: Upstream, commit: str) -> bool:
    tips = set(upstream.advertised.values())
    if upstream.local_ancestry.any_reaches(tips, commit):
        return True
    return bool(tips) and upstream.ancestry(tags=upstream.advertised).any_reaches(tips, commit)


def _fetch(upstream: Upstream, commit: str, branch: str) -> None:
    with suppress(FetchRefused):  # not every server gives out a commit by its id
        return upstream.fetch_refs([commit], 1 if upstream.repo.is_shallow else None)
    if branch:
        return upstream.fetch_branches([branch])
    return upstream.fetch(upstream.advertised, history=True)
