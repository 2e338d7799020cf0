"""How the ledger, the pins and the fork's own files differ between two states of a fork."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fork.core.fork import Fork
from fork.criteria.judge import Judge
from fork.git.diffs import line_counts
from fork.model.criteria import Assessment
from fork.model.diff import LineCount
from fork.model.findings import Finding, Rule
from fork.model.ledger import ADD, Entry
from fork.model.paths import Change, Changes, Places
from fork.model.pins import Pin
from fork.model.series import PATCH_SUFFIXES
from fork.model.wording import excerpt

Coverage = dict[Entry, list[str]]

_PLACEHOLDER = re.compile(
    r"(?i)\W*(?:(?:todo|tbd|fixme|xxx|wip|placeholder)\b.*|n/?a|none|why|reason|rationale|\w?)\W*"
)


class EntryChange(NamedTuple):
    entry: Entry
    earlier: list[Entry]  # the entry as it was, or the narrower ones that it replaces
    newly_covers: list[str]
    is_removed: bool = False


class PinChange(NamedTuple):
    pin: Pin
    earlier: Pin | None
    assessment: Assessment
    is_retired: bool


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


def pin_changes(before: Fork | None, after: Fork, judge: Judge) -> list[PinChange]:
    was = {pin.name: pin for pin in before.pins} if before else {}
    now = {pin.name: pin for pin in after.pins}
    same = {name for name in was.keys() & now.keys() if was[name].says_the_same_as(now[name])}
    changed = [pin for name, pin in (was | now).items() if name not in same]
    judge.prepare(pin.until for pin in changed)
    return [PinChange(p, was.get(p.name), judge.judge(p.until), p.name not in now) for p in changed]


def retired_early(changes: list[PinChange], places: Places) -> Iterator[Finding]:
    for pin, _, assessment, is_retired in changes:
        if is_retired and not (assessment.is_due or assessment.is_up_to_a_person):
            message = f"the pin {pin.spec} is gone, though {pin.until} is {assessment.label}"
            yield Rule.RETIRED_EARLY.warning(message, "Ask why.", places.pins)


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
        upstream = None if after.config.is_external else after.view.get(path)
        change = Change(was.get(path) or upstream, after.tree.get(path))
        if change.old != change.new:
            changes[path] = change
    [sizes] = line_counts(after.repo, changes)
    return [FileChange(path, change, sizes[path]) for path, change in changes.items()]


def placeholder_rationales(fork: Fork) -> Iterator[Finding]:
    reasons = [(fork.places.ledger, e.line, e.label, e.rationale) for e in fork.ledger.entries]
    reasons += [(fork.places.pins, pin.line, pin.spec, pin.reason) for pin in fork.pins]
    for path, line, name, text in reasons:
        if _PLACEHOLDER.fullmatch(text[:200]):
            message = f"the rationale of `{name}` is a placeholder: {excerpt(text)}"
            yield Rule.PLACEHOLDER_RATIONALE.warning(
                message, "Say why the fork needs it.", path, line
            )
