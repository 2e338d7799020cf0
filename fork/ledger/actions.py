"""`fork ledger`: list, add, remove and prune."""

from collections.abc import Sequence

from fork.core.fork import Fork
from fork.core.fork_tree import missing_file
from fork.core.workfiles import WorkFiles, require_within
from fork.git.repository import Repository
from fork.model.criteria import CriterionError
from fork.model.errors import BadInput, Refused
from fork.model.findings import Rule
from fork.model.ledger import DEL, MAX_BYTES, Entry, parse_ledger, parse_lifetime
from fork.model.ledger_edit import with_entries, without_lines
from fork.model.paths import LEDGER
from fork.model.patterns import Pattern, PatternError
from fork.model.report import Report, Row
from fork.model.wording import count, excerpt, nearest, printable

_COMMIT_STEP = f"git add {LEDGER} && fork check --staged, then commit"


def list_entries(fork: Fork) -> Report:
    covered = fork.covered
    report = Report(f"{count(len(covered), 'entry', 'entries')} against {fork.base}")
    rows = []
    for entry in fork.ledger.entries:
        paths = count(len(covered[entry]), "path") if covered[entry] else "stale"
        label = f"{entry.kind:4} {entry.pattern}"
        rows.append(Row(label, f"{paths:>11}  {entry.lifetime}  {entry.rationale}"))
    report.add_section(LEDGER, rows, limit=None)
    if not all(covered.values()):
        report.next_steps.append("fork ledger prune")
    report.data["entries"] = [e.as_json() | {"paths": len(covered[e])} for e in covered]
    return report


def entry_from_arguments(
    kind: str, path: str, words: Sequence[str], reason: str | None, until: str | None
) -> Entry:
    lifetime = f"until:{until.removeprefix('until:')}" if until else "permanent"
    if words and not until and (words[0].lower() == "permanent" or words[0].startswith("until:")):
        lifetime, words = words[0], words[1:]
    rationale = " ".join(" ".join([*words, reason or ""]).split())
    if not rationale:
        raise BadInput(Rule.BAD_USAGE, "an entry needs a rationale", "Give one with --reason WHY.")
    try:
        criteria = parse_lifetime(lifetime)
    except CriterionError as error:
        raise BadInput(Rule.BAD_USAGE, str(error), error.hint) from None
    entry = Entry(kind, typed_pattern(path), criteria, printable(rationale))
    if len(entry.lifetime.split()) > 1:
        raise BadInput(Rule.BAD_USAGE, "a lifetime cannot hold spaces", "Join its words with '-'.")
    return entry


def typed_pattern(text: str) -> Pattern:
    """A pattern from the command line, where the shell has already taken care of spaces."""
    try:
        pattern = Pattern.parse(text)
    except PatternError as error:
        raise BadInput(Rule.BAD_USAGE, str(error), error.hint) from None
    if not str(pattern).startswith('"') and len(str(pattern).split()) > 1:
        message = f"the pattern {excerpt(text)} holds a space, which only a quoted path may"
        raise BadInput(Rule.BAD_USAGE, message, "Write '?' for each space.")
    return pattern


def add_entry(repo: Repository, entry: Entry) -> Report:
    content = _read(repo)
    for present in parse_ledger(content).entries:
        if present._replace(line=0) == entry:
            return _edited(f"'{entry.label}' is already on line {present.line}", "added", [])
        if present.pattern == entry.pattern:
            hint = "Edit that line, or take it out first with `fork ledger remove`."
            message = f"already has '{present.label}'"
            raise Refused(Rule.DUPLICATE_ENTRY, message, hint, LEDGER, present.line)
    entries = _write(repo, with_entries(content, [entry]))
    written = next(each for each in entries if each.pattern == entry.pattern)
    report = _edited(f"Added line {written.line} to {LEDGER}", "added", [written])
    if entry.kind == DEL:
        report.next_steps.insert(0, "git rm the files that it covers, if they are still here")
    return report


def remove_entries(repo: Repository, paths: Sequence[str]) -> Report:
    entries = parse_ledger(_read(repo)).entries
    doomed = []
    for path in paths:
        pattern = typed_pattern(path)
        found = [entry for entry in entries if entry.pattern == pattern]
        if not found:
            covering = [str(entry.pattern) for entry in entries if entry.pattern.matches(path)]
            guesses = covering or nearest(path, (str(entry.pattern) for entry in entries))
            hint = f"Did you mean {guesses[0]}?" if guesses else "`fork ledger list` shows them."
            raise BadInput(
                Rule.UNKNOWN_ENTRY, f"has no entry written as {excerpt(path)}", hint, LEDGER
            )
        doomed += found
    return _remove(repo, doomed)


def prune_entries(fork: Fork) -> Report:
    return _remove(fork.repo, [entry for entry, paths in fork.covered.items() if not paths])


def _remove(repo: Repository, entries: list[Entry]) -> Report:
    if entries:
        _write(repo, without_lines(_read(repo), [e.line for e in entries]))
    headline = f"Removed {count(len(entries), 'entry', 'entries')} from {LEDGER}"
    return _edited(headline, "removed", entries)


def _edited(headline: str, key: str, entries: list[Entry]) -> Report:
    report = Report(headline, data={key: [entry.as_json() for entry in entries]})
    rows = [Row(entry.label, f"{entry.lifetime}  {entry.rationale}") for entry in entries]
    report.add_section(key.capitalize(), rows)
    if entries:
        report.next_steps.append(_COMMIT_STEP)
    return report


def _write(repo: Repository, content: bytes) -> Sequence[Entry]:
    """Writes only a ledger that can be read again, and returns its entries."""
    require_within(LEDGER, content, MAX_BYTES)
    entries = parse_ledger(content).entries
    WorkFiles(repo).write({LEDGER: content})
    return entries


def _read(repo: Repository) -> bytes:
    content = WorkFiles(repo).read(LEDGER, MAX_BYTES)
    if content is None:
        raise missing_file(repo, LEDGER, None)
    return content
