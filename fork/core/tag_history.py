"""What upstream's history says of its tags, where their names do not tell."""

from fork.core.misnamed import successors
from fork.core.upstream import Upstream
from fork.model.lock import Base
from fork.model.releases import Family, is_leap
from fork.model.tag_names import TagName


def family_of(upstream: Upstream, tag: str) -> Family:
    """With what history shows of letters and suffixes."""
    family = upstream.releases.family(tag, upstream.advertised)

    def is_before_plain(pair: tuple[str, str]) -> bool:
        plain, marked = (upstream.advertised[each] for each in pair)
        return plain != marked and upstream.ancestry(tags=pair).reaches(plain, marked)

    if (pair := family.suffix_pair) and is_before_plain(pair):
        family = upstream.releases.family(tag, upstream.advertised, is_prerelease=True)
    if (pair := family.build_pair) and is_before_plain(pair):
        family = family.without_builds()
    if pair := family.letter_pair:
        return family._replace(letters_follow=not is_before_plain(pair))
    return family


def last_release_in(upstream: Upstream, base: Base, family: Family) -> TagName | None:
    """The highest that is the base's commit or an ancestor of it, unless a lower one followed."""
    commits = {name: upstream.advertised[name.tag] for name in family.releases}
    ancestry = upstream.ancestry(base)
    past = ancestry.ancestors_among(set(commits.values()), base.commit)
    held = [name for name, commit in commits.items() if commit in past or commit == base.commit]
    while held and (later := successors(upstream, family, held[-1], held, ancestry)):
        held = later
    return held[-1] if held else None


def begun_after(upstream: Upstream, base: Base, names: list[TagName]) -> list[TagName]:
    """Those that descend from the base, or were made since on another line."""
    commits = {name: upstream.advertised[name.tag] for name in names}
    past = upstream.local_ancestry.ancestors_among(set(commits.values()), base.commit)
    if not (names := [name for name in names if commits[name] not in past]):
        return []
    ancestry = upstream.ancestry(base, tags=[name.tag for name in names])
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


def is_renumbered(upstream: Upstream, base: Base, lower: TagName) -> bool:
    """Whether numbers as low as these came after the base's far higher ones."""
    eras = family_of(upstream, base.tag).eras()
    firsts = [era[0] for era in eras if not (is_leap(era[-1], lower) or is_leap(lower, era[0]))]
    return bool(begun_after(upstream, base, firsts))
