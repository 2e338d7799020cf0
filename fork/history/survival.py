"""Whether a change that landed is still in effect, or a later commit undid it."""

from collections import Counter

from fork.git.trees import Tree
from fork.history import messages
from fork.history.footprint import Footprint, Line, presence
from fork.history.trail import Trail
from fork.history.walk import Walk
from fork.model.criteria import Judgement
from fork.model.wording import short


def survival(walk: Walk, oid: str, change: Footprint) -> Judgement:
    """The evidence is a clause that follows the one on how the change landed."""
    after, now = Tree.of(walk.repo, oid), Tree.of(walk.repo, walk.revision)
    stands = presence(change, after, now)
    if stands.is_intact and change.files:
        return Judgement("met", "its lines stand unchanged")
    message, steps = walk.commits[oid].message, walk.after(oid)
    accusers = {
        later
        for later, _ in steps
        if messages.speaks_of_undoing(text := walk.commits[later].message)
        and messages.refers_to(text, oid, message)
    }
    if not accusers:  # only a revert that names the change is held to all of its files
        change = change.essence
        stands = presence(change, after, now)
    trail = Trail(walk, oid, change, accusers)
    trail.follow(steps, None if accusers else _lines_to_explain(change, after, now))

    by = f" by {_label(walk, trail.culprit)}" if trail.culprit else ""
    if trail.is_undone or (stands.undone == stands.hunks > 0):
        return Judgement("unmet", f"it was reverted{by}" if by else "the code is as it was before")
    if trail.is_partly_undone:
        return Judgement(
            "unknown", f"it was partly reverted{by}: {trail.undone.total()} of {trail.size} lines"
        )
    if trail.is_back_by_degrees or (stands.undone and not change.net):
        return Judgement("unknown", "part of the code is as it was before")
    unconfirmed = [
        c
        for c in accusers - trail.confirmed
        if messages.is_titled_a_revert(walk.commits[c].message)
    ]
    if unconfirmed and not trail.confirmed:
        return Judgement(
            "unknown",
            f"{_label(walk, min(unconfirmed))} says that it reverts it, but the lines do "
            "not show that",
        )
    if walk.cuts & walk.in_revision - walk.ancestors(oid):
        return Judgement("unknown", "later history is cut off here; run: git fetch --unshallow")
    if trail.restorer:
        return Judgement(
            "met", f"it was reverted{by}, and restored by {_label(walk, trail.restorer)}"
        )
    return Judgement("met", "no later commit undid it")


def _lines_to_explain(change: Footprint, after: Tree, now: Tree) -> set[Line] | None:
    """The change's lines whose count has since gone the other way. None if counts prove nothing."""
    lines, has_anchor = set(), False
    for path in change.paths:
        items = [tree.get(path) for tree in (after, now)]
        if items[0] == items[1]:
            continue
        if (
            not all(item and item.is_file for item in items)
            or len({item.mode for item in items if item}) > 1
        ):
            return None
        then, found = (
            Counter(text.rstrip() for text in (tree.read(path) or b"").split(b"\n"))
            for tree in (after, now)
        )
        for line, number in change.net.items():
            if line[0] == path:
                has_anchor |= then[line[1]] == max(number, 0)
                if (found[line[1]] - then[line[1]]) * number < 0:
                    lines.add(line)
                if line[1].startswith(b"blob "):
                    return None
    return lines if has_anchor else None


def _label(walk: Walk, oid: str) -> str:
    return f'{short(oid)} "{messages.subject(walk.commits[oid].message)[:100]}"'
