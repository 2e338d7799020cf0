"""The commits of a pull request or a range, as one change from a start to an end."""

from typing import NamedTuple

from fork.commands import Command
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
    merged = repo.commit(trial).parents if (trial := refs.trial_merge(number)) else ()
    is_named = merged[1:] == (head,)
    targets = [merged[0]] if is_named else targets
    for place, target in enumerate(targets):
        if repo.is_ancestor(head, target):  # it was merged, so it counts from before that
            later = logged(repo, [target, f"^{head}"], "--ancestry-path", "--merges")
            targets[place] = next((x.parents[0] for x in later if head in x.parents[1:]), target)
    known = [*targets, *([] if repo.is_ancestor(head, base) else [base])]
    start = repo.nearest_shared(head, known)
    if start is None or not commits(repo, "-1", f"{start}..{head}"):
        hint = "Give its commits as a range: A..B"
        raise CannotTell(Rule.UNKNOWN_REVISION, f"nothing shows where {label} begins", hint)
    if not (is_named or any(repo.is_ancestor(head, history.tip(x)) for x in branches if x)):
        _require_no_other_target(upstream, Span(label, start, head), number)
    return Span(label, start, head)


def _require_no_other_target(upstream: Upstream, span: Span, number: str) -> None:
    """Its first commits may be a release branch's, or just as well its own on an older branch."""
    repo, history, (label, start, head) = upstream.repo, upstream.history, span
    if len(commits(repo, "-2", f"{start}..{head}")) < 2:
        return
    history.fetch_branches(sorted(history.branches))
    others = set(history.branches.values())
    others -= {head, *history.local_ancestry.descendants_among(others, head)}
    if (later := repo.nearest_shared(head, [start, *others])) != start:
        ranges = [f"`{Command('patches add')} {x[:12]}..{head[:12]}`" for x in (later or "", start)]
        message = f"another branch of upstream's has the first commits of {label}"
        hint = (
            f"If it is for that branch: {ranges[0]}. If not: {ranges[1]}. Add --until pr:{number}."
        )
        raise CannotTell(Rule.UNKNOWN_REVISION, message, hint)
