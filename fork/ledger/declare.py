"""`fork ledger declare`: an entry for each difference that has none."""

from collections.abc import Sequence
from typing import NamedTuple

from fork.check.mismatches import class_for
from fork.commands import Command
from fork.findings import BadInput, Rule
from fork.git.trees import EditedTree, changes_between
from fork.layout import OVERLAY
from fork.ledger.covering import cover_added, cover_deleted
from fork.ledger.edit import LedgerFile
from fork.ledger.format import ADD, DEL, OWN, Entry, parse_ledger, with_entries, with_replacements
from fork.lifetime import Lifetime
from fork.patches.check import series_of
from fork.patches.stack import SeriesEdit, Stack
from fork.paths import Change, Changes
from fork.patterns import Pattern, matches_any
from fork.tree import Fork


class Declared(NamedTuple):
    added: list[Entry]
    replaced: list[Entry]
    series: SeriesEdit | None = None  # if files came out of patches


def declare(fork: Fork, only: Sequence[Pattern], reason: str, until: Lifetime) -> Declared:
    """A file leaves its patches only if it is named by its path."""
    patched = {path for patch in series_of(fork).patches for path in patch.paths}
    leaving = [path for path in sorted(patched) if Pattern(path) in only]
    for pattern in only:
        if not any(map(pattern.matches, [*fork.changes, *leaving])):
            hint = "Give a path from the repository's root, of a file that git does not ignore."
            message = f"matches nothing that differs from {fork.base.name}"
            raise BadInput(Rule.BAD_USAGE, message, hint, str(pattern))
    changes = {
        path: change
        for path, change in fork.changes.items()
        if (not only or matches_any(only, path)) and (path not in patched or path in leaving)
    }
    stack, tree_changes = Stack(fork) if leaving else None, Changes()
    if stack and not fork.config.patches_applied:
        tree_changes = _applying(stack, leaving)
        changes |= tree_changes
    entries = [Entry(kind, pattern, until, reason) for kind, pattern in _undeclared(fork, changes)]

    file, places = LedgerFile(fork.repo, fork.places), fork.places
    by_pattern = {entry.pattern: entry for entry in entries}
    replaced = {old: [by_pattern[old.pattern]] for old in file.entries if old.pattern in by_pattern}
    content = with_replacements(file.content, replaced, places)
    fresh = by_pattern.keys() - {old.pattern for old in replaced}
    content = (
        with_entries(content, [by_pattern[each] for each in fresh], places) if fresh else content
    )
    added = [each for each in parse_ledger(content, places).entries if each.pattern in by_pattern]
    if stack:
        states = [state.plus(stack.states[0].at(leaving)) for state in stack.states]
        patches = stack.fitted(stack.patches, states)
        saved = stack.save("", patches, tree_changes, also={places.ledger: content})
        return Declared(added, list(replaced), saved)
    if added:
        file.write(content)
    return Declared(added, list(replaced))


def _applying(stack: Stack, paths: list[str]) -> Changes:
    """In a fork that does not apply its patches, the files have yet to get their change."""
    fork = stack.fork
    if not fork.layout.holds_upstream:
        hint = "Keep the change in its patch."
        raise BadInput(Rule.BAD_USAGE, "the branch holds none of upstream's files to edit", hint)
    if edited := [path for path in paths if path in fork.changes]:
        hint = f"Capture that edit first with `{Command('patches capture NAME')}`, or take it back."
        raise BadInput(Rule.BAD_USAGE, "has an edit beside its patch", hint, edited[0])
    return changes_between(EditedTree(fork.view, {}), stack.states[-1], paths)


def _undeclared(fork: Fork, changes: dict[str, Change]) -> list[tuple[str, Pattern]]:
    build, by_kind = fork.build({}), dict[str, list[str]]()
    for path, change in changes.items():
        if fork.layout is OVERLAY:
            kind = "" if path in fork.owned else OWN if change.old else ADD
        else:
            kind = "" if build.permits(path, change.new) else class_for(change)
        # What goes against an `add` or a `del` entry is a contradiction, for a person to settle.
        if kind and build.kind_of(path) not in (ADD, DEL):
            by_kind.setdefault(kind, []).append(path)
    added, deleted = set(by_kind.pop(ADD, ())), set(by_kind.pop(DEL, ()))

    def is_all_new(folder: str) -> bool:
        paths = [path for path, _ in fork.tree.walk(folder)]
        return len(paths) > 1 and added.issuperset(paths)

    singly = {path for path in deleted if build.ruling(path)}  # another entry would beat a glob
    gone = [
        *cover_deleted(fork.view, deleted - singly, fork.places.take.holds),
        *map(Pattern, singly),
    ]
    return [
        *((ADD, pattern) for pattern in cover_added(fork.view, added, is_all_new)),
        *((DEL, pattern) for pattern in gone),
        *((kind, Pattern(path)) for kind, paths in by_kind.items() for path in paths),
    ]
