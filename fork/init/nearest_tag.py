"""Finds the tag that a fork stands on from trees, since its ancestry may be gone."""

from fork.core.bases import resolve
from fork.core.upstream import Upstream
from fork.git.trees import Tree
from fork.model.errors import BadInput
from fork.model.findings import Rule
from fork.model.lock import Base
from fork.model.paths import FOLDER, Item

SHORTLIST = 16


def nearest_tag(upstream: Upstream, tree: Tree) -> Base:
    repo, releases = upstream.repo, upstream.releases
    tags = releases.ordered(upstream.advertised, final=False) or sorted(upstream.advertised)
    upstream.fetch(tags)
    bases = [resolve(upstream, tag).base for tag in tags if upstream.fetched(tag)]
    if not bases:
        raise BadInput(
            Rule.UNKNOWN_TAG, "upstream has no tags", "Check the URL. A base is always a tag."
        )

    # A look at the top two levels picks the few tags that are worth a full comparison.
    ours, finals = _outline(tree), set(releases.ordered(tags))
    likeness = {base: _likeness(ours, _outline(upstream.view(base))) for base in bases}
    shortlist = sorted(bases, key=likeness.__getitem__)[-SHORTLIST:]

    def rank(base: Base) -> tuple[int, bool, bool, int]:
        distance = len(upstream.view(base).changes_to(tree))
        return (
            -distance,
            base.tag in finals,
            repo.is_ancestor(base.commit, "HEAD"),
            bases.index(base),
        )

    best = max(shortlist, key=rank)
    theirs = upstream.view(best)
    if sum(change.old is not None for change in theirs.changes_to(tree).values()) == theirs.count():
        hint = (
            "Check the URL, or name the base with --tag. If the branch holds only the fork's "
            "files, add --overlay."
        )
        raise BadInput(Rule.UNKNOWN_TAG, "no tag of upstream's shares a file with this fork", hint)
    return best


def _outline(tree: Tree) -> set[tuple[str, Item]]:
    top = tree.listing()
    folders = [name for name, item in top.items() if item.mode == FOLDER]
    return {
        *top.items(),
        *((f"{f}/{name}", item) for f in folders for name, item in tree.listing(f).items()),
    }


def _likeness(ours: set[tuple[str, Item]], theirs: set[tuple[str, Item]]) -> float:
    return len(ours & theirs) / max(len(ours | theirs), 1)
