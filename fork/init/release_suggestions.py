"""What in the fork's own files follows upstream's releases, and could be kept in step by a sync."""

import json
import re
from collections.abc import Iterator, Sequence

from fork.core.fork import Fork
from fork.model.derived import is_lock_file
from fork.model.findings import Finding, Rule
from fork.model.paths import parents
from fork.model.pins import normalised
from fork.model.release_config import RELEASE
from fork.model.urls import identity_of
from fork.model.wording import count
from fork.versions.mentions import Unguarded, values_in_use, with_placeholders
from fork.versions.placeholders import placeholders

MAX_SHOWN = 8

_HISTORY = re.compile(r"(?i)(?:^|/)(?:change(?:log|s)|news|history|release-?notes)(?:[./]|$)")
_MANIFEST = re.compile(r"(?:^|/)(?:go\.mod|package\.json|Cargo\.toml|requirements[^/]*\.txt)$")


def suggest_for_releases(fork: Fork, checked: Sequence[Finding]) -> Iterator[Finding]:
    yield from _version_strings(fork)
    yield from _carried_folders(fork)
    if pins := [each for each in checked if each.rule is Rule.UNTRACKED_PIN]:
        message = (
            f"the fork's files have {count(len(pins), 'exact pin')}, which a sync could retire"
        )
        hint = "Track each that is temporary: fork pins add SPEC --reason WHY --until CRITERION"
        places = [f"{x.path}:{x.line} {x.names[0]}" for x in pins]
        yield Rule.SUGGEST_PINS.note(message, hint)._replace(detail=_some(places))


def _version_strings(fork: Fork) -> Iterator[Finding]:
    if fork.config.branch or any(each.name == RELEASE for each in fork.config.release.values):
        return
    release = next((each for each in values_in_use(fork) if each.name == RELEASE), None)
    mentions = [x for x in (release.unguarded if release else ()) if _may_follow(fork, x)]
    if release and mentions:
        mentions.sort(key=lambda each: each.path.endswith((".md", ".rst")))
        sites = [f"      {site}" for site in dict.fromkeys(each.site for each in mentions)]
        message = f"the fork's files name {release.value} on {count(len(mentions), 'line')}"
        hint = (
            f"Put those that should follow the base into {fork.places.config}, and each sync "
            "rewrites them. After your commit, `fork versions` lists them all."
        )
        detail = f"versions:\n  release:\n    sites:\n{_some(sites)}"
        yield Rule.SUGGEST_VERSIONS.note(message, hint)._replace(detail=detail)


def _may_follow(fork: Fork, mention: Unguarded) -> bool:
    """People paste what is suggested, so a number that is equal by chance must stay out."""
    path, places = mention.path, fork.places
    is_history = _HISTORY.search(path) or path.startswith(f"{places.patches}/")
    if is_history or is_lock_file(path) or places.is_declaration(path) or not mention.is_precise:
        return False
    name = identity_of(fork.upstream.url).rpartition("/")[2]
    is_among_others = fork.is_outside(path) or _MANIFEST.search(path)
    return not is_among_others or normalised(name) in normalised(mention.text)


def _carried_folders(fork: Fork) -> Iterator[Finding]:
    if fork.config.branch or fork.config.release.carry:
        return
    release, templates = placeholders(fork.config, fork.base), dict[str, None]()
    folders = sorted({folder for path in fork.owned for folder in parents(path)})
    for folder in folders:
        above, template = folder.rpartition("/")[0], with_placeholders(folder, release)
        if template != folder and with_placeholders(above, release) == above:
            templates[template] = None
    if templates:
        message = f"{count(len(templates), 'folder is', 'folders are')} named after the release"
        hint = f"Put this into {fork.places.config}, and each sync makes the next release's copy."
        detail = "carry:\n" + _some([f"  - {{path: {json.dumps(each)}}}" for each in templates])
        yield Rule.SUGGEST_CARRY.note(message, hint)._replace(detail=detail)


def _some(lines: list[str]) -> str:
    hidden = len(lines) - MAX_SHOWN
    return "\n".join([*lines[:MAX_SHOWN], *[f"# and {hidden:,} more"] * (hidden > 0)])
