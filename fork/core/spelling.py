"""A patch may name its files as upstream does, or as this repository does.

The config alone decides which, so that no other file or patch can change what a patch means."""

from contextlib import suppress
from functools import cached_property

from fork.git.trees import Tree, upstreams_in
from fork.model import yaml_nodes
from fork.model.config import parse_config
from fork.model.errors import BadInput
from fork.model.findings import Rule
from fork.model.patch import Patch
from fork.model.paths import Places
from fork.model.take import Take, Taken, is_within


def as_spelled(patch: Patch) -> Patch:
    """`patch` as read with no spelling. Where both would do, the longer folder name decides."""
    places = patch.places
    if places.submodule:
        other = Take([Taken(places.submodule, "")])
        is_other = all(map(other.here, patch.paths))
    else:
        other, parts = places.take, places.take.parts
        here = _fit(patch, [part.place for part in parts])
        is_other = _fit(patch, [part.source for part in parts]) > here
    return Patch(patch.name, patch.content, places, patch.strip, other) if is_other else patch


def _fit(patch: Patch, folders: list[str]) -> tuple[int, int]:
    """How many of its paths lie in these, and how much of the paths that explains."""
    fits = [[len(x) for x in folders if is_within(path, x)] for path in patch.paths]
    return sum(map(bool, fits)), sum(max(each, default=0) for each in fits)


class SharedFolder:
    """A folder that may hold patches to other code too: another upstream's, or the repository's."""

    def __init__(self, tree: Tree, places: Places) -> None:
        self._tree, self._places = tree, places

    def is_for_other_code(self, patch: Patch) -> bool:
        """Only on proof. `patch` is as spelled. Raises BadInput where it could be either."""
        take = self._places.take
        if not self._places.may_share_patches or (
            patch.spelling is None and any(map(take.holds, patch.paths))
        ):
            return False
        plain = Patch(patch.name, patch.content, self._places, patch.strip)
        others = (Patch(patch.name, patch.content, x, patch.strip) for x in self._other_upstreams)
        readings = [each for each in map(as_spelled, others) if _is_in_place(each)]
        outside = [path for path in plain.paths if not take.holds(path)]
        if not (self._tree.items_at(outside) or any(map(self._has_files_of, readings))):
            return False
        if (
            patch.spelling
            and self._has_files_of(patch)
            and not any(x.spelling is None for x in readings)
        ):
            message = "names files that both upstream and other code in this repository have"
            hint = f"Spell its paths as the repository does, as in {patch.paths[0]}, or move it."
            raise BadInput(Rule.PATCH_AMBIGUOUS, message, hint, patch.path)
        return True

    def _has_files_of(self, patch: Patch) -> bool:
        """One that only creates files could be meant for any place."""
        changed = [file.old for file in patch.files if file.old]
        return not changed or bool(self._tree.items_at(changed))

    @cached_property
    def _other_upstreams(self) -> list[Places]:
        found = []
        for places in upstreams_in(self._tree):
            with suppress(BadInput):  # its own check reports it
                content = self._tree.read(places.config, yaml_nodes.MAX_BYTES) or b""
                found.append(parse_config(content, places).places)
        mine = self._places
        return [x for x in found if x.patches == mine.patches and x.name != mine.name]


def _is_in_place(patch: Patch) -> bool:
    return any(map(patch.places.take.holds, patch.paths))
