"""Whether a sync would go backwards."""

from fork.core.newer import known_newer_than
from fork.core.tag_history import family_of, last_release_in
from fork.core.upstream import Upstream
from fork.model.lock import Base
from fork.model.releases import is_leap
from fork.model.tag_names import read_tag


def is_downgrade(upstream: Upstream, old: Base, new: Base) -> bool:
    """Both have their history here."""
    ancestry = upstream.local_ancestry
    if new.commit != old.commit and ancestry.reaches(old.commit, new.commit):
        return True
    if not (old.tag and new.tag) and not ancestry.reaches(new.commit, old.commit):
        return _is_on_an_older_line(upstream, old, new)
    ours, theirs = read_tag(old.last_release), read_tag(new.tag)
    if not (ours and theirs and theirs.prefix in upstream.releases.prefixes(ours)):
        return False
    if is_leap(ours, theirs) or is_leap(theirs, ours):
        is_onward = ancestry.reaches(new.commit, old.commit)
        later = [] if is_onward else filter(None, map(read_tag, known_newer_than(upstream, old)))
        return not (is_onward or any(name.major == theirs.major for name in later))
    if ours.version != theirs.version:
        return theirs.version < ours.version
    family = family_of(upstream, ours.tag)
    is_comparable = ours.suffix == theirs.suffix and not ancestry.reaches(new.commit, old.commit)
    return is_comparable and family.rank(theirs) < family.rank(ours)


def _is_on_an_older_line(upstream: Upstream, old: Base, new: Base) -> bool:
    """Neither contains the other, and one is no tag."""
    if new.branch and new.branch in (upstream.branch, upstream.default_branch):
        return False
    family = family_of(upstream, old.last_release)
    if not upstream.branch and any(name.tag == new.tag for name in family.releases):
        return new.tag not in known_newer_than(upstream, old)
    ours, theirs = (last_release_in(upstream, base, family) for base in (old, new))
    return ours is not None and (theirs is None or family.rank(theirs) < family.rank(ours))
