"""The config that says where upstream's files stand here, and in what form."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from fork.findings import InvalidText
from fork.parsing.schema import Document
from fork.parsing.yaml_nodes import Node
from fork.paths import TOOL_FOLDER, Places, Take, Taken, is_safe, is_within
from fork.upstream.archive import Archive
from fork.upstream.families import Releases
from fork.upstream.rewrite import MAX_RULES, Rewrite
from fork.urls import Url
from fork.wording import excerpt

MAX_TAKEN = 1000


@dataclass(frozen=True)
class UpstreamConfig:
    places: Places
    url: Url | None = None  # None only where the fork has no config
    branch: str | None = None  # that is followed, rather than tags
    releases: Releases = field(default_factory=Releases)
    rewrites: tuple[Rewrite, ...] = ()
    archive: Archive | None = None  # then `url` may be empty
    package: str = ""  # its package URL

    @property
    def public_url(self) -> str:
        return self.url.public if self.url else ""

    @property
    def has_plain_view(self) -> bool:
        """Whether the view is upstream's tree itself."""
        return self.places.take.is_whole and not self.rewrites


def plain_path(text: str) -> str:
    """Without `./` and the last slash. The root is empty."""
    path = re.sub(r"^(?:\./+)+|/+\Z", "", re.sub("/{2,}", "/", text))
    path = "" if path == "." else path
    if not text or text.startswith("/") or "\\" in text or (path and not is_safe(path)):
        hint = "Write it from the repository's root, with '/', and without '..' or '.git'."
        raise InvalidText(f"{excerpt(text)} is not a path inside the repository", hint)
    return path


def parse_taken(source: str, place: str, line: int | None = None) -> Taken:
    taken = Taken(plain_path(source), plain_path(place), line, source.endswith("/"))
    if "*" in place or "?" in place:
        hint = "Name a folder. Each match stands in it under its own name."
        raise InvalidText("a place cannot hold a wildcard", hint)
    if "**" in source:
        hint = "Take the whole folder, and declare what you leave out with `del` entries."
        raise InvalidText("a wildcard that is taken stays within one segment", hint)
    if taken.place and is_within(taken.place, TOOL_FOLDER):
        hint = "Put upstream's files elsewhere."
        raise InvalidText(f"{excerpt(place)} is among the tool's own files", hint)
    return taken


def read_take(document: Document, node: Node | None) -> Take:
    parts = []
    for source, place in document.named(node).items():
        try:
            parts.append(parse_taken(source, document.text(place), (place.key or place).line))
        except InvalidText as error:
            document.problem(place.key or place, str(error), error.hint)
    if node and (node.value in (None, {}) or len(parts) > MAX_TAKEN):
        message = f"'take' needs between 1 and {MAX_TAKEN:,} paths"
        document.problem(node.key or node, message, "Write a line such as 'src/: vendor/name/'.")
    return Take(tuple(parts)) if parts else Take()


def read_rewrites(document: Document, node: Node | None) -> tuple[Rewrite, ...]:
    rules = document.items(node)
    if len(rules) > MAX_RULES:
        document.problem(rules[MAX_RULES], f"there are over {MAX_RULES} rules", "Join some.")
    return tuple(_read_rewrite(document, rule) for rule in rules[:MAX_RULES])


def _read_rewrite(document: Document, node: Node) -> Rewrite:
    fields = document.fields(
        node, required=("files", "replace"), optional=("find", "regex", "except")
    )
    find = document.text(fields.get("regex") or fields.get("find"))
    files, replace = document.patterns(fields.get("files")), document.text(fields.get("replace"))
    exceptions = document.patterns(fields.get("except"))
    rule = Rewrite(files, find, replace, "regex" in fields, node.line, exceptions)
    if not find or ("find" in fields and "regex" in fields):
        hint = "Give the text under 'find', or a pattern under 'regex'."
        document.problem(node, "a rule takes one of 'find' and 'regex', and not an empty one", hint)
        return rule
    try:
        rule.validate()
    except InvalidText as error:
        document.problem(fields["regex"], str(error), error.hint)
    return rule


def read_folder(document: Document, node: Node | None) -> str | None:
    if node is None:
        return None
    try:
        return typed_folder(document.text(node))
    except InvalidText as error:
        document.problem(node, str(error), error.hint)
        return None


def typed_folder(text: str) -> str:
    if not (folder := plain_path(text)):
        raise InvalidText("this cannot be the repository's root", "Name a folder in it.")
    return folder


def typed_take(words: Sequence[str]) -> Take | None:
    pairs = [word.split(":") for word in words]
    if any(len(pair) != 2 for pair in pairs):
        raise InvalidText(
            "--take needs FROM:TO", "Write it like src/:vendor/name/, or ./:vendor/name/."
        )
    parts = [parse_taken(source, place) for source, place in pairs]
    if len({part.source for part in parts}) < len(parts):
        raise InvalidText("--take names one of upstream's paths twice", "Give each one place.")
    return Take(tuple(parts)) if parts else None
