"""Upstream's files under `watch`: those that are new, and workflows whose powers change."""

from typing import NamedTuple

from fork.core.fork import Fork
from fork.core.upgrade import Upgrade
from fork.git.diffs import renames
from fork.model.ledger import DEL, EDIT, OWN
from fork.model.paths import Item
from fork.model.patterns import matches_any
from fork.model.take import is_within
from fork.model.workflows import FOLDERS, Powers, describe_triggers, local_uses, powers_of


class WatchedFile(NamedTuple):
    path: str
    triggers: list[str]
    is_deleted: bool  # by the ledger
    powers: Powers | None  # of a workflow
    hides_others: bool  # it makes a folder that a forge reads in place of the fork's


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
            powers_of(read(item.oid)) if _is_workflow(path, item) else None,
            _hides_others(upgrade, path) and not upgrade.source.ledger.deletes(path),
        )
        for path, item in upgrade.arrivals.items()
        if matches_any(upgrade.config.watch, path)
    ]


def watched_to_drop(upgrade: Upgrade) -> list[str]:
    """The new ones, unless the ledger has decided on them, or they run only when called."""
    if upgrade.config.is_external:
        return []
    old, changes = upgrade.old, upgrade.upstream_changes
    watched = {p: x for p, x in upgrade.arrivals.items() if matches_any(upgrade.config.watch, p)}
    changed = {*old.edited, *old.patched_paths} & changes.keys()
    gone = {path: was for path in changed if (was := changes[path].old) and not changes[path].new}
    # The fork's changes follow a renamed file, so that is no new one.
    fresh = watched.keys() - renames(old.repo, gone, watched).values()
    rulings = {path: upgrade.source.ledger.ruling(path, shipped=True) for path in sorted(fresh)}
    undecided = {
        path: watched[path]
        for path, entry in rulings.items()
        if entry is None or (entry.kind == EDIT and not entry.pattern.is_literal)
    }
    spared = _called(upgrade, undecided) if undecided else set()
    return [path for path in undecided if path not in spared]


def _called(upgrade: Upgrade, new: dict[str, Item]) -> set[str]:
    """Those that a workflow of the fork's uses, and those that nothing else could start."""
    source, read = upgrade.source, upgrade.old.repo.objects.read
    called = {
        path
        for path, item in new.items()
        if _is_workflow(path, item) and not _hides_others(upgrade, path)
        if describe_triggers(read(item.oid)) == ["workflow_call"]
    }
    # An edited file is not merged yet, so both of its versions count.
    callers = [item for path, item in source.owned.items() if _is_workflow(path, item)]
    for folder in FOLDERS:
        for path, item in source.view.walk(folder):
            if path not in new and source.kind_of(path) not in (DEL, OWN):
                callers.append(item)
    callers += [new[path] for path in called]
    while callers:
        caller = callers.pop()
        for used in local_uses(read(caller.oid)) if caller.is_file else ():
            found = {path for path in new if is_within(path, used)} - called
            called |= found
            callers += [new[path] for path in found]
    return called


def _hides_others(upgrade: Upgrade, path: str) -> bool:
    tree = upgrade.old.tree
    present = next((n for n, folder in enumerate(FOLDERS) if tree.has_folder(folder)), 0)
    return upgrade.config.holds_upstream and any(is_within(path, x) for x in FOLDERS[:present])


def changed_workflows(upgrade: Upgrade) -> list[ChangedWorkflow]:
    """Of those that upstream changed, as far as the fork takes that change."""
    read, found = upgrade.old.repo.objects.read, []
    for path, (old, new) in upgrade.upstream_changes.items() if upgrade.config.watch else ():
        if old and new and _is_workflow(path, new) and matches_any(upgrade.config.watch, path):
            kind = upgrade.source.kind_of(path)
            if kind == DEL:
                continue
            if kind == OWN:
                old, new = upgrade.old.owned.get(path), upgrade.source.owned.get(path, new)
            before, after = (powers_of(read(x.oid) if x and x.is_file else b"") for x in (old, new))
            if before != after:
                found.append(ChangedWorkflow(path, before, after))
    return found


def workflows_let_in(before: Fork, after: Fork) -> dict[str, Powers]:
    watched = after.view.matching(after.config.watch)
    return {
        path: powers_of(after.repo.objects.read(item.oid))
        for path, item in watched.items()
        if _is_workflow(path, item) and before.ledger.deletes(path)
        if not after.ledger.deletes(path)
    }


def _is_workflow(path: str, item: Item) -> bool:
    return "workflows/" in path and path.endswith((".yml", ".yaml")) and item.is_file
