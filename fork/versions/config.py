"""The config for the rest of a release bump: versions, carried folders, audits and wheels."""

import re
from typing import NamedTuple

from fork.findings import InvalidText
from fork.parsing.schema import Document
from fork.parsing.yaml_nodes import Node
from fork.patterns import Pattern
from fork.wording import excerpt

RELEASE_KEYS = ("versions", "carry", "audit", "targets", "wheels")
RELEASE = "release"  # the named value that follows the base
PLACEHOLDER = re.compile(r"\{(tag|version|value)\}")
MAX_PLACEHOLDERS = 4

_ARCH_ALIASES = {"amd64": "x86_64", "x64": "x86_64", "x86-64": "x86_64", "arm64": "aarch64"}


class Site(NamedTuple):
    file: str  # a pattern, which may hold placeholders
    match: str
    line: int


class NamedValue(NamedTuple):
    name: str
    value: str  # empty for the release
    sites: tuple[Site, ...]
    ignore: tuple[Pattern, ...]


class Carry(NamedTuple):
    path: str
    exceptions: tuple[Pattern, ...]
    line: int


class Audit(NamedTuple):
    files: tuple[str, ...]
    against: tuple[Pattern, ...]
    line: int


class Target(NamedTuple):
    name: str
    python: str  # 3.12, 3.12.4, or 3.14t for a free-threaded build
    arch: str
    libc: str  # glibc or musl
    libc_version: str


class Wheel(NamedTuple):
    requirement: str
    index_url: str
    line: int


class ReleaseConfig(NamedTuple):
    values: tuple[NamedValue, ...] = ()
    carry: tuple[Carry, ...] = ()
    audits: tuple[Audit, ...] = ()
    targets: tuple[Target, ...] = ()
    wheels: tuple[Wheel, ...] = ()


def read_release_config(document: Document, top: dict[str, Node]) -> ReleaseConfig:
    return ReleaseConfig(
        tuple(_value(document, *pair) for pair in document.named(top.get("versions")).items()),
        tuple(_carry(document, node) for node in document.items(top.get("carry"))),
        tuple(_audit(document, node) for node in document.items(top.get("audit"))),
        tuple(_target(document, *pair) for pair in document.named(top.get("targets")).items()),
        tuple(_wheel(document, node) for node in document.items(top.get("wheels"))),
    )


def _value(document: Document, name: str, node: Node) -> NamedValue:
    fields = document.fields(
        node, required=() if name == RELEASE else ("value",), optional=("sites", "ignore")
    )
    allowed = {"tag", "version"} if name == RELEASE else {"value"}
    sites = []
    for item in document.items(fields.get("sites")):
        site = document.fields(item, required=("file", "match"))
        match = document.text(site.get("match"))
        used = PLACEHOLDER.findall(match)
        if "match" in site and not (0 < len(used) <= MAX_PLACEHOLDERS and allowed.issuperset(used)):
            names = " or ".join(f"{{{word}}}" for word in sorted(allowed))
            document.problem(
                site["match"],
                f"this match must hold {names}, and no other placeholder",
                "Put it where the value stands.",
            )
        sites.append(Site(_path_template(document, site.get("file")), match, item.line))
    value = _shaped(document, fields.get("value"), r"\S(?:.*\S)?", "text on one line")
    return NamedValue(name, value, tuple(sites), document.patterns(fields.get("ignore")))


def _carry(document: Document, node: Node) -> Carry:
    fields = document.fields(node, required=("path",), optional=("except",))
    _shaped(
        document,
        fields.get("path"),
        r"[^*?]*\{(?:tag|version)\}[^*?]*",
        "a folder with {tag} or {version} in its name",
    )
    return Carry(
        _path_template(document, fields.get("path")),
        document.patterns(fields.get("except")),
        node.line,
    )


def _audit(document: Document, node: Node) -> Audit:
    fields = document.fields(node, required=("files", "against"))
    files = tuple(_path_template(document, item) for item in document.items(fields.get("files")))
    return Audit(files, document.patterns(fields.get("against")), node.line)


def _target(document: Document, name: str, node: Node) -> Target:
    fields = document.fields(node, required=("python", "arch"), optional=("glibc", "musl"))
    libc = "musl" if "musl" in fields else "glibc"
    if ("glibc" in fields) == ("musl" in fields):
        document.problem(
            node.key or node,
            "a target takes one of 'glibc' and 'musl'",
            "`ldd --version` on that host shows which.",
        )
    arch = _shaped(
        document, fields.get("arch"), r"[\w-]+", "an architecture such as x86_64"
    ).lower()
    return Target(
        name,
        _shaped(document, fields.get("python"), r"3\.\d\d?(?:\.\d+)?t?", "a version such as 3.12"),
        _ARCH_ALIASES.get(arch, arch),
        libc,
        _shaped(document, fields.get(libc), r"\d\.\d\d?(?:\.\d+)?", "a version such as 2.35"),
    )


def _wheel(document: Document, node: Node) -> Wheel:
    fields = document.fields(node, required=("requirement", "index"))
    index = _shaped(
        document, fields.get("index"), r"(?:https?|file)://.+", "an https:// or file:// URL"
    )
    return Wheel(document.text(fields.get("requirement")), index, node.line)


def _path_template(document: Document, node: Node | None) -> str:
    text = document.text(node)
    try:
        if node and node.value is not None:
            Pattern.parse(text)
    except InvalidText as error:
        document.problem(node or document.root, str(error), error.hint)
    return text


def _shaped(document: Document, node: Node | None, shape: str, what: str) -> str:
    text = document.text(node)
    if node and not re.fullmatch(shape, text):
        document.problem(node, f"{excerpt(text)} is not {what}", f"Write {what}.")
    return text
