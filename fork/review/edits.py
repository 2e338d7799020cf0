"""What a pull request does to the edited files: their size, and what no merge accounts for."""

from typing import NamedTuple

from fork.core.fork import Fork
from fork.core.settling import SettledFile
from fork.core.upgrade import Upgrade
from fork.git.diffs import line_counts, unified_diffs
from fork.git.trees import EditedTree
from fork.model.diff import LineCount
from fork.model.ledger import OWN
from fork.model.paths import Change, Changes
from fork.sync.edits import merge_automatically


class EditedFile(NamedTuple):
    path: str
    before: LineCount | None  # how far it is from upstream's; None: it is not an edited file
    after: LineCount | None
    own_change: LineCount  # beyond the automatic merge, where the base moves
    diff: str  # of that, where the base moves
    conflicted: bool = False


class EditEffects(NamedTuple):
    before: dict[str, LineCount]
    after: dict[str, LineCount]
    files: list[EditedFile]
    settled: list[SettledFile]  # by rule, in the automatic merge
    is_sync: bool  # the view moves


def edit_effects(before: Fork | None, after: Fork) -> EditEffects | None:
    own_paths = _merged_own_files(before, after) if before else []
    if not (after.edited or (before and before.edited) or own_paths):
        return None
    expected = EditedTree(after.view, dict(before.edited) if before else {})
    paths, conflicts, settled = {*expected.edits, *after.edited}, list[str](), list[SettledFile]()
    is_sync = before is not None and before.view.oid != after.view.oid
    if before and is_sync:
        # No stored resolution counts here: a person's work is what the reviewer must see.
        upgrade = Upgrade.of(before, after.base)
        upgrade = upgrade._replace(source=upgrade.source._replace(view=after.view))
        settlement, landed, _ = merge_automatically(upgrade, own_paths)
        expected, paths = (
            EditedTree(after.view, settlement.merge.edits),
            {*landed, *after.edited, *own_paths},
        )
        conflicts, settled = settlement.merge.conflicting_paths, list(settlement.files)
    changes = {path: Change(expected.get(path), after.tree.get(path)) for path in sorted(paths)}
    changes = {path: change for path, change in changes.items() if change.old != change.new}
    was, now, sizes = line_counts(after.repo, _divergence(before), _divergence(after), changes)
    [diffs] = unified_diffs(after.repo, changes if is_sync else {})
    listed = {*changes, *conflicts, *(() if is_sync else was.keys() ^ now.keys())}
    files = [
        EditedFile(
            path,
            was.get(path),
            now.get(path),
            sizes.get(path, LineCount()),
            diffs.get(path, ""),
            path in conflicts,
        )
        for path in sorted(listed)
    ]
    return EditEffects(was, now, files, settled, is_sync)


def _merged_own_files(before: Fork, after: Fork) -> list[str]:
    """Those that upstream changed, and that are now neither side's version."""
    return [
        path
        for path in sorted(before.owned.keys() & after.owned.keys() & after.shipped.keys())
        if all(fork.ledger.kind_of(path, shipped=True) == OWN for fork in (before, after))
        if before.shipped.get(path) != after.shipped[path] and not after.config.is_regenerated(path)
        if after.owned[path] not in (before.owned[path], after.shipped[path])
    ]


def _divergence(fork: Fork | None) -> Changes:
    return {p: Change(fork.shipped[p], item) for p, item in fork.edited.items()} if fork else {}
