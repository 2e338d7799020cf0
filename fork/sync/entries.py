"""The ledger's part in a sync: new deletes, clashes with upstream, and entries that have ended."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from fork.check.mismatches import class_for
from fork.criteria.judge import Judge
from fork.equation import coverage
from fork.findings import BadInput, Finding, Rule
from fork.git.diffs import renames
from fork.ledger.covering import cover_added
from fork.ledger.edit import typed_pattern
from fork.ledger.format import (
    ADD,
    DEL,
    EDIT,
    KEEP,
    OWN,
    Entry,
    Ledger,
    ruling_among,
    with_entries,
    with_replacements,
)
from fork.lifetime import FOR_GOOD, Assessment
from fork.paths import Change, Item, parents
from fork.patterns import Pattern
from fork.plan import Step, Upgrade
from fork.wording import shell_path

_DROPPED = "not wanted in this fork (fork sync --drop)"
NOT_YET_READ = "new in upstream, and kept out until someone wants it (fork sync --drop-watched)"


def declare_drops(
    upgrade: Upgrade, drops: Sequence[str], why: str = _DROPPED
) -> Step[list[Pattern]]:
    view, ledger, places = upgrade.build.view, upgrade.build.ledger, upgrade.config.places
    entries: dict[Pattern, Entry] = {}
    if drops and not upgrade.config.layout.is_laid_over:
        message = "--drop has nothing to keep out, since none of upstream's files comes here"
        raise BadInput(Rule.BAD_USAGE, message, "Leave it out, or delete the file in a patch.")
    for typed in drops:
        pattern = Pattern(typed) if view.get(typed) else typed_pattern(typed)
        rulings = [ledger.ruling(path, shipped=True) for path in view.matching([pattern])]
        if not rulings:
            message = f"is not in {upgrade.new.name}, so it cannot be dropped"
            hint = "Give a path as the tag has it, from the repository's root; end a folder with /."
            raise BadInput(Rule.BAD_USAGE, message, hint, typed)
        if any(entry is None or _is_edit_glob_beside(entry, pattern) for entry in rulings):
            entries[pattern] = Entry(DEL, pattern, FOR_GOOD, why)
        elif other := next((entry for entry in rulings if entry and entry.kind != DEL), None):
            message = f"'{other.label}' stands against --drop {typed}"
            hint = "Remove that entry first."
            raise BadInput(Rule.BAD_USAGE, message, hint, places.ledger, other.line)
    if entries:
        content = with_entries(upgrade.read(places.ledger) or b"", list(entries.values()), places)
        upgrade = upgrade.with_contents({places.ledger: content})
    return Step(upgrade, list(entries))


def _is_edit_glob_beside(entry: Entry, pattern: Pattern) -> bool:
    return entry.kind == EDIT and not entry.pattern.is_literal and entry.pattern != pattern


def folder_clashes(upgrade: Upgrade) -> Iterator[Finding]:
    """A file of the fork's where upstream now has a folder, or the reverse."""
    arrived = {path for path in upgrade.arrivals if not upgrade.build.ledger.deletes(path)}
    folders = {folder for path in arrived for folder in parents(path)}
    for path in sorted(upgrade.build.laid_over):
        clash = path if path in folders else next(filter(arrived.__contains__, parents(path)), None)
        if clash:
            kind = "folder" if clash == path else "file"
            message = f"cannot stay: {upgrade.new.name} has a {kind} at {clash}"
            hint = "Rename the fork's file and commit, or leave upstream's out with --drop."
            yield Rule.PATH_CLASH.error(message, hint, path)


def due_entries(upgrade: Upgrade, judge: Judge) -> dict[Entry, Assessment]:
    """They are reported, and never removed unasked."""
    entries = [entry for entry in upgrade.build.ledger.entries if entry.until.is_temporary]
    judge.prepare(entry.until for entry in entries)
    return {entry: found for entry in entries if (found := judge.judge(entry.until)).is_due}


def entries_gone_stale(upgrade: Upgrade) -> list[Entry]:
    now = coverage(upgrade.build.ledger, upgrade.build.shipped, upgrade.build.owned)
    was_live = {entry.pattern for entry, paths in upgrade.old.covered.items() if paths}
    return [entry for entry, paths in now.items() if not paths and entry.pattern in was_live]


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


class EntryUpdate(NamedTuple):
    entry: Entry
    successors: Sequence[Entry]
    reason: str
    stays: bool = False  # its successors go beside it


def follow_renames(upgrade: Upgrade, renamed: Mapping[str, str]) -> Step[list[EntryUpdate]]:
    """`renamed` gives the new name of each edited file."""
    build, updates = upgrade.build, []
    edited_under: dict[Entry, list[str]] = {}
    for path in upgrade.old.edited if renamed else ():
        if (ruling := build.ledger.ruling(path, shipped=True)) and ruling.kind == EDIT:
            edited_under.setdefault(ruling, []).append(path)
    for entry, paths in edited_under.items():
        moves = {p: renamed[p] for p in paths if p in renamed and not build.ruling(renamed[p])}
        if not moves:
            continue
        moved = _moved_pattern(entry.pattern, moves) if len(moves) == len(paths) else None
        is_free = all(each.pattern != moved for each in build.ledger.entries)
        patterns = [moved] if moved and is_free else list(map(Pattern, moves.values()))
        successors = [entry._replace(pattern=pattern) for pattern in patterns]
        reason = f"upstream renamed {', '.join(list(moves)[:3])}{', ...' * (len(moves) > 3)}"
        updates.append(EntryUpdate(entry, successors, reason, stays=len(moves) < len(paths)))
    return _updating(upgrade, updates)


def _moved_pattern(pattern: Pattern, moves: Mapping[str, str]) -> Pattern | None:
    """The same glob in another folder, if all of its files went there."""
    folder = pattern.prefix[: pattern.prefix.rfind("/") + 1]
    folders = {
        new.removesuffix(rest) if new.endswith("/" + rest) else ""
        for old, new in moves.items()
        for rest in [old.removeprefix(folder)]
    }
    if pattern.is_literal or len(folders) > 1 or "" in folders:
        return None
    moved = Pattern(folders.pop() + pattern.prefix.removeprefix(folder), pattern.glob)
    return moved if moved.has_spelling else None


def absorb_adds(upgrade: Upgrade) -> Step[list[EntryUpdate]]:
    """Files that the fork added, and that upstream now ships with the same content and mode."""
    build, updates = upgrade.build, list[EntryUpdate]()
    same = {p for p, item in build.shipped.items() if build.owned.get(p) == item}
    same = {path for path in same if build.kind_of(path) == ADD}
    otherwise = {path: _ruling_without(build.ledger, ADD, path) for path in same}
    same -= {
        path
        for path, entry in otherwise.items()
        if entry and entry.label == f"{DEL} {Pattern(path)}"
    }
    for entry in build.ledger.entries if same else ():
        absorbed = sorted(filter(entry.pattern.matches, same))
        if entry.kind != ADD or not absorbed or entry.pattern.matches(upgrade.config.places.ledger):
            continue
        left = {path for path in build.owned if entry.pattern.matches(path)} - same
        is_whole_folder = entry.pattern.glob == "**"
        patterns = cover_added(build.view, left) if is_whole_folder else map(Pattern, sorted(left))
        taken = {each.pattern for each in build.ledger.entries}
        taken |= {each.pattern for update in updates for each in update.successors}
        successors = [entry._replace(pattern=each) for each in patterns if each not in taken]
        successors += [
            _exception(entry, path)
            for path in absorbed
            if (other := otherwise[path]) and other.kind == DEL
            if Pattern(path) not in taken - {entry.pattern}
        ]
        names = ", ".join(absorbed[:3]) + ", ..." * (len(absorbed) > 3)
        updates.append(EntryUpdate(entry, successors, f"upstream now ships {names} identically"))
    step = _updating(upgrade, updates)
    ledger = step.upgrade.build.ledger
    gone = [path for path in same if ledger.kind_of(path, shipped=True) not in (ADD, OWN)]
    return step._replace(upgrade=step.upgrade.with_files(dict.fromkeys(gone)))


def declare_resolved(
    upgrade: Upgrade, results: Mapping[str, Item | None], origins: Mapping[str, Entry]
) -> Step[list[EntryUpdate]]:
    """A resolution may keep a file that upstream deleted, or delete or replace one that it ships.

    `origins` has the entry of the edit that led to each path."""
    build, updates = upgrade.build, []
    written_as = {entry.pattern: entry for entry in build.ledger.entries}
    for path, item in results.items():
        if build.permits(path, item):
            continue
        kind, present = (
            class_for(Change(build.view.get(path), item)),
            written_as.get(Pattern(path)),
        )
        entry = present or origins[path]
        successor = entry._replace(kind=kind, pattern=Pattern(path))
        verb = "deletes" if item is None else "keeps"
        reason = f"the resolution {verb} the fork's {path}"
        updates.append(EntryUpdate(entry, [successor], reason, stays=present is None))
    return _updating(upgrade, updates)


def remove_ended_edits(upgrade: Upgrade) -> Step[list[EntryUpdate]]:
    """An entry that covered nothing before the sync is left to `fork ledger prune`."""
    build = upgrade.build
    if not build.ledger.has(EDIT):
        return Step(upgrade, [])
    was_stale = {entry.label for entry, paths in upgrade.old.covered.items() if not paths}
    updates = []
    for entry, paths in coverage(build.ledger, build.shipped, build.owned).items():
        if entry.kind == EDIT and not paths and entry.label not in was_stale:
            is_shipped = any(map(entry.pattern.matches, build.shipped))
            reason = (
                "no longer differs from upstream" if is_shipped else "upstream has no such file"
            )
            updates.append(
                EntryUpdate(entry, left_of_edit(build.ledger, entry) if is_shipped else [], reason)
            )
    same = [path for path, item in build.edited.items() if item == build.shipped[path]]
    return _updating(upgrade.with_files(dict.fromkeys(same)), updates)


def left_of_edit(ledger: Ledger, entry: Entry) -> list[Entry]:
    """What takes the place of an `edit` entry whose file stays, and is no longer edited."""
    other = _ruling_without(ledger, EDIT, entry.pattern.prefix)
    is_exception = entry.pattern.is_literal and other and other.kind != KEEP
    return [_exception(entry, entry.pattern.prefix)] if is_exception else []


def _ruling_without(ledger: Ledger, kind: str, path: str) -> Entry | None:
    others = [entry for entry in ledger.index.find(path) if entry.kind != kind]
    return ruling_among(others, shipped=True)


def _exception(entry: Entry, path: str) -> Entry:
    """Without its entry, the file would fall to a glob that takes it out of the fork."""
    return entry._replace(kind=KEEP, pattern=Pattern(path))


def _updating(upgrade: Upgrade, updates: list[EntryUpdate]) -> Step[list[EntryUpdate]]:
    if not updates:
        return Step(upgrade, [])
    places = upgrade.config.places
    replaced = {each.entry: each.successors for each in updates if not each.stays}
    content = with_replacements(upgrade.read(places.ledger) or b"", replaced, places)
    if added := [entry for each in updates if each.stays for entry in each.successors]:
        content = with_entries(content, added, places)
    return Step(upgrade.with_contents({places.ledger: content}), updates)
