"""`release:VERSION`: whether the base is that release, or a later one."""

from contextlib import suppress

from fork.git.network import Unreachable
from fork.lifetime import Judgement
from fork.lock import Base
from fork.upstream.families import Family, is_leap
from fork.upstream.history import History
from fork.upstream.order import is_at_least
from fork.upstream.tag_history import by_history, family_of, is_renumbered
from fork.upstream.tag_names import TagName, read_tag


def judge_release(history: History, base: Base, value: str) -> Judgement:
    ours, wanted = read_tag(base.tag), read_tag(value)
    if wanted and not base.tag:
        return _on_a_commit(history, base, wanted)
    if not (ours and wanted and wanted.prefix in {"", *history.releases.prefixes(ours)}):
        return Judgement("unknown", f"{base.name} and {value} are not both release versions")
    is_same_version = ours.version == wanted.version
    has_own_suffix = is_same_version and bool(ours.suffix) and ours.suffix != wanted.suffix
    if is_same_version and (ours.letter or wanted.letter or has_own_suffix):
        family = family_of(history, base.tag)
    else:
        family = history.releases.family(base.tag, [base.tag])
    if not is_at_least(family, family.model or ours, wanted):
        return Judgement("unmet", f"{base.name} is before {value}")
    if has_own_suffix and not _marks_releases(family, ours):
        return Judgement("unknown", f"{base.name} may be a pre-release of {value}")
    # A date, or a build's number, says nothing of a version.
    if wanted.is_usual_version and not ours.is_usual_version and is_leap(wanted, ours):
        return _on_a_commit(history, base._replace(tag=""), wanted)
    if is_leap(wanted, ours) and is_renumbered(history, base, wanted):
        return Judgement("unmet", f"{base.name} is before {value}: upstream renumbered")
    if not is_same_version and _is_misnamed(history, ours, wanted):
        return Judgement("unmet", f"{base.name} is before {value} in upstream's history")
    return Judgement("met", f"{base.name} is {value} or later")


def _on_a_commit(history: History, base: Base, wanted: TagName) -> Judgement:
    """Only history can tell."""
    family = family_of(history, wanted.tag if wanted.prefix else base.last_release)
    suspects = [name for name in family.out_of_step() if is_at_least(family, name, wanted)]
    family = by_history(history, family, suspects)
    enough = {
        history.advertised[name.tag]: name.tag
        for name in reversed(family.releases)
        if is_at_least(family, name, wanted) and not is_leap(wanted, name)
    }
    if not enough:
        is_certain = family.releases and not history.repo.offline
        evidence = f"no release of upstream's is known to be {wanted.tag} or later"
        return Judgement("unmet" if is_certain else "unknown", evidence)
    past = {base.commit} | history.ancestry(base).ancestors_among(enough, base.commit)
    if held := [tag for commit, tag in enough.items() if commit in past]:
        return Judgement("met", f"{base.name} contains {held[-1]}")
    commit, first = list(enough.items())[-1]
    if history.ancestry(base, tags=[first]).reaches(commit, base.commit):
        return Judgement("unmet", f"{base.name} is before {first}")
    return Judgement("unknown", f"{first} is on another line of history than {base.name}")


def _is_misnamed(history: History, ours: TagName, wanted: TagName) -> bool:
    """Whether a release that is no higher than the wanted one came after ours."""
    with suppress(Unreachable):  # then the names are all that is known, as with --offline
        family = history.releases.family(ours.tag, history.advertised)
        family = by_history(history, family, [ours], may_fetch=ours in family.out_of_step())
        return bool(family.misplaced and family.model and family.model.version <= wanted.version)
    return False


def _marks_releases(family: Family, name: TagName) -> bool:
    versions = {each.version for each in family.members if each.suffix == name.suffix}
    is_build = name.tag[name.end :].startswith("+")
    return is_build or len(versions) > 1 or family.suffix_pair is not None
