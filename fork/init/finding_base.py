"""Finds the tag, or the commit of a branch, that a fork stands on."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache

from fork.commands import Command
from fork.findings import BadInput, Refused, Rule
from fork.git.building import tree_of
from fork.git.diffs import tree_line_counts
from fork.git.log import commits
from fork.git.trees import Tree
from fork.lock import Base
from fork.parsing.diff import LineCount
from fork.paths import FOLDER, Item, Take
from fork.upstream.order import Unordered
from fork.upstream.protocol import Upstream
from fork.upstream.tag_history import family_of, last_release_in
from fork.upstream.tag_names import read_tag

MAX_AROUND_A_TAG = 2000

MAX_TIES = 32
CLEAR_LEAD = 5  # files; a backport or two can make a later release look nearer by fewer
Parts = tuple[Item | None, ...]  # what a tree has for each line of `take`


class Distances:
    """How many paths differ. Upstream's commits share most folders, which are compared once.

    Making a view of each would be slow, so only those that tie get one."""

    def __init__(self, ours: Tree, upstream: Upstream) -> None:
        self._upstream, self._take = upstream, upstream.places.take
        self._ours = [_item_at(ours, part.place) for part in self._take.parts]
        self._known = dict[tuple[str, str], tuple[int, bool]]()
        self._entries = lru_cache(maxsize=4096)(lambda oid: Tree(ours.repo, oid).raw_entries())
        self._counts_deletes = True
        self.ours = ours  # what stands in upstream's place
        if not self._take.holds(""):
            self.ours = tree_of(ours.repo, files_in_place(ours, self._take))

    def to(self, base: Base) -> int:
        return len(self._upstream.view(base).changes_to(self.ours))

    def lines_to(self, base: Base) -> int:
        """Files that the fork has deleted count only as one line each."""
        deleted = self._differing(base)[1]
        return self._lines(base, deleted) + len(deleted)

    def nearest(self, bases: Sequence[Base], ancestors: Sequence[Base] = ()) -> list[Base]:
        """Those that explain the fork's files best. `ancestors` are the last that HEAD merged."""
        found = self._by_content(bases)
        if not ancestors or any(base in ancestors for base in found):
            return found
        merged = self._by_kept_files(ancestors)[0]
        commits = {base.commit for base in found}
        earlier = self._upstream.history.local_ancestry.ancestors_among(commits, merged.commit)
        found = [base for base in found if base.commit not in earlier] or found
        if self._outweighs(found[0], merged):  # as after a sync that was squashed
            return found
        return [base for base in bases if self._taken(base) == self._taken(merged)]

    def parts_differing(self, base: Base) -> set[str]:
        """Paths, among which a folder that the fork lacks is one."""
        edited, deleted = self._differing(base)
        return edited.union(map(self._missing_part, deleted))

    def _differing(self, base: Base) -> tuple[set[str], set[str]]:
        """The fork's files that the base does not explain, and the base's that the fork lacks."""
        changes = self._upstream.view(base).changes_to(self.ours)
        deleted = {path for path, change in changes.items() if change.new is None}
        return changes.keys() - deleted, deleted

    def _outweighs(self, other: Base, ancestor: Base) -> bool:
        """Deleted files can speak for the ancestor, but not for an earlier release."""
        (edited, deleted), (before, deleted_before) = map(self._differing, (other, ancestor))
        if len(edited) != len(before):
            is_nearer = bool(deleted_before) or len(edited) + len(deleted) < len(before)
            return len(edited) < len(before) and is_nearer
        if self._upstream.history.local_ancestry.reaches(ancestor.commit, other.commit):
            return False
        return not deleted or self._lines(other, deleted) < self._lines(ancestor, deleted_before)

    def _by_kept_files(self, bases: Sequence[Base]) -> list[Base]:
        return self._nearest(self._nearest(bases, counts_deletes=False), counts_deletes=True)

    def _by_content(self, bases: Sequence[Base]) -> list[Base]:
        """A fork that deletes much is "near" to an early release, which had less to delete."""
        by_all = self._nearest(bases, counts_deletes=True)
        edited, deleted = self._differing(by_all[0])
        if not edited:
            return by_all
        by_kept = self._by_kept_files(bases)
        fewer, more_deleted = self._differing(by_kept[0])
        lead = len(edited) - len(fewer)
        gone = {self._missing_part(path) for path in deleted}  # whatever these hold is unwanted
        unexplained = sum(self._missing_part(path) not in gone for path in more_deleted)
        is_clear = lead >= CLEAR_LEAD or lead > unexplained or not unexplained
        return by_kept if is_clear or 2 * len(edited) > self.ours.count() else by_all

    def _missing_part(self, path: str) -> str:
        """The highest folder above a deleted file that the fork lacks, or else the file."""
        while (folder := path.rpartition("/")[0]) and not self.ours.listing(folder):
            path = folder
        return path

    def _nearest(self, bases: Sequence[Base], *, counts_deletes: bool) -> list[Base]:
        """Those that differ in the fewest paths, and then lines."""
        if counts_deletes != self._counts_deletes:
            self._counts_deletes = counts_deletes
            self._known.clear()
        best, found = math.inf, list[int]()
        taken = [self._taken(base) for base in bases]
        # A near one early on lets the others be given up soon.
        for place in sorted(range(len(bases)), key=lambda n: self._at_a_glance(taken[n])):
            distance = self._of_parts(taken[place], best)
            if distance < best:
                best, found = distance, []
            found += [place] * (distance == best)
        tied = {taken[place]: bases[place] for place in sorted(found)}
        if 1 < len(tied) <= MAX_TIES:
            lines = {
                parts: self._lines(base, set() if counts_deletes else self._differing(base)[1])
                for parts, base in tied.items()
            }
            found = [place for place in found if lines[taken[place]] == min(lines.values())]
        return [bases[place] for place in sorted(found)]

    def _taken(self, base: Base) -> Parts:
        if any(part.has_wildcard for part in self._take.parts):
            return tuple(_item_at(self._upstream.view(base), x.place) for x in self._take.parts)
        tree = self._upstream.tree(base)
        return tuple(_item_at(tree, part.source) for part in self._take.parts)

    def _at_a_glance(self, theirs: Parts) -> int:
        folders = [(_folder(a), _folder(b)) for a, b in zip(self._ours, theirs, strict=True)]
        return sum(len(self._entries(a) ^ self._entries(b)) for a, b in folders if a and b)

    def _of_parts(self, theirs: Parts, limit: float) -> int:
        """Exact up to `limit`; beyond it, some larger number."""
        distance = 0
        for mine, other in zip(self._ours, theirs, strict=True):
            if _folder(mine) or _folder(other):
                distance += self.between(_folder(mine), _folder(other), limit - distance)
            else:
                distance += mine != other
        return distance

    def _lines(self, base: Base, ignored: set[str]) -> int:
        counts = tree_line_counts(self._upstream.view(base), self.ours)
        total = LineCount.total([count for path, count in counts.items() if path not in ignored])
        return total.added + total.removed

    def between(self, ours: str, theirs: str, limit: float) -> int:
        """Either may be empty, for a folder that is absent."""
        if ours == theirs or not (ours or self._counts_deletes):
            return 0
        distance, is_exact = self._known.get((ours, theirs), (0, False))
        if is_exact or distance > limit:
            return distance
        files, folders = set[bytes](), dict[bytes, list[str]]()
        sides = [self._entries(oid) if oid else frozenset() for oid in (ours, theirs)]
        for side in (0, 1):
            for mode, name, oid in sides[side] - sides[1 - side]:
                if mode.lstrip(b"0") == b"40000":
                    folders.setdefault(name, ["", ""])[side] = oid.hex()
                elif side == 0 or self._counts_deletes:
                    files.add(name)
        # Each such folder holds at least one, unless it only lacks files and those do not count.
        least = int(self._counts_deletes)
        distance = len(files) + least * len(folders)
        for mine, other in folders.values():
            if distance > limit:
                break
            distance += self.between(mine, other, limit - distance + least) - least
        self._known[ours, theirs] = distance, distance <= limit
        return distance


def nearest_tag(upstream: Upstream, distances: Distances) -> Base:
    tags = upstream.history.releases.matching(upstream.history.advertised) or list(
        upstream.history.advertised
    )
    upstream.history.fetch(tags)
    bases = [Base(tag, commit) for tag in tags if (commit := upstream.history.fetched(tag))]
    if not bases:
        hint = f"Check the URL. To follow a branch instead: {Command('init --follow BRANCH')}"
        raise BadInput(Rule.UNKNOWN_TAG, "upstream has no tags", hint)
    past = _in_heads_past(upstream, bases)
    last = upstream.history.local_ancestry.latest_among(past)
    nearest = distances.nearest(bases, [base for base in bases if base.commit in last])
    best = upstream.resolve(_best_named(upstream, nearest, past)).base
    if best.commit not in past:
        _require_a_shared_file(upstream, distances, best, "tag of upstream's")
    return best


def nearest_archive(upstream: Upstream, distances: Distances) -> Base:
    """Each costs a download, so this halves the range. The nearer, the fewer lines differ."""
    try:
        names = upstream.releases()
    except Unordered:
        hint = "Add `--base VERSION`, with the version that you have now."
        raise BadInput(
            Rule.BAD_USAGE,
            "cannot find the base, since an archive's URL does not list the releases",
            hint,
        ) from None

    @cache
    def distance(place: int) -> tuple[float, int]:
        with suppress(BadInput, Refused):  # an old release may have no archive, or an unfit one
            if upstream.view(base := upstream.resolve(names[place]).base).listing():
                return distances.lines_to(base), -place
        return math.inf, -place

    first, last = 0, len(names) - 1
    while last - first > 2:
        places = sorted({first + (last - first) * n // 4 for n in range(5)})
        at = places.index(min(places, key=distance))
        first, last = places[max(at - 1, 0)], places[min(at + 1, len(places) - 1)]
    best = min(range(first, last + 1), key=distance, default=None)
    if best is None or distance(best)[0] == math.inf:
        hint = "Check --archive and --take, or name the base with --base VERSION."
        raise BadInput(Rule.UNKNOWN_TAG, "no release has an archive with the fork's paths", hint)
    base = upstream.resolve(names[best]).base
    _require_a_shared_file(upstream, distances, base, "archive of upstream's that was tried")
    return base


def nearest_on_branch(upstream: Upstream, distances: Distances, branch: str) -> Base:
    """The merge base, unless a later commit is nearer, as after a sync that was squashed."""
    upstream.history.fetch_branches([branch])
    repo, tip = upstream.repo, upstream.history.tip(branch)
    if start := repo.merge_base("HEAD", tip):
        candidates = [start, *commits(repo, "--reverse", "--ancestry-path", f"{start}..{tip}")]
    else:
        candidates = commits(repo, tip)
    best = _nearest_commit(distances, candidates, branch, start)
    _require_a_shared_file(upstream, distances, best, f"commit of upstream's {branch}")
    upstream.history.remember_reached(best.commit, branch)
    return best


def base_of_submodule(upstream: Upstream, commit: str) -> Base:
    """The release that the gitlink names, or else its commit."""
    tags = [Base(tag, oid) for tag, oid in upstream.history.advertised.items() if oid == commit]
    name = _best_named(upstream, tags, set()) if tags and not upstream.config.branch else commit
    return upstream.resolve(name).base


def with_last_tag(upstream: Upstream, base: Base) -> Base:
    """A commit between releases, for a fork that follows tags."""
    last = last_release_in(upstream.history, base, family_of(upstream.history, ""))
    return base._replace(last_tag=last.tag) if last else base


def between_tags(upstream: Upstream, distances: Distances, tag: Base) -> tuple[Base, Base | None]:
    """The base, and any commit of the default branch that is nearer than the tag."""
    repo, branch = upstream.repo, upstream.history.default_branch
    if not distances.to(tag) or branch not in upstream.history.branches:
        return tag, None
    upstream.history.fetch_branches([branch])
    upstream.history.fetch_history(tag)
    shared = repo.merge_base("HEAD", upstream.history.tip(branch))
    merged = tag.commit if repo.is_ancestor(tag.commit, "HEAD") else None
    parts = distances.parts_differing

    def adopted(commit: str) -> tuple[Base, Base]:
        upstream.history.remember_reached(commit, branch)
        base = with_last_tag(upstream, Base("", commit, branch))
        return base, base

    is_untagged = shared not in upstream.history.advertised.values()
    if shared and is_untagged and not (merged and repo.is_ancestor(shared, merged)):
        best = _nearest_commit(distances, [tag.commit, shared], branch, shared)
        if best.commit == shared and parts(best) != parts(tag):
            return adopted(shared)
    best = _nearest_commit(distances, _around(upstream, tag, branch), branch, merged)
    if parts(best) == parts(tag):
        return tag, None
    # Backports can make a commit look nearer. A copy of it has all that came before it, too.
    return adopted(best.commit) if not shared and parts(best) < parts(tag) else (tag, best)


def _around(upstream: Upstream, tag: Base, branch: str) -> list[str]:
    repo, tip, line = (
        upstream.repo,
        upstream.history.tip(branch),
        ("--first-parent", "--topo-order"),
    )
    later = commits(repo, *line, "--reverse", f"{tag.commit}..{tip}")[:MAX_AROUND_A_TAG]
    parting = repo.merge_base(tag.commit, tip)
    earlier = commits(repo, *line, f"-{MAX_AROUND_A_TAG}", parting) if parting else []
    return [tag.commit, *later, *earlier]


def _nearest_commit(
    distances: Distances, candidates: list[str], branch: str, merged: str | None
) -> Base:
    """Of equals, the first."""
    bases = [Base("", commit, branch) for commit in candidates]
    return distances.nearest(bases, [Base("", merged, branch)] if merged else [])[0]


def _in_heads_past(upstream: Upstream, bases: list[Base]) -> set[str]:
    head, commits = upstream.repo.resolve("HEAD"), {base.commit for base in bases}
    return ({head} & commits) | upstream.history.local_ancestry.ancestors_among(commits, head)


def _best_named(upstream: Upstream, bases: list[Base], past: set[str]) -> str:
    """Among tags with one tree, such as a release, its last candidate, v1.5 and `stable`."""
    family = upstream.history.releases.family("", upstream.history.advertised)
    usual, odd = {name.tag for name in family.releases}, family.out_of_step()
    finals = [name for base in bases if (name := read_tag(base.tag)) and name.is_final]

    def rank(base: Base) -> tuple[object, ...]:
        name = read_tag(base.tag)
        is_full = name is not None and name in finals and not any(map(name.abbreviates, finals))
        order = (name.version, name.letter, name.serial) if name else ()
        return is_full, base.commit in past, base.tag in usual, name not in odd, order

    return max(bases, key=rank).tag


def _require_a_shared_file(upstream: Upstream, distances: Distances, best: Base, what: str) -> None:
    theirs = upstream.view(best)
    changes = theirs.changes_to(distances.ours).values()
    if sum(change.old is not None for change in changes) == theirs.count():
        hint = (
            "Check the URL, or name the base with --base. If upstream is in a folder here, add "
            "--take FROM:TO; if it is a submodule, --submodule PATH; if it is not here at all, "
            "--external or --overlay."
        )
        raise BadInput(Rule.UNKNOWN_TAG, f"no {what} shares a file with this fork", hint)


def files_in_place(tree: Tree, take: Take) -> dict[str, Item]:
    return tree.items_at(take.places) | {p: i for place in take.places for p, i in tree.walk(place)}


def _item_at(tree: Tree, path: str) -> Item | None:
    """Be it a file or a folder."""
    folder, _, name = path.rpartition("/")
    return tree.listing(folder).get(name) if path else Item(FOLDER, tree.oid)


def _folder(item: Item | None) -> str:
    return item.oid if item and item.mode == FOLDER else ""
