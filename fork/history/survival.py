"""Whether a change that landed is still in effect, or a later commit undid it."""

from collections import Counter

from fork.git.trees import Tree
from fork.history import messages
from fork.history.footprint import Edit, Footprint, Line, footprints, presence
from fork.history.walk import Walk
from fork.model.criteria import Judgement
from fork.model.wording import short

# Shares of the change's lines.
WHOLLY = 0.9
SIZEABLE = 0.3
NOTICEABLE = 0.05

FIRST_CHUNK = 256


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
    trail = _Trail(walk, change, accusers)
    trail.follow(steps, None if accusers else _lines_to_explain(change, after, now))

    by = f" by {_label(walk, trail.culprit)}" if trail.culprit else ""
    if trail.is_undone or (stands.undone == stands.hunks > 0):
        return Judgement("unmet", f"it was reverted{by}" if by else "the code is as it was before")
    if trail.is_partly_undone:
        return Judgement(
            "unknown", f"it was partly reverted{by}: {trail.undone.total()} of {trail.size} lines"
        )
    if stands.undone and not change.net:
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


class _Trail:
    """Follows the change's lines through later commits."""

    def __init__(self, walk: Walk, change: Footprint, accusers: set[str]) -> None:
        self.walk, self.accusers = walk, accusers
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
    def is_undone(self) -> bool:
        # A revert that names the change cannot take back lines that others had rewritten.
        gone = (self.undone | self.rewritten).total() if self.culprit in self.accusers else 0
        return self.share >= WHOLLY or (self.share >= SIZEABLE and gone >= WHOLLY * self.size)

    @property
    def is_partly_undone(self) -> bool:
        return self.share >= SIZEABLE or any(self.undone[line] for line in self.telling)

    def follow(self, steps: list[tuple[str, str]], to_explain: set[Line] | None) -> None:
        """Stops early once ordinary edits account for every line in `to_explain`."""
        position, size = 0, FIRST_CHUNK
        while position < len(steps) and self.net:
            if (
                to_explain is not None
                and not self.undone.total()
                and to_explain <= self.rewritten.keys()
            ):
                return
            chunk, paths = steps[position : position + size], {path for path, _ in self.net}
            found = footprints(self.walk.repo, chunk, paths)
            for step in chunk:
                position += 1
                if step[0] in found and self._absorb(step, found[step[0]]):
                    break  # the lines moved, so later commits are read on other paths
            size *= 2

    def _absorb(self, step: tuple[str, str], later: Footprint) -> bool:
        oid = step[0]
        against = {
            line: min(abs(n), abs(self.net[line]))
            for line, n in later.net.items()
            if n * self.net.get(line, 0) < 0
        }
        again = self._redone(later)
        self.rewritten -= again
        if self.undone & again:
            self.undone -= again
            self.restorer = oid
        if not against:
            return False

        is_accuser = oid in self.accusers
        inverse = [edit for edit in later.edits if self._is_inverse(edit, later)]
        lines = {(edit.path, text) for edit in inverse for text in (*edit.removed, *edit.added)}
        brings_back = any(self.net[line] < 0 for line in against)
        # The other side of a merge never had these lines, so it cannot have edited them.
        is_merge = len(self.walk.commits[oid].parents) > 1
        if is_accuser or is_merge or (brings_back and sum(against.values()) >= WHOLLY * self.size):
            lines = set(against)
        elif not brings_back:  # deleting a line that replaced another restores nothing
            lines -= self.replacing
        lines &= against.keys()
        is_deletion = any(file.new is None for file in later.files)
        whole = footprints(self.walk.repo, [step])[oid] if lines or is_deletion else later
        moved = set() if is_accuser else self._follow_moves(set(against), whole)
        lines -= moved
        self.rewritten |= Counter({line: against[line] for line in against.keys() - lines})
        if lines:
            self.undone |= Counter({line: against[line] for line in lines})
            telling = self._telling(oid, lines, inverse, whole)
            if telling or not self.telling:
                self.culprit = (
                    self.culprit if self.culprit in self.confirmed and not is_accuser else oid
                )
            self.restorer = ""
            self.confirmed |= {oid} & self.accusers
            self.telling |= telling
        return bool(moved)

    def _redone(self, later: Footprint) -> Counter[Line]:
        """Removing the old lines once more restores nothing, unless the new ones come back too."""
        same = {line: n for line, n in later.net.items() if n * self.net.get(line, 0) > 0}
        awaiting = {path for path, text in self.undone if self.net.get((path, text), 0) > 0}
        awaiting -= {path for (path, _), n in same.items() if n > 0}
        return Counter({line: abs(n) for line, n in same.items() if line[0] not in awaiting})

    def _is_inverse(self, edit: Edit, later: Footprint) -> bool:
        """It takes away only what the change added, and adds only what the change removed."""
        signed = [(edit.path, text, -1) for text in edit.added] + [
            (edit.path, text, 1) for text in edit.removed
        ]
        verdicts = [
            sign * self.net.get((path, text), 0) > 0
            for path, text, sign in signed
            if (path, text) in later.net
        ]
        return bool(verdicts) and all(verdicts)

    def _telling(
        self, oid: str, lines: set[Line], inverse: list[Edit], whole: Footprint
    ) -> set[Line]:
        """Dropping a few added lines is everyday work. These are the signs of more than that."""
        if oid in self.accusers or messages.is_titled_a_revert(self.walk.commits[oid].message):
            return lines
        swapped_back = lines & {
            (edit.path, text) for edit in inverse if edit.removed for text in edit.added
        }
        is_noticeable = self.share >= NOTICEABLE
        if whole.net.keys() <= lines:  # the commit does nothing else
            return lines if is_noticeable else swapped_back
        if not is_noticeable:
            return set()
        standing = {path for path, text in self.net if not self.undone[path, text]}
        return swapped_back | {line for line in lines if line[0] not in standing}

    def _follow_moves(self, lines: set[Line], whole: Footprint) -> set[Line]:
        """Lines that the commit moved to another file or indent are still in effect."""
        arrivals = {text.strip(): (path, text) for (path, text), n in whole.net.items() if n > 0}
        leaving = {line for line in lines if self.net[line] > 0}
        moved = {line for line in leaving if line[1].strip() in arrivals}
        if 2 * len(moved) < len(leaving):  # a few common lines recur anywhere
            return set()
        for line in moved:
            self.net[arrivals[line[1].strip()]] = self.net.pop(line)
        emptied = {path for path, _ in moved} & {
            file.old for file in whole.files if file.new is None
        }
        if (
            len(emptied) == 1
            and len(homes := {arrivals[text.strip()][0] for _, text in moved}) == 1
        ):
            for line in [line for line in self.net if line[0] in emptied and self.net[line] < 0]:
                self.net[min(homes), line[1]] = self.net.pop(line)  # a rename takes these along
        return moved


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
