"""A patch may name its files as upstream does, or as this repository does."""

from collections.abc import Sequence

from fork.git.trees import Tree
from fork.model.patch import Patch
from fork.model.paths import Places
from fork.model.take import Take, Taken


def other_spelling(places: Places) -> Take | None:
    """From the names that are not the view's, to those that are. None where there is one way."""
    if places.submodule:
        return Take([Taken(places.submodule, "")])
    return None if places.take.is_whole else places.take


def as_spelled(patch: Patch, tree: Tree, earlier: Sequence[Patch] = ()) -> Patch | None:
    """`patch` as read with no spelling, and `tree` the repository's. None if it is not upstream's.

    Where its names would do either way, the files that exist decide, and then the patch before."""
    places, other = patch.places, other_spelling(patch.places)
    if other is None:
        return patch
    respelled = Patch(patch.name, patch.content, places, patch.strip, other)
    if places.submodule:
        return respelled if all(map(other.here, patch.paths)) else patch
    made = {path for each in earlier for path in each.paths}

    def evidence(candidate: Patch) -> tuple[int, int]:
        inside = [file for file in candidate.files if all(map(places.take.holds, file.paths))]
        return sum(bool(x.old and (tree.get(x.old) or x.old in made)) for x in inside), len(inside)

    here, upstreams = evidence(patch), evidence(respelled)
    if (
        places.may_share_patches
        and not (here[1] or upstreams[0])
        and _is_others(patch, tree, other)
    ):
        return None
    if here[0] == upstreams[0] and here[1] and upstreams[1] and earlier:
        return respelled if earlier[-1].spelling else patch
    return respelled if upstreams > here else patch


def _is_others(patch: Patch, tree: Tree, take: Take) -> bool:
    """It names nothing that is taken, or else files that the repository has elsewhere."""
    return not any(map(take.here, patch.paths)) or any(map(tree.get, patch.paths))
