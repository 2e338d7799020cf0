"""Finds the commits by which a change reached a revision."""

from collections.abc import Iterator
from typing import NamedTuple

from fork.git.diffs import patch_ids
from fork.git.trees import Tree
from fork.history import messages
from fork.history.changed_lines import CONTEXT_LINES, ChangedLines, changed_lines, presence
from fork.history.walk import Walk
from fork.model.wording import short

# Shares of the change's lines that another commit must have.
WORTH_A_LOOK = 0.5
WITH_A_TRAILER = 0.6
WITH_A_NAME = 0.8


class Claim(NamedTuple):
    """What a commit's message says of the change."""

    words: str = ""
    is_trailer: bool = False


class Landing(NamedTuple):
    oid: str
    how: str
    is_certain: bool = True


def other_landings(walk: Walk, oid: str, change: ChangedLines, parts: int) -> Iterator[Landing]:
    """Commits other than the change itself that carry it: the likely ones first, newest first.

    `parts` counts the commits that it brings in, if it is a merge."""
    before = walk.ancestors(oid)
    steps = [
        (other, *logged.parents[:1])
        for other, logged in reversed(walk.commits.items())
        if other in walk.in_revision and other not in before and other not in walk.cuts
    ]
    claims = {step[0]: claim for step in steps if (claim := _claim(walk, step[0], oid, parts))}
    # In whole, since a backport may find the code under another path.
    claimed = [step for step in steps if step[0] in claims], (), CONTEXT_LINES
    silent = [s for s in steps if s[0] not in claims and len(walk.commits[s[0]].parents) < 2]
    for chosen, paths, context in (claimed, (silent if change.paths else [], change.paths, 0)):
        for other, theirs in changed_lines(walk.repo, chosen, paths, context).items():
            if landing := _weigh(walk, oid, change, other, theirs, claims.get(other, Claim())):
                yield landing


def _weigh(
    walk: Walk, oid: str, change: ChangedLines, other: str, theirs: ChangedLines, claim: Claim
) -> Landing | None:
    share = change.share_in(theirs)
    is_revert = messages.speaks_of_undoing(walk.commits[other].message)
    if claim.words and not change.texts and not is_revert:  # it changes only blank lines
        stands = presence(change, Tree.of(walk.repo, oid), Tree.of(walk.repo, other))
        return Landing(other, claim.words, stands.is_intact)
    if share < WORTH_A_LOOK and (is_revert or not claim.is_trailer):
        return None
    stands = presence(change.essence, Tree.of(walk.repo, oid), Tree.of(walk.repo, other))
    if not change.net and stands.undone:
        return None  # it moves the same lines, but back
    if not claim.is_trailer and (merge := _picked_merge(walk, other, oid)):
        claim = Claim(f"its cherry-pick trailer names {short(merge)}, the merge of it", True)
    left_out = change.left_out_of(theirs, Tree.of(walk.repo, oid), Tree.of(walk.repo, other))
    is_throughout = not (left_out or stands.undone)
    is_elsewhere = bool(change.surroundings) and change.surroundings.isdisjoint(theirs.surroundings)
    # On another branch, the lines that it replaces may have been others.
    if (
        claim.is_trailer
        and is_throughout
        and change.share_in(theirs, added_only=True) >= WITH_A_TRAILER
    ):
        return Landing(other, claim.words)
    if not claim.words and share == 1 and (same := _same_content(walk, oid, other, change)):
        return Landing(other, same)
    how = ", and ".join(filter(None, [claim.words, f"it has {share:.0%} of the changed lines"]))
    how += f", but not its change to {left_out}" if left_out else ""
    is_named = bool(claim.words) and share >= WITH_A_NAME
    return Landing(other, how, is_named and is_throughout and not is_elsewhere)


def _claim(walk: Walk, other: str, oid: str, parts: int) -> Claim | None:
    message, theirs = walk.commits[oid].message, walk.commits[other].message
    origins, picks = messages.picked_from(message), messages.picked_from(theirs)
    if any(oid.startswith(pick) for pick in picks):
        return Claim(f"its cherry-pick trailer names {short(oid)}", True)
    if any(other.startswith(origin) for origin in origins):
        return Claim(f"the cherry-pick trailer of {short(oid)} names it", True)
    if shared := set(picks) & set(origins):
        return Claim(f"both are cherry-picks of {short(min(shared))}", True)
    number = messages.own_number(message)
    if number and number in theirs and number in messages.numbers(theirs):
        return Claim(f"it names the same pull request, {number}")
    if parts > 1 or len(walk.commits[other].parents) > 1:
        return None  # a request often has the title of just one of its commits
    title, their_title = messages.title(message), messages.title(theirs)
    if title and title == their_title:
        return Claim("it has the same title")
    if len(title) >= messages.MIN_TITLE and their_title.startswith(title + " "):
        return Claim("its title begins with the same words")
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


def _same_content(walk: Walk, oid: str, other: str, change: ChangedLines) -> str | None:
    """Equal lines are not enough: they must stand in the same surroundings."""
    repo = walk.repo
    ids = patch_ids(repo, [(c, *walk.commits[c].parents[:1]) for c in (oid, other)])
    stands = presence(change, Tree.of(repo, oid), Tree.of(repo, other))
    if oid in ids and ids[oid] == ids.get(other) and not stands.undone:
        return "it has the same patch-id"
    return "it makes the same edits in the same places" if stands.is_intact else None
