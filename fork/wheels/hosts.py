"""The wheel tags that a host accepts, and in words, why it rejects a wheel."""

import os
import platform
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from fork.manifests.python import environment
from fork.wheels import Target

_LEGACY_GLIBC = {"manylinux1": 5, "manylinux2010": 12, "manylinux2014": 17}
_LATEST_PATCH = 99  # a target that names no patch release means the latest


class Host(NamedTuple):
    name: str
    python: str
    abi: str
    arch: str
    libc: str  # such as "glibc 2.35"
    accepted: Mapping[tags.Tag, int]  # the lower, the more pip prefers it
    markers: Mapping[str, str]

    def admits(self, requires_python: str) -> bool:
        try:
            wanted = SpecifierSet(requires_python)
        except InvalidSpecifier:  # pip ignores it too
            return True
        return wanted.contains(_in_full(self.python))

    def objections(self, wheel_tags: Iterable[tags.Tag], requires_python: str) -> list[str]:
        """For the wheel's tag that comes closest. None of them means that it installs."""
        found = min(
            (self._objections_to(tag) for tag in sorted(wheel_tags, key=_glibc_needed)), key=len
        )
        if not self.admits(requires_python):
            found.append(f"needs Python {requires_python}, and the target has {self.python}")
        return found

    def _objections_to(self, tag: tags.Tag) -> list[str]:
        if tag in self.accepted:
            return []
        found = []
        if not any(
            (each.interpreter, each.abi) == (tag.interpreter, tag.abi) for each in self.accepted
        ):
            needed = tag.abi if tag.abi.startswith("cp") else f"{tag.interpreter} ({tag.abi})"
            found.append(f"needs {needed}, and the target has {self.abi}")
        if not any(each.platform == tag.platform for each in self.accepted):
            if not tag.platform.endswith(self.arch) or "linux" not in tag.platform:
                return [*found, f"is for {tag.platform}", f"the target is Linux on {self.arch}"]
            musl = re.match(r"musllinux_(\d+)_(\d+)", tag.platform)
            needed = f"musl {musl[1]}.{musl[2]}" if musl else f"glibc 2.{_glibc_needed(tag)}"
            found.append(f"needs {needed}, and the target has {self.libc}")
        return found or [f"has the tag {tag}, which the target does not accept"]


def host_of(target: Target) -> Host:
    python = target.python.removesuffix("t")
    version = tuple(map(int, python.split(".")[:2]))
    interpreter = f"cp{version[0]}{version[1]}"
    abi = interpreter + ("t" if target.python.endswith("t") else "m" if version < (3, 8) else "")
    major, minor = map(int, target.libc_version.split(".")[:2])
    family = "manylinux" if target.libc == "glibc" else "musllinux"
    names = []
    for older in range(minor, -1, -1):
        names.append(f"{family}_{major}_{older}")
        if target.libc == "glibc":
            names += [name for name, needed in _LEGACY_GLIBC.items() if needed == older]
    platforms = [f"{name}_{target.arch}" for name in [*names, "linux"]]
    accepted = [
        *tags.cpython_tags(version, [abi], platforms),
        *tags.compatible_tags(version, interpreter, platforms),
    ]
    cpython = {"implementation_name": "cpython", "platform_python_implementation": "CPython"}
    libc = f"{target.libc} {target.libc_version}"
    return Host(
        target.name,
        python,
        abi,
        target.arch,
        libc,
        _ranked(accepted),
        environment(_in_full(python), target.arch) | cpython,
    )


def this_host() -> Host:
    """By the C library that is loaded, since a distribution's name says nothing certain of it."""
    accepted = list(tags.sys_tags())
    libc = "no glibc"
    with suppress(OSError, ValueError):
        libc = os.confstr("CS_GNU_LIBC_VERSION") or libc
    return Host(
        "this machine",
        ".".join(map(str, sys.version_info[:3])),
        accepted[0].abi,
        platform.machine(),
        libc,
        _ranked(accepted),
        {},
    )


def _in_full(python: str) -> str:
    return python if python.count(".") > 1 else f"{python}.{_LATEST_PATCH}"


def _ranked(accepted: list[tags.Tag]) -> dict[tags.Tag, int]:
    return {tag: rank for rank, tag in enumerate(dict.fromkeys(accepted))}


def _glibc_needed(tag: tags.Tag) -> int:
    found = re.match(r"manylinux_2_(\d+)", tag.platform)
    return int(found[1]) if found else _LEGACY_GLIBC.get(tag.platform.partition("_")[0], 0)
