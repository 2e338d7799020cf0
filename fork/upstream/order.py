"""The one order of releases: by the names of upstream's tags, held against its history."""

from contextlib import suppress
from typing import NamedTuple

from fork.commands import Command
from fork.findings import BadInput, CannotTell, Refused, Rule
from fork.git.network import Unreachable
from fork.lock import Base
from fork.upstream.families import Family, is_leap, pattern_for, possible_successors
from fork.upstream.history import History
from fork.upstream.tag_history import begun_after, by_history, family_of, last_release_in
from fork.upstream.tag_names import TagName, read_tag

_DAY = 86_400


class Unordered(CannotTell):
    """What is newer than the base cannot be told."""


class Behind(NamedTuple):
    branch: str
    tip: str
    commits: int
    days: int  # between the base's commit and the tip's

    @property
    def newer(self) -> list[str]:
        return [self.tip] if self.commits else []


def newer_than(history: History, base: Base) -> list[str]:
    """Names to sync to, oldest first: releases, or the tip of the branch that is followed."""
    if history.branch:
        return behind(history, base).newer
    family = family_of(history, base.last_release)
    newer = _newer(history, base, family)
    if not newer and not history.repo.offline:
        _require_certainty(history, base, family)
    return _held_against_history(history, base, family, newer)


def known_newer_than(history: History, base: Base) -> list[str]:
    """For a look ahead, which claims nothing by finding nothing, and fetches nothing to be sure."""
    if history.branch:
        try:
            return behind(history, base).newer
        except Unordered:
            return []
    family = family_of(history, base.last_release)
    family = by_history(history, family, _suspects(family), may_fetch=False)
    return [name.tag for name in _newer(history, base, family)]


def last_of(history: History, family: Family) -> str:
    """`latest` with no base to go by. Higher numbers may be a scheme that upstream has left."""
    start = family.eras()[0][-1]
    base, family = Base(start.tag, history.advertised[start.tag]), family._replace(model=start)
    newer = _held_against_history(history, base, family, _newer(history, base, family))
    return newer[-1] if newer else start.tag


def latest_of_all(history: History) -> str | None:
    if not (family := family_of(history, "")).releases:
        return None
    tag = last_of(history, family)
    if not history.repo.offline:
        _require_certainty(history, Base(tag, history.advertised[tag]), family_of(history, tag))
    return tag


def latest_release(history: History, old: Base) -> str:
    if not history.releases.family(old.last_release, history.advertised).releases:
        message = "upstream has no tag that reads as a final release, so none is the latest"
        hint = (
            f'Set upstream.tags in {history.places.config} to a pattern such as "v*", or name the '
            "tag, or set upstream.branch."
        )
        raise BadInput(Rule.UNKNOWN_TAG, message, hint)
    return next(reversed(newer_than(history, old)), old.tag)


def likely_latest(history: History, base: Base) -> str:
    """By name alone, and so only a guess at what is worth fetching."""
    if history.branch or not base.tag:
        return ""
    family = history.releases.family(base.tag, history.advertised)
    return "".join(name.tag for name in family.releases[-1:])


def later_by_name(history: History, base: Base) -> list[str]:
    """Oldest first."""
    family = history.releases.family(base.last_release, history.advertised)
    return [
        name.tag
        for name in family.releases
        if family.model and family.rank(name) > family.rank(family.model)
    ]


def older_than(history: History, base: Base) -> list[str]:
    """By name alone, and newest first."""
    if not base.tag:
        return []
    family = history.releases.family(base.tag, history.advertised)
    return [
        name.tag
        for name in reversed(family.releases)
        if family.model and family.rank(name) < family.rank(family.model)
    ]


def behind(history: History, base: Base) -> Behind:
    branch = history.branch or ""
    tip = history.tip(branch)
    if tip == base.commit:
        return Behind(branch, tip, 0, 0)
    ancestry = history.ancestry(base, branch=branch)
    times = ancestry.times([tip, base.commit])
    if base.branch == branch and not ancestry.reaches(tip, base.commit):
        raise Unordered.of(rewritten(history, base).findings)
    days = max(0, times[tip] - times.get(base.commit, times[tip])) // _DAY
    return Behind(branch, tip, ancestry.commits_since(tip, base.commit), days)


def rewritten(history: History, base: Base) -> Refused:
    if history.branch:
        history.tip(history.branch)  # one that was renamed stops here
    message = (
        f"names {base.name}, which upstream's {base.branch or 'history'} does not reach: "
        "upstream has rewritten it, or the lock was edited"
    )
    hint = f"Find out which. To follow a rewrite: {Command('sync latest --accept-rewrite')}"
    return Refused(Rule.BRANCH_REWRITTEN, message, hint, history.places.lock)


def _newer(history: History, base: Base, family: Family) -> list[TagName]:
    if not family.model:
        return _later_in_history(history, base, family)
    newer = _after_model(history, base, family, family.model)
    return newer if base.tag else _beyond_commit(history, base, family, newer)


def _held_against_history(
    history: History, base: Base, family: Family, newer: list[TagName]
) -> list[str]:
    """The names' answer stands only if no lower release followed its highest."""
    highest = newer[-1] if newer else family.model
    suspects = [
        name for name in _suspects(family) if not base.tag or name in (*newer, family.model)
    ]
    # The daily `status` of a fork that is up to date should need no fetch.
    is_routine = (
        not newer and history.repo.is_shallow and highest and family.is_next_in_line(highest)
    )
    suspects += [highest] if highest else []
    placed = by_history(history, family, suspects, may_fetch=not is_routine)
    if not placed.misplaced:
        return [name.tag for name in newer]
    tags = [name.tag for name in _newer(history, base, placed)]
    if highest and highest.tag in placed.misplaced and (newer or base.tag):
        order = [name.tag for name in placed.releases]
        follower = next(t for t in order[order.index(highest.tag) :] if t not in placed.misplaced)
        message = (
            f"cannot tell which release is the latest: {highest.tag} has the highest name, but "
            f"upstream's history puts it before {follower}"
        )
        hint = (
            f"Name the one that you want, such as `{Command('sync', (tags or order)[-1])}`. "
            "Or say which tags are releases with upstream.tags."
        )
        raise Unordered(Rule.TAGS_UNORDERED, message, hint, history.places.config)
    return tags


def _suspects(family: Family) -> list[TagName]:
    model = family.model
    return [n for n in family.out_of_step() if not model or family.rank(n) >= family.rank(model)]


def _beyond_commit(
    history: History, base: Base, family: Family, names: list[TagName]
) -> list[TagName]:
    """Less the releases that the commit has passed, and any below those."""
    passed = [last_release_in(history, base, family)] if names else []
    if names and (history.repo.offline or base.branch == history.default_branch):
        # A release on its own branch is no ancestor of the trunk, which is past it all the same.
        passed += set(names) - set(begun_after(history, base, names))
    floor = max((family.rank(name) for name in passed if name), default=None)
    return [
        name
        for name in names
        if not floor or family.rank(name) > floor or history.advertised[name.tag] == base.commit
    ]


def _after_model(history: History, base: Base, family: Family, model: TagName) -> list[TagName]:
    commits, found = history.advertised, list[TagName]()
    own = [model]
    for era in family.eras():
        if is_leap(era[-1], model):
            continue
        if not is_leap(own[-1], era[0]):
            own = sorted([*era, model], key=family.rank)
        elif not _follows(history, base, era[0], own):
            era = _in_step(history, base, era)
        found += [name for name in era if family.rank(name) > family.rank(model)]
    if not found:
        return []
    past = history.ancestry(base).ancestors_among({commits[n.tag] for n in found}, base.commit)
    return [name for name in found if commits[name.tag] not in past]


def _follows(history: History, base: Base, first: TagName, own: list[TagName]) -> bool:
    """Whether a run of far higher numbers began after the base's own, and took over from it."""
    ends = [name.tag for name in (own[0], own[-1]) if name.tag in history.advertised]
    oldest, newest = (history.advertised.get(name.tag, base.commit) for name in (own[0], own[-1]))
    start = history.advertised[first.tag]
    if history.local_ancestry.reaches(base.commit, start):
        return False
    ancestry = history.ancestry(base, tags=[first.tag, *ends])
    if ancestry.reaches(newest, start):
        return False
    times = ancestry.times([start, oldest])
    return ancestry.reaches(start, oldest) or times.get(start, -1) >= times.get(oldest, 0)


def _in_step(history: History, base: Base, era: list[TagName]) -> list[TagName]:
    """What is newer in a numbering that ran beside the base's, as 21.12 did beside 3.21.12."""
    commits = [history.advertised[name.tag] for name in era]
    if not era[0].is_usual_version:
        return []
    if base.commit in commits:
        return era[len(commits) - commits[::-1].index(base.commit) :]
    later = begun_after(history, base, era)
    ancestry = history.ancestry(base, tags=[name.tag for name in later])
    return [name for name in later if ancestry.reaches(history.advertised[name.tag], base.commit)]


def _later_in_history(history: History, base: Base, family: Family) -> list[TagName]:
    """For a base whose name gives no place among the releases."""
    if not (names := family.releases):
        return []
    last = last_release_in(history, base, family)
    start = names.index(last) + (history.advertised[last.tag] != base.commit) if last else 0
    return begun_after(history, base, names[start:])


def _require_certainty(history: History, base: Base, family: Family) -> None:
    """That no release is newer is a claim, and upstream may have changed its way of naming them."""
    model, has_patterns = family.model, bool(history.releases.patterns)
    if not family.releases:
        which = "that upstream.tags matches" if has_patterns else "of upstream's"
        raise _unordered(history, base, f"no tag {which} reads as a final release", None)
    if model is None:
        if base.tag and not has_patterns:
            raise _unordered(
                history, base, "it is not named as the releases are", family.members[-1]
            )
        return
    others = sorted(() if has_patterns else family.others, key=family.rank)
    others = [name for name in others if name.is_final]
    plain = [name for name in others if name.prefix == model.prefix and not name.suffix]
    if model.suffix and plain and (last := plain[-1]).version > model.version:
        commit = history.advertised[last.tag]
        if not history.ancestry(base).reaches(base.commit, commit):
            raise _unordered(history, base, f"{last.tag} is higher, but has no suffix", last)
    suspects = [era[0] for era in family.eras() if is_leap(era[-1], model)]
    suspects += possible_successors(model, others)
    for name in begun_after(history, base, suspects):
        if history.advertised[name.tag] != base.commit:
            raise _unordered(history, base, f"{name.tag} came later, and is named otherwise", name)


def _unordered(history: History, base: Base, why: str, like: TagName | None) -> Unordered:
    message = f"cannot tell whether upstream has a release after {base.name}: {why}"
    examples = [name for name in (like, read_tag(base.last_release)) if name]
    patterns = " or ".join(
        dict.fromkeys(f'"{pattern_for(name, examples[-1])}"' for name in examples)
    )
    patterns = patterns or '"v*"'
    hint = (
        f"Say which tags are releases with upstream.tags, such as {patterns}. Or "
        f"name the one that you want (`{Command('sync TAG')}`), or set upstream.branch."
    )
    return Unordered(Rule.TAGS_UNORDERED, message, hint, history.places.config)


def is_downgrade(history: History, old: Base, new: Base) -> bool:
    """Both have their history here."""
    ancestry = history.local_ancestry
    if ancestry.reaches(new.commit, old.commit):
        return False
    if ancestry.reaches(old.commit, new.commit):
        return True
    if not (old.tag and new.tag):
        return _is_on_an_older_line(history, old, new)
    ours, theirs = read_tag(old.tag), read_tag(new.tag)
    if not (ours and theirs and theirs.prefix in history.releases.prefixes(ours)):
        return False
    ours, theirs = _placed(history, ours, theirs)
    if is_leap(ours, theirs) or is_leap(theirs, ours):
        later = filter(None, map(read_tag, known_newer_than(history, old)))
        return not any(name.major == theirs.major or name.tag == new.tag for name in later)
    if ours.version != theirs.version:
        return theirs.version < ours.version
    return ours.suffix == theirs.suffix and not is_at_least(
        family_of(history, ours.tag), theirs, ours
    )


def _placed(history: History, ours: TagName, theirs: TagName) -> tuple[TagName, TagName]:
    """With the versions that history gives them."""
    with suppress(Unreachable):  # then the names are all that is known, as with --offline
        family = history.releases.family(ours.tag, history.advertised)
        suspects = [name for name in family.out_of_step() if name in (ours, theirs)]
        suspects += [ours] if theirs.version < ours.version else []
        placed = {name.tag: name for name in by_history(history, family, suspects).members}
        return placed.get(ours.tag, ours), placed.get(theirs.tag, theirs)
    return ours, theirs


def _is_on_an_older_line(history: History, old: Base, new: Base) -> bool:
    """Neither contains the other, and one is no tag."""
    if new.branch and new.branch in (history.branch, history.default_branch):
        return False
    family = family_of(history, old.last_release)
    if not history.branch and any(name.tag == new.tag for name in family.releases):
        return new.tag not in known_newer_than(history, old)
    ours, theirs = (last_release_in(history, base, family) for base in (old, new))
    return ours is not None and (theirs is None or family.rank(theirs) < family.rank(ours))


def is_at_least(family: Family, name: TagName, wanted: TagName) -> bool:
    """The one comparison of two names, for a downgrade and for a `release:` criterion."""
    if name.suffix != wanted.suffix and not wanted.serial:
        name = name._replace(suffix=wanted.suffix)  # 1.2.0+build3 is 1.2.0
    elif name.suffix != wanted.suffix:
        return name.version > wanted.version
    return family.rank(name) >= family.rank(wanted)
