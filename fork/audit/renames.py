"""Guesses the new name of a setting that is gone. No guess is better than a weak one."""

from difflib import SequenceMatcher

from fork.audit.settings import Setting
from fork.audit.upstream_settings import UpstreamSettings

ALIKE_NAME = 0.75
ALIKE_WORDING = 0.5
TELLING_WORDS = 8  # fewer, such as "bool False", describe half of all settings


def likely_successor(
    were: list[Setting], old: UpstreamSettings, new: UpstreamSettings
) -> Setting | None:
    scored = []
    for was in were:
        before = [each for each in old.in_file(was.path) if _are_siblings(each, was)]
        paths = {
            was.path,
            *(x for each in before[:5] for x in new.paths_by_name.get(each.name, ()) if was.owner),
        }
        after = [x for path in sorted(paths) for x in new.in_file(path) if _are_siblings(x, was)]
        known = {each.name for each in before}
        for candidate in (each for each in after if each.name not in known):
            words = was.wording.split(), candidate.wording.split()
            name = SequenceMatcher(None, was.name, candidate.name).ratio()
            wording = SequenceMatcher(None, *words, autojunk=False).ratio()
            is_in_its_place = _neighbours(was, before) == _neighbours(candidate, after)
            is_telling = is_in_its_place or len(words[0]) >= TELLING_WORDS
            is_reworded = is_in_its_place and len(words[0]) >= TELLING_WORDS
            if name >= ALIKE_NAME or (is_telling and wording >= ALIKE_WORDING) or is_reworded:
                scored.append((name + wording + is_in_its_place, candidate))
    return max(scored, key=lambda pair: pair[0])[1] if scored else None


def _are_siblings(one: Setting, other: Setting) -> bool:
    """Fields of one class, wherever it now is; or flags, or variables, of one file."""
    is_alike = (one.kind, one.owner) == (other.kind, other.owner)
    return is_alike and (bool(one.owner) or one.path == other.path)


def _neighbours(setting: Setting, among: list[Setting]) -> tuple[str, str]:
    names, at = ["", *(each.name for each in among), ""], among.index(setting)
    return names[at], names[at + 2]
