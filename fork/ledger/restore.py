"""`fork ledger restore`: lets in upstream's files that the ledger deletes."""

from collections.abc import Sequence
from typing import NamedTuple

from fork.core.fork import Fork
from fork.core.staging import replace_files
from fork.ledger.edit import LedgerFile, typed_pattern
from fork.model.criteria import FOR_GOOD
from fork.model.errors import BadInput
from fork.model.findings import Rule
from fork.model.ledger import DEL, KEEP, Entry, parse_ledger
from fork.model.ledger_edit import with_entries, without_lines
from fork.model.paths import Change
from fork.model.patterns import Pattern

_WANTED = "wanted in this fork (fork ledger restore)"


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
            raise BadInput(Rule.UNKNOWN_ENTRY, message, "`fork ledger list` shows them.", text)
    file = LedgerFile(fork.repo, fork.places)
    named = {*patterns, *map(Pattern, files)}
    removed = [each for each in file.entries if each.kind == DEL and each.pattern in named]
    content = without_lines(file.content, [each.line for each in removed], fork.places)
    left = parse_ledger(content, fork.places)
    added = [Entry(KEEP, Pattern(path), FOR_GOOD, _WANTED) for path in files if left.deletes(path)]
    content = with_entries(content, added, fork.places) if added else content
    if fork.config.holds_upstream:
        absent = {p: Change(None, item) for p, item in files.items() if fork.tree.get(p) != item}
        replace_files(fork.repo, absent, fork.places)
    file.write(content)
    return Restored(list(files), removed, added)
