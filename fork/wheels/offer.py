"""A project's wheels on one index, and the one that pip would take for a host."""

from contextlib import suppress
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.tags import Tag
from packaging.utils import BuildTag, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from fork.model.wording import excerpt, redact
from fork.wheels.hosts import Host
from fork.wheels.index import IndexFile, project_files
from fork.wheels.metadata import BrokenWheel, Metadata, read_metadata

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
            return Choice(None, f"{redact(self._index)} lists none")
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


def _newest(wheels: list[Candidate]) -> Candidate:
    return max(wheels, key=lambda each: each.version)
