"""Version strings and per-release folders, which follow the base."""

import re
from enum import auto
from typing import NamedTuple

from fork.capabilities import Capability, Verb
from fork.findings import RuleId
from fork.parsing.schema import Document, Key, by_name, list_of, pattern_template, record
from fork.parsing.yaml_nodes import Node
from fork.patterns import Pattern

RELEASE = "release"  # the named value that follows the base
PLACEHOLDER = re.compile(r"\{(tag|version|commit|sha256|value)\}")
MAX_PLACEHOLDERS = 4


class VersionRule(RuleId):
    VERSION_MISMATCH = auto()
    VERSION_SITE_EMPTY = auto()
    VERSION_HASH_STALE = auto()
    OLD_RELEASE_MENTION = auto()
    OLD_VALUE_MENTION = auto()
    CARRY_MISSING = auto()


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


def _value(document: Document, name: str, node: Node) -> NamedValue:
    fields = document.fields(
        node, required=() if name == RELEASE else ("value",), optional=("sites", "ignore")
    )
    allowed = {"tag", "version", "commit", "sha256"} if name == RELEASE else {"value"}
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
        sites.append(Site(pattern_template(document, site.get("file")), match, item.line))
    value = document.shaped(fields.get("value"), r"\S(?:.*\S)?", "text on one line")
    return NamedValue(name, value, tuple(sites), document.patterns(fields.get("ignore")))


def _summary(values: tuple[NamedValue, ...]) -> dict[str, str]:
    settings = {}
    for name, _, sites, ignore in values:
        settings[f"versions.{name}"] = "; ".join(f"{x.match} in {x.file}" for x in sites)
        settings[f"versions.{name}.ignore"] = ", ".join(map(str, ignore))
    return settings


def _carried_folder(document: Document, node: Node | None) -> str:
    shape = r"[^*?]*\{(?:tag|version)\}[^*?]*"
    document.shaped(node, shape, "a folder with {tag} or {version} in its name")
    return pattern_template(document, node)


VERSIONS = Key("versions", by_name(_value), _summary, has_placeholders=True)
CARRY = Key(
    "carry",
    list_of(record(Carry, {"path": _carried_folder}, {"except": Document.patterns})),
    has_placeholders=True,
)

CAPABILITY = Capability(
    keys=[VERSIONS, CARRY],
    check="fork.versions.sites:check_versions",
    sync="fork.versions.sync:follow_release",
    preflight="fork.versions.sync:preflight_hashes",
    finish="fork.versions.sync:report_leftovers",
    finish_unused="fork.versions.mentions:report_old_mentions",
    explain="fork.versions.sync:explain_sites",
    review="fork.versions.sync:review_mentions",
    verb=Verb("versions", "fork.versions.command", "Keep version strings in step."),
    waivable_by_path=[VersionRule.VERSION_HASH_STALE],
    json={"sync": {"carried": [], "versions_rewritten": []}, "preflight": {"carried": []}},
)
