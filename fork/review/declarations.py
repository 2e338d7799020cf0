"""How the ledger and the fork's own files differ between two states of a fork."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fork.findings import Finding, Rule
from fork.git.diffs import line_counts, unified_diffs
from fork.git.trees import EditedTree
from fork.ledger.format import ADD, OWN, Entry
from fork.parsing.diff import LineCount
from fork.patches.format.series import PATCH_SUFFIXES
from fork.paths import Change, Changes
from fork.pins.format import pins_in
from fork.rerere.replay import ResolvedFile
from fork.rerere.resolver import Resolver
from fork.sync.edits import edits_of, merge_edits
from fork.tree import Fork
from fork.wording import excerpt

Coverage = dict[Entry, list[str]]

_PLACEHOLDER = re.compile(
    r"(?i)\W*(?:(?:todo|tbd|fixme|xxx|wip|placeholder)\b.*|n/?a|none|why|reason|rationale|\w?)\W*"
)


class EntryChange(NamedTuple):
    entry: Entry
    earlier: list[Entry]  # the entry as it was, or the narrower ones that it replaces
    newly_covers: list[str]
    is_removed: bool = False


class FileChange(NamedTuple):
    path: str
    change: Change
    lines: LineCount


def entry_changes(before: Coverage, after: Coverage) -> Iterator[EntryChange]:
    was, labels = {entry.label: entry for entry in before}, {entry.label for entry in after}
    gone = [entry for entry in before if entry.label not in labels]
    known = {(entry.kind, path) for entry, paths in before.items() for path in paths}
    for entry, paths in after.items():
        fresh = sorted(path for path in paths if (entry.kind, path) not in known)
        if old := was.get(entry.label):
            # An entry that stays may still take in more of upstream's files. New files of the
            # fork's own are listed with the others.
            if old._replace(line=entry.line) != entry or (fresh and entry.kind != ADD):
                yield EntryChange(entry, [old], fresh)
        else:
            narrower = [old for old in gone if _is_widened(old, before[old], entry)]
            gone = [old for old in gone if old not in narrower]
            yield EntryChange(entry, narrower, fresh)
    yield from (EntryChange(entry, [], [], is_removed=True) for entry in gone)


def _is_widened(old: Entry, covered: list[str], new: Entry) -> bool:
    if old.kind != new.kind or new.pattern.is_literal:
        return False
    # A wildcard in the old pattern is taken as a name that only a wildcard can match.
    sample = old.pattern.prefix + old.pattern.glob.replace("**", "\0/\0").replace("*", "\0")
    return all(map(new.pattern.matches, [sample, *covered]))


def file_changes(before: Fork | None, after: Fork) -> list[FileChange]:
    was = before.owned if before else {}
    changes: Changes = {}
    # A sync rewrites version strings and pins anywhere, and nothing else may ride along with it.
    is_sync = before is not None and before.base != after.base
    # Replacements of upstream's files first, where a long list is cut.
    for path in sorted(was | after.owned, key=lambda path: (path not in after.shipped, path)):
        is_patch = path.startswith(after.places.patches + "/") and path.endswith(PATCH_SUFFIXES)
        is_edited = path in after.edited or (
            path not in after.owned and before and path in before.edited
        )
        is_outside = after.is_outside(path) and not (is_sync or after.places.holds(path))
        if is_patch or is_edited or is_outside or was.get(path) == after.owned.get(path):
            continue
        # A file that the fork begins or ceases to own is compared with upstream's.
        upstream = after.view.get(path) if after.layout.is_laid_over else None
        change = Change(was.get(path) or upstream, after.tree.get(path))
        if change.old != change.new:
            changes[path] = change
    [sizes] = line_counts(after.repo, changes)
    return [FileChange(path, change, sizes[path]) for path, change in changes.items()]


def placeholder_rationales(fork: Fork) -> Iterator[Finding]:
    reasons = [(fork.places.ledger, e.line, e.label, e.rationale) for e in fork.ledger.entries]
    reasons += [(fork.places.pins, pin.line, pin.spec, pin.reason) for pin in pins_in(fork)]
    for path, line, name, text in reasons:
        if _PLACEHOLDER.fullmatch(text[:200]):
            message = f"the rationale of `{name}` is a placeholder: {excerpt(text)}"
            yield Rule.PLACEHOLDER_RATIONALE.warning(
                message, "Say why the fork needs it.", path, line
            )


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
    settled: list[ResolvedFile]  # by rule, in the automatic merge
    is_sync: bool  # the view moves


def edit_effects(before: Fork | None, after: Fork) -> EditEffects | None:
    own_paths = _merged_own_files(before, after) if before else []
    if not (after.edited or (before and before.edited) or own_paths):
        return None
    expected = EditedTree(after.view, dict(before.edited) if before else {})
    paths, conflicts, settled = {*expected.edits, *after.edited}, list[str](), list[ResolvedFile]()
    is_sync = before is not None and before.view.oid != after.view.oid
    if before and is_sync:
        # No stored resolution counts here: a person's work is what the reviewer must see.
        resolver = Resolver(before.build({})._replace(view=after.view), before.config)
        merge, landed, stop = merge_edits(before, edits_of(before), resolver, own_paths)
        expected, paths = EditedTree(after.view, merge.edits), {*landed, *after.edited, *own_paths}
        conflicts, settled = merge.conflicting_paths, list(stop.files if stop else ())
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
