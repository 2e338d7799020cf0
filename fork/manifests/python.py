"""Python requirements: where their markers hold, and how their ranges relate."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

Environment = Mapping[str, str]

PYTHONS = [f"3.{minor}.0" for minor in range(8, 16)]
REQUIREMENT_SUFFIXES = (".txt", ".in", ".pip")
# Files and extras so named hold what a project's own developers install, not what its users get.
FOR_DEVELOPERS = re.compile(
    r"(?<![a-z])(?:test|dev|develop|development|doc|lint|build|ci|bench|benchmark|nightly|example"
    r"|typ|type|format|release)(?:s|ing)?(?![a-z])",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"(?:^|\s)#.*", re.DOTALL)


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


def common_hosts(pythons: Iterable[str]) -> list[dict[str, str]]:
    """Markers are tried on each of these, since the fork's hosts are not known."""
    platforms = ("x86_64", "linux"), ("aarch64", "linux"), ("arm64", "darwin"), ("AMD64", "win32")
    return [environment(python, *platform) for python in pythons for platform in platforms]


ENVIRONMENTS = common_hosts(PYTHONS)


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
    return not _all_of(ranges).is_unsatisfiable()


def lies_within(ranges: Sequence[SpecifierSet], outer: SpecifierSet) -> bool:
    """Whether the ranges together admit some version, and none outside `outer`."""
    # The library compares no sets with `===`, which admits just one string.
    if exact := [each.version for each in _all_of(ranges) if each.operator == "==="]:
        return _all_of([*ranges, outer]).contains(exact[0])
    if any(each.operator == "===" for each in outer):
        return False
    return have_common_version(ranges) and _all_of(ranges).is_subset(_all_of([outer]))


def _all_of(ranges: Sequence[SpecifierSet]) -> SpecifierSet:
    return SpecifierSet([specifier for each in ranges for specifier in each], prereleases=True)


class RequirementLine(NamedTuple):
    text: str  # without its comment
    start: int
    end: int  # after the last line that adds to it, if only a comment


def requirement_lines(text: str) -> Iterator[RequirementLine]:
    """A comment line ends what a backslash joined to it, and its own backslash joins nothing."""
    joined, start, end, offset = "", 0, 0, 0
    for line in [*text.splitlines(keepends=True), "\n"]:
        [content], offset = line.splitlines(), offset + len(line)
        is_comment = content.lstrip().startswith("#")
        end = offset if content.strip() and not is_comment else end
        if content.endswith("\\") and not is_comment:
            joined += content.strip("\\")
            continue
        if whole := _COMMENT.sub("", joined + ("" if is_comment else content)).strip():
            yield RequirementLine(whole, start, end)
        joined, start = "", offset
