"""Preflight: does each promised requirement have a wheel that installs on each target?"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.tags import Tag
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from fork.core.draft import Draft
from fork.git.network import Unreachable
from fork.model.errors import BadInput
from fork.model.findings import Finding
from fork.model.paths import CONFIG
from fork.model.ranges import applies, parse_requirement
from fork.model.release_config import Wheel
from fork.model.wording import excerpt, redact
from fork.release.hosts import Host, host_of, this_host
from fork.release.index import IndexFile, IndexUnreachable, project_files
from fork.release.templates import Release, fill

MAX_OLDER_INDEXES = 5


class Candidate(NamedTuple):
    file: IndexFile
    version: Version
    tags: frozenset[Tag]

    def objections(self, host: Host) -> list[str]:
        return (
            host.objections(self.tags, self.file.requires_python)
            + ["is yanked"] * self.file.is_yanked
        )


def wheel_findings(draft: Draft) -> list[Finding]:
    config = draft.config.release
    hosts = [host_of(target) for target in config.targets] + (
        [this_host()] if draft.choices.host else []
    )
    if not hosts:
        hint = "Add `targets` to the config, or pass --host."
        return [
            Finding(
                "wheel-unfit",
                "warning",
                "there is no target, so no wheel was checked",
                hint,
                CONFIG,
                config.wheels[0].line,
            )
        ]
    return [finding for wheel in config.wheels for finding in _check(draft, wheel, hosts)]


def _check(draft: Draft, wheel: Wheel, hosts: list[Host]) -> Iterator[Finding]:
    values = Release.of(draft.config, draft.new.tag).values
    requirement = parse_requirement(fill(wheel.requirement, values))
    if requirement is None:
        message = f"{excerpt(fill(wheel.requirement, values))} is not a requirement"
        raise BadInput(
            "bad-config", message, 'Write it like "name=={version}".', CONFIG, wheel.line
        )

    @cache
    def offered(index: str) -> list[Candidate]:
        return _wheels_of(
            requirement,
            project_files(index, canonicalize_name(requirement.name), offline=draft.repo.offline),
        )

    def on_offer() -> Iterator[list[Candidate]]:
        """This release's index; then, where each release has its own, those of older ones."""
        yield offered(index)
        with suppress(Unreachable):
            releases = (
                draft.upstream.releases.ordered(draft.upstream.advertised)
                if index != wheel.index_url
                else []
            )
            older = [
                tag
                for tag in reversed(releases)
                if draft.upstream.releases.is_older(tag, draft.new.tag)
            ]
            for tag in older[:MAX_OLDER_INDEXES]:
                with suppress(IndexUnreachable):
                    yield offered(fill(wheel.index_url, Release.of(draft.config, tag).values))

    index = fill(wheel.index_url, values)
    try:
        matching = [
            each
            for each in offered(index)
            if requirement.specifier.contains(
                each.version, prereleases=bool(requirement.specifier.prereleases)
            )
        ]
    except IndexUnreachable as error:
        message, hint = f"cannot read {redact(index)}: {error}", "Check the URL and the network."
        yield Finding(
            "index-unreachable", "error", message, hint, CONFIG, wheel.line, undecided=True
        )
        return
    for host in hosts:
        closest = min(
            sorted(matching, key=lambda each: each.version, reverse=True),
            key=lambda each: len(each.objections(host)),
            default=None,
        )
        if not applies(requirement, host.markers) or (closest and not closest.objections(host)):
            continue
        why = (
            f"{closest.file.name} {'; '.join(closest.objections(host))}"
            if closest
            else f"{redact(index)} lists none"
        )
        fitting = next(
            filter(
                None,
                (
                    [each.version for each in listed if not each.objections(host)]
                    for listed in on_offer()
                ),
            ),
            None,
        )
        newest = fitting and max(fitting, key=lambda version: (not version.is_prerelease, version))
        hint = (
            f"The newest release that fits is {newest}."
            if newest
            else "No release on the index fits."
        )
        yield Finding(
            "wheel-unfit",
            "error",
            f"no wheel of {requirement} installs on {host.name}: {why}",
            hint,
            CONFIG,
            wheel.line,
        )


def _wheels_of(requirement: Requirement, files: list[IndexFile]) -> list[Candidate]:
    found = []
    for file in files:
        with suppress(ValueError):  # a source archive, or a link to something else
            name, version, _, wheel_tags = parse_wheel_filename(file.name)
            if name == canonicalize_name(requirement.name):
                found.append(Candidate(file, version, wheel_tags))
    return found
