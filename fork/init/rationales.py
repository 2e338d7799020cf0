"""Drafts each entry's reason from the commits that made today's difference. No reason is better
than a wrong one."""

from collections.abc import Iterator, Sequence
from itertools import islice

from fork.carry.verdicts import worded
from fork.criteria.history.changed_lines import changed_lines
from fork.git import log
from fork.init.existing import ExistingFork
from fork.ledger.format import PLACEHOLDER_RATIONALE, Entry
from fork.paths import Change, Changes, Item
from fork.wording import count, printable

MAX_COMMITS = 5000
MAX_UPSTREAM_COMMITS = 50_000
MAX_PATHS = 1500
MAX_PATHS_OF_AN_ENTRY = 20
MAX_SUBJECTS = 2
MAX_SUBJECT_LENGTH = 72
UNCHANGED_SAMPLE = 50


def with_rationales(found: ExistingFork, entries: Sequence[Entry]) -> list[Entry]:
    paths = {
        entry: [*islice(_paths_of(found, entry), MAX_PATHS_OF_AN_ENTRY)]
        for entry in entries
        if entry.rationale == PLACEHOLDER_RATIONALE
    }
    wanted = islice((path for each in paths.values() for path in each), MAX_PATHS)
    writers = _writers(found, {path: found.changes[path] for path in wanted})
    drafted = []
    for entry in entries:
        own = set(paths.get(entry, ()))
        subjects = [subject for subject, written in writers if not own.isdisjoint(written)]
        shown = list(dict.fromkeys(filter(None, map(_shortened, subjects))))
        if len(shown) > MAX_SUBJECTS:
            shown[MAX_SUBJECTS:] = [f"and {count(len(shown) - MAX_SUBJECTS, 'more commit')}"]
        drafted.append(entry._replace(rationale="; ".join(shown) or entry.rationale))
    return drafted


def _paths_of(found: ExistingFork, entry: Entry) -> Iterator[str]:
    pattern = entry.pattern
    paths = [pattern.prefix] if pattern.is_literal else filter(pattern.matches, found.changes)
    verb = {"add": "added", "del": "deleted"}.get(entry.kind, "changed")
    return (path for path in paths if path in found.changes and found.changes[path].verb == verb)


def _writers(found: ExistingFork, changes: Changes) -> list[tuple[str, set[str]]]:
    """Newest first: each commit's subject, and the files whose difference it last made."""
    if not changes:
        return []
    repo, commits = found.repo, _own_commits(found)
    same = (pair for pair in found.view.walk() if pair[0] not in found.changes)
    unchanged = {path: Change(item, item) for path, item in islice(same, UNCHANGED_SAMPLE)}
    touched = log.changes_by_commit(repo, list(commits), changes | unchanged)
    # A commit that brings upstream's files as they are today is an import, whatever else it has.
    touched = {
        oid: files
        for oid, files in touched.items()
        if not any(
            x.new == unchanged[p].new and not x.old for p, x in files.items() if p in unchanged
        )
    }
    edited = {path: change for path, change in changes.items() if change.old and change.new}
    steps = [(x, *commits[x].parents) for x, files in touched.items() if files.keys() & edited]
    diffs = changed_lines(repo, steps, edited)
    left = {path: _differing_lines(found, change) for path, change in edited.items()}
    done, writers = set[str](), []
    for oid, files in touched.items():
        written = {
            path
            for path, change in files.items()
            if path in changes and path not in done and path not in edited
            if change.verb == changes[path].verb
        }
        done |= written
        for file in diffs[oid].files if oid in diffs else ():
            added, removed = (
                worded(x for h in file.hunks for x in h.side(s)) for s in (b"+", b"-")
            )
            made = {*((b"+", x) for x in added - removed), *((b"-", x) for x in removed - added)}
            if file.old and made & left.get(path := file.paths[-1], set()):
                left[path] -= made
                written.add(path)
        writers.append((commits[oid].message.strip().partition("\n")[0], written))
    return writers


def _own_commits(found: ExistingFork) -> dict[str, log.Logged]:
    """Less upstream's, which may be of a release branch, or copied under other ids."""
    repo, tips = found.repo, {found.base.commit, *found.upstream.history.fetched_tips()}
    flags = ("--no-merges", "--topo-order", f"-{MAX_COMMITS}")
    own = [*log.logged(repo, [found.head, *(f"^{tip}" for tip in tips)], *flags)]
    theirs = log.logged(repo, [found.base.commit], "--no-merges", f"-{MAX_UPSTREAM_COMMITS}")
    copied = {(x.authored, x.message.partition("\n")[0]) for x in theirs} if own else set()
    return {
        each.oid: each
        for each in own
        if each.parents and (each.authored, each.message.partition("\n")[0]) not in copied
    }


def _differing_lines(found: ExistingFork, change: Change) -> set[tuple[bytes, bytes]]:
    def read(item: Item | None) -> list[bytes]:
        return found.repo.objects.read(item.oid).split(b"\n") if item and item.is_file else []

    old, new = (worded(read(item)) for item in change)
    return {*((b"+", line) for line in new - old), *((b"-", line) for line in old - new)}


def _shortened(subject: str) -> str:
    subject = " ".join(subject.split())
    is_long = len(subject) > MAX_SUBJECT_LENGTH
    return printable(subject[: MAX_SUBJECT_LENGTH - 3] + "..." if is_long else subject)
