"""The ledger's part in a sync: new deletes, clashes with upstream, and entries that have ended."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from fork.check.mismatches import class_for, shadowing
from fork.commands import Command
from fork.equation import coverage
from fork.findings import BadInput, Finding, Rule
from fork.ledger.covering import cover_added
from fork.ledger.edit import exception_for, left_of_edit, ruling_without, typed_pattern
from fork.ledger.format import (
    ADD,
    DEL,
    EDIT,
    OWN,
    Entry,
    with_entries,
    with_replacements,
)
from fork.lifetime import FOR_GOOD
from fork.output.json import entry_json, verdict_json
from fork.output.report import Row
from fork.paths import Change, Edits, parents
from fork.patterns import Pattern
from fork.plan import EntryUpdate, Listing, Plan, Upgrade
from fork.sync.upstream_changes import watched_to_drop

_DROPPED = "not wanted in this fork (fork sync --drop)"
NOT_YET_READ = "new in upstream, and kept out until someone wants it (fork sync --drop-watched)"


def declare_drops(plan: Plan) -> None:
    patterns = _declare_deleted(plan, plan.options.drop, _DROPPED)
    if plan.options.drop_watched:
        patterns += _declare_deleted(plan, watched_to_drop(plan.upgrade), NOT_YET_READ)
    rows, json = list(map(Row, patterns)), {"declared_deleted": patterns}
    plan.show(Listing("Declared deleted", rows, json, "Would be declared deleted"))


def _declare_deleted(plan: Plan, drops: Sequence[str], why: str) -> list[str]:
    upgrade = plan.upgrade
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
        plan.upgrade = upgrade.with_contents({places.ledger: content})
    return list(map(str, entries))


def _is_edit_glob_beside(entry: Entry, pattern: Pattern) -> bool:
    return entry.kind == EDIT and not entry.pattern.is_literal and entry.pattern != pattern


def check_for_room(plan: Plan) -> None:
    """Reports the fork's paths that the new base has no room for."""
    _, new, config, build, *_ = plan.upgrade
    covered = coverage(build.ledger, build.shipped, {})
    plan.report(shadowing(covered, build.shipped, new.name, config.places))
    plan.report(_folder_clashes(plan.upgrade))


def _folder_clashes(upgrade: Upgrade) -> Iterator[Finding]:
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


def report_due_entries(plan: Plan) -> None:
    """They are never removed unasked."""
    entries = [entry for entry in plan.upgrade.build.ledger.entries if entry.until.is_temporary]
    plan.judge.prepare(entry.until for entry in entries)
    due = {entry: found for entry in entries if (found := plan.judge.judge(entry.until)).is_due}
    rows = [Row(entry.label, entry.lifetime, [found.evidence]) for entry, found in due.items()]
    json = {"due_entries": [entry_json(entry) | verdict_json(x) for entry, x in due.items()]}
    title = f"Entries that are due (end them, then `{Command('ledger remove PATH')}`)"
    plan.show(Listing(title, rows, json))


def report_stale_entries(plan: Plan) -> None:
    old, build = plan.upgrade.old, plan.upgrade.build
    now = coverage(build.ledger, build.shipped, build.owned)
    was_live = {entry.pattern for entry, paths in old.covered.items() if paths}
    stale = [entry for entry, paths in now.items() if not paths and entry.pattern in was_live]
    stale = [] if plan.stack and plan.conflict else stale  # their commits are only left out for now
    title = f"Entries that went stale (`{Command('ledger prune')}` removes them)"
    rows = [Row(entry.label, f"{old.places.ledger}:{entry.line}") for entry in stale]
    json = {"stale_entries": list(map(entry_json, stale))}
    plan.show(Listing(title, rows, json, "Entries that would go stale"))


def follow_renames(plan: Plan, renamed: Mapping[str, str]) -> None:
    """`renamed` gives the new name of each edited file."""
    upgrade, build, updates = plan.upgrade, plan.upgrade.build, []
    taken = {each.pattern for each in build.ledger.entries}
    edited_under: dict[Entry, list[str]] = {}
    for path in upgrade.old.edited if renamed else ():
        if (ruling := build.ledger.ruling(path, shipped=True)) and ruling.kind == EDIT:
            edited_under.setdefault(ruling, []).append(path)
    for entry, paths in edited_under.items():
        moves = {p: renamed[p] for p in paths if p in renamed and not build.ruling(renamed[p])}
        if not moves:
            continue
        moved = _moved_pattern(entry.pattern, moves) if len(moves) == len(paths) else None
        patterns = [moved] if moved and moved not in taken else list(map(Pattern, moves.values()))
        successors = [entry._replace(pattern=pattern) for pattern in patterns]
        reason = f"upstream renamed {', '.join(list(moves)[:3])}{', ...' * (len(moves) > 3)}"
        updates.append(EntryUpdate(entry, successors, reason, stays=len(moves) < len(paths)))
    _update_ledger(plan, updates)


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
    return moved if moved.can_be_written else None


def absorb_adds(plan: Plan) -> None:
    """Files that the fork added, and that upstream now ships with the same content and mode."""
    build, places, updates = plan.upgrade.build, plan.upgrade.config.places, list[EntryUpdate]()
    same = {p for p, item in build.shipped.items() if build.owned.get(p) == item}
    same = {path for path in same if build.kind_of(path) == ADD}
    otherwise = {path: ruling_without(build.ledger, ADD, path) for path in same}
    same -= {
        path
        for path, entry in otherwise.items()
        if entry and entry.label == f"{DEL} {Pattern(path)}"
    }
    files_under = defaultdict[Entry, set[str]](set)
    for path in build.owned if same else ():
        for entry in build.ledger.index.find(path):
            files_under[entry].add(path)
    taken = {each.pattern for each in build.ledger.entries}
    for entry in build.ledger.entries:
        absorbed, left = sorted(files_under[entry] & same), files_under[entry] - same
        if entry.kind != ADD or not absorbed or entry.pattern.matches(places.ledger):
            continue
        is_whole_folder = entry.pattern.glob == "**"
        patterns = cover_added(build.view, left) if is_whole_folder else map(Pattern, sorted(left))
        successors = [entry._replace(pattern=each) for each in patterns if each not in taken]
        successors += [
            exception_for(entry, path)
            for path in absorbed
            if (other := otherwise[path]) and other.kind == DEL
            if Pattern(path) not in taken or Pattern(path) == entry.pattern
        ]
        taken.update(each.pattern for each in successors)
        names = ", ".join(absorbed[:3]) + ", ..." * (len(absorbed) > 3)
        updates.append(
            EntryUpdate(
                entry, successors, f"upstream now ships {names}{' identically' * (not plan.stack)}"
            )
        )
    _update_ledger(plan, updates)
    ledger = plan.upgrade.build.ledger
    gone = [path for path in same if ledger.kind_of(path, shipped=True) not in (ADD, OWN)]
    plan.upgrade = plan.upgrade.with_files(dict.fromkeys(gone))


def declare_resolved(plan: Plan, results: Edits) -> None:
    """A resolution may keep a file that upstream deleted, or delete or replace one of its own."""
    build, updates = plan.upgrade.build, []
    written_as = {entry.pattern: entry for entry in build.ledger.entries}
    for path, item in results.items():
        if build.permits(path, item):
            continue
        kind, present = (
            class_for(Change(build.view.get(path), item)),
            written_as.get(Pattern(path)),
        )
        entry = present or plan.origins[path]
        successor = entry._replace(kind=kind, pattern=Pattern(path))
        verb = "deletes" if item is None else "keeps"
        reason = f"the resolution {verb} the fork's {path}"
        updates.append(EntryUpdate(entry, [successor], reason, stays=present is None))
    _update_ledger(plan, updates)


def remove_ended_edits(plan: Plan) -> None:
    """An entry that covered nothing before the sync is left to `fork ledger prune`."""
    upgrade, build = plan.upgrade, plan.upgrade.build
    if not build.ledger.has(EDIT):
        return
    was_stale = {entry.label for entry, paths in upgrade.old.covered.items() if not paths}
    matching = {entry for path in build.shipped for entry in build.ledger.index.find(path)}
    updates = []
    for entry, paths in coverage(build.ledger, build.shipped, build.owned).items():
        if entry.kind == EDIT and not paths and entry.label not in was_stale:
            is_shipped = entry in matching
            reason = (
                "no longer differs from upstream" if is_shipped else "upstream has no such file"
            )
            updates.append(
                EntryUpdate(entry, left_of_edit(build.ledger, entry) if is_shipped else [], reason)
            )
    same = [path for path, item in build.edited.items() if item == build.shipped[path]]
    plan.upgrade = upgrade.with_files(dict.fromkeys(same))
    _update_ledger(plan, updates)


def _update_ledger(plan: Plan, updates: list[EntryUpdate]) -> None:
    if not updates:
        return
    places = plan.upgrade.config.places
    replaced = {each.entry: each.successors for each in updates if not each.stays}
    content = with_replacements(plan.upgrade.read(places.ledger) or b"", replaced, places)
    if added := [entry for each in updates if each.stays for entry in each.successors]:
        content = with_entries(content, added, places)
    plan.upgrade = plan.upgrade.with_contents({places.ledger: content})
    plan.entry_updates += updates
