"""Whether a sync would go backwards."""

from contextlib import suppress

from fork.core.misnamed import by_history
from fork.core.newer import known_newer_than
from fork.core.tag_history import family_of, last_release_in
from fork.core.upstream import Upstream
from fork.git.network import Unreachable
from fork.model.lock import Base
from fork.model.releases import is_leap
from fork.model.tag_names import TagName, read_tag


def is_downgrade(upstream: Upstream, old: Base, new: Base) -> bool:
    """Both have their history here."""
    ancestry = upstream.local_ancestry
    if ancestry.reaches(new.commit, old.commit):
        return False
    if ancestry.reaches(old.commit, new.commit):
        return True
    if not (old.tag and new.tag):
        return _is_on_an_older_line(upstream, old, new)
    ours, theirs = read_tag(old.tag), read_tag(new.tag)
    if not (ours and theirs and theirs.prefix in upstream.releases.prefixes(ours)):
        return False
    ours, theirs = _placed(upstream, ours, theirs)
    if is_leap(ours, theirs) or is_leap(theirs, ours):
        later = filter(None, map(read_tag, known_newer_than(upstream, old)))
        return not any(name.major == theirs.major or name.tag == new.tag for name in later)
    if ours.version != theirs.version:
        return theirs.version < ours.version
    family = family_of(upstream, ours.tag)
    return ours.suffix == theirs.suffix and family.rank(theirs) < family.rank(ours)


def _placed(upstream: Upstream, ours: TagName, theirs: TagName) -> tuple[TagName, TagName]:
    """With the versions that history gives them."""
    with suppress(Unreachable):  # then the names are all that is known, as with --offline
        family = upstream.releases.family(ours.tag, upstream.advertised)
        suspects = [name for name in family.out_of_step() if name in (ours, theirs)]
        suspects += [ours] if theirs.version < ours.version else []
        placed = {name.tag: name for name in by_history(upstream, family, suspects).members}
        return placed.get(ours.tag, ours), placed.get(theirs.tag, theirs)
    return ours, theirs


def _is_on_an_older_line(upstream: Upstream, old: Base, new: Base) -> bool:
    """Neither contains the other, and one is no tag."""
    if new.branch and new.branch in (upstream.branch, upstream.default_branch):
        return False
    family = family_of(upstream, old.last_release)
    if not upstream.branch and any(name.tag == new.tag for name in family.releases):
        return new.tag not in known_newer_than(upstream, old)
    ours, theirs = (last_release_in(upstream, base, family) for base in (old, new))
    return ours is not None and (theirs is None or family.rank(theirs) < family.rank(ours))
