"""Finds a series that the repository keeps already, in a folder of its own choice."""

from collections.abc import Iterator
from typing import NamedTuple

from fork.core.series import read_what_parses
from fork.git.trees import EditedTree, Tree
from fork.model.config import Config
from fork.model.errors import BadInput
from fork.model.paths import TOOL_FOLDER, Places
from fork.model.series import PATCH_SUFFIXES
from fork.model.take import is_within
from fork.patches.applying import DoesNotApply, apply_patches

MAX_FOLDERS = 50


class FoundSeries(NamedTuple):
    places: Places
    patches: int
    fits: bool  # it applies to the view, and the tree has all of its changes or none


def series_in(tree: Tree, view: Tree, config: Config) -> Iterator[FoundSeries]:
    """Each folder of the repository's own whose patches change upstream's files."""
    own = [path for path, _ in tree.walk() if config.is_external or not view.get(path)]
    named = [p for p in own if p.endswith((*PATCH_SUFFIXES, "/series")) and "/" in p]
    folders = sorted({path.rpartition("/")[0] for path in named})
    outermost = [x for x in folders if not any(is_within(x, y) for y in folders if y != x)]
    for folder in [each for each in outermost if not is_within(each, TOOL_FOLDER)][:MAX_FOLDERS]:
        places = Places(config.places.name, folder, config.places.take, config.places.submodule)
        try:
            series, problems = read_what_parses(tree, places, "")
        except BadInput:
            continue
        paths = [path for patch in series.patches for path in patch.paths]
        if not view.items_at(paths):
            continue
        start = EditedTree(view, {})
        try:
            end = start.plus(apply_patches(start, series.patches))
            is_known = EditedTree(tree, {}).at(paths) in (start.at(paths), end.at(paths))
            fits = not problems and (is_known or not config.holds_upstream)
        except DoesNotApply:
            fits = False
        yield FoundSeries(places, len(series.patches), fits)
