"""What in the fork's own files follows upstream's releases, and could be kept in step by a sync."""

import json
from collections.abc import Iterator, Sequence

from fork.core.fork import Fork
from fork.model.findings import Finding, Rule
from fork.model.paths import parents
from fork.model.release_config import RELEASE
from fork.model.wording import count
from fork.versions.mentions import values_in_use, with_placeholders
from fork.versions.placeholders import placeholders

MAX_SHOWN = 8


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
    # A patch or a rationale that names the release tells its history, and must not follow it.
    mentions = [
        each
        for each in (release.unguarded if release else ())
        if not (fork.places.is_declaration(each.path) or each.path.startswith(fork.places.patches))
    ]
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
