"""Preflight: does each promised requirement have a wheel that installs on each target?"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.tags import Tag
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from fork.core.newer import older_than
from fork.core.upgrade import Upgrade
from fork.git.network import Unreachable
from fork.model.errors import BadInput, CannotTell
from fork.model.findings import Finding, Rule
from fork.model.lock import Base
from fork.model.ranges import applies, parse_requirement
from fork.model.release_config import PLACEHOLDER, Wheel
from fork.model.wording import did_you_mean, excerpt, redact
from fork.versions.placeholders import fill, placeholders
from fork.wheels.hosts import Host, host_of, this_host
from fork.wheels.index import IndexFile, IndexUnreachable, project_files

MAX_OLDER_INDEXES = 5


class Candidate(NamedTuple):
    file: IndexFile
    version: Version
    tags: frozenset[Tag]

    def objections(self, host: Host) -> list[str]:
        found = host.objections(self.tags, self.file.requires_python)
        return [*found, "is yanked"] if self.file.is_yanked else found


def wheel_findings(upgrade: Upgrade, *, with_host: bool) -> list[Finding]:
    config = upgrade.config.release
    hosts = [host_of(target) for target in config.targets]
    if with_host:
        hosts.append(this_host())
    if not hosts:
        message = "there is no target, so no wheel was checked"
        hint = "Add `targets` to the config, or pass --host."
        return [
            Rule.WHEEL_UNFIT.warning(
                message, hint, upgrade.config.places.config, config.wheels[0].line
            )
        ]
    return [finding for wheel in config.wheels for finding in _Promise(upgrade, wheel).check(hosts)]


class _Promise:
    """One requirement at the new release, and the indexes that may have it."""

    def __init__(self, upgrade: Upgrade, wheel: Wheel) -> None:
        self.upgrade, self.wheel = upgrade, wheel
        text = self._filled(wheel.requirement, upgrade.new)
        requirement = parse_requirement(text)
        if requirement is None:
            message, hint = f"{excerpt(text)} is not a requirement", 'Write "name=={version}".'
            raise BadInput(Rule.BAD_CONFIG, message, hint, upgrade.config.places.config, wheel.line)
        self.requirement, self.url = requirement, self._filled(wheel.index_url, upgrade.new)
        self._offers: dict[str, list[Candidate]] = {}

    def check(self, hosts: list[Host]) -> Iterator[Finding]:
        line, wanted = self.wheel.line, self.requirement.specifier
        path, name = self.upgrade.config.places.config, canonicalize_name(self.requirement.name)
        try:
            offered = self._offered_at(self.url)
        except IndexUnreachable as error:
            message, hint = (
                f"cannot read {redact(self.url)}: {error}",
                "Check the URL and the network.",
            )
            [finding] = CannotTell(Rule.INDEX_UNREACHABLE, message, hint, path, line).findings
            yield finding.named(name)
            return
        matching = [
            each for each in offered if wanted.contains(each.version, bool(wanted.prereleases))
        ]
        for host in hosts:
            if applies(self.requirement, host.markers) and (
                why := self._why_none_fits(matching, host)
            ):
                message = f"no wheel of {self.requirement} installs on {host.name}: {why}"
                finding = Rule.WHEEL_UNFIT.error(message, self._way_on(host), path, line)
                yield finding.named(f"{name}@{host.name}", name, host.name)

    def _why_none_fits(self, matching: list[Candidate], host: Host) -> str | None:
        if not matching:
            return f"{redact(self.url)} lists none"
        closest = max(matching, key=lambda each: (-len(each.objections(host)), each.version))
        objections = closest.objections(host)
        return f"{closest.file.name} {'; '.join(objections)}" if objections else None

    def _way_on(self, host: Host) -> str:
        with suppress(Unreachable):
            for url in self._index_urls():
                with suppress(IndexUnreachable):
                    fitting = [c.version for c in self._offered_at(url) if not c.objections(host)]
                    if fitting:
                        newest = max(
                            fitting, key=lambda version: (not version.is_prerelease, version)
                        )
                        return f"The newest release that fits is {newest}."
        return "No release fits, on the indexes that could be read."

    def _index_urls(self) -> Iterator[str]:
        """This release's index; then, where each release has its own, those of older ones."""
        yield self.url
        if PLACEHOLDER.search(self.wheel.index_url):
            upstream = self.upgrade.old.upstream
            for tag in older_than(upstream, self.upgrade.new)[:MAX_OLDER_INDEXES]:
                yield self._filled(self.wheel.index_url, Base(tag, upstream.advertised[tag]))

    def _offered_at(self, url: str) -> list[Candidate]:
        if url not in self._offers:
            project = canonicalize_name(self.requirement.name)
            files = project_files(url, project, offline=self.upgrade.old.repo.offline)
            self._offers[url] = _wheels_of(self.requirement, files)
        return self._offers[url]

    def _filled(self, template: str, base: Base) -> str:
        config = self.upgrade.config
        values = {each.name: each.value for each in config.release.values if each.value}

        def value_of(found: re.Match[str]) -> str:
            if found[1] not in values:
                hint = (
                    did_you_mean(found[1], values)
                    + "Use {tag}, {version}, or a name in `versions`."
                )
                message = f"{found[0]} has no value"
                raise BadInput(
                    Rule.BAD_CONFIG, message, hint, config.places.config, self.wheel.line
                )
            return values[found[1]]

        return re.sub(r"\{([\w.-]+)\}", value_of, fill(template, placeholders(config, base)))


def _wheels_of(requirement: Requirement, files: list[IndexFile]) -> list[Candidate]:
    found = []
    for file in files:
        with suppress(ValueError):  # a source archive, or a link to something else
            name, version, _, wheel_tags = parse_wheel_filename(file.name)
            if name == canonicalize_name(requirement.name):
                found.append(Candidate(file, version, wheel_tags))
    return found
