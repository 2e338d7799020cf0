"""Finds the tag, or the commit of a branch, that a fork stands on."""

from fork.core.bases import resolve
from fork.core.upstream import Upstream
from fork.git.log import commits
from fork.init.nearest import Distances
from fork.model.errors import BadInput
from fork.model.findings import Rule
from fork.model.lock import Base
from fork.model.tag_names import read_tag

MAX_AROUND_A_TAG = 2000


def nearest_tag(upstream: Upstream, distances: Distances) -> Base:
    tags = upstream.releases.matching(upstream.advertised) or list(upstream.advertised)
    upstream.fetch(tags)
    bases = [Base(tag, commit) for tag in tags if (commit := upstream.fetched(tag))]
    if not bases:
        hint = "Check the URL. To follow a branch instead: fork init --follow BRANCH"
        raise BadInput(Rule.UNKNOWN_TAG, "upstream has no tags", hint)
    nearest = [bases[place] for place in distances.nearest(bases)]
    head = upstream.repo.resolve("HEAD")
    past = {head} | upstream.local_ancestry.ancestors_among({b.commit for b in nearest}, head)
    usual = {name.tag for name in upstream.releases.family("", tags).releases}

    def rank(base: Base) -> tuple[object, ...]:
        """Among tags with one tree, such as a release, its last candidate, and `stable`."""
        name = read_tag(base.tag)
        order = (name.version, name.letter, name.serial) if name else ()
        return bool(name and name.is_final), base.commit in past, base.tag in usual, order

    best = resolve(upstream, max(nearest, key=rank).tag).base
    _require_a_shared_file(upstream, distances, best, "tag of upstream's")
    return best


def nearest_on_branch(upstream: Upstream, distances: Distances, branch: str) -> Base:
    """The merge base, unless a later commit is nearer, as after a sync that was squashed."""
    upstream.fetch_branches([branch])
    repo, tip = upstream.repo, upstream.tip(branch)
    if start := repo.merge_base("HEAD", tip):
        candidates = [start, *commits(repo, "--reverse", "--ancestry-path", f"{start}..{tip}")]
    else:
        candidates = commits(repo, tip)
    best = _nearest_commit(distances, candidates, branch)
    _require_a_shared_file(upstream, distances, best, f"commit of upstream's {branch}")
    upstream.remember_vouched(best.commit, branch)
    return best


def base_of_submodule(upstream: Upstream, commit: str) -> Base:
    """The release that the gitlink names, or else its commit."""
    tags = [
        tag for tag, oid in upstream.advertised.items() if oid == commit and not upstream.branch
    ]
    releases = [each.tag for each in upstream.releases.family("", upstream.advertised).releases]
    name = next((tag for tag in reversed(releases) if tag in tags), max(tags, default=commit))
    return resolve(upstream, name).base


def nearer_than_tag(upstream: Upstream, distances: Distances, tag: Base) -> Base | None:
    """A commit of the default branch that explains more of the fork's tree than the tag does."""
    repo, branch = upstream.repo, upstream.default_branch
    if branch not in upstream.branches:
        return None
    upstream.fetch_branches([branch])
    upstream.fetch_history(tag)
    tip, line = upstream.tip(branch), ("--first-parent", "--topo-order")
    later = commits(repo, *line, "--reverse", f"{tag.commit}..{tip}")[:MAX_AROUND_A_TAG]
    parting = repo.merge_base(tag.commit, tip)
    earlier = commits(repo, *line, f"-{MAX_AROUND_A_TAG}", parting) if parting else []
    candidates = [*filter(None, [tag.commit, repo.merge_base("HEAD", tip)]), *later, *earlier]
    best = _nearest_commit(distances, candidates, branch)
    return None if best.commit == tag.commit else best


def _nearest_commit(distances: Distances, candidates: list[str], branch: str) -> Base:
    """Of equals, the first."""
    bases = [Base("", commit, branch) for commit in candidates]
    return bases[distances.nearest(bases)[0]]


def _require_a_shared_file(upstream: Upstream, distances: Distances, best: Base, what: str) -> None:
    theirs = upstream.view(best)
    changes = theirs.changes_to(distances.ours).values()
    if sum(change.old is not None for change in changes) == theirs.count():
        hint = (
            "Check the URL, or name the base with --base. If upstream is in a folder here, add "
            "--take FROM:TO; if it is a submodule, --submodule PATH; if it is not here at all, "
            "--external or --overlay."
        )
        raise BadInput(Rule.UNKNOWN_TAG, f"no {what} shares a file with this fork", hint)
