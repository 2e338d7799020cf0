"""A commit as the lines that it adds and removes."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from fork.git.diffs import commit_diffs
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.manifests import is_lock_file
from fork.parsing.diff import FileDiff, parse_diff, renamed_by, split_bytes
from fork.paths import Item, Take, encode

Line = tuple[str, bytes]  # a path, and a line's text
Texts = Counter[tuple[bool, bytes]]  # whether a line is added, and its text less the indent

CONTEXT_LINES = 2
MAX_PATHSPECS = 2000

_CLOSING = re.compile(rb"\W*(?:end|else|fi|done|esac|try|#endif)?\W*")  # these recur everywhere
_COMMENT = re.compile(rb"#(?!\w)|//|/\*|\* |-- ")

# What a backport may leave out, or a release may fold away, while the fix stays.
_INCIDENTAL = (
    re.compile(
        r"(?i)(^|/)(\.?change(log|s|sets?)|news(fragments)?|authors|release-?notes)([/._]|$)"
    ),
    re.compile(r"(?i)(^|/)(tests?|testing|docs?)([/._]|$)|_test\.|\.(md|rst)$"),
)


class Edit(NamedTuple):
    """One run of changed lines."""

    path: str
    removed: list[bytes]
    added: list[bytes]


class ChangedLines:
    def __init__(self, files: list[FileDiff]) -> None:
        self.files = files
        self.paths = {path for file in files for path in file.paths}

    def taken_by(self, take: Take) -> "ChangedLines":
        """Under the paths that its files have there."""
        taken = (file for file in self.files if all(map(take.here, file.paths)))
        return ChangedLines([renamed_by(take.here, file, strip=1) for file in taken])

    @cached_property
    def edits(self) -> list[Edit]:
        return [edit for file in self.files for edit in _edits(file)]

    @cached_property
    def net(self) -> dict[Line, int]:
        """How much more often each line occurs afterwards. No choice of alignment alters this."""
        counts = Counter[Line]()
        for path, removed, added in self.edits:
            counts.update((path, text) for text in added)
            counts.subtract((path, text) for text in removed)
        counts = Counter({line: number for line, number in counts.items() if number})
        telling = {line: n for line, n in counts.items() if re.search(rb"\w", line[1])}
        return telling or dict(counts)

    @cached_property
    def essence(self) -> "ChangedLines":
        """Without lock files, changelogs, tests and docs, unless the change is nothing else."""
        files = self.files
        files = [file for file in files if not is_lock_file(file.paths[0])] or files
        for incidental in _INCIDENTAL:
            files = [file for file in files if not incidental.search(file.paths[0])] or files
        return ChangedLines(files)

    @cached_property
    def texts(self) -> Texts:
        texts = Texts()
        for each in self._texts_by_path.values():
            texts.update(each)
        return texts

    @cached_property
    def _texts_by_path(self) -> dict[str, Texts]:
        """The changed lines, so that neither a rename nor an indent matters.

        Lines that only move count just where nothing else changes, since a revert moves them too.
        """
        removed: defaultdict[str, Counter[bytes]] = defaultdict(Counter)
        added: defaultdict[str, Counter[bytes]] = defaultdict(Counter)
        for edit in self.edits:
            removed[edit.path].update(map(plain, edit.removed))
            added[edit.path].update(map(plain, edit.added))
        texts = {}
        for path, old in removed.items():
            new = added[path]
            sides = (old, new) if old == new else (old - new, new - old)
            lines = {(bool(n), text): k for n, side in enumerate(sides) for text, k in side.items()}
            telling = {line: k for line, k in lines.items() if not _CLOSING.fullmatch(line[1])}
            texts[path] = Texts(telling or lines)
        return texts

    @cached_property
    def surroundings(self) -> set[bytes]:
        """The unchanged lines around the edits, where the diff was made with context."""
        hunks = (hunk for file in self.files for hunk in file.hunks)
        return {line.strip() for hunk in hunks for line in hunk.side(b" ")} - {b""}

    def share_in(self, other: "ChangedLines", *, added_only: bool = False) -> float:
        """How much of this change the other has."""
        by_path = self.essence._texts_by_path
        if added_only and _adds(by_path.values()):
            by_path = {p: Texts({x: n for x, n in t.items() if x[0]}) for p, t in by_path.items()}
        # By path where the other has that path, or a revert of a move would look like the move.
        shared = [lines & other._texts_by_path.get(p, other.texts) for p, lines in by_path.items()]
        size = sum(lines.total() for lines in by_path.values())
        # Any rewrite of the same place removes the same lines, so those alone show nothing.
        if not size or (_adds(by_path.values()) and not _adds(shared)):
            return 0
        return sum(lines.total() for lines in shared) / size

    def narrowed_to(self, original: "ChangedLines") -> "ChangedLines":
        """Of a commit that carries more than the original, the hunks that have its lines."""

        def carries(file: FileDiff) -> bool:
            return bool(ChangedLines([file]).texts & original.texts)

        files = [
            file._replace(
                hunks=[x for x in file.hunks if carries(file._replace(hunks=[x]))] or file.hunks
            )
            for file in self.files
            if carries(file)
        ]
        narrowed = ChangedLines(files or self.files)
        if narrowed.texts.total() > 2 * original.texts.total():  # one hunk holds much else
            wanted = {text for _, text in original.texts}
            own = {line: n for line, n in narrowed.net.items() if plain(line[1]) in wanted}
            narrowed.net = own or narrowed.net
        return narrowed

    def left_out_of(self, other: "ChangedLines", after: Tree, tree: Tree) -> str | None:
        """The path of an edit that the other commit has in no form.

        `after` is the tree that this change left, and `tree` the one that the other left.
        """
        unmatched = Texts(other.texts)
        scarce = (self.essence.texts - other.texts).keys()
        is_new = {file.paths[0] for file in self.files if file.old is None}
        edits = sorted(self._edits_with_files(after, tree), key=lambda each: -len(each[0].added))
        for (path, removed, added), ours, there in edits:
            if there is None:  # this line of releases never had the file
                is_left_out = path in is_new and bool(added)
            elif removed:
                is_left_out = all(there[x] for x in removed)
            else:
                is_left_out = any(there[x] < ours[x] for x in added)
            # Where one line is added in two places, the other commit must add it twice.
            is_outstanding = bool(removed and there and all(there[x] > ours[x] for x in removed))
            lines = Texts([(False, x) for x in removed])
            lines.update(() if is_outstanding else [(True, x) for x in added])
            if is_left_out and not lines & unmatched:
                return path
            unmatched -= Texts({line: n for line, n in lines.items() if line in scarce})
        return None

    def share_turned_back(self, after: Tree, tree: Tree) -> float:
        """Of its edits, those whose new lines are gone and old ones back, whatever the indent."""
        edits = list(self._edits_with_files(after, tree, _without_comment))
        turned = [
            removed
            and there
            and all(there[x] > ours[x] for x in removed)
            and all(there[x] < ours[x] for x in added)
            for (_, removed, added), ours, there in edits
        ]
        return sum(map(bool, turned)) / max(len(edits), 1)

    def _edits_with_files(
        self, after: Tree, tree: Tree, form: Callable[[bytes], bytes] = bytes
    ) -> Iterator[tuple[Edit, Counter[bytes], Counter[bytes] | None]]:
        """The telling lines of each edit, and how often each line stands in its file."""
        essence = self.essence
        files = {x: (_lines_at(after, x, form), _lines_at(tree, x, form)) for x in essence.paths}
        for path, *sides in essence.edits:
            own = essence._texts_by_path[path]
            removed, added = (
                [form(x) for x in map(plain, side) if (bool(n), x) in own and not _COMMENT.match(x)]
                for n, side in enumerate(sides)
            )
            yield Edit(path, removed, added), files[path][0] or Counter(), files[path][1]


def plain(text: bytes) -> bytes:
    """Formatters change the indent, and the spaces that align."""
    return b" ".join(text.split())


def _without_comment(text: bytes) -> bytes:
    return text.partition(b" # ")[0].partition(b" // ")[0]


def _lines_at(tree: Tree, path: str, form: Callable[[bytes], bytes]) -> Counter[bytes] | None:
    item = tree.get(path)
    if not (item and item.is_file):
        return None
    lines = [form(plain(line)) for line in tree.repo.objects.read(item.oid).split(b"\n")]
    return Counter([*lines, encode(f"blob {item.oid}"), encode(f"mode {item.mode}")])


class Presence(NamedTuple):
    """How many of a change's hunks, with their context, stand in a tree, or stand undone."""

    hunks: int
    standing: int
    undone: int

    @property
    def is_intact(self) -> bool:
        return self.standing == self.hunks


def presence(change: ChangedLines, after: Tree, tree: Tree) -> Presence:
    """`after` is the tree that the change left. Text counts only as often as it occurs there."""
    verdicts: list[tuple[bool, bool]] = []
    for file in change.files:
        path = file.paths[0]
        then, now = _left_by(file) or after.get(path), tree.get(path)
        if then == now:
            verdicts += [(True, False)] * max(len(file.hunks), 1)
            continue
        if not (file.hunks and then and now and then.is_file and now.is_file):
            old_oid = file.headers.get("index", "").partition("..")[0]
            is_back = now.oid == old_oid if now else file.old is None and "/" not in path
            verdicts += [(False, is_back)] * max(len(file.hunks), 1)
            continue
        left, found = (b"\n" + tree.repo.objects.read(item.oid) for item in (then, now))
        for hunk in file.hunks:
            post, pre = b"\n" + hunk.after, b"\n" + hunk.before
            has_post = found.count(post) >= left.count(post)
            has_pre = bool(hunk.before) and found.count(pre) > left.count(pre)
            keeps_mode = "new mode" not in file.headers or then.mode == now.mode
            verdicts.append((has_post and not has_pre and keeps_mode, has_pre and not has_post))
    return Presence(len(verdicts), *(sum(pair[n] for pair in verdicts) for n in (0, 1)))


def _left_by(file: FileDiff) -> Item | None:
    """Where the diff says so, which spares reading the commit's trees."""
    found = re.fullmatch(r"[0-9a-f]{40,}\.\.([0-9a-f]{40,}) (\d{6})", file.headers.get("index", ""))
    return Item(found[2], found[1]) if found and file.old == file.new else None


def changed_lines(
    repo: Repository,
    steps: Sequence[tuple[str, ...]],
    paths: Collection[str] = (),
    context: int = 0,
    renames: bool = False,
) -> dict[str, ChangedLines]:
    """For each (commit, parent) that changes one of the paths; with no paths, anything."""
    if not steps:
        return {}
    flags = [f"-U{context}", *["-M"] * renames]
    diffs = commit_diffs(repo, steps, paths if len(paths) <= MAX_PATHSPECS else (), *flags)
    return {oid: ChangedLines(parse_diff(split_bytes(diff))) for oid, diff in diffs.items()}


def _edits(file: FileDiff) -> Iterator[Edit]:
    path, headers = file.paths[0], file.headers
    if "old mode" in headers:
        yield Edit(
            path, [encode(f"mode {headers['old mode']}")], [encode(f"mode {headers['new mode']}")]
        )
    if not file.hunks and "index" in headers:  # binary or empty: its id stands for its lines
        ids = headers["index"].split(" ")[0].split("..")
        yield Edit(path, *([encode(f"blob {oid}")] if oid.strip("0") else [] for oid in ids))
    for hunk in file.hunks:
        edit = Edit(path, [], [])
        for line in [*hunk.lines, b" "]:
            if line[:1] == b" " and (edit.removed or edit.added):
                yield edit
                edit = Edit(path, [], [])
            elif line[:1] != b" " and (text := line[1:].rstrip()):
                (edit.added if line[:1] == b"+" else edit.removed).append(text)


def _adds(many: Iterable[Texts]) -> bool:
    return any(is_added for texts in many for is_added, _ in texts)
