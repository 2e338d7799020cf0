"""The `{tag}` and `{version}` of the config's paths and texts."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from fork.commands import Command
from fork.config import Config
from fork.findings import BadInput, Finding, InvalidText, Rule
from fork.lock import Base
from fork.parsing.text import TextFile
from fork.patterns import Pattern
from fork.tree import Fork, read_texts
from fork.upstream.tag_names import read_tag
from fork.versions import CARRY, PLACEHOLDER, RELEASE, VERSIONS, NamedValue, Site, VersionRule
from fork.wording import excerpt, shell_word

Values = Mapping[str, str]

_PRERELEASE = r"[-.]?(?:alpha|beta|pre|rc|a|b|post|dev)\.?[0-9]{1,10}"
VERSION_SHAPE = rf"[0-9]{{1,10}}+(?:\.[0-9]{{1,10}}+){{0,6}}+(?:{_PRERELEASE}){{0,3}}+"
VERSION_SHAPE += r"(?:(?<=[0-9])z?[a-z](?![A-Za-z0-9]))?+"  # as in 3.5a
# Where a version ends: a suffix such as +rocm723 or -cuda is not part of it.
VERSION_END = rf"(?![A-Za-z0-9]|\.[0-9]|{_PRERELEASE})"

_START_OF = {"version": r"(?<![0-9A-UW-Za-uw-z.])"}  # a v may come before it
_HASHES = ("commit", "sha256")
MOST_VALUES_OF_A_SITE = 3


def placeholders(config: Config, base: Base) -> Values:
    """On a commit, the tag and version stay the last release's. What has no value is empty."""
    tag, commit = base.last_release, "" if base.sha256 else base.commit
    version = config.releases.version_text(tag)
    return {"tag": tag, "version": version, "commit": commit, "sha256": base.sha256}


def fill(template: str, values: Values) -> str:
    require_values(template, values)
    return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), template)


def require_values(template: str, values: Values) -> None:
    for name in PLACEHOLDER.findall(template):
        if values.get(name) == "" and name in _HASHES:
            message = f"{{{name}}} in {excerpt(template)} has no value"
            raise BadInput(Rule.BAD_CONFIG, message, "An archive has {sha256}, and git {commit}.")
        if values.get(name) == "" and name != "value":
            message = f"{{{name}}} in {excerpt(template)} has no value, since the base is no tag"
            hint = "Name the release that the fork's files hold, in the lock: last_tag: TAG"
            raise BadInput(Rule.BAD_CONFIG, message, hint)


def fill_pattern(config: Config, template: str, values: Values) -> Pattern:
    try:
        return Pattern.parse(fill(template, values))
    except InvalidText as error:
        raise BadInput(Rule.BAD_CONFIG, str(error), error.hint, config.places.config) from None


def is_in_older_folder(config: Config, release: Values, path: str) -> bool:
    """Whether the path is in a carried folder of some other release."""
    for rule in config[CARRY]:
        parts = PLACEHOLDER.split(
            str(fill_pattern(config, rule.path, {})).strip('"').removesuffix("/**")
        )
        shape = "".join(
            r"(?>[^/0-9]*)" + VERSION_SHAPE + r"[^/]*?" if n % 2 else re.escape(p)
            for n, p in enumerate(parts[:9])
        )
        if re.match(shape + "(?:/|$)", path) and not (path + "/").startswith(
            folder_of(config, rule.path, release) + "/"
        ):
            return True
    return False


def folder_of(config: Config, template: str, release: Values) -> str:
    return fill_pattern(config, template, release).prefix.rstrip("/")


class Occurrence(NamedTuple):
    start: int
    end: int
    placeholder: str
    text: str


def values_of(named: NamedValue, release: Values) -> Values:
    return release if named.name == RELEASE else {**release, "value": named.value}


def files_of(site: Site, config: Config, release: Values, paths: Iterable[str]) -> list[str]:
    pattern = fill_pattern(config, site.file, release)
    return sorted(
        p for p in paths if pattern.matches(p) and not is_in_older_folder(config, release, p)
    )


def occurrences(site: Site, values: Values, text: str) -> Iterator[Occurrence]:
    """Wherever the site's text stands, with the expected value or with another."""
    require_values(site.match, values)
    parts = PLACEHOLDER.split(site.match)
    # With no words around it, another number in the file is no sign of a stale value.
    has_context = len(re.findall(r"[^\W_]", "".join(parts[::2]))) > 1
    regex = r"(?<![\w-])(?<!\w\.)" if re.match(r"\w", parts[0]) else ""
    for number, part in enumerate(parts):
        if number % 2 == 0:
            regex += re.escape(part)
            continue
        opening = "" if parts[number - 1] else _START_OF.get(part, r"(?<![\w.])")
        forms = [re.escape(values[part]) + ("" if parts[number + 1] else _end_of(part))]
        if has_context:
            forms.append(_shape_of(part, values))
        regex += f"{opening}({'|'.join(forms)})"
    for found in re.finditer(regex, text):
        for group, placeholder in enumerate(parts[1::2], 1):
            yield Occurrence(*found.span(group), placeholder, found[group])


def guarded_spans(fork: Fork, file: TextFile) -> list[tuple[int, int]]:
    release = placeholders(fork.config, fork.base)
    return [
        (occurrence.start, occurrence.end)
        for named in fork.config[VERSIONS]
        for site in named.sites
        if files_of(site, fork.config, release, [file.path])
        for occurrence in occurrences(site, values_of(named, release), file.text)
    ]


def _end_of(placeholder: str) -> str:
    return r"(?![A-Za-z0-9]|\.[0-9])" if placeholder == "value" else VERSION_END


def _shape_of(placeholder: str, values: Values) -> str:
    if placeholder in _HASHES:
        return f"[0-9a-f]{{{len(values[placeholder])}}}(?![0-9a-f])"
    if placeholder == "value" and re.search("[0-9]", values["value"]):
        # The same but for its numbers: python3-pip holds no stale form of 3.12.
        return re.sub("[0-9]+", "[0-9]++", re.escape(values["value"])) + "[A-Za-z]*+"
    if placeholder == "value":
        joiners = "".join(sorted(set(re.sub(r"[A-Za-z0-9]", "", values["value"])) | {"."}))
        return rf"[A-Za-z0-9]{{1,100}}+(?:[{re.escape(joiners)}][A-Za-z0-9]{{1,100}}+){{0,8}}"
    name = read_tag(values[placeholder])
    if name is None:
        return VERSION_SHAPE
    component = re.escape(re.sub("[vV]$", "", name.tag[: name.start]))
    opening = "" if placeholder == "version" else f"{component}[vV]?"
    if re.fullmatch(VERSION_SHAPE, name.tag[name.start :]):
        return opening + VERSION_SHAPE
    # Upstream's own way of writing it, with any numbers: 8_9_0, or 1.30.4+k3s1.
    numbers, suffix = name.tag[name.start : name.end], name.tag[name.end :]
    joiners = re.escape(re.sub("[0-9]", "", numbers) or ".")
    suffix = re.sub("[0-9]+", "[0-9]++", re.escape(suffix[len(name.letter) :]))
    return rf"{opening}[0-9]++(?:[{joiners}][0-9]++){{0,6}}+(?:z?[a-z](?![a-z0-9]))?(?:{suffix})?"


class SiteValue(NamedTuple):
    named: NamedValue
    path: str
    line: int
    found: str
    expected: str


def check_versions(fork: Fork) -> list[Finding]:
    findings = []
    for named in fork.config[VERSIONS]:
        for site in named.sites:
            seen = list(site_values(fork, named, site))
            if not seen:
                message = f"the site {excerpt(site.match)} matches nothing in {site.file}"
                hint = "Correct the site, or remove it."
                findings.append(
                    VersionRule.VERSION_SITE_EMPTY.error(
                        message, hint, fork.places.config, site.line
                    )
                )
            wrong = [_disagreement(fork, each) for each in seen if each.found != each.expected]
            if len({each.found for each in seen}) > MOST_VALUES_OF_A_SITE:
                hint = f"The site at {fork.places.config}:{site.line} finds many different values, "
                hint += "so it may be too broad. Add words to its match."
                wrong = [each._replace(hint=hint) for each in wrong]
            findings += wrong
    return findings


def site_values(fork: Fork, named: NamedValue, site: Site) -> Iterator[SiteValue]:
    # Where upstream has moved the tag, the sites stay with the lock.
    release = placeholders(
        fork.config, fork.lock if fork.lock and fork.lock.tag == fork.base.tag else fork.base
    )
    for path in sorted(fork.view.matching([fill_pattern(fork.config, site.file, release)])):
        if fork.layout.is_laid_over and path not in fork.owned and not fork.ledger.deletes(path):
            message = f"the site's file {path} is upstream's, and must stay as it is"
            raise BadInput(
                Rule.BAD_CONFIG,
                message,
                "Name only fork-owned files.",
                fork.places.config,
                site.line,
            )
    values = values_of(named, release)
    files = {path: fork.owned[path] for path in files_of(site, fork.config, release, fork.owned)}
    for path, content in read_texts(fork.tree, files).items():
        file = TextFile(content, path)
        for each in occurrences(site, values, file.text):
            yield SiteValue(
                named, path, file.line_at(each.start), each.text, values[each.placeholder]
            )


def _disagreement(fork: Fork, seen: SiteValue) -> Finding:
    source = (
        fork.places.lock
        if seen.named.name == RELEASE
        else f"versions.{seen.named.name} in the config"
    )
    hint = (
        f"Rewrite every site: {Command('versions set', seen.named.name)} "
        f"{shell_word(seen.expected)}"
    )
    message = f"says {seen.found}, but {source} says {seen.expected}"
    return VersionRule.VERSION_MISMATCH.error(message, hint, seen.path, seen.line)
