"""Changes to what the proof rests on, which a reviewer must see before anything else."""

import re
from contextlib import suppress
from typing import NamedTuple

from fork.capabilities import all_capabilities
from fork.config import DEFAULT_WATCH, Config
from fork.findings import BadInput
from fork.git.diffs import labelled_diffs, unified_diffs
from fork.git.trees import Tree, submodule_urls, submodules_of
from fork.lock import Base
from fork.paths import Change, Changes, Places
from fork.patterns import Pattern
from fork.tree import Fork, config_in, lock_in

_CI_FILES = [
    Pattern.parse(text)
    for text in (
        ".github/workflows/*",
        ".github/actions/**",
        ".gitea/workflows/*",
        ".forgejo/workflows/*",
        ".gitlab-ci.yml",
        ".pre-commit-config.yaml",
    )
]
_OF_THE_VIEW = ("upstream.take", "upstream.rewrite", "layout")
_RUNS_THE_TOOL = re.compile(
    rb"check-alignment|\bfork\b[^\n]{0,80}\b(?:check|review|sync|gate|propose)\b"
)

MAX_DIFFS = 50


class ProofInputs(NamedTuple):
    settings: dict[str, tuple[str | None, str | None]]  # each as it was, and as it is
    relocked: tuple[Base, Base] | None  # another commit under the same tag
    workflows: Changes  # that run the tool
    workflow_diffs: dict[str, str]


def proof_input_changes(before: Tree, after: Tree, places: Places) -> ProofInputs:
    """From the two trees alone, so that it works even where the check cannot."""
    old, new = (_weighty_settings(_config(tree, places)) for tree in (before, after))
    old, new = (
        old | _submodule_urls(before, before, places),
        new | _submodule_urls(before, after, places),
    )
    settings = {n: (old.get(n), new.get(n)) for n in old | new if old.get(n) != new.get(n)}
    # Where upstream stands, and in what form, comes before all else.
    settings = dict(sorted(settings.items(), key=lambda pair: not pair[0].startswith(_OF_THE_VIEW)))
    relocked = None
    with suppress(BadInput):
        was, now = lock_in(before, places), lock_in(after, places)
        relocked = (was, now) if was.tag and was.tag == now.tag and was != now else None
        if now.branch != was.branch and now.branch and now.branch != new.get("upstream.branch"):
            settings[f"{places.lock}: branch"] = (was.branch or None, now.branch)
        if was.last_release != now.last_tag and now.last_tag:
            settings[f"{places.lock}: last_tag"] = (was.last_release or None, now.last_tag)
    workflows = _workflow_changes(before, after)
    [diffs] = unified_diffs(
        after.repo, {p: change for p, change in workflows.items() if change.old}
    )
    return ProofInputs(settings, relocked, workflows, diffs)


def _submodule_urls(before: Tree, tree: Tree, places: Places) -> dict[str, str]:
    """Of those that were upstream. Another URL would end the proof, or fetch other code."""
    config = _config(before, places)
    if config.layout.holds_upstream:
        return {}
    paths = {config.places.submodule, *submodules_of(before, config.public_url)}
    return {f".gitmodules: {p}": url for p, url in submodule_urls(tree).items() if p in paths}


def _config(tree: Tree, places: Places) -> Config:
    try:
        return config_in(tree, places)
    except BadInput:  # the check reports it
        return Config(places)


def _weighty_settings(config: Config) -> dict[str, str]:
    take = config.places.take
    is_usual_folder = config.places.patches == Places(config.places.name).patches
    settings = {
        "upstream.url": config.url.address if config.url else "",
        "upstream.archive": config.archive.source.address if config.archive else "",
        "upstream.index": config.archive.registry.address if config.archive else "",
        "upstream.package": config.package,
        "upstream.branch": config.branch or "",
        "upstream.tags": ", ".join(map(str, config.releases.patterns)),
        "layout": "" if config.layout.holds_upstream else config.layout.name,
        "upstream.take": "" if take.is_whole else ", ".join(map(str, take.parts)),
        "upstream.submodule": config.places.submodule or "",
        "patch_folder": "" if is_usual_folder else config.places.patches,
        "patch_paths": "" if config.places.reads_upstreams_paths else "repository",
        "patches": "applied" if config.patches_applied else "",
        "patch_before_rewrite": "true" if config.patch_before_rewrite else "",
        "history": "" if config.history == "merge" else config.history,
        "allow_markers": ", ".join(map(str, config.allow_markers)),
        "watch": ""
        if config.watch == DEFAULT_WATCH * config.layout.is_laid_over
        else f"[{', '.join(map(str, config.watch))}]",
    }
    for number, rewrite in enumerate(config.rewrites, 1):
        settings[f"upstream.rewrite.{number}"] = str(rewrite)
    for key in (key for each in all_capabilities() for key in each.keys):
        settings |= key.summary(config[key])
    return {name: value for name, value in settings.items() if value}


def _workflow_changes(before: Tree, after: Tree) -> Changes:
    old, new = before.matching(_CI_FILES), after.matching(_CI_FILES)
    return {
        path: change
        for path in sorted(old | new)
        if (change := Change(old.get(path), new.get(path))).old != change.new
        and any(
            _RUNS_THE_TOOL.search(after.repo.objects.read(item.oid))
            for item in change
            if item and item.is_file
        )
    }


class ViewEffect(NamedTuple):
    unproved: list[str]  # upstream's paths that the proof no longer covers
    proved: list[str]
    changed: list[str]  # whose expected content differs
    diff: str


def view_effect(before: Fork, after: Fork) -> ViewEffect | None:
    """Both configs on the new base, so that none of upstream's own changes shows."""

    def proved_by(fork: Fork) -> Tree:
        # Where neither holds upstream, the view is still what gets built.
        is_held = fork.layout.holds_upstream or before.layout == after.layout
        return fork.upstream.view(after.base) if is_held else Tree.empty(fork.repo)

    changes = proved_by(before).changes_to(proved_by(after))
    if not changes:
        return None
    changed = {path: change for path, change in changes.items() if change.old and change.new}
    [diff] = labelled_diffs(after.repo, dict(list(changed.items())[:MAX_DIFFS]))
    return ViewEffect(
        [path for path, change in changes.items() if change.new is None],
        [path for path, change in changes.items() if change.old is None],
        list(changed),
        diff,
    )
