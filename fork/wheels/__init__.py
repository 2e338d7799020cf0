"""Whether a release has a wheel for each of the fork's targets."""

from enum import auto
from typing import NamedTuple

from fork.capabilities import Capability
from fork.findings import RuleId
from fork.parsing.schema import Document, Key, by_name, list_of, record
from fork.parsing.yaml_nodes import Node
from fork.urls import Url

_ARCH_ALIASES = {"amd64": "x86_64", "x64": "x86_64", "x86-64": "x86_64", "arm64": "aarch64"}


class WheelRule(RuleId):
    WHEEL_UNFIT = auto()
    INDEX_UNREACHABLE = auto()


class Target(NamedTuple):
    name: str
    python: str  # 3.12, 3.12.4, or 3.14t for a free-threaded build
    arch: str
    libc: str  # glibc or musl
    libc_version: str


class Wheel(NamedTuple):
    requirement: str
    index_url: Url
    line: int


def _target(document: Document, name: str, node: Node) -> Target:
    fields = document.fields(node, required=("python", "arch"), optional=("glibc", "musl"))
    libc = "musl" if "musl" in fields else "glibc"
    if ("glibc" in fields) == ("musl" in fields):
        document.problem(
            node.key or node,
            "a target takes one of 'glibc' and 'musl'",
            "`ldd --version` on that host shows which.",
        )
    arch = document.shaped(fields.get("arch"), r"[\w-]+", "an architecture such as x86_64").lower()
    return Target(
        name,
        document.shaped(fields.get("python"), r"3\.\d\d?(?:\.\d+)?t?", "a version such as 3.12"),
        _ARCH_ALIASES.get(arch, arch),
        libc,
        document.shaped(fields.get(libc), r"\d\.\d\d?(?:\.\d+)?", "a version such as 2.35"),
    )


def _index(document: Document, node: Node | None) -> Url:
    return Url(document.shaped(node, r"(?:https?|file)://.+", "an https:// or file:// URL"))


TARGETS = Key(
    "targets",
    by_name(_target),
    lambda targets: {"targets": "; ".join(" ".join(each) for each in targets)},
)
WHEELS = Key(
    "wheels",
    list_of(record(Wheel, {"requirement": Document.text, "index": _index})),
    lambda wheels: {"wheels": "; ".join(f"{x.requirement} {x.index_url.address}" for x in wheels)},
    has_placeholders=True,
)

CAPABILITY = Capability(
    keys=[TARGETS, WHEELS],
    preflight="fork.wheels.fit:preflight_wheels",
    waivable=[WheelRule.WHEEL_UNFIT, WheelRule.INDEX_UNREACHABLE],
)
