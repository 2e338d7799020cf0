"""Finds the commits by which a change reached a revision."""

from typing import NamedTuple

from fork.git.trees import Tree
from fork.history import messages
from fork.history.footprint import DIFF_FLAGS, Footprint, footprints, presence
from fork.history.walk import Walk
from fork.model.paths import encode
from fork.model.wording import short

# Shares of the change's lines that another commit must have.
WORTH_A_LOOK = 0.5
WITH_A_TRAILER = 0.6
WITH_A_NAME = 0.8
IN_EACH_FILE = 0.5


class Landing(NamedTuple):
    oid: str
    how: str
    is_certain: bool = True


def other_landings(walk: Walk, oid: str, change: Footprint) -> list[Landing]:
    """Commits other than the change itself that carry it, newest first."""
    message = walk.commits[oid].message
    before = walk.ancestors(oid)
    steps = [
        (other, *logged.parents[:1])
        for other, logged in walk.commits.items()
        if other in walk.in_revision and other not in before and other not in walk.cuts
    ]
    claims = {step[0]: claim for step in steps if (claim := _claim(walk, step[0], oid, message))}
    plain = [step for step in steps if len(walk.commits[step[0]].parents) < 2]
    found = footprints(walk.repo, plain, change.paths) if change.paths else {}
    # In whole, since a backport may find the code under another path.
    found |= footprints(walk.repo, [step for step in steps if step[0] in claims])

    landings = []
    for other in (step[0] for step in reversed(steps) if step[0] in found):
        share, least = change.share_in(found[other])
        is_trailer, how = claims.get(other, (False, ""))
        if share < WORTH_A_LOOK and not (
            is_trailer and not messages.speaks_of_undoing(walk.commits[other].message)
        ):
            continue
        if (
            not change.net
            and presence(change, *(Tree.of(walk.repo, c) for c in (oid, other))).undone
        ):
            continue  # it moves the same lines, but back
        if not is_trailer and (merge := _picked_merge(walk, other, oid)):
            is_trailer, how = (
                True,
                f"its cherry-pick trailer names {short(merge)}, the merge of {short(oid)}",
            )
        if is_trailer and share >= WITH_A_TRAILER and least >= IN_EACH_FILE:
            landings.append(Landing(other, how))
        elif share == 1 and (same := _same_content(walk, oid, other, change)):
            landings.append(Landing(other, same))
        else:
            is_certain = bool(how) and share >= WITH_A_NAME and least >= IN_EACH_FILE
            lines = f"{share:.0%} of the changed lines"
            landings.append(
                Landing(
                    other, f"{how}, and it has {lines}" if how else f"it has {lines}", is_certain
                )
            )
    return landings


def _claim(walk: Walk, other: str, oid: str, message: str) -> tuple[bool, str] | None:
    """What the other commit's message says: whether by a trailer, and in what words."""
    theirs, origins = walk.commits[other].message, messages.picked_from(message)
    picks = messages.picked_from(theirs) if "icked from" in theirs else []
    if any(oid.startswith(pick) for pick in picks):
        return True, f"its cherry-pick trailer names {short(oid)}"
    if any(other.startswith(origin) for origin in origins):
        return True, f"the cherry-pick trailer of {short(oid)} names it"
    if shared := set(picks) & set(origins):
        return True, f"both are cherry-picks of {short(min(shared))}"
    number = messages.own_number(message)
    if number and number in theirs and number in messages.numbers(theirs):
        return False, f"it names the same pull request, {number}"
    if (title := messages.title(message)) and title == messages.title(theirs):
        return False, "it has the same title"
    return None


def _picked_merge(walk: Walk, other: str, oid: str) -> str | None:
    repo = walk.repo
    for pick in messages.picked_from(walk.commits[other].message):
        merge = repo.find_commit(pick)
        parents = repo.commit(merge).parents if merge else ()
        if (
            merge
            and len(parents) > 1
            and repo.is_ancestor(oid, merge)
            and not repo.is_ancestor(oid, parents[0])
        ):
            return merge
    return None


def _same_content(walk: Walk, oid: str, other: str, change: Footprint) -> str | None:
    """Equal lines are not enough: they must stand in the same surroundings."""
    repo = walk.repo
    steps = "".join(" ".join([c, *walk.commits[c].parents[:1]]) + "\n" for c in (oid, other))
    diffs = repo.git.run("diff-tree", "--stdin", "--root", *DIFF_FLAGS, stdin=encode(steps))
    ids = repo.git.text("patch-id", "--stable", stdin=diffs).split()[::2]
    stands = presence(change, Tree.of(repo, oid), Tree.of(repo, other))
    if len(ids) == 2 and ids[0] == ids[1] and not stands.undone:
        return "it has the same patch-id"
    return "it makes the same edits in the same places" if stands.is_intact else None
