"""What upstream's history says of its tags, where their names do not tell, or mislead."""

import math
from collections import Counter

from fork.git.log import Ancestry
from fork.git.scratch import CommitGraph
from fork.lock import Base
from fork.upstream.families import Family, is_leap
from fork.upstream.history import History
from fork.upstream.tag_names import TagName

_MAX_SUSPECTS = 6
_RECENT_LINES = 5  # a tag whose name is in step can only have been meant for one of these
_DEPTHS = (1, 50, 1000, None)


def family_of(history: History, tag: str) -> Family:
    """With what history shows of letters and suffixes."""
    family = history.releases.family(tag, history.advertised)

    def is_before_plain(pair: tuple[str, str]) -> bool:
        plain, marked = (history.advertised[each] for each in pair)
        return plain != marked and history.ancestry(tags=pair).reaches(plain, marked)

    if (pair := family.suffix_pair) and is_before_plain(pair):
        family = history.releases.family(tag, history.advertised, is_prerelease=True)
    if (pair := family.build_pair) and is_before_plain(pair):
        family = family.without_builds()
    if pair := family.letter_pair:
        return family._replace(letters_follow=not is_before_plain(pair))
    return family


def last_release_in(history: History, base: Base, family: Family) -> TagName | None:
    """The highest that is the base's commit or an ancestor of it, unless a lower one followed."""
    commits = {name: history.advertised[name.tag] for name in family.releases}
    ancestry = history.ancestry(base)
    past = ancestry.ancestors_among(set(commits.values()), base.commit)
    held = [name for name, commit in commits.items() if commit in past or commit == base.commit]
    while held and (later := successors(history, family, held[-1], held, ancestry)):
        held = later
    return held[-1] if held else None


def begun_after(history: History, base: Base, names: list[TagName]) -> list[TagName]:
    """Those that descend from the base, or were made since on another line."""
    commits = {name: history.advertised[name.tag] for name in names}
    past = history.local_ancestry.ancestors_among(set(commits.values()), base.commit)
    if not (names := [name for name in names if commits[name] not in past]):
        return []
    ancestry = history.ancestry(base, tags=[name.tag for name in names])
    times = ancestry.times([base.commit, *commits.values()])
    return [
        name
        for name in names
        if commits[name] in times  # a tag can name a tree or a blob
        and (
            ancestry.reaches(commits[name], base.commit)
            or (
                times[commits[name]] >= times.get(base.commit, 0)
                and not ancestry.reaches(base.commit, commits[name])
            )
        )
    ]


def is_renumbered(history: History, base: Base, lower: TagName) -> bool:
    """Whether numbers as low as these came after the base's far higher ones."""
    eras = family_of(history, base.tag).eras()
    firsts = [era[0] for era in eras if not (is_leap(era[-1], lower) or is_leap(lower, era[0]))]
    return bool(begun_after(history, base, firsts))


def by_history(
    history: History, family: Family, suspects: list[TagName], *, may_fetch: bool = True
) -> Family:
    """The family, with those of the suspects moved that are misnamed."""
    releases, places = family.releases if suspects else [], dict[str, TagName]()
    names = [name for name in releases if name in suspects]
    for name in {*names[:1], *names[-_MAX_SUSPECTS:]}:
        ancestry, place = history.local_ancestry, None
        if may_fetch and not history.repo.offline:
            ends = _line_ends(_lower(history, family, name, releases))
            if name in family.out_of_step():
                ancestry = history.ancestry(tags=[each.tag for each in (name, *ends)])
                place = _on_an_older_line(history, family, name, ancestry)
            elif not successors(history, family, name, releases, ancestry):
                ancestry = _history_since(history, name, ends[-_RECENT_LINES:])
        if place := next(iter(successors(history, family, name, releases, ancestry)), place):
            places[name.tag] = place
    return family.moved(places) if places else family


def successors(
    history: History, family: Family, name: TagName, among: list[TagName], ancestry: Ancestry
) -> list[TagName]:
    """Those that descend from it, though their names are lower. `among` is in order."""
    lower, start = _lower(history, family, name, among), history.advertised[name.tag]
    commits = [history.advertised[each.tag] for each in lower]
    times = ancestry.times([start, *commits])
    # Older commits are left out, or all of history would be read. But a clock may have been wrong.
    recent = [commit for commit in commits if times.get(commit, -1) >= times.get(start, 0)]
    later = ancestry.descendants_among({*recent, *commits[-1:]}, start)
    return [each for each, commit in zip(lower, commits, strict=True) if commit in later]


def _lower(history: History, family: Family, name: TagName, among: list[TagName]) -> list[TagName]:
    """Less floating tags, and a second numbering, as v0.35.0 is for v2.35.0."""
    commits, rank = history.advertised, family.rank(name)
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
    history: History, family: Family, name: TagName, ancestry: Ancestry
) -> TagName | None:
    """What follows 1.4.7, for a 1.7.8 that continues it, and so knows nothing of 1.5 and 1.6."""
    if name.version.micro < 2:
        return None
    commits, start = history.advertised, history.advertised[name.tag]
    lower = [each for each in family.releases if each.version < name.version]
    past = {start} | ancestry.ancestors_among({commits[each.tag] for each in lower}, start)
    last = next((each for each in reversed(lower) if commits[each.tag] in past), None)
    if not last or last.version.micro + (commits[last.tag] != start) != name.version.micro:
        return None
    line = last.version.release[:2]
    if not any(line < each.version.release[:2] for each in lower):
        return None
    return next(each for each in lower if each.version > last.version)


def _history_since(history: History, name: TagName, others: list[TagName]) -> Ancestry:
    """Enough to show which of the others descend from it. Most are older, and need no past."""
    commits, start = history.advertised, history.advertised[name.tag]

    def open_in(ancestry: Ancestry, names: list[TagName]) -> list[TagName]:
        times = ancestry.times([start, *(commits[each.tag] for each in names)])
        return [e for e in names if times.get(commits[e.tag], math.inf) >= times.get(start, 0)]

    local = history.local_ancestry
    others = open_in(local, others)
    tips = {start, *(commits[each.tag] for each in others)}
    if not others or (len(local.times(tips)) == len(tips) and not local.is_cut_since(tips, start)):
        return local
    # Not upstream's own, since a depth would cut what that has fetched.
    graph = CommitGraph(history.repo, history.url, history.progress)
    wanted = [name, *others]
    for depth in _DEPTHS:
        graph.fetch([f"refs/tags/{each.tag}" for each in wanted], depth)
        wanted = open_in(graph.ancestry, others)
        tips = {commits[each.tag] for each in wanted}
        if not (tips and graph.is_cut_off and graph.ancestry.is_cut_since(tips, start)):
            break
    return graph.ancestry
