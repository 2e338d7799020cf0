"""`fork patches capture`: records edits to upstream's files in a new or an existing patch."""

from collections.abc import Sequence

from fork.core.fork import Fork
from fork.git.index import Index, staged_tree
from fork.git.trees import Tree
from fork.model import alignment
from fork.model.errors import BadInput, Refused
from fork.model.findings import Rule
from fork.model.ledger import KEEP
from fork.model.patch import as_header
from fork.model.paths import CHARTER, Change, Changes
from fork.model.patterns import Pattern, matches_any
from fork.patches.applying import changes_between
from fork.patches.stack import SeriesEdit, Stack, until_line


def capture(
    fork: Fork, name: str, only: Sequence[Pattern], reason: str | None, until: str | None
) -> tuple[SeriesEdit, list[str]]:
    """Also returns the files whose edits it took."""
    if fork.config.is_overlay:
        hint = "Edit the series with `fork patches edit`."
        raise BadInput(Rule.BAD_USAGE, "an overlay holds none of upstream's files to capture", hint)
    stack = Stack(fork)
    drift = _drift(stack, staged_tree(fork.repo), only)
    is_unstaged = not drift
    drift = drift or _drift(stack, fork.tree, only)
    if not drift:
        hint = "Edit one of upstream's files first. A new file must be staged with `git add`."
        raise Refused(
            Rule.NOTHING_TO_CAPTURE, "upstream's files hold no edit beyond the series", hint
        )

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
    edit = stack.save(present.name if present else stack.typed_name(name), patches, restoring)
    if is_unstaged and is_applied:
        Index(fork.repo).stage(drift)
    return edit, list(drift)


def _drift(stack: Stack, tree: Tree, only: Sequence[Pattern]) -> Changes:
    """From what the equation expects to what the tree has, on the paths that a patch may touch."""
    fork = stack.fork
    applied = stack.states[-1].edits if fork.config.patches_applied else {}
    found = alignment.mismatches(applied, fork.view.changes_to(tree), fork.view.items_at(applied))
    drift = {}
    for path, upstream, expected, actual in found:
        entry = fork.ledger.ruling(path, shipped=upstream is not None)
        is_the_forks = upstream is None and (fork.places.holds(path) or path == CHARTER)
        if (
            not is_the_forks
            and (entry is None or entry.kind == KEEP)
            and (not only or matches_any(only, path))
        ):
            drift[path] = Change(expected, actual)
    return drift
