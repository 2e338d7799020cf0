"""`fork patches capture`: records edits to upstream's files in a new or an existing patch."""

from collections.abc import Container, Sequence

from fork.commands import Command
from fork.equation import Build, Owner, mismatches
from fork.findings import BadInput, Finding, Refused, Rule
from fork.git.index import Index, staged_tree
from fork.git.trees import Tree, changes_between
from fork.git.workfiles import FileEdits
from fork.ledger.edit import left_of_edit
from fork.ledger.format import Entry, parse_ledger, with_replacements
from fork.patches import PatchRule
from fork.patches.format.patch import as_header
from fork.patches.stack import SeriesEdit, Stack, until_line
from fork.paths import Change, Changes
from fork.patterns import Pattern, matches_any
from fork.tree import Fork
from fork.wording import shell_path

MAX_NAMED_UNTRACKED = 3


def capture(
    fork: Fork, name: str, only: Sequence[Pattern], reason: str | None, until: str | None
) -> tuple[SeriesEdit, list[str]]:
    """Also returns the files whose edits it took. A file leaves `edit` only if it is named."""
    if not fork.layout.holds_upstream:
        hint = f"Edit the series with `{Command('patches edit')}`."
        raise BadInput(Rule.BAD_USAGE, "the branch holds none of upstream's files to capture", hint)
    stack = Stack(fork)
    leaving = _leaving_the_ledger(fork, only)
    drift = _drift(stack, staged_tree(fork.repo), only, leaving)
    untracked = [path for path in Index(fork.repo).untracked() if not path.endswith("/")]
    named = [path for path in untracked if matches_any(only, path)]
    is_unstaged = not drift
    drift = _drift(stack, fork.tree, only, leaving) if is_unstaged else drift
    drift |= _drift(stack, fork.tree, list(map(Pattern, named)), {}) if named else {}
    if not drift:
        hint = (
            "Edit one of upstream's files first. Name a new file, or one that is declared `edit`."
        )
        raise Refused(
            PatchRule.NOTHING_TO_CAPTURE, "upstream's files hold no edit beyond the series", hint
        )

    entries = list(dict.fromkeys(leaving.values()))
    if entries and not stack.series.named(name):
        reason = reason or "\n\n".join(dict.fromkeys(entry.rationale for entry in entries))
        until = until or ",".join(dict.fromkeys(str(entry.until) for entry in entries))
    criterion = until_line(until)
    top = stack.with_change(stack.states[-1], drift)
    if present := stack.series.named(name):
        step = changes_between(stack.states[-1], top)
        patches = stack.amended(present, step, reason or "", criterion)
    elif top == stack.states[-1]:
        patches = stack.patches  # the series makes this very edit already
    else:
        header = as_header(f"{reason or name}\n\n{criterion}")
        patches = [
            *stack.patches,
            stack.new_patch(stack.typed_name(name), header, stack.states[-1], top),
        ]

    is_applied = fork.config.patches_applied
    restoring = {} if is_applied else {path: Change(new, old) for path, (old, new) in drift.items()}
    also, build = _without_entries(fork, leaving)
    name = present.name if present else stack.typed_name(name)
    edit = stack.save(name, patches, restoring, also=also, build=build)
    if is_applied:
        Index(fork.repo).stage(drift if is_unstaged else [p for p in named if p in drift])
    left_out = [] if only else [path for path in untracked if not fork.tree.get(path)]
    edit.findings.extend(_left_out(name, path) for path in left_out[:MAX_NAMED_UNTRACKED])
    return edit, list(drift)


def _left_out(name: str, path: str) -> Finding:
    command = f"{Command('patches capture', name)} {shell_path(path)}"
    message = "is untracked, so it was left out"
    return Rule.UNCOMMITTED_EDITS.note(message, f"If it is part of the change: {command}", path)


def _leaving_the_ledger(fork: Fork, named: Sequence[Pattern]) -> dict[str, Entry]:
    """The edited files that are named by their path, or as their entry is written."""
    rulings = {path: fork.ledger.ruling(path, shipped=True) for path in fork.edited}
    return {
        path: entry
        for path, entry in rulings.items()
        if entry and (entry.pattern in named or Pattern(path) in named)
    }


def _without_entries(fork: Fork, leaving: dict[str, Entry]) -> tuple[FileEdits, Build]:
    """An entry goes with the last of its files."""
    build, places = fork.build({}).with_files(dict.fromkeys(leaving)), fork.places
    ended = [entry for entry in leaving.values() if leaving.keys() >= set(fork.covered[entry])]
    if not ended:
        return {}, build
    successors = {entry: left_of_edit(fork.ledger, entry) for entry in ended}
    content = with_replacements(fork.tree.read(places.ledger) or b"", successors, places)
    return {places.ledger: content}, build._replace(ledger=parse_ledger(content, places))


def _drift(stack: Stack, tree: Tree, only: Sequence[Pattern], leaving: Container[str]) -> Changes:
    """From what the equation expects to what the tree has, on the paths that a patch may touch."""
    fork = stack.fork
    applied = stack.states[-1].edits if fork.config.patches_applied else {}
    found = mismatches(applied, fork.view.changes_to(tree), fork.view.items_at(applied))
    drift, build = {}, fork.build({})
    for path, _, expected, actual in found:
        is_free = build.owner(path) is not Owner.FORK or path in leaving
        if is_free and not fork.is_tool_file(path) and (not only or matches_any(only, path)):
            drift[path] = Change(expected, actual)
    return drift
