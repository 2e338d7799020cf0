"""Preflight: does each promised requirement have a wheel that installs on each target?"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.tags import Tag
from packaging.utils import BuildTag, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from fork.config import Config
from fork.findings import BadInput, CannotTell, Finding, Rule
from fork.git.network import Unreachable
from fork.lock import Base
from fork.manifests.python import applies, parse_requirement
from fork.package_index import IndexFile, IndexUnreachable, project_files
from fork.plan import Plan, Upgrade
from fork.urls import Url
from fork.versions import PLACEHOLDER, VERSIONS
from fork.versions.sites import fill, placeholders
from fork.wheels import TARGETS, WHEELS, Wheel, WheelRule
from fork.wheels.hosts import Host, host_of, this_host
from fork.wheels.metadata import BrokenWheel, Metadata, read_metadata
from fork.wording import did_you_mean, excerpt

MAX_OLDER_INDEXES = 5

MAX_READ_FOR_A_HINT = 20


class Candidate(NamedTuple):
    file: IndexFile
    version: Version
    build: BuildTag
    tags: frozenset[Tag]

    def objections(self, host: Host) -> list[str]:
        """By what the index says."""
        return host.objections(self.tags, self.file.requires_python)

    def preference(self, host: Host) -> tuple[bool, Version, int, BuildTag]:
        rank = min(host.accepted[tag] for tag in self.tags if tag in host.accepted)
        return not self.file.is_yanked, self.version, -rank, self.build


class Choice(NamedTuple):
    wheel: Candidate | None
    why_none: str = ""


class Offer:
    def __init__(self, index: str, project: str, *, offline: bool) -> None:
        self._index, self._project, self._wheels = index, project, list[Candidate]()
        self._offline, self._read = offline, dict[IndexFile, Metadata]()
        for file in project_files(index, project, offline=offline):
            with suppress(ValueError):  # a source archive, or a link to something else
                name, version, build, tags = parse_wheel_filename(file.name)
                self._wheels += [Candidate(file, version, build, tags)] if name == project else []

    def choose(self, wanted: SpecifierSet, host: Host) -> Choice:
        matching = [x for x in self._wheels if wanted.contains(x.version, prereleases=True)]
        if not matching:
            return Choice(None, f"{Url(self._index)} lists none")
        fitting = [each for each in matching if not each.objections(host)]
        # Only pip 26 and later fall back on a pre-release for a range too.
        finals = [each for each in fitting if not each.version.is_prerelease]
        allowed = fitting if wanted.prereleases or not (finals or wanted) else finals
        is_pinned = any(x.operator in ("==", "===") and x.version[-1:] != "*" for x in wanted)
        usable = [each for each in allowed if not each.file.is_yanked] or allowed * is_pinned
        if usable:
            return self._first_that_installs(usable, host)
        if allowed:
            return Choice(None, f"{_newest(allowed).file.name} is yanked")
        if fitting:
            why = "is a pre-release, and the requirement names none"
            return Choice(None, f"{_newest(fitting).file.name} {why}")
        closest = max(matching, key=lambda each: (-len(each.objections(host)), each.version))
        return Choice(None, f"{closest.file.name} {'; '.join(closest.objections(host))}")

    def newest_for(self, host: Host) -> Version | None:
        usable = [x for x in self._wheels if not (x.file.is_yanked or x.objections(host))]
        for is_early in (False, True):
            alike = [each for each in usable if each.version.is_prerelease == is_early]
            versions = sorted({each.version for each in alike})[-MAX_READ_FOR_A_HINT:]
            recent = [each for each in alike if each.version in versions]
            if wheel := self._first_that_installs(recent, host, is_hint=True).wheel:
                return wheel.version
        return None

    def _first_that_installs(
        self, wheels: list[Candidate], host: Host, *, is_hint: bool = False
    ) -> Choice:
        """Pip goes back from version to version, and not to another wheel of one."""
        why, tried = "", set[Version]()
        for wheel in sorted(wheels, key=lambda each: each.preference(host), reverse=True):
            if wheel.version in tried:
                continue
            try:
                metadata = self._metadata(wheel.file, not (is_hint or wheel.file.requires_python))
            except BrokenWheel as error:
                return Choice(None, f"{wheel.file.name} {error}")
            if metadata and not self._is_as_named(wheel, metadata):
                objections = [f"holds {excerpt(f'{metadata.name} {metadata.version}')}"]
            else:
                tried.add(wheel.version)
                objections = host.objections(wheel.tags, metadata.python if metadata else "")
            if not objections:
                return Choice(wheel)
            why = why or f"{wheel.file.name} {objections[0]}"
        return Choice(None, why)

    def _metadata(self, file: IndexFile, is_needed: bool) -> Metadata | None:
        if file not in self._read and (
            found := read_metadata(file, self._index, offline=self._offline, is_needed=is_needed)
        ):
            self._read[file] = found
        return self._read.get(file)

    def _is_as_named(self, wheel: Candidate, metadata: Metadata) -> bool:
        with suppress(InvalidVersion):
            found = canonicalize_name(metadata.name), Version(metadata.version)
            return found == (self._project, wheel.version)
        return False


def _promises(config: Config) -> object:
    """A wheel's requirement may use a named value."""
    wheels = [(each.requirement, each.index_url) for each in config[WHEELS]]
    return config[TARGETS], wheels, [(each.name, each.value) for each in config[VERSIONS]]


def preflight_wheels(plan: Plan) -> list[Finding]:
    upgrade, config = plan.upgrade, plan.upgrade.config
    if not config[WHEELS] or plan.leaves_alone(_promises):
        return []
    plan.preflight.checked.append("wheels")
    hosts = [host_of(target) for target in config[TARGETS]]
    if plan.options.host:
        hosts.append(this_host())
    if not hosts:
        message = "there is no target, so no wheel was checked"
        hint = "Add `targets` to the config, or pass --host."
        return [
            WheelRule.WHEEL_UNFIT.warning(
                message, hint, upgrade.config.places.config, config[WHEELS][0].line
            )
        ]
    return [
        finding for wheel in config[WHEELS] for finding in _Promise(upgrade, wheel).check(hosts)
    ]


class _Promise:
    """One requirement at the new release, and the indexes that may have it."""

    def __init__(self, upgrade: Upgrade, wheel: Wheel) -> None:
        self.upgrade, self.wheel = upgrade, wheel
        text = self._filled(wheel.requirement, upgrade.new)
        requirement = parse_requirement(text)
        if requirement is None:
            message, hint = f"{excerpt(text)} is not a requirement", 'Write "name=={version}".'
            raise BadInput(Rule.BAD_CONFIG, message, hint, upgrade.config.places.config, wheel.line)
        self.requirement, self.url = requirement, self._filled(wheel.index_url.address, upgrade.new)
        self._offers: dict[str, Offer] = {}

    def check(self, hosts: list[Host]) -> Iterator[Finding]:
        line, path = self.wheel.line, self.upgrade.config.places.config
        name = canonicalize_name(self.requirement.name)
        try:
            for host in hosts:
                if applies(self.requirement, host.markers) and (finding := self._finding(host)):
                    finding = finding._replace(path=path, line=line)
                    yield finding.named(f"{name}@{host.name}", name, host.name)
        except IndexUnreachable as error:
            message = f"cannot read {Url(self.url)}: {error}"
            hint = "Check the URL and the network."
            [finding] = CannotTell(WheelRule.INDEX_UNREACHABLE, message, hint, path, line).findings
            yield finding.named(name)

    def _finding(self, host: Host) -> Finding | None:
        chosen, why = self._offer_at(self.url).choose(self.requirement.specifier, host)
        if chosen is None:
            message = f"no wheel of {self.requirement} installs on {host.name}: {why}"
            return WheelRule.WHEEL_UNFIT.error(message, self._way_on(host))
        if chosen.file.is_yanked:
            message = f"{chosen.file.name} is yanked, and installs on {host.name} only by its pin"
            return WheelRule.WHEEL_UNFIT.warning(message, "See the index for why it was withdrawn.")
        return None

    def _way_on(self, host: Host) -> str:
        with suppress(Unreachable):
            for url in self._index_urls():
                with suppress(IndexUnreachable):
                    if newest := self._offer_at(url).newest_for(host):
                        return f"The newest release that fits is {newest}."
        return "No release fits, on the indexes that could be read."

    def _index_urls(self) -> Iterator[str]:
        """This release's index; then, where each release has its own, those of older ones."""
        yield self.url
        if PLACEHOLDER.search(self.wheel.index_url.address):
            upstream = self.upgrade.old.upstream
            for tag in upstream.older_than(self.upgrade.new)[:MAX_OLDER_INDEXES]:
                yield self._filled(self.wheel.index_url.address, Base(tag, ""))

    def _offer_at(self, url: str) -> Offer:
        if url not in self._offers:
            project = canonicalize_name(self.requirement.name)
            self._offers[url] = Offer(url, project, offline=self.upgrade.old.repo.offline)
        return self._offers[url]

    def _filled(self, template: str, base: Base) -> str:
        config = self.upgrade.config
        values = {each.name: each.value for each in config[VERSIONS] if each.value}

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


def _newest(wheels: list[Candidate]) -> Candidate:
    return max(wheels, key=lambda each: each.version)
