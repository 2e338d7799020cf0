"""Upstream's files under `watch`: those that are new, and workflows whose powers change."""

from typing import NamedTuple

from fork.core.upgrade import Upgrade
from fork.model.ledger import EDIT, KEEP
from fork.model.paths import Item
from fork.model.patterns import matches_any
from fork.model.workflows import Powers, describe_triggers, powers_of


class WatchedFile(NamedTuple):
    path: str
    triggers: list[str]
    is_deleted: bool  # by the ledger


class ChangedWorkflow(NamedTuple):
    path: str
    before: Powers
    after: Powers


def new_watched_files(upgrade: Upgrade) -> list[WatchedFile]:
    read = upgrade.old.repo.objects.read
    return [
        WatchedFile(
            path,
            describe_triggers(read(item.oid)) if _is_workflow(path, item) else [],
            upgrade.source.ledger.deletes(path),
        )
        for path, item in upgrade.arrivals.items()
        if matches_any(upgrade.config.watch, path)
    ]


def watched_to_drop(upgrade: Upgrade) -> list[str]:
    """The new ones, unless the ledger has decided on them."""
    if upgrade.config.is_external:
        return []
    watched = (path for path in upgrade.arrivals if matches_any(upgrade.config.watch, path))
    rulings = {path: upgrade.source.ledger.ruling(path, shipped=True) for path in watched}
    return [
        path
        for path, entry in rulings.items()
        if entry is None or (entry.kind == EDIT and not entry.pattern.is_literal)
    ]


def changed_workflows(upgrade: Upgrade) -> list[ChangedWorkflow]:
    """Of those whose content the fork takes from upstream."""
    read, found = upgrade.old.repo.objects.read, []
    for path, (old, new) in upgrade.upstream_changes.items() if upgrade.config.watch else ():
        if old and new and _is_workflow(path, new) and matches_any(upgrade.config.watch, path):
            before, after = (powers_of(read(x.oid) if x.is_file else b"") for x in (old, new))
            if before != after and upgrade.source.kind_of(path) in (None, KEEP, EDIT):
                found.append(ChangedWorkflow(path, before, after))
    return found


def _is_workflow(path: str, item: Item) -> bool:
    return "workflows/" in path and path.endswith((".yml", ".yaml")) and item.is_file
