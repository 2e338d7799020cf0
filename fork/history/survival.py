"""Whether a change that landed is still in effect, or a later commit undid it."""

from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from fork.git.log import Logged
from fork.git.trees import Tree
from fork.history import messages
from fork.history.changed_lines import ChangedLines, Line, presence
from fork.history.line_history import MOSTLY, LineHistory
from fork.history.unfixed import FileChange, moved_files, standing_in
from fork.history.walk import Walk
from fork.model.criteria import Judgement
from fork.model.paths import Change
from fork.model.wording import short


class Question(NamedTuple):
    """The commit that was asked about, which may have landed as another."""

    commit: Logged
    parts: list[Logged]  # of a merge: the commits that it brings in


def survival(walk: Walk, oid: str, change: ChangedLines, question: Question) -> Judgement:
    """The evidence is a clause that follows the one on how the change landed."""
    after, now = Tree.of(walk.repo, oid), Tree.of(walk.repo, walk.revision)
    stands = presence(change, after, now)
    if stands.is_intact and change.files:
        return Judgement("met", "its lines stand unchanged")
    steps = walk.after(oid)
    accusers, declared = _accusers(walk, oid, steps, question)
    if not accusers:  # only a revert that names the change is held to all of its files
        change = change.essence
        stands = presence(change, after, now)
    later = LineHistory(walk, oid, change, accusers)
    later.follow(steps, None if accusers else _lines_to_explain(change, after, now))

    by = f" by {_label(walk, later.culprit)}" if later.culprit else ""
    if later.is_undone or (stands.undone == stands.hunks > 0):
        return Judgement("unmet", f"it was reverted{by}" if by else "the code is as it was before")
    # What such a revert leaves behind is a lock file, or what others had rewritten since.
    is_declared = later.culprit in declared and later.undone.total() and not later.restorer
    if is_declared and not presence(change.essence, after, now).standing:
        return Judgement("unmet", f"it was reverted{by}")
    if later.is_partly_undone:
        return Judgement(
            "unknown", f"it was partly reverted{by}: {later.undone.total()} of {later.size} lines"
        )
    is_back = later.is_back_by_degrees or change.share_turned_back(after, now) >= MOSTLY
    if is_back or (stands.undone and not change.net):
        return Judgement("unknown", "part of the code is as it was before")
    unconfirmed = [
        c
        for c in accusers - later.confirmed
        if messages.is_titled_a_revert(walk.commits[c].message)
    ]
    if unconfirmed and not later.confirmed:
        return Judgement(
            "unknown",
            f"{_label(walk, min(unconfirmed))} says that it reverts it, but the lines do "
            "not show that",
        )
    if path := _back_under_another_name(change, after, now):
        return Judgement("unknown", f"its file is gone, and {path} has the code as it was before")
    if walk.cuts & walk.in_revision - walk.ancestors(oid):
        return Judgement("unknown", "later history is cut off here; run: git fetch --unshallow")
    if later.restorer:
        return Judgement(
            "met", f"it was reverted{by}, and restored by {_label(walk, later.restorer)}"
        )
    return Judgement("met", "no later commit undid it")


def _back_under_another_name(change: ChangedLines, after: Tree, now: Tree) -> str | None:
    """No history leads there from a file that was deleted, so the trees must show it."""
    files = [file for file in change.files if file.hunks and file.old == file.new]
    moved = moved_files(after, now, (file.paths[0] for file in files))
    for file in files:
        if path := moved.get(file.paths[0]):
            found = FileChange(Change(None, after.get(file.paths[0])), file, path, is_new=False)
            if standing_in(now, after, {path: [found]})[path].unfixed == 1:
                return path
    return None


def _accusers(
    walk: Walk, oid: str, steps: list[tuple[str, str]], question: Question
) -> tuple[set[str], set[str]]:
    """The later commits that speak of reverting it, and those of them that mean all of it.

    A pull request is its commits, so a revert of its merge or of one of them counts against both.
    """
    undoing = [walk.commits[later] for later, _ in steps if later in walk.undoing]
    if not undoing:
        return set(), set()
    wholes = [walk.commits[oid], question.commit, *walk.merge_that_brought(steps)]
    wholes += question.parts if len(question.parts) == 1 else []

    def naming(named: list[Logged], test: Callable[[str, str, str], bool]) -> set[str]:
        return {x.oid for x in undoing if any(test(x.message, y.oid, y.message) for y in named)}

    accusers = naming([*wholes, *question.parts], messages.refers_to)
    return accusers, accusers & naming(wholes, messages.reverts_wholly)


def _lines_to_explain(change: ChangedLines, after: Tree, now: Tree) -> set[Line] | None:
    """The change's lines that have since gone, come back, or left both of their neighbours.

    None where lines prove nothing: a binary file, a changed mode, or only common lines.
    """
    lines, has_anchor = set[Line](), False
    for file in change.files:
        path = file.paths[0]
        old, new = after.get(path), now.get(path)
        if old == new:
            continue
        if not (file.hunks and old and new and old.is_file and old.mode == new.mode):
            return None
        then, found = (
            [t.rstrip() for t in (tree.read(path) or b"").split(b"\n")] for tree in (after, now)
        )
        counts_then, counts_now = Counter(then), Counter(found)
        pairs = set(pairwise(then)) & set(pairwise(found))
        in_place = {text for pair in pairs for text in pair}
        for (place, text), number in change.net.items():
            if place == path:
                has_anchor |= counts_then[text] == max(number, 0)
                has_turned = (counts_now[text] - counts_then[text]) * number < 0
                if has_turned or (number > 0 and text not in in_place):
                    lines.add((path, text))
    return lines if has_anchor else None


def _label(walk: Walk, oid: str) -> str:
    return f'{short(oid)} "{messages.subject(walk.commits[oid].message)[:100]}"'
