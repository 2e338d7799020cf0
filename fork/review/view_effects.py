"""What a change of `take`, `rewrite` or the layout does to the proof."""

from typing import NamedTuple

from fork.core.fork import Fork
from fork.git.diffs import labelled_diffs
from fork.git.trees import Tree

MAX_DIFFS = 50


class ViewEffect(NamedTuple):
    unproved: list[str]  # upstream's paths that the proof no longer covers
    proved: list[str]
    changed: list[str]  # whose expected content differs
    diff: str


def view_effect(before: Fork, after: Fork) -> ViewEffect | None:
    """Both configs on the new base, so that none of upstream's own changes shows."""

    def proved_by(fork: Fork) -> Tree:
        # Where neither holds upstream, the view is still what gets built.
        is_held = fork.config.holds_upstream or before.config.layout == after.config.layout
        return fork.upstream.view(after.base) if is_held else Tree.empty(fork.repo)

    changes = proved_by(before).changes_to(proved_by(after))
    if not changes:
        return None
    changed = {path: change for path, change in changes.items() if change.old and change.new}
    [diff] = labelled_diffs(after.repo, dict(list(changed.items())[:MAX_DIFFS]))
    return ViewEffect(
        [path for path, change in changes.items() if change.new is None],
        [path for path, change in changes.items() if change.old is None],
        list(changed),
        diff,
    )
