"""`fork ledger add`, `remove` and `prune`."""

from collections.abc import Sequence
from typing import NamedTuple

from fork.commands import Command
from fork.config import parse_config
from fork.findings import BadInput, Refused, Rule, from_the_command_line
from fork.git.repository import Repository
from fork.git.workfiles import WorkFiles, replace_files, require_within
from fork.layout import EXTERNAL
from fork.ledger.format import (
    DEL,
    EDIT,
    KEEP,
    MAX_BYTES,
    Entry,
    Ledger,
    parse_ledger,
    parse_lifetime,
    ruling_among,
    with_entries,
    without_lines,
)
from fork.lifetime import FOR_GOOD, Lifetime
from fork.paths import Change, Places
from fork.patterns import Pattern
from fork.tree import Fork, missing_file
from fork.wording import excerpt, nearest, printable

_WANTED = "wanted in this fork (fork ledger restore)"


def entry_from_arguments(
    kind: str, path: str, words: Sequence[str], reason: str | None, until: str | None
) -> Entry:
    rationale, lifetime = rationale_and_lifetime(words, reason, until)
    return Entry(kind, typed_pattern(path), lifetime, rationale)


def rationale_and_lifetime(
    words: Sequence[str], reason: str | None, until: str | None
) -> tuple[str, Lifetime]:
    lifetime = f"until:{until.removeprefix('until:')}" if until else "permanent"
    if words and not until and (words[0].lower() == "permanent" or words[0].startswith("until:")):
        lifetime, words = words[0], words[1:]
    rationale = " ".join(" ".join([*words, reason or ""]).split())
    if not rationale:
        raise BadInput(Rule.BAD_USAGE, "an entry needs a rationale", "Give one with --reason WHY.")
    with from_the_command_line():
        criteria = parse_lifetime(lifetime)
    if len(str(criteria).split()) > 1:
        raise BadInput(Rule.BAD_USAGE, "a lifetime cannot hold spaces", "Join its words with '-'.")
    return printable(rationale), criteria


def typed_pattern(text: str) -> Pattern:
    """A pattern from the command line, where the shell has already taken care of spaces."""
    with from_the_command_line():
        pattern = Pattern.parse(text)
    if not str(pattern).startswith('"') and len(str(pattern).split()) > 1:
        message = f"the pattern {excerpt(text)} holds a space, which only a quoted path may"
        raise BadInput(Rule.BAD_USAGE, message, "Write '?' for each space.")
    return pattern


class LedgerFile:
    """The ledger in the work tree."""

    def __init__(self, repo: Repository, places: Places) -> None:
        self.work, self.places, self.path = WorkFiles(repo), places, places.ledger
        content = self.work.read(self.path, MAX_BYTES)
        if content is None:
            raise missing_file(Rule.MISSING_LEDGER, repo, self.path)
        self.content, self.entries = content, parse_ledger(content, places).entries

    def add(self, entry: Entry) -> tuple[Entry, bool]:
        """The entry with its line, and whether it is new."""
        if self._is_external():
            message = "takes no entries, since every file is the repository's own"
            raise BadInput(Rule.BAD_USAGE, message, "Just commit the file.", self.path)
        for present in self.entries:
            if present._replace(line=0) == entry:
                return present, False
            if present.pattern == entry.pattern:
                hint = f"Edit that line, or take it out first with `{Command('ledger remove')}`."
                message = f"already has '{present.label}'"
                raise Refused(Rule.DUPLICATE_ENTRY, message, hint, self.path, present.line)
        self.write(with_entries(self.content, [entry], self.places))
        return next(each for each in self.entries if each.pattern == entry.pattern), True

    def _is_external(self) -> bool:
        try:
            return (
                parse_config(self.work.read(self.places.config) or b"", self.places).layout
                is EXTERNAL
            )
        except BadInput:  # the check reports it
            return False

    def written_as(self, path: str) -> list[Entry]:
        pattern = typed_pattern(path)
        if found := [entry for entry in self.entries if entry.pattern == pattern]:
            return found
        covering = [str(entry.pattern) for entry in self.entries if entry.pattern.matches(path)]
        guesses = covering or nearest(path, (str(entry.pattern) for entry in self.entries))
        hint = (
            f"Did you mean {guesses[0]}?" if guesses else f"`{Command('ledger list')}` shows them."
        )
        message = f"has no entry written as {excerpt(path)}"
        raise BadInput(Rule.UNKNOWN_ENTRY, message, hint, self.path)

    def remove(self, entries: list[Entry]) -> None:
        if entries:
            self.write(without_lines(self.content, [each.line for each in entries], self.places))

    def write(self, content: bytes) -> None:
        """Only a ledger that can be read again."""
        require_within(self.path, content, MAX_BYTES)
        self.content, self.entries = content, parse_ledger(content, self.places).entries
        self.work.write({self.path: content})


class Restored(NamedTuple):
    paths: list[str]
    removed: list[Entry]
    added: list[Entry]  # exceptions to a glob that goes on deleting other files


def restore(fork: Fork, typed: Sequence[str]) -> Restored:
    patterns = [Pattern(each) if fork.view.get(each) else typed_pattern(each) for each in typed]
    files = {p: item for p, item in fork.view.matching(patterns).items() if fork.ledger.deletes(p)}
    for text, pattern in zip(typed, patterns, strict=True):
        if not any(map(pattern.matches, files)):
            message = f"is no file of {fork.base.name} that the ledger deletes"
            raise BadInput(
                Rule.UNKNOWN_ENTRY, message, f"`{Command('ledger list')}` shows them.", text
            )
    file = LedgerFile(fork.repo, fork.places)
    named = {*patterns, *map(Pattern, files)}
    removed = [each for each in file.entries if each.kind == DEL and each.pattern in named]
    content = without_lines(file.content, [each.line for each in removed], fork.places)
    left = parse_ledger(content, fork.places)
    added = [Entry(KEEP, Pattern(path), FOR_GOOD, _WANTED) for path in files if left.deletes(path)]
    content = with_entries(content, added, fork.places) if added else content
    if fork.layout.holds_upstream:
        absent = {p: Change(None, item) for p, item in files.items() if fork.tree.get(p) != item}
        replace_files(fork.repo, absent, fork.places)
    file.write(content)
    return Restored(list(files), removed, added)


def left_of_edit(ledger: Ledger, entry: Entry) -> list[Entry]:
    """What takes the place of an `edit` entry whose file stays, and is no longer edited."""
    other = ruling_without(ledger, EDIT, entry.pattern.prefix)
    is_exception = entry.pattern.is_literal and other and other.kind != KEEP
    return [exception_for(entry, entry.pattern.prefix)] if is_exception else []


def ruling_without(ledger: Ledger, kind: str, path: str) -> Entry | None:
    others = [entry for entry in ledger.index.find(path) if entry.kind != kind]
    return ruling_among(others, shipped=True)


def exception_for(entry: Entry, path: str) -> Entry:
    """Without its entry, the file would fall to a glob that takes it out of the fork."""
    return entry._replace(kind=KEEP, pattern=Pattern(path))
