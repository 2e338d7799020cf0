"""The ledger's part in a sync: new deletes, clashes with upstream, and entries that have ended."""

from collections.abc import Iterator, Sequence

from fork.core.upgrade import Step, Upgrade
from fork.criteria.judge import Judge
from fork.git.diffs import renames
from fork.ledger.edit import typed_pattern
from fork.model import alignment
from fork.model.criteria import FOR_GOOD, Assessment
from fork.model.errors import BadInput
from fork.model.findings import Finding, Rule
from fork.model.ledger import DEL, EDIT, Entry
from fork.model.ledger_edit import with_entries
from fork.model.paths import parents
from fork.model.patterns import Pattern
from fork.model.wording import shell_path

_DROPPED = "not wanted in this fork (fork sync --drop)"
NOT_YET_READ = "new in upstream, and kept out until someone wants it (fork sync --drop-watched)"


def declare_drops(
    upgrade: Upgrade, drops: Sequence[str], why: str = _DROPPED
) -> Step[list[Pattern]]:
    view, ledger, places = upgrade.source.view, upgrade.source.ledger, upgrade.config.places
    entries: dict[Pattern, Entry] = {}
    if drops and upgrade.config.is_external:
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
    arrived = {path for path in upgrade.arrivals if not upgrade.source.ledger.deletes(path)}
    folders = {folder for path in arrived for folder in parents(path)}
    for path in sorted(upgrade.source.laid_over):
        clash = path if path in folders else next(filter(arrived.__contains__, parents(path)), None)
        if clash:
            kind = "folder" if clash == path else "file"
            message = f"cannot stay: {upgrade.new.name} has a {kind} at {clash}"
            hint = "Rename the fork's file and commit, or leave upstream's out with --drop."
            yield Rule.PATH_CLASH.error(message, hint, path)


def due_entries(upgrade: Upgrade, judge: Judge) -> dict[Entry, Assessment]:
    """They are reported, and never removed unasked."""
    entries = [entry for entry in upgrade.source.ledger.entries if entry.until.is_temporary]
    judge.prepare(entry.until for entry in entries)
    return {entry: found for entry in entries if (found := judge.judge(entry.until)).is_due}


def entries_gone_stale(upgrade: Upgrade) -> list[Entry]:
    now = alignment.coverage(upgrade.source.ledger, upgrade.source.shipped, upgrade.source.owned)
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
        if upgrade.source.ledger.kind_of(path, shipped=True) in (None, EDIT):
            message = (
                f"is upstream's new name for {was}, which the ledger deletes, so the file is back"
            )
            hint = f"To keep it out, sync with --drop {shell_path(path)}"
            yield Rule.DELETED_PATH_RENAMED.warning(message, hint, path)
