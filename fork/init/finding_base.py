"""Finds the tag, or the commit of a branch, that a fork stands on."""

from fork.core.bases import resolve
from fork.core.tag_history import family_of, last_release_in
from fork.core.upstream import Upstream
from fork.core.vouching import find_base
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
    past = _in_heads_past(upstream, bases)
    last = upstream.local_ancestry.latest_among(past)
    nearest = distances.nearest(bases, [base for base in bases if base.commit in last])
    best = resolve(upstream, _best_named(upstream, nearest, past)).base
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
    best = _nearest_commit(distances, candidates, branch, start)
    _require_a_shared_file(upstream, distances, best, f"commit of upstream's {branch}")
    upstream.remember_vouched(best.commit, branch)
    return best


def base_of_submodule(upstream: Upstream, commit: str) -> Base:
    """The release that the gitlink names, or else its commit."""
    tags = [Base(tag, oid) for tag, oid in upstream.advertised.items() if oid == commit]
    name = _best_named(upstream, tags, set()) if tags and not upstream.branch else commit
    return resolve(upstream, name).base


def with_last_tag(upstream: Upstream, base: Base) -> Base:
    """A commit between releases, for a fork that follows tags."""
    last = last_release_in(upstream, base, family_of(upstream, ""))
    return base._replace(last_tag=last.tag) if last else base


def between_tags(upstream: Upstream, distances: Distances, tag: Base) -> tuple[Base, Base | None]:
    """The base, which may be an untagged commit; and a nearer one that backports may explain."""
    if not distances.to(tag):
        return tag, None
    nearer = _nearer_than_tag(upstream, distances, tag)
    if shared := upstream.local_ancestry.last_shared("HEAD", upstream.fetched_tips()):
        merged = Base("", shared)
        is_tagged = shared in upstream.advertised.values()
        is_base = not is_tagged and tag not in distances.nearest([tag, merged], [merged])
        commit = shared if is_base else None
    else:  # a copy, which must hold all that upstream did up to that commit
        parts = distances.parts_differing
        commit = nearer.commit if nearer and parts(nearer) < parts(tag) else None
    if commit:
        return with_last_tag(upstream, find_base(upstream, commit)), None
    return tag, nearer


def _nearer_than_tag(upstream: Upstream, distances: Distances, tag: Base) -> Base | None:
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
    merged = tag.commit if repo.is_ancestor(tag.commit, "HEAD") else None
    best = _nearest_commit(distances, candidates, branch, merged)
    return None if distances.parts_differing(best) == distances.parts_differing(tag) else best


def _nearest_commit(
    distances: Distances, candidates: list[str], branch: str, merged: str | None
) -> Base:
    """Of equals, the first."""
    bases = [Base("", commit, branch) for commit in candidates]
    return distances.nearest(bases, [Base("", merged, branch)] if merged else [])[0]


def _in_heads_past(upstream: Upstream, bases: list[Base]) -> set[str]:
    head, commits = upstream.repo.resolve("HEAD"), {base.commit for base in bases}
    return ({head} & commits) | upstream.local_ancestry.ancestors_among(commits, head)


def _best_named(upstream: Upstream, bases: list[Base], past: set[str]) -> str:
    """Among tags with one tree, such as a release, its last candidate, v1.5 and `stable`."""
    family = upstream.releases.family("", upstream.advertised)
    usual, odd = {name.tag for name in family.releases}, family.out_of_step()
    finals = [name for base in bases if (name := read_tag(base.tag)) and name.is_final]

    def rank(base: Base) -> tuple[object, ...]:
        name = read_tag(base.tag)
        is_full = name is not None and name in finals and not any(map(name.abbreviates, finals))
        order = (name.version, name.letter, name.serial) if name else ()
        return is_full, base.commit in past, base.tag in usual, name not in odd, order

    return max(bases, key=rank).tag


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
