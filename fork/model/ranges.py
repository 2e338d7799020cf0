"""Ranges of Python versions, compared by trying the versions at which their answers can change."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

Environment = Mapping[str, str]


def environment(python: str, machine: str, platform: str = "linux") -> dict[str, str]:
    """The values of environment markers on such a host."""
    system, os_name = {
        "linux": ("Linux", "posix"),
        "darwin": ("Darwin", "posix"),
        "win32": ("Windows", "nt"),
    }[platform]
    full = python if python.count(".") > 1 else f"{python}.0"
    return {
        "python_version": ".".join(python.split(".")[:2]),
        "python_full_version": full,
        "implementation_version": full,
        "sys_platform": platform,
        "platform_system": system,
        "os_name": os_name,
        "platform_machine": machine,
        "extra": "",
    }


# Markers are tried on each of these, since the fork's hosts are not known.
ENVIRONMENTS = [
    environment(f"3.{minor}", machine, platform)
    for minor in range(8, 16)
    for platform, machine in (
        ("linux", "x86_64"),
        ("linux", "aarch64"),
        ("darwin", "arm64"),
        ("win32", "AMD64"),
    )
]


def parse_requirement(text: str) -> Requirement | None:
    try:
        return Requirement(text.strip())
    except (InvalidRequirement, RecursionError):
        return None


def is_same_package(one: Requirement, other: Requirement) -> bool:
    return canonicalize_name(one.name) == canonicalize_name(other.name)


def applies(requirement: Requirement, where: Environment) -> bool:
    try:
        return requirement.marker is None or requirement.marker.evaluate(dict(where))
    except ValueError:  # a comparison that has no meaning
        return True


def have_common_version(ranges: Sequence[SpecifierSet]) -> bool:
    return any(_is_in_all(version, ranges) for version in _witnesses(ranges))


def lies_within(ranges: Sequence[SpecifierSet], outer: SpecifierSet) -> bool:
    """Whether the ranges together admit some version, and none outside `outer`."""
    admitted = [version for version in _witnesses([*ranges, outer]) if _is_in_all(version, ranges)]
    return bool(admitted) and all(_is_in_all(version, [outer]) for version in admitted)


def _is_in_all(version: Version, ranges: Iterable[SpecifierSet]) -> bool:
    return all(each.contains(version, prereleases=True) for each in ranges)


def _witnesses(ranges: Iterable[SpecifierSet]) -> set[Version]:
    """Every bound, stated or implied by `~=` and `.*`, and a version just above each."""
    found = {Version("0"), Version("0.0.0.0.0.0.1")}
    for specifier in (specifier for each in ranges for specifier in each):
        with suppress(InvalidVersion):
            version = Version(specifier.version.removesuffix(".*"))
            release = version.release
            found.add(version)
            bumped = [(*release[:n], release[n] + 1) for n in range(len(release))]
            for bound in (release, *bumped):
                for parts in (bound, (*bound, 0, 0, 0, 0, 0, 1)):
                    found.add(Version(f"{version.epoch}!{'.'.join(map(str, parts))}"))
    return found
