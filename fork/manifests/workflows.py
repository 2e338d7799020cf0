"""Reads what starts a GitHub workflow, and what it may then do."""

import json
import posixpath
import re
import zlib
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from fork.findings import BadInput, Rule
from fork.parsing.schema import Document
from fork.parsing.yaml_nodes import MAX_BYTES, Node
from fork.paths import decode

# In the order in which Forgejo looks for them. Gitea knows the last two, and GitHub the last.
FOLDERS = (".forgejo/workflows", ".gitea/workflows", ".github/workflows")

_UNREADABLE = ["unknown, since the file cannot be read"]
_NAMED_SECRET = r"""secrets\s*(?:\.\s*(\w+)|\[\s*['"](\w+)['"]\s*\])"""
_SECRET = re.compile(
    rf"""(?i)\b(?:{_NAMED_SECRET}|secrets\s*(?:[\[)}}]|\.\s*\*|:\s*['"]?inherit))""".encode()
)


class Powers(NamedTuple):
    triggers: list[str]  # with their filters
    permissions: list[str]
    secrets: list[str]
    runners: list[str]
    environments: list[str]


def is_workflow(path: str) -> bool:
    return path.startswith(tuple(f"{x}/" for x in FOLDERS)) and path.endswith((".yml", ".yaml"))


def local_uses(content: bytes) -> set[str]:
    """The paths of the actions and workflows that it takes from its own repository."""
    document = _parsed(content)
    values = _uses_in(document.root) if document else re.findall(r"""[^\s'",}]+""", decode(content))
    # Gitea allows an expression there. Whatever lies in the folder before it may then be meant.
    paths = (re.sub(r"[^/]*\$\{\{.*", "", x[2:]) for x in values if x.startswith(("./", "$/")))
    return {posixpath.normpath(path) for path in paths}


def _uses_in(node: Node) -> Iterator[str]:
    if isinstance(node.value, list):
        for item in node.value:
            yield from _uses_in(item)
    elif isinstance(node.value, dict):
        for name, item in node.value.items():
            if name.lower() == "uses" and isinstance(item.value, str):
                yield item.value.strip().replace("\\", "/")
            yield from _uses_in(item)


def describe_triggers(content: bytes) -> list[str]:
    """Each event, a schedule first and with its cron lines."""
    if (document := _parsed(content)) is None:
        return _UNREADABLE
    events = document.named(document.root).get("on")
    if events is None or not isinstance(events.value, dict):
        return [document.text(item) for item in document.items(events)]
    schedule = document.items(events.value.get("schedule"))
    crons = [document.text(document.named(item).get("cron")) for item in schedule]
    others = [name for name in events.value if name != "schedule"]
    return [f"schedule (cron {cron})" for cron in crons] + others


def powers_of(content: bytes) -> Powers:
    names = (b"".join(found).decode().upper() for found in _SECRET.findall(content))
    secrets = sorted({name or "any" for name in names})
    if (document := _parsed(content)) is None:
        # With its checksum, so that two such files never pass for the same.
        triggers = [f"{_UNREADABLE[0]} ({zlib.crc32(content):08x})"]
        return Powers(triggers, _UNREADABLE, secrets, [], [])
    top = document.named(document.root)

    def of_jobs(key: str) -> list[str]:
        return [
            f"{each} in job {name}"
            for name, job in document.named(top.get("jobs")).items()
            for each in _entries(document, document.named(job).get(key))
        ]

    triggers = _entries(document, top.get("on"))
    permissions = _entries(document, top.get("permissions")) + of_jobs("permissions")
    return Powers(triggers, permissions, secrets, of_jobs("runs-on"), of_jobs("environment"))


def _entries(document: Document, node: Node | None) -> list[str]:
    if node is None or not isinstance(node.value, dict):
        return sorted(document.text(item) for item in document.items(node))
    values = {name: value.plain() for name, value in sorted(node.value.items())}
    return [
        f"{name}: {x if isinstance(x, str) else json.dumps(x, sort_keys=True)}" if x else name
        for name, x in values.items()
    ] or ["none"]


@lru_cache(maxsize=1)  # a new workflow is asked for its triggers, and then for its powers
def _parsed(content: bytes) -> Document | None:
    if len(content) > MAX_BYTES:
        return None
    try:
        return Document(content, "", Rule.BAD_CONFIG, quickly=True)
    except BadInput:
        return None
