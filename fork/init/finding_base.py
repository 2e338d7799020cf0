"""Finds the tag, or the commit of a branch, that a fork stands on."""

from fork.core.bases import resolve
from fork.core.tag_history import family_of, last_release_in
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
    """The base, and any commit of the default branch that is nearer than the tag."""
    repo, branch = upstream.repo, upstream.default_branch
    if not distances.to(tag) or branch not in upstream.branches:
        return tag, None
    upstream.fetch_branches([branch])
    upstream.fetch_history(tag)
    shared = repo.merge_base("HEAD", upstream.tip(branch))
    merged = tag.commit if repo.is_ancestor(tag.commit, "HEAD") else None
    parts = distances.parts_differing

    def adopted(commit: str) -> tuple[Base, Base]:
        upstream.remember_vouched(commit, branch)
        base = with_last_tag(upstream, Base("", commit, branch))
        return base, base

    is_untagged = shared not in upstream.advertised.values()
    if shared and is_untagged and not (merged and repo.is_ancestor(shared, merged)):
        best = _nearest_commit(distances, [tag.commit, shared], branch, shared)
        if best.commit == shared and parts(best) != parts(tag):
            return adopted(shared)
    best = _nearest_commit(distances, _around(upstream, tag, branch), branch, merged)
    if parts(best) == parts(tag):
        return tag, None
    # Backports can make a commit look nearer. A copy of it has all that came before it, too.
    return adopted(best.commit) if not shared and parts(best) < parts(tag) else (tag, best)


def _around(upstream: Upstream, tag: Base, branch: str) -> list[str]:
    repo, tip, line = upstream.repo, upstream.tip(branch), ("--first-parent", "--topo-order")
    later = commits(repo, *line, "--reverse", f"{tag.commit}..{tip}")[:MAX_AROUND_A_TAG]
    parting = repo.merge_base(tag.commit, tip)
    earlier = commits(repo, *line, f"-{MAX_AROUND_A_TAG}", parting) if parting else []
    return [tag.commit, *later, *earlier]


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
