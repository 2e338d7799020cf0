"""Changes to what the proof rests on, which a reviewer must see before anything else."""

import re

from fork.git.diffs import unified_diffs
from fork.git.trees import Tree
from fork.model.config import DEFAULT_WATCH, Config, parse_config
from fork.model.errors import BadInput
from fork.model.lock import parse_lock
from fork.model.paths import CONFIG, LOCK, Change
from fork.model.patterns import Pattern
from fork.model.report import Report, Row, Section
from fork.model.wording import short
from fork.model.yaml_nodes import MAX_BYTES

_CI_FILES = [
    Pattern.parse(text)
    for text in (
        ".github/workflows/*",
        ".github/actions/**",
        ".gitlab-ci.yml",
        ".pre-commit-config.yaml",
    )
]
_RUNS_THE_TOOL = re.compile(rb"check-alignment|\bfork\b[^\n]{0,80}\b(?:check|review|sync|gate)\b")


def proof_input_changes(before: Tree, after: Tree) -> Report:
    """From the two trees alone, so that it works even where the check cannot."""
    rows = [
        *_config_changes(_config(before), _config(after)),
        *_lock_changes(before, after),
        *_workflow_changes(before, after),
    ]
    report = Report(
        data={"foundations": [{"subject": row.subject, "change": row.text} for row in rows]}
    )
    if rows:
        report.sections.append(
            Section("Look first: changes to what the proof rests on", rows, 40, is_urgent=True)
        )
    return report


def _config(tree: Tree) -> Config:
    try:
        return parse_config(tree.read(CONFIG, MAX_BYTES) or b"")
    except BadInput:  # the check reports it
        return Config()


def _config_changes(before: Config, after: Config) -> list[Row]:
    old, new = _weighty_settings(before), _weighty_settings(after)
    rows = []
    for name in old | new:
        if old.get(name) != new.get(name):
            was = f"was `{old[name]}`" if name in old else "is new"
            rows.append(
                Row(name, f"{was}; now `{new[name]}`" if name in new else f"{was}; now removed")
            )
    return rows


def _weighty_settings(config: Config) -> dict[str, str]:
    settings = {
        "upstream.url": config.url or "",
        "upstream.tags": ", ".join(map(str, config.releases.patterns)),
        "layout": "overlay" if config.is_overlay else "",
        "patches": "applied" if config.patches_applied else "",
        "stack": config.gate.stack,
        "watch": "" if config.watch == DEFAULT_WATCH else f"[{', '.join(map(str, config.watch))}]",
        "audit": ", ".join(path for audit in config.release.audits for path in audit.files),
        "targets": "; ".join(" ".join(target) for target in config.release.targets),
        "wheels": "; ".join(f"{w.requirement} {w.index_url}" for w in config.release.wheels),
    }
    for number, rule in enumerate(config.regenerate, 1):
        settings[f"regenerate.{number}.run"] = rule.run
        settings[f"regenerate.{number}.paths"] = ", ".join(map(str, rule.paths))
    for probe in config.gate.probes:
        settings[f"probes.{probe.name}.run"] = probe.run
        settings[f"probes.{probe.name}.evidence"] = probe.evidence or ""
    return {name: value for name, value in settings.items() if value}


def _lock_changes(before: Tree, after: Tree) -> list[Row]:
    try:
        old, new = (parse_lock(tree.read(LOCK, MAX_BYTES) or b"") for tree in (before, after))
    except BadInput:
        return []
    if old.tag != new.tag or old.commit == new.commit:
        return []
    return [
        Row(
            LOCK,
            f"{new.tag} was commit {short(old.commit)}; now {short(new.commit)}, under "
            "the same tag",
        )
    ]


def _workflow_changes(before: Tree, after: Tree) -> list[Row]:
    old, new = before.matching(_CI_FILES), after.matching(_CI_FILES)
    changes = {
        path: change
        for path in sorted(old | new)
        if (change := Change(old.get(path), new.get(path))).old != change.new
        and any(
            _RUNS_THE_TOOL.search(after.repo.objects.read(item.oid))
            for item in change
            if item and item.is_file
        )
    }
    [diffs] = unified_diffs(
        after.repo, {path: change for path, change in changes.items() if change.old}
    )
    return [
        Row(path, f"runs the tool, and is {change.verb}", diff=diffs.get(path, ""))
        for path, change in changes.items()
    ]
