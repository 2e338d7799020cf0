"""Finds where the fork's files name a value, whether or not a site guards it."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from fork.commands import Command
from fork.config import Config
from fork.equation import Build
from fork.findings import Finding, RuleId
from fork.parsing.schema import scalar
from fork.parsing.text import TextFile
from fork.paths import is_lock
from fork.patterns import Pattern, matches_any
from fork.plan import Upgrade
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


class VersionMention(NamedTuple):
    file: TextFile
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.file.line_at(self.start)

    def finding(self, rule: RuleId, hint: str) -> Finding:
        text, (first, last, _) = self.file.text, self.file.line_splice(self.line)
        shown = text[max(first, self.start - 80) : min(last, self.end + 80)].strip()
        message = f"still names {text[self.start : self.end]}"
        return rule.warning(message, hint, self.file.path, self.line, detail=shown)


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
            for each in _mentions(named, value, fork.config, release, fork.build({}))
            if not any(start <= each.start < end for start, end in guarded(each.file))
            and (named.name == RELEASE or each.file.path != fork.places.config)
        ]
        seen = [each for site in named.sites for each in site_values(fork, named, site)]
        yield ValueInUse(named.name, value, seen, unguarded)


def old_mentions(upgrade: Upgrade) -> list[Finding]:
    config = upgrade.config
    old, new = placeholders(config, upgrade.old.base)["version"], placeholders(config, upgrade.new)
    return [
        each.finding(VersionRule.OLD_RELEASE_MENTION, _hint(RELEASE))
        for named in config[VERSIONS]
        if named.name == RELEASE and old and old != new["version"]
        for each in _mentions(named, old, config, new, upgrade.build)
    ]


def left_mentions(
    old: NamedValue, value: str, config: Config, release: Values, build: Build
) -> list[Finding]:
    """Of a value that was just set to another."""
    found = (
        _mentions(old, old.value, config, release, build) if old.value not in ("", value) else ()
    )
    return [
        each.finding(VersionRule.OLD_VALUE_MENTION, _hint(old.name))
        for each in found
        if value not in each.file.text[max(each.end - len(value), 0) : each.start + len(value)]
        or old.value not in value
    ]


def _mentions(
    named: NamedValue, text: str, config: Config, release: Values, build: Build
) -> Iterator[VersionMention]:
    edited = build.edited  # mostly upstream's text, which may name any release
    files = {
        path: item
        for path, item in build.owned.items()
        if path not in edited
        and not (is_lock(path) or matches_any(named.ignore, path) or config.is_regenerated(path))
        and not is_in_older_folder(config, release, path)
    }
    for path, content in read_texts(build.view, files).items():
        file = TextFile(content, path)
        if text not in file.text:  # many times faster than the regex
            continue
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
