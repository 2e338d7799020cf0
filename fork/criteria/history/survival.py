"""Whether a change that landed is still in effect, or a later commit undid it."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from fork.criteria.history import messages
from fork.criteria.history.changed_lines import ChangedLines, Edit, Line, changed_lines, presence
from fork.criteria.history.messages import Walk
from fork.criteria.history.unfixed import FileChange, moved_files, standing_in
from fork.git.log import Logged
from fork.git.trees import Tree
from fork.lifetime import Judgement
from fork.paths import Change
from fork.wording import short

# Shares of the change's lines.
WHOLLY = 0.9
MOSTLY = 0.75
SIZEABLE = 0.3
NOTICEABLE = 0.05
FIRST_CHUNK = 256
_COMMENTED = re.compile(rb"\s*(?:#+|//|--|/\*|<!--)\s*(\S.*)")
_END_OF_CODE = re.compile(rb"\s(?:#|//)|\s*(?:\*/|-->)")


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
    if later.is_reverted or (stands.undone == stands.hunks > 0):
        return Judgement("unmet", f"it was reverted{by}" if by else "the code is as it was before")
    # What such a revert leaves behind is a lock file, or what others had rewritten since.
    is_declared = later.culprit in declared and later.undone.total() and not later.restorer
    if is_declared and not presence(change.essence, after, now).standing:
        return Judgement("unmet", f"it was reverted{by}")
    if later.is_partly_reverted:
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


class LineHistory:
    def __init__(self, walk: Walk, oid: str, change: ChangedLines, accusers: set[str]) -> None:
        """`accusers` are the later commits whose messages speak of reverting this change."""
        self.walk, self.oid, self.change, self.accusers = walk, oid, change, accusers
        self.net = dict(change.net)
        self.size = sum(map(abs, self.net.values()))
        self.replacing = {(e.path, text) for e in change.edits if e.removed for text in e.added}
        self.undone, self.rewritten = Counter[Line](), Counter[Line]()
        self.telling: set[Line] = set()  # undone in a way that no ordinary edit explains
        self.confirmed: set[str] = set()
        self.culprit = self.restorer = ""

    @property
    def share(self) -> float:
        return self.undone.total() / self.size if self.size else 0

    @property
    def is_reverted(self) -> bool:
        # A revert that names the change cannot take back lines that others had rewritten.
        is_named = self.culprit in self.accusers and self.share >= SIZEABLE
        return self.share >= WHOLLY or (is_named and self._is_all_gone)

    @property
    def is_partly_reverted(self) -> bool:
        return self.share >= SIZEABLE or any(self.undone[line] for line in self.telling)

    @property
    def is_back_by_degrees(self) -> bool:
        """No one commit undid it, but its lines are gone and the old ones are there again."""
        old = [line for line, number in self.net.items() if number < 0]
        is_back = all(self.undone[line] or self.rewritten[line] for line in old)
        return bool(old) and is_back and self._is_all_gone

    @property
    def _is_all_gone(self) -> bool:
        return (self.undone | self.rewritten).total() >= WHOLLY * self.size

    def follow(self, steps: list[tuple[str, str]], to_explain: set[Line] | None) -> None:
        """Stops early once ordinary edits account for every line in `to_explain`."""
        position, size = 0, FIRST_CHUNK
        while position < len(steps) and self.net:
            is_explained = to_explain is not None and to_explain <= self.rewritten.keys()
            if is_explained and not self.undone.total():
                return
            chunk, paths = steps[position : position + size], self._paths()
            found = changed_lines(self.walk.repo, chunk, paths)
            for step in chunk:
                position += 1
                if step[0] in found:
                    self._take_step(step, found[step[0]])
                    if self._paths() != paths:
                        break  # the lines moved, so later commits are read on other paths
            size *= 2

    def _paths(self) -> set[str]:
        return {path for path, _ in self.net}

    def _take_step(self, step: tuple[str, str], later: ChangedLines) -> None:
        if any(file.new is None for file in later.files):  # it may be a rename
            later = self._whole(step)
        self._note_restored(step[0], later)
        self._note_reverted(step, later)
        renames = {file.old: file.new for file in later.files if file.old and file.new}
        for path, text in list(self.net):
            if renames.get(path, path) != path:
                self._relocate((path, text), (renames[path], text))

    def _whole(self, step: tuple[str, str]) -> ChangedLines:
        return changed_lines(self.walk.repo, [step], renames=True)[step[0]]

    def _note_restored(self, oid: str, later: ChangedLines) -> None:
        same = {line: n for line, n in later.net.items() if n * self.net.get(line, 0) > 0}
        # Removing the old lines once more restores nothing, unless the new ones come back too.
        awaiting = {path for path, text in self.undone if self.net.get((path, text), 0) > 0}
        awaiting -= {path for (path, _), n in same.items() if n > 0}
        again = Counter({line: abs(n) for line, n in same.items() if line[0] not in awaiting})
        self.rewritten -= again
        if self.undone & again and self._is_a_return(oid):
            self.undone -= again
            self.restorer = oid

    def _is_a_return(self, oid: str) -> bool:
        """The same line may also turn up elsewhere in the file, by chance."""
        message, repo = self.walk.commits[oid].message, self.walk.repo
        if messages.is_titled_a_revert(message) or any(
            messages.refers_to(message, other, self.walk.commits[other].message)
            for other in (self.oid, self.culprit)
        ):
            return True
        stands = presence(self.change, Tree.of(repo, self.oid), Tree.of(repo, oid))
        return stands.standing > 0 and not stands.undone

    def _note_reverted(self, step: tuple[str, str], later: ChangedLines) -> None:
        oid = step[0]
        against = Counter(
            {
                line: min(abs(n), abs(self.net[line]))
                for line, n in later.net.items()
                if n * self.net.get(line, 0) < 0
            }
        )
        if not against:
            return
        inverse = [edit for edit in later.edits if self._is_inverse(edit, later)]
        lines = self._undoing_lines(oid, against, inverse, later)
        whole = self._whole(step) if lines else later
        moved = set() if oid in self.accusers else self._follow_moves(set(against), whole)
        if len(moved) >= MOSTLY * sum(self.net.get(line, 1) > 0 for line in against) > 0:
            lines = {line for line in lines if self.net.get(line, 0) < 0}  # the rest was reworked
        lines -= moved
        self.rewritten |= Counter({line: against[line] for line in against.keys() - lines - moved})
        if not lines:
            return
        self.undone |= Counter({line: against[line] for line in lines})
        telling = self._telling(oid, lines, inverse, whole)
        is_outranked = self.culprit in self.accusers and oid not in self.accusers
        if (telling or not self.telling) and not is_outranked:
            self.culprit = oid
        self.restorer = ""
        self.confirmed |= {oid} & self.accusers
        self.telling |= telling

    def _undoing_lines(
        self, oid: str, against: Counter[Line], inverse: list[Edit], later: ChangedLines
    ) -> set[Line]:
        """Of the lines that a commit turns around, those that it undoes and does not just edit."""
        logged, share = self.walk.commits[oid], against.total() / self.size
        brings_back = any(self.net[line] < 0 for line in against)
        if (
            oid in self.accusers
            or len(logged.parents) > 1  # the other side never had the lines, so never edited them
            or (brings_back and share >= WHOLLY)
            or (messages.is_titled_a_revert(logged.message) and share >= SIZEABLE)
        ):
            return set(against)
        lines = {(edit.path, text) for edit in inverse for text in (*edit.removed, *edit.added)}
        if not brings_back:  # deleting a line that replaced another restores nothing
            lines -= self.replacing
        added = (text for (_, text), number in later.net.items() if number > 0)
        commented_out = {found[1] for text in added if (found := _COMMENTED.match(text))}
        commented_out |= {_END_OF_CODE.split(text)[0].rstrip() for text in commented_out}
        return {line for line in against if line in lines or line[1].strip() in commented_out}

    def _is_inverse(self, edit: Edit, later: ChangedLines) -> bool:
        """It takes away only what the change added, and adds only what the change removed."""
        verdicts = [
            sign * self.net.get((edit.path, text), 0) > 0
            for sign, texts in ((1, edit.removed), (-1, edit.added))
            for text in texts
            if (edit.path, text) in later.net
        ]
        return bool(verdicts) and all(verdicts)

    def _telling(
        self, oid: str, lines: set[Line], inverse: list[Edit], whole: ChangedLines
    ) -> set[Line]:
        """Dropping a few added lines is everyday work. These are the signs of more than that."""
        if oid in self.accusers or messages.is_titled_a_revert(self.walk.commits[oid].message):
            return lines
        swapped_back = lines & {(e.path, text) for e in inverse if e.removed for text in e.added}
        is_noticeable = self.share >= NOTICEABLE
        if whole.net.keys() <= lines:  # the commit does nothing else
            return lines if is_noticeable else swapped_back
        if not is_noticeable:
            return set()
        standing = {path for path, text in self.net if not self.undone[path, text]}
        return swapped_back | {line for line in lines if line[0] not in standing}

    def _follow_moves(self, lines: set[Line], whole: ChangedLines) -> set[Line]:
        """Lines that the commit moved to another file or indent are still in effect."""
        arrivals = {text.strip(): (path, text) for (path, text), n in whole.net.items() if n > 0}
        leaving = {line for line in lines if self.net[line] > 0}
        moved = {line for line in leaving if line[1].strip() in arrivals}
        moved -= {line for line in moved if arrivals[line[1].strip()] in lines}  # an indent undone
        if 2 * len(moved) < len(leaving):  # a few common lines recur anywhere
            return set()
        for line in moved:
            self._relocate(line, arrivals[line[1].strip()])
        return moved

    def _relocate(self, line: Line, home: Line) -> None:
        for counts in (self.net, self.undone, self.rewritten):
            if line in counts:
                counts[home] = counts.pop(line)
        for marked in (self.replacing, self.telling):
            if line in marked:
                marked.add(home)
