"""Finds where the fork's files name a value, whether or not a site guards it."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from fork.commands import Command
from fork.config import Config
from fork.equation import Build
from fork.findings import Finding, RuleId
from fork.ledger.format import ADD
from fork.manifests import is_lock_file
from fork.parsing.schema import scalar
from fork.parsing.text import TextFile
from fork.patches.format.series import PATCH_SUFFIXES
from fork.paths import TOOL_FOLDER, is_lock, is_within
from fork.patterns import Pattern, matches_any
from fork.plan import Plan, Upgrade
from fork.tree import Fork, read_texts
from fork.versions import MAX_PLACEHOLDERS, RELEASE, VERSIONS, NamedValue, Site, VersionRule
from fork.versions.sites import (
    VERSION_END,
    SiteValue,
    Values,
    guarded_spans,
    is_in_older_folder,
    occurrences,
    placeholders,
    site_values,
    values_of,
)
from fork.wording import normalised

HISTORY = re.compile(r"(?i)(?:^|/)(?:change(?:log|s)|news|history|release-?notes)(?:[./]|$)")
_OF_OTHERS = re.compile(r"(?:^|/)(?:vendor|node_modules)/|(?:^|/)go\.mod$")
MOST_FILES_BY_CHANCE = 3  # with more, a mention must name upstream too


class VersionMention(NamedTuple):
    file: TextFile
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.file.line_at(self.start)

    @property
    def shown(self) -> str:
        first, last, _ = self.file.line_splice(self.line)
        return self.file.text[max(first, self.start - 80) : min(last, self.end + 80)].strip()

    def finding(self, rule: RuleId, hint: str) -> Finding:
        message = f"still names {self.file.text[self.start : self.end]}"
        return rule.warning(message, hint, self.file.path, self.line, detail=self.shown)


class Unguarded(NamedTuple):
    path: str
    line: int
    site: str  # the line of YAML that would guard it
    text: str  # of the line
    is_precise: bool  # in this file, that site finds no other value


class ValueInUse(NamedTuple):
    name: str
    value: str
    sites: list[SiteValue]
    unguarded: list[Unguarded]


def values_in_use(fork: Fork) -> Iterator[ValueInUse]:
    release, named_values = placeholders(fork.config, fork.base), list(fork.config[VERSIONS])
    if all(named.name != RELEASE for named in named_values):
        named_values.insert(0, NamedValue(RELEASE, "", (), ()))
    guarded = cache(partial(guarded_spans, fork))
    for named in named_values:
        if not (value := named.value or release["version"]):
            continue
        is_precise = cache(partial(_is_precise, values_of(named, release)))
        unguarded = [
            _unguarded(_site_for(named, release, each), release, each.file, is_precise)
            for each in _mentions(named, [value], fork.config, release, fork.build({}))
            if not any(start <= each.start < end for start, end in guarded(each.file))
            and (named.name == RELEASE or each.file.path != fork.places.config)
        ]
        seen = [each for site in named.sites for each in site_values(fork, named, site)]
        yield ValueInUse(named.name, value, seen, unguarded)


def report_old_mentions(plan: Plan) -> None:
    plan.report(old_mentions(plan.upgrade))


def old_mentions(upgrade: Upgrade) -> list[Finding]:
    config, build = upgrade.config, upgrade.build
    old, new = (placeholders(config, base) for base in (upgrade.old.base, upgrade.new))
    named = next((each for each in config[VERSIONS] if each.name == RELEASE), None)
    texts = [old[key] for key in ("version", "commit", "sha256") if old[key] not in ("", new[key])]
    if named is None:
        texts = [text for text in texts if not text.isdigit()]  # a bare 2 may be anything
        build = build._replace(
            owned={p: x for p, x in build.owned.items() if _is_about(upgrade, p)}
        )
    found = list(_mentions(named or NamedValue(RELEASE, "", (), ()), texts, config, new, build))
    if named is None and len({each.file.path for each in found}) > MOST_FILES_BY_CHANCE:
        name = normalised(upgrade.old.upstream.name)
        found = [
            x for x in found if x.end - x.start >= 40 or name in normalised(x.file.path + x.shown)
        ]
    return [each.finding(VersionRule.OLD_RELEASE_MENTION, _hint(RELEASE)) for each in found]


def _is_about(upgrade: Upgrade, path: str) -> bool:
    """Where no config says: whether the file is likely to speak of upstream's release."""
    old, places = upgrade.old, upgrade.config.places
    if (
        is_within(path, TOOL_FOLDER)
        or path.endswith(PATCH_SUFFIXES)
        or is_lock_file(path)
        or HISTORY.search(path)
    ):
        return False
    place = max((x for x in places.take.places if is_within(path, x)), key=len, default="")
    if _OF_OTHERS.search(path.removeprefix(place)):
        return False
    return not old.layout.is_laid_over or (
        upgrade.build.kind_of(path) == ADD and not old.is_outside(path)
    )


def left_mentions(
    old: NamedValue, value: str, config: Config, release: Values, build: Build
) -> list[Finding]:
    """Of a value that was just set to another."""
    found = (
        _mentions(old, [old.value], config, release, build) if old.value not in ("", value) else ()
    )
    return [
        each.finding(VersionRule.OLD_VALUE_MENTION, _hint(old.name))
        for each in found
        if value not in each.file.text[max(each.end - len(value), 0) : each.start + len(value)]
        or old.value not in value
    ]


def _mentions(
    named: NamedValue, texts: list[str], config: Config, release: Values, build: Build
) -> Iterator[VersionMention]:
    edited = build.edited  # mostly upstream's text, which may name any release
    files = {
        path: item
        for path, item in build.owned.items()
        if path not in edited
        and not (is_lock(path) or matches_any(named.ignore, path) or config.is_regenerated(path))
        and not is_in_older_folder(config, release, path)
    }
    for path, content in read_texts(build.view, files if texts else {}).items():
        file = TextFile(content, path)
        for text in (text for text in texts if text in file.text):  # far faster than the regex
            matches = re.finditer(_opening_of(text) + re.escape(text) + VERSION_END, file.text)
            by_line = {file.line_at(found.start()): found for found in matches}
            yield from (VersionMention(file, *found.span()) for found in by_line.values())


def _unguarded(
    site: Site, release: Values, file: TextFile, is_precise: Callable[[str, TextFile], bool]
) -> Unguarded:
    start, end, _ = file.line_splice(site.line)
    line, written = file.text[start:end], _as_yaml(site, release)
    return Unguarded(file.path, site.line, written, line, is_precise(site.match, file))


def _is_precise(values: Values, match: str, file: TextFile) -> bool:
    found = occurrences(Site(file.path, match, 0), values, file.text)
    return all(each.text == values[each.placeholder] for each in found)


def _site_for(named: NamedValue, release: Values, mention: VersionMention) -> Site:
    """No release may stay in its path or its match, or the site would fit this one alone."""
    text, start, placeholder, tag = mention.file.text, mention.start, "value", release["tag"]
    if named.name == RELEASE:
        is_tag = tag != release["version"] and text[: mention.end].endswith(tag)
        start, placeholder = (mention.end - len(tag), "tag") if is_tag else (start, "version")
    lead = text[mention.file.line_splice(mention.line).start : start]
    found = re.search(r"(?:\S+\s+)?\S*\Z", lead[-80:])
    context = found[0] if found else ""
    if named.name == RELEASE:
        parts = re.split(r"(?<=\{tag\})|(?<=\{version\})", with_placeholders(context, release))
        context = "".join(parts[-MAX_PLACEHOLDERS:])
    else:
        context = context.replace(named.value, "{value}")
        context = context.rpartition(release["version"])[2] if release["version"] else context
    match = f"{context}{{{placeholder}}}".lstrip()
    return Site(mention.file.path, match, mention.line)


def with_placeholders(text: str, release: Values) -> str:
    """With `{tag}` and `{version}` wherever it names the release."""
    for name in sorted(filter(release.get, release), key=lambda x: (-len(release[x]), x)):
        value = release[name]
        text = re.sub(_opening_of(value) + re.escape(value) + VERSION_END, f"{{{name}}}", text)
    return text


def _as_yaml(site: Site, release: Values) -> str:
    folder, slash, name = str(Pattern(site.file)).rpartition("/")
    file = with_placeholders(folder, release) + slash + name
    return f"- {{file: {scalar(file, quoted=True)}, match: {scalar(site.match, quoted=True)}}}"


def _opening_of(text: str) -> str:
    return r"(?<![0-9])(?<![0-9]\.)" if text[:1].isdigit() else r"(?<![A-Za-z0-9])"


def _hint(name: str) -> str:
    return (
        f"Update it, guard it with a site (`{Command('versions')}` shows how), or list its file in "
        f"the config, as in `versions: {{{name}: {{ignore: [PATH]}}}}`."
    )
