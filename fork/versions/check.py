"""The version sites' part in the check."""

from collections.abc import Iterator
from typing import NamedTuple

from fork.core.fork import Fork, read_texts
from fork.model.errors import BadInput
from fork.model.findings import Finding, Rule
from fork.model.release_config import RELEASE, NamedValue, Site
from fork.model.text import TextFile
from fork.model.wording import excerpt, shell_word
from fork.versions.placeholders import fill_pattern, placeholders
from fork.versions.sites import files_of, occurrences, values_of

MOST_VALUES_OF_A_SITE = 3


class SiteValue(NamedTuple):
    named: NamedValue
    path: str
    line: int
    found: str
    expected: str


def check_versions(fork: Fork) -> list[Finding]:
    findings = []
    for named in fork.config.release.values:
        for site in named.sites:
            seen = list(site_values(fork, named, site))
            if not seen:
                message = f"the site {excerpt(site.match)} matches nothing in {site.file}"
                hint = "Correct the site, or remove it."
                findings.append(
                    Rule.VERSION_SITE_EMPTY.error(message, hint, fork.places.config, site.line)
                )
            wrong = [_disagreement(fork, each) for each in seen if each.found != each.expected]
            if len({each.found for each in seen}) > MOST_VALUES_OF_A_SITE:
                hint = f"The site at {fork.places.config}:{site.line} finds many different values, "
                hint += "so it may be too broad. Add words to its match."
                wrong = [each._replace(hint=hint) for each in wrong]
            findings += wrong
    return findings


def site_values(fork: Fork, named: NamedValue, site: Site) -> Iterator[SiteValue]:
    release = placeholders(fork.config, fork.base)
    for path in sorted(fork.view.matching([fill_pattern(fork.config, site.file, release)])):
        if not (fork.config.is_external or path in fork.owned) and not fork.ledger.deletes(path):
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
        f"Rewrite every site: fork versions set {shell_word(seen.named.name)} "
        f"{shell_word(seen.expected)}"
    )
    message = f"says {seen.found}, but {source} says {seen.expected}"
    return Rule.VERSION_MISMATCH.error(message, hint, seen.path, seen.line)
