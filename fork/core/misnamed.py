"""Finds releases that upstream's history puts before a lower one, as it does a mistyped tag."""

import math
from collections import Counter

from fork.core.upstream import Upstream
from fork.git.ancestry import Ancestry
from fork.model.releases import Family
from fork.model.tag_names import TagName

_MAX_SUSPECTS = 6
_RECENT_LINES = 5  # a tag whose name is in step can only have been meant for one of these
_DEPTHS = (1, 50, 1000, None)


def by_history(
    upstream: Upstream, family: Family, suspects: list[TagName], *, may_fetch: bool = True
) -> Family:
    """The family, with those of the suspects moved that are misnamed."""
    releases, places = family.releases if suspects else [], dict[str, TagName]()
    names = [name for name in releases if name in suspects]
    for name in {*names[:1], *names[-_MAX_SUSPECTS:]}:
        ancestry, place = upstream.local_ancestry, None
        if may_fetch and not upstream.repo.offline:
            ends = _line_ends(_lower(upstream, family, name, releases))
            if name in family.out_of_step():
                ancestry = upstream.ancestry(tags=[each.tag for each in (name, *ends)])
                place = _on_an_older_line(upstream, family, name, ancestry)
            elif not successors(upstream, family, name, releases, ancestry):
                ancestry = _history_since(upstream, name, ends[-_RECENT_LINES:])
        if place := next(iter(successors(upstream, family, name, releases, ancestry)), place):
            places[name.tag] = place
    return family.moved(places) if places else family


def successors(
    upstream: Upstream, family: Family, name: TagName, among: list[TagName], ancestry: Ancestry
) -> list[TagName]:
    """Those that descend from it, though their names are lower. `among` is in order."""
    lower, start = _lower(upstream, family, name, among), upstream.advertised[name.tag]
    commits = [upstream.advertised[each.tag] for each in lower]
    times = ancestry.times([start, *commits])
    # Older commits are left out, or all of history would be read. But a clock may have been wrong.
    recent = [commit for commit in commits if times.get(commit, -1) >= times.get(start, 0)]
    later = ancestry.descendants_among({*recent, *commits[-1:]}, start)
    return [each for each, commit in zip(lower, commits, strict=True) if commit in later]


def _lower(
    upstream: Upstream, family: Family, name: TagName, among: list[TagName]
) -> list[TagName]:
    """Less floating tags, and a second numbering, as v0.35.0 is for v2.35.0."""
    commits, rank = upstream.advertised, family.rank(name)
    highest = {commits[each.tag]: each for each in family.releases}
    doubled = Counter(each.major for each in among if highest[commits[each.tag]].major > each.major)
    return [
        each
        for each in among
        if family.rank(highest[commits[each.tag]]) < rank
        and (each.version < name.version or (each.suffix == name.suffix and each.serial))
        and (each.major == name.major or doubled[each.major] < 2)
        and not each.abbreviates(name)
    ]


def _line_ends(names: list[TagName]) -> list[TagName]:
    """The last 1.4.x, the last 1.5.x, and so on."""
    return list({(name.major, name.version.minor): name for name in names}.values())


def _on_an_older_line(
    upstream: Upstream, family: Family, name: TagName, ancestry: Ancestry
) -> TagName | None:
    """What follows 1.4.7, for a 1.7.8 that continues it, and so knows nothing of 1.5 and 1.6."""
    if name.version.micro < 2:
        return None
    commits, start = upstream.advertised, upstream.advertised[name.tag]
    lower = [each for each in family.releases if each.version < name.version]
    past = {start} | ancestry.ancestors_among({commits[each.tag] for each in lower}, start)
    last = next((each for each in reversed(lower) if commits[each.tag] in past), None)
    if not last or last.version.micro + (commits[last.tag] != start) != name.version.micro:
        return None
    line = last.version.release[:2]
    if not any(line < each.version.release[:2] for each in lower):
        return None
    return next(each for each in lower if each.version > last.version)


def _history_since(upstream: Upstream, name: TagName, others: list[TagName]) -> Ancestry:
    """Enough to show which of the others descend from it. Most are older, and need no past."""
    commits, start = upstream.advertised, upstream.advertised[name.tag]

    def open_in(ancestry: Ancestry, names: list[TagName]) -> list[TagName]:
        times = ancestry.times([start, *(commits[each.tag] for each in names)])
        return [e for e in names if times.get(commits[e.tag], math.inf) >= times.get(start, 0)]

    local = upstream.local_ancestry
    others = open_in(local, others)
    tips = {start, *(commits[each.tag] for each in others)}
    if not others or (len(local.times(tips)) == len(tips) and not local.is_cut_since(tips, start)):
        return local
    from fork.git.graph import CommitGraph

    # Not upstream's own, since a depth would cut what that has fetched.
    graph = CommitGraph(upstream.repo, upstream.url, upstream.progress)
    wanted = [name, *others]
    for depth in _DEPTHS:
        graph.fetch([f"refs/tags/{each.tag}" for each in wanted], depth)
        wanted = open_in(graph.ancestry, others)
        tips = {commits[each.tag] for each in wanted}
        if not (tips and graph.is_cut_off and graph.ancestry.is_cut_since(tips, start)):
            break
    return graph.ancestry
