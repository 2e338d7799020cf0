"""The files that a command of the config's runs on: a probe, `stack`, or `regenerate`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from fork.check.places import submodule_mismatches
from fork.equation import Build
from fork.findings import Refused, errors_in
from fork.git.building import edit_tree, tree_of
from fork.git.trees import EditedTree, Tree, upstreams_in
from fork.git.worktrees import scratch_checkout
from fork.patches import PatchRule
from fork.patches.apply import DoesNotApply, apply_patches
from fork.patches.check import patched_build
from fork.patches.format.series import read_series
from fork.paths import Places
from fork.tree import BaseOptions, ForkTree, open_fork
from fork.wording import Progress


class Workspace(NamedTuple):
    tree: Tree  # the command runs at its root
    upstream: Tree | str = ""  # the patched source: a folder of that tree, or a tree of its own

    @classmethod
    def of(cls, build: Build, places: Places) -> "Workspace":
        if build.layout.is_laid_over:
            return cls.holding(build.tree(), places)
        own, patched = tree_of(build.view.repo, build.owned), build.tree()
        if not (folder := places.submodule):
            return cls(own, patched)
        # Where a build expects it: in the submodule's place.
        files = {f"{folder}/{path}": item for path, item in patched.walk()}
        return cls(edit_tree(own, {folder: None, **files}), folder)

    @classmethod
    def holding(cls, tree: Tree, places: Places) -> "Workspace":
        """A tree that has upstream's files at their place."""
        [first, *others] = places.take.places
        return cls(tree, first if not others and tree.has_folder(first) else "")

    @contextmanager
    def checked_out(self) -> Iterator[tuple[Path, dict[str, str]]]:
        """The folder, and the variable that leads to the patched source."""
        with ExitStack() as stack:
            folder = stack.enter_context(scratch_checkout(self.tree))
            if isinstance(self.upstream, str):
                source = folder / self.upstream
            else:
                source = stack.enter_context(scratch_checkout(self.upstream))
            yield folder, {"FORK_SOURCE": str(source)}


def workspace_of(fork: ForkTree, progress: Progress) -> Workspace:
    """For a commit."""
    return _with_the_others(_patched(fork, progress), fork.places, progress)


def workspace_for(build: Build, places: Places, progress: Progress) -> Workspace:
    """For one upstream's build, which need not be committed."""
    return _with_the_others(Workspace.of(build, places), places, progress)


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
    if not fork.layout.holds_upstream or fork.config.rewrites:
        opened = open_fork(fork, BaseOptions(progress=progress.transient))
        if errors := submodule_mismatches(opened):
            raise Refused.of(errors)
        return Workspace.of(patched_build(opened), fork.places)
    series = read_series(fork.tree, fork.places, fork.config.public_url, fork.tree)
    if errors := errors_in(series.findings):
        raise Refused.of(errors)
    try:
        patched = apply_patches(EditedTree(fork.tree, {}), series.patches)
    except DoesNotApply as failure:
        message, hint = "the series does not apply", "`fork check` names the patch."
        raise Refused(
            PatchRule.PATCH_DOES_NOT_APPLY, message, hint, fork.places.patches, detail=str(failure)
        ) from None
    return Workspace.holding(Build(fork.tree, patched=patched).tree(), fork.places)
