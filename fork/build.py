"""What a build of the repository sees: its files, with the series of every upstream applied."""

from fork.check.places import submodule_mismatches
from fork.core.bases import BaseOptions, open_fork
from fork.core.fork_tree import ForkTree
from fork.core.progress import Progress
from fork.core.series import read_series
from fork.core.source import Source
from fork.core.workspace import Workspace
from fork.git.trees import EditedTree, upstreams_in
from fork.model.errors import Refused
from fork.model.findings import Rule, errors_in
from fork.model.paths import Places
from fork.patches.applying import DoesNotApply, apply_patches
from fork.patches.check import patched_source


def workspace_of(fork: ForkTree, progress: Progress) -> Workspace:
    """For a commit."""
    return _with_the_others(_patched(fork, progress), fork.places, progress)


def workspace_for(source: Source, places: Places, progress: Progress) -> Workspace:
    """For one upstream's source, which need not be committed."""
    return _with_the_others(Workspace.of(source, places), places, progress)


def _with_the_others(workspace: Workspace, own: Places, progress: Progress) -> Workspace:
    tree = workspace.tree
    for places in upstreams_in(tree):
        if places.name != own.name:
            other = ForkTree.of(tree, places)
            tree = _patched(other, progress).tree if other.config.has_a_place else tree
    return workspace._replace(tree=tree)


def _patched(fork: ForkTree, progress: Progress) -> Workspace:
    """Upstream is asked only where that takes its files."""
    if fork.config.patches_applied:
        return Workspace.holding(fork.tree, fork.places)
    if not fork.config.holds_upstream or fork.config.rewrites:
        opened = open_fork(fork, BaseOptions(progress=progress.transient))
        if errors := submodule_mismatches(opened):
            raise Refused.of(errors)
        return Workspace.of(patched_source(opened), fork.places)
    series = read_series(fork.tree, fork.places, fork.config.url or "")
    if errors := errors_in(series.findings):
        raise Refused.of(errors)
    try:
        patched = apply_patches(EditedTree(fork.tree, {}), series.patches)
    except DoesNotApply as failure:
        message, hint = "the series does not apply", "`fork check` names the patch."
        raise Refused(
            Rule.PATCH_DOES_NOT_APPLY, message, hint, fork.places.patches, detail=str(failure)
        ) from None
    return Workspace.holding(Source(fork.tree, patched=patched).tree(), fork.places)
