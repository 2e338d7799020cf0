"""`fork/config.yaml`: where upstream is, and options."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from fork.capabilities import Capability, all_capabilities
from fork.findings import InvalidText, Rule
from fork.git.trees import EditedTree
from fork.layout import EXTERNAL, LAYOUTS, MERGE, OVERLAY, Layout
from fork.parsing.schema import Document, Key
from fork.parsing.yaml_nodes import Node
from fork.paths import Places, is_ref_name
from fork.patterns import Pattern, matches_any
from fork.regenerate import REGENERATE
from fork.upstream.archive import ADDRESS, Archive, parse_archive
from fork.upstream.config import UpstreamConfig, read_folder, read_rewrites, read_take
from fork.upstream.families import Releases
from fork.urls import URL_HINT, Url, url_problem
from fork.wording import excerpt

DEFAULT_WATCH = tuple(Pattern(f".{x}/workflows/", "*") for x in ("github", "gitea", "forgejo"))


_UPSTREAM_OPTIONS = (
    "url",
    "archive",
    "index",
    "package",
    "tags",
    "branch",
    "take",
    "rewrite",
    "submodule",
)
_OPTIONS = (
    "layout",
    "patches",
    "patch_folder",
    "patch_paths",
    "patch_before_rewrite",
    "watch",
    "allow_markers",
    "history",
)
_PACKAGE_URL = r"pkg:[a-z][a-z0-9.-]*(?:/@?[\w%][\w%.~+-]*)+"
HISTORIES = ("merge", "squash", "rebase")
NO_STACK = (
    "a stack stands on upstream's own commit, as no `take`, `rewrite`, `layout` or `archive` does"
)

_EMPTY = Document(b"", "", Rule.BAD_CONFIG)

T = TypeVar("T")


@dataclass(frozen=True)
class Config(UpstreamConfig):
    layout: Layout = MERGE
    patches_applied: bool = False
    patch_before_rewrite: bool | None = None  # None: the config does not say
    history: str = "merge"
    watch: tuple[Pattern, ...] = DEFAULT_WATCH
    allow_markers: tuple[Pattern, ...] = ()
    values: Mapping[str, Any] = field(default_factory=dict)  # of the capabilities' keys

    def __getitem__(self, key: Key[T]) -> T:
        value: T = self.values[key.name] if key.name in self.values else key.read(_EMPTY, None)
        return value

    def uses(self, capability: Capability, files: EditedTree) -> bool:
        if capability.is_asked_for:
            return capability.is_asked_for(self)
        if capability.path:
            path = capability.path(self.places)
            if files.get(path) or files.has_folder(path):
                return True
        return any(self[key] for key in capability.keys)

    @property
    def has_a_place(self) -> bool:
        """Whether a build of the repository has upstream's files in it."""
        return self.layout.is_laid_over or bool(self.places.submodule)

    @property
    def shares_history(self) -> bool:
        """Whether a sync brings upstream's commits into the branch."""
        return self.layout.holds_upstream and self.places.take.is_whole and not self.archive

    @property
    def can_be_a_stack(self) -> bool:
        return self.shares_history and self.has_plain_view

    def is_regenerated(self, path: str) -> bool:
        return any(matches_any(rule.paths, path) for rule in self[REGENERATE])


def parse_config(content: bytes, places: Places) -> Config:
    """Its `places` are the given upstream's, as this config sets them."""
    document = Document(content, places.config, Rule.BAD_CONFIG)
    known = {key.name: key for each in all_capabilities() for key in each.keys}
    top = document.fields(document.root, required=("upstream",), optional=[*_OPTIONS, *known])
    keys = [known[name] for name in top if name in known]
    given = top["upstream"].value if "upstream" in top else None
    source = "archive" if isinstance(given, dict) and "archive" in given else "url"
    optional = [key for key in _UPSTREAM_OPTIONS if key != source]
    upstream = document.fields(top.get("upstream"), required=(source,), optional=optional)
    url = document.text(upstream.get("url"))
    if "url" in upstream and upstream["url"].value is not None and (problem := url_problem(url)):
        document.problem(upstream["url"], problem, URL_HINT)
    branch = document.text(upstream.get("branch")).removeprefix("refs/heads/")
    if "branch" in upstream and not is_ref_name(branch):
        message = f"{excerpt(branch)} is not a branch's name"
        document.problem(upstream["branch"], message, "Name one of upstream's, such as main.")
    for key in keys:
        if branch and key.has_placeholders:
            _refuse_release_placeholders(document, top[key.name])
    layout = LAYOUTS[document.choice(top.get("layout"), LAYOUTS, MERGE.name)]
    patches = document.choice(top.get("patches"), ("unapplied", "applied"), "unapplied")
    if layout != MERGE and patches == "applied":
        message = f"an {layout.name} layout holds none of upstream's files to apply patches to"
        document.problem(top["patches"], message, "Use 'patches: unapplied' or 'layout: merge'.")
    if "take" in upstream and (layout == OVERLAY or "submodule" in upstream):
        message = "an overlay or a submodule has upstream's files at upstream's own paths"
        document.problem(upstream["take"], message, "Remove 'take', or use 'layout: merge'.")
    if layout == MERGE and "submodule" in upstream:
        message = "a submodule is the base only where upstream's files are not in the branch"
        document.problem(upstream["submodule"], message, "Add 'layout: external'.")
    patch_paths = document.choice(top.get("patch_paths"), ("either", "repository"), "either")
    places = Places(
        places.name,
        read_folder(document, top.get("patch_folder")),
        read_take(document, upstream.get("take")),
        read_folder(document, upstream.get("submodule")),
        reads_upstreams_paths=patch_paths == "either",
    )
    watch = () if layout == EXTERNAL else DEFAULT_WATCH  # upstream's workflows never come here
    archive = _read_archive(document, upstream)
    config = Config(
        places,
        url=Url(url),
        branch=branch or None,
        releases=Releases(document.patterns(upstream.get("tags"))),
        rewrites=read_rewrites(document, upstream.get("rewrite")),
        archive=archive,
        package=document.shaped(
            upstream.get("package"), _PACKAGE_URL, "a URL such as pkg:pypi/flask"
        )
        or (archive.package_url if archive else ""),
        layout=layout,
        patches_applied=patches == "applied",
        patch_before_rewrite={"true": True, "false": False}.get(
            document.choice(top.get("patch_before_rewrite"), ("true", "false"), "")
        ),
        history=document.choice(top.get("history"), HISTORIES, "merge"),
        watch=document.patterns(top["watch"]) if "watch" in top else watch,
        allow_markers=document.patterns(top.get("allow_markers")),
        values={key.name: key.read(document, top[key.name]) for key in keys},
    )
    if config.history == "rebase" and not config.can_be_a_stack:
        document.problem(top["history"], NO_STACK, "Remove 'history'.")
    document.raise_problems()
    return config


def _read_archive(document: Document, upstream: dict[str, Node]) -> Archive | None:
    if "archive" not in upstream:
        if "index" in upstream:
            document.problem(upstream["index"], "an index needs an 'archive'", "Remove 'index'.")
        return None
    for key in sorted(upstream.keys() & {"branch", "submodule"}):
        document.problem(upstream[key], f"an archive has no {key}", f"Remove '{key}' or 'archive'.")
    index = document.shaped(upstream.get("index"), ADDRESS, "an https:// or file:// URL")
    try:
        return parse_archive(document.text(upstream["archive"]), index)
    except InvalidText as error:
        document.problem(upstream["archive"], str(error), error.hint)
        return None


def _refuse_release_placeholders(document: Document, node: Node | None) -> None:
    value = node.value if node else None
    if node and isinstance(value, str):
        if found := re.search(r"\{(?:tag|version)\}", value):
            message = f"{found[0]} has no value, since the fork follows a branch"
            document.problem(node, message, "Remove this, or remove upstream.branch.")
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            _refuse_release_placeholders(document, child)
