"""How a patch names its files, as upstream does or as this repository does, and whose it is.

The configs and the series alone decide, so that no other file can change what a patch means."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress

from fork.config import parse_config
from fork.findings import BadInput, Finding
from fork.git.trees import Tree, upstreams_in
from fork.parsing import yaml_nodes
from fork.patches import PatchRule
from fork.patches.format.patch import Patch
from fork.paths import Places, Take, Taken, is_within


def with_paths_read(patch: Patch) -> Patch:
    """`patch` as read with no spelling. Where both would do, the longer folder name decides."""
    places = patch.places
    if places.submodule:
        other = Take([Taken(places.submodule, "")])
        is_other = all(map(other.here, patch.paths))
    else:
        other = places.take
        is_other = _fit_as_upstreams(patch.paths, places) > _fit_in_place(patch.paths, places)
    if not is_other:
        return patch
    return Patch(patch.name, patch.content, places, patch.strip, other, patch.exists)


def _fit_in_place(paths: Collection[str], places: Places) -> tuple[int, int]:
    return _fit(
        paths, [places.submodule] if places.submodule else [x.place for x in places.take.parts]
    )


def _fit_as_upstreams(paths: Collection[str], places: Places) -> tuple[int, int]:
    parts = places.take.parts if places.reads_upstreams_paths else ()
    # A wildcard says less of a path than the folder that it stands in here.
    matched = [x.source_folder for x in parts if x.has_wildcard and any(map(x.for_path, paths))]
    return _fit(paths, matched + [x.source for x in parts])


def _fit(paths: Collection[str], folders: list[str]) -> tuple[int, int]:
    """How many of the paths lie in these, and how much of the paths that explains."""
    fits = [[len(x) for x in folders if is_within(path, x)] for path in paths]
    return sum(map(bool, fits)), sum(max(each, default=0) for each in fits)


class PatchFolder:
    """It may hold patches to other code too: another upstream's, or the repository's own."""

    def __init__(self, tree: Tree, places: Places, series: Mapping[str, Collection[str]]) -> None:
        """`series` has each patch's paths, as it writes them."""
        self._tree, self._places, self._series = tree, places, series
        sharers = list(_others_in_the_folder(tree, places)) if series else []
        is_shared = sharers or places.may_share_patches
        self._owners = {
            name: _possible_owners(paths, [places, *sharers]) if is_shared else [places]
            for name, paths in series.items()
        }
        self._names_its_place = places.may_share_patches and any(
            _names_the_place(paths, places) for paths in series.values()
        )

    def is_upstreams(self, name: str) -> bool:
        return self._places in self._owners[name]

    def doubt_about(self, name: str) -> Finding | None:
        if not self.is_upstreams(name):
            return None
        places, paths = self._places, self._series[name]
        if rival := next((each for each in self._owners[name] if each is not places), None):
            if _names_the_place(paths, places):
                message = f"changes files of this upstream and of upstream {rival.label}"
                hint = "Split it into one patch for each."
                return PatchRule.PATCH_AMBIGUOUS.error(message, hint, f"{places.patches}/{name}")
            return ambiguous(places, name, min(paths), f"upstream {rival.label}")
        # Any path fits a `take` of upstream's root, so there the series' style is the only sign.
        if self._names_its_place and not (
            _names_the_place(paths, places) or _fit_as_upstreams(paths, places)[1]
        ):
            return ambiguous(places, name, min(paths), "this repository")
        return None

    def astray(self, patch: Patch, series: Iterable[Patch]) -> list[Finding]:
        """A patch that is nobody's, as with a wrong -pN, must not leave the build in silence."""
        hint = "Correct the path or the patch's -pN, or move the patch to another folder."
        if not self._owners[patch.name] and (fitting := self._fits_with_fewer_stripped(patch)):
            message = f"touches {min(patch.paths)}, but with {fitting} it is upstream's"
            return [PatchRule.PATCH_OVERLAPS_LEDGER.error(message, hint, patch.path)]
        changed = [file.old for file in patch.files if file.old and file.old == file.new]
        if self._owners[patch.name] or not changed or self._tree.items_at(changed):
            return []
        made_or_removed = (x.paths for each in series for x in each.files if x.old != x.new)
        if any(changed[0] in paths for paths in made_or_removed):
            return []
        message = (
            f"touches {changed[0]}, which is neither in upstream's place nor in the repository"
        )
        return [PatchRule.PATCH_OVERLAPS_LEDGER.error(message, hint, patch.path)]

    def _fits_with_fewer_stripped(self, patch: Patch) -> str | None:
        for strip in range(patch.strip):
            with suppress(BadInput):
                paths = Patch(patch.name, patch.content, self._places, strip).paths
                is_gits = all(path.startswith(("a/", "b/")) for path in paths)
                if not is_gits and _fit_in_place(paths, self._places)[0] == len(paths):
                    return f"-p{strip}"
        return None


def may_be_the_repositorys(patch: Patch, tree: Tree) -> Finding | None:
    """For a patch that is about to be dropped or rewritten as upstream's."""
    if not (patch.spelling and patch.places.may_share_patches and not patch.places.submodule):
        return None
    written = filter(None, map(patch.spelling.upstream, sorted(patch.paths)))
    own = next((x for x in written if tree.get(x) and not patch.places.take.holds(x)), None)
    return ambiguous(patch.places, patch.name, own, "this repository") if own else None


def ambiguous(places: Places, name: str, path: str, rival: str) -> Finding:
    here = f"{places.submodule}/{path}" if places.submodule else places.take.here(path)
    hint = (
        f"If it is upstream's, name its files as this repository does: {here}. If not, move it to "
        f"another folder, or put `patch_paths: repository` in {places.config}."
    )
    message = f"names {path}, which could be meant for this upstream or for {rival}"
    return PatchRule.PATCH_AMBIGUOUS.error(message, hint, f"{places.patches}/{name}")


def _names_the_place(paths: Collection[str], places: Places) -> bool:
    fit = _fit_in_place(paths, places)
    return fit[1] > 0 and (bool(places.submodule) or fit >= _fit_as_upstreams(paths, places))


def _possible_owners(paths: Collection[str], upstreams: list[Places]) -> list[Places]:
    """An upstream's place in the paths settles it."""
    return [each for each in upstreams if _names_the_place(paths, each)] or [
        each
        for each in upstreams
        if _fit_in_place(paths, each)[0] or _fit_as_upstreams(paths, each)[0]
    ]


def _others_in_the_folder(tree: Tree, places: Places) -> Iterator[Places]:
    for other in upstreams_in(tree):
        with suppress(BadInput):  # its own check reports it
            if other.name != places.name:
                content = tree.read(other.config, yaml_nodes.MAX_BYTES) or b""
                if (found := parse_config(content, other).places).patches == places.patches:
                    yield found
