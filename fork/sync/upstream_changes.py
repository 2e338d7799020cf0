"""What upstream did between two bases."""

from collections.abc import Iterator
from typing import NamedTuple

from fork.criteria.history.dropped import Dropped, find_dropped, with_later_releases
from fork.findings import Finding, Rule
from fork.git.diffs import renames
from fork.git.log import behind_and_ahead
from fork.git.merging import merge_commits
from fork.ledger.format import DEL, EDIT, OWN
from fork.lock import Base
from fork.manifests.workflows import FOLDERS, Powers, describe_triggers, local_uses, powers_of
from fork.paths import Item, is_within
from fork.patterns import matches_any
from fork.plan import Upgrade
from fork.tree import Fork
from fork.upstream.licences import changed_licences
from fork.wording import shell_path


class BetweenBases(NamedTuple):
    """How two bases relate. None: part of their history is missing here."""

    commits: int | None = None
    is_ancestor: bool | None = None
    dropped: list[Dropped] | None = None


class ChangedWorkflow(NamedTuple):
    path: str
    before: Powers
    after: Powers


class WatchedFile(NamedTuple):
    path: str
    triggers: list[str]
    is_deleted: bool  # by the ledger
    powers: Powers | None  # of a workflow
    hides_others: bool  # it makes a folder that a forge reads in place of the fork's


class UpstreamChanges(NamedTuple):
    old: Base
    new: Base
    files: int
    history: BetweenBases
    watched: list[WatchedFile]
    workflows: list[ChangedWorkflow]
    licences: dict[str, str]  # each one's diff
    unlike_the_tag: list[str]  # of an archive


def read_history(fork: Fork, new: Base) -> BetweenBases:
    """It only reads, so that it can run beside other work."""
    repo, upstream = fork.repo, fork.upstream
    old, now = map(upstream.in_history, (fork.base, new))
    if not (old and now and all(repo.has_whole_history(x.commit) for x in (old, now))):
        return BetweenBases()
    behind, ahead = behind_and_ahead(repo, old.commit, now.commit)
    if not behind:
        return BetweenBases(ahead, True, [])
    take = fork.places.take.under(upstream.folder_in(old.commit))
    return BetweenBases(ahead, False, find_dropped(repo, old, now, take, is_downgrade=ahead == 0))


def upstream_changes(upgrade: Upgrade, history: BetweenBases) -> UpstreamChanges:
    old, new, files = upgrade.old, upgrade.new, len(upgrade.upstream_changes)
    was, now = map(old.upstream.in_history, (old.base, new))
    if history.dropped and was and now:
        dropped = with_later_releases(old.upstream, was, now, history.dropped)
        history = history._replace(dropped=dropped)
    watched, workflows = new_watched_files(upgrade), changed_workflows(upgrade)
    licences = changed_licences(old.upstream, old.base, new)
    unlike = old.upstream.unlike_the_tag(new, now) if now and now != new else []
    return UpstreamChanges(old.base, new, files, history, watched, workflows, licences, unlike)


def merge_leaks(upgrade: Upgrade) -> list[str]:
    """Where `git merge` would differ from the base without a conflict, so that nobody looks."""
    old, config = upgrade.old, upgrade.config
    is_plain = config.shares_history and config.has_plain_view
    merged = is_plain and merge_commits(old.repo, upgrade.new.commit, old.base.commit)
    declared = upgrade.build.edits(with_series=config.patches_applied)
    return sorted(merged.edits.keys() - merged.unmerged.keys() - declared.keys()) if merged else []


def new_watched_files(upgrade: Upgrade) -> list[WatchedFile]:
    read = upgrade.old.repo.objects.read
    return [
        WatchedFile(
            path,
            describe_triggers(read(item.oid)) if _is_workflow(path, item) else [],
            upgrade.build.ledger.deletes(path),
            powers_of(read(item.oid)) if _is_workflow(path, item) else None,
            _hides_others(upgrade, path) and not upgrade.build.ledger.deletes(path),
        )
        for path, item in upgrade.arrivals.items()
        if matches_any(upgrade.config.watch, path)
    ]


def watched_to_drop(upgrade: Upgrade) -> list[str]:
    """The new ones, unless the ledger has decided on them, or they run only when called."""
    if not upgrade.config.layout.is_laid_over:
        return []
    old, changes = upgrade.old, upgrade.upstream_changes
    watched = {p: x for p, x in upgrade.arrivals.items() if matches_any(upgrade.config.watch, p)}
    changed = {*old.edited, *old.patched_paths} & changes.keys()
    gone = {path: was for path in changed if (was := changes[path].old) and not changes[path].new}
    # The fork's changes follow a renamed file, so that is no new one.
    fresh = watched.keys() - renames(old.repo, gone, watched).values()
    rulings = {path: upgrade.build.ledger.ruling(path, shipped=True) for path in sorted(fresh)}
    undecided = {
        path: watched[path]
        for path, entry in rulings.items()
        if entry is None or (entry.kind == EDIT and not entry.pattern.is_literal)
    }
    spared = _called(upgrade, undecided) if undecided else set()
    return [path for path in undecided if path not in spared]


def _called(upgrade: Upgrade, new: dict[str, Item]) -> set[str]:
    """Those that a workflow of the fork's uses, and those that nothing else could start."""
    build, read = upgrade.build, upgrade.old.repo.objects.read
    called = {
        path
        for path, item in new.items()
        if _is_workflow(path, item) and not _hides_others(upgrade, path)
        if describe_triggers(read(item.oid)) == ["workflow_call"]
    }
    # An edited file is not merged yet, so both of its versions count.
    callers = [item for path, item in build.owned.items() if _is_workflow(path, item)]
    for folder in FOLDERS:
        for path, item in build.view.walk(folder):
            if path not in new and build.kind_of(path) not in (DEL, OWN):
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
    return upgrade.config.layout.holds_upstream and any(
        is_within(path, x) for x in FOLDERS[:present]
    )


def changed_workflows(upgrade: Upgrade) -> list[ChangedWorkflow]:
    """Of those that upstream changed, as far as the fork takes that change."""
    read, found = upgrade.old.repo.objects.read, []
    for path, (old, new) in upgrade.upstream_changes.items() if upgrade.config.watch else ():
        if old and new and _is_workflow(path, new) and matches_any(upgrade.config.watch, path):
            kind = upgrade.build.kind_of(path)
            if kind == DEL:
                continue
            if kind == OWN:
                old, new = upgrade.old.owned.get(path), upgrade.build.owned.get(path, new)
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


def returning_files(upgrade: Upgrade) -> Iterator[Finding]:
    """Files that the ledger deletes, and that come back under a new name."""
    old, changes = upgrade.old, upgrade.upstream_changes
    gone = {
        path: item
        for path, item in old.shipped.items()
        if path in changes and changes[path].new is None and old.ledger.deletes(path)
    }
    for was, path in renames(old.repo, gone, upgrade.arrivals).items():
        if upgrade.build.ledger.kind_of(path, shipped=True) in (None, EDIT):
            message = (
                f"is upstream's new name for {was}, which the ledger deletes, so the file is back"
            )
            hint = f"To keep it out, sync with --drop {shell_path(path)}"
            yield Rule.DELETED_PATH_RENAMED.warning(message, hint, path)


def copies_left_behind(upgrade: Upgrade) -> Iterator[Finding]:
    """To the ledger, a file that the fork has moved is one delete and one add."""
    old = upgrade.old
    changed = [path for path, change in upgrade.upstream_changes.items() if change.new]
    for was, path in old.moved_copies(changed).items():
        if upgrade.build.owned.get(path) == old.owned[path]:
            message = f"is the fork's copy of {was}, and lacks upstream's new change to that"
            ids = (x.oid[:12] for x in upgrade.upstream_changes[was] if x)
            hint = f"See it with `git diff {' '.join(ids)}`, and make it there if it is needed."
            yield Rule.COPY_LEFT_BEHIND.warning(message, hint, path)
