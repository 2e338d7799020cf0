"""`fork/config.yaml`: where upstream is, and options."""

import re
from typing import NamedTuple

from fork.model.document import Document
from fork.model.findings import Rule
from fork.model.gate_config import GATE_KEYS, GateConfig, read_gate_config
from fork.model.paths import Places
from fork.model.patterns import Pattern, matches_any
from fork.model.release_config import RELEASE_KEYS, ReleaseConfig, read_release_config
from fork.model.releases import Releases
from fork.model.tag_names import is_ref_name
from fork.model.urls import URL_HINT, url_problem
from fork.model.wording import excerpt
from fork.model.yaml_nodes import Node

DEFAULT_WATCH = (Pattern(".github/workflows/", "*"),)
REGENERATE_TIMEOUT = 1800.0

_OPTIONS = ("layout", "patches", "watch", "regenerate", "pins", *RELEASE_KEYS, *GATE_KEYS)


class Regenerate(NamedTuple):
    paths: tuple[Pattern, ...]
    run: str
    timeout: float
    line: int


class Config(NamedTuple):
    places: Places
    url: str | None = None  # None only where the fork has no config
    branch: str | None = None  # that is followed, rather than tags
    releases: Releases = Releases()
    is_overlay: bool = False
    patches_applied: bool = False
    watch: tuple[Pattern, ...] = DEFAULT_WATCH
    regenerate: tuple[Regenerate, ...] = ()
    ignored_for_pins: tuple[Pattern, ...] = ()
    release: ReleaseConfig = ReleaseConfig()
    gate: GateConfig = GateConfig()

    def is_regenerated(self, path: str) -> bool:
        return any(matches_any(rule.paths, path) for rule in self.regenerate)


def parse_config(content: bytes, places: Places) -> Config:
    document = Document(content, places.config, Rule.BAD_CONFIG)
    top = document.fields(document.root, required=("upstream",), optional=_OPTIONS)
    upstream = document.fields(top.get("upstream"), required=("url",), optional=("tags", "branch"))
    url = document.text(upstream.get("url"))
    if "url" in upstream and upstream["url"].value is not None and (problem := url_problem(url)):
        document.problem(upstream["url"], problem, URL_HINT)
    branch = document.text(upstream.get("branch")).removeprefix("refs/heads/")
    if "branch" in upstream and not is_ref_name(branch):
        message = f"{excerpt(branch)} is not a branch's name"
        document.problem(upstream["branch"], message, "Name one of upstream's, such as main.")
    for key in RELEASE_KEYS if branch else ():
        _refuse_release_placeholders(document, top.get(key))
    layout = document.choice(top.get("layout"), ("merge", "overlay"), "merge")
    patches = document.choice(top.get("patches"), ("unapplied", "applied"), "unapplied")
    if (layout, patches) == ("overlay", "applied"):
        message = "an overlay holds none of upstream's files, so patches cannot be applied in it"
        document.problem(top["patches"], message, "Use 'patches: unapplied' or 'layout: merge'.")
    pins = document.fields(top.get("pins"), optional=("ignore",))
    config = Config(
        places,
        url=url,
        branch=branch or None,
        releases=Releases(document.patterns(upstream.get("tags"))),
        is_overlay=layout == "overlay",
        patches_applied=patches == "applied",
        watch=document.patterns(top["watch"]) if "watch" in top else DEFAULT_WATCH,
        regenerate=tuple(
            _read_regenerate(document, rule) for rule in document.items(top.get("regenerate"))
        ),
        ignored_for_pins=document.patterns(pins.get("ignore")),
        release=read_release_config(document, top),
        gate=read_gate_config(document, top),
    )
    document.raise_problems()
    return config


def _refuse_release_placeholders(document: Document, node: Node | None) -> None:
    value = node.value if node else None
    if node and isinstance(value, str):
        if found := re.search(r"\{(?:tag|version)\}", value):
            message = f"{found[0]} has no value, since the fork follows a branch"
            document.problem(node, message, "Remove this, or remove upstream.branch.")
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            _refuse_release_placeholders(document, child)


def _read_regenerate(document: Document, node: Node) -> Regenerate:
    rule = document.fields(node, required=("paths", "run"), optional=("timeout",))
    return Regenerate(
        document.patterns(rule.get("paths")),
        document.text(rule.get("run")),
        document.seconds(rule.get("timeout"), REGENERATE_TIMEOUT),
        node.line,
    )
