"""The commits of a pull request or a range, as one change from a start to an end."""

from typing import NamedTuple

from fork.criteria.history.landing import UpstreamsPullRefs
from fork.findings import BadInput, CannotTell, Rule
from fork.git.log import commits, logged
from fork.upstream.history import ONLINE
from fork.upstream.protocol import Upstream


class Span(NamedTuple):
    label: str
    start: str
    end: str


def span_of_request(upstream: Upstream, number: str, base: str) -> Span:
    """From where it left the branch that it is for, to its head. `base` is the fork's."""
    repo, history, label = upstream.repo, upstream.history, f"pull request {number}"
    refs = UpstreamsPullRefs(upstream)
    refs.fetch([number], with_merges=True)
    if (head := refs.head(number)) is None:
        if repo.offline:
            raise CannotTell(Rule.TAG_NOT_FETCHED, f"{label} has not been fetched", ONLINE)
        hint = "Check the number. If its forge has no refs for requests, give the range: A..B"
        raise BadInput(Rule.UNKNOWN_REVISION, f"upstream has no {label}", hint)
    branches = {history.branch, history.default_branch} & history.branches.keys() or {
        *history.branches
    }
    history.fetch_branches(sorted(filter(None, branches)))
    targets = [history.tip(name) for name in branches if name]
    # A forge's trial merge names the very branch that the request is for.
    if (trial := refs.trial_merge(number)) and repo.commit(trial).parents[1:] == (head,):
        targets = [repo.commit(trial).parents[0]]
    for place, target in enumerate(targets):
        if repo.is_ancestor(head, target):  # it was merged, so it counts from before that
            later = logged(repo, [target, f"^{head}"], "--ancestry-path", "--merges")
            targets[place] = next((x.parents[0] for x in later if head in x.parents[1:]), target)
    known = [*targets, *([] if repo.is_ancestor(head, base) else [base])]
    start = repo.nearest_shared(head, known)
    if start is None or not commits(repo, "-1", f"{start}..{head}"):
        hint = "Give its commits as a range: A..B"
        raise CannotTell(Rule.UNKNOWN_REVISION, f"nothing shows where {label} begins", hint)
    return Span(label, start, head)
