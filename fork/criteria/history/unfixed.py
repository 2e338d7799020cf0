"""Whether another tag's tree has what commits of the old tag did. It reads no history."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Literal, NamedTuple, get_args

from fork.criteria.history import messages
from fork.criteria.history.changed_lines import ChangedLines
from fork.git.building import sizes_of
from fork.git.diffs import renames
from fork.git.trees import Tree
from fork.lifetime import Verdict
from fork.manifests import is_lock_file
from fork.parsing.diff import FileDiff, Hunk
from fork.paths import Change, Item

MAX_FILE_BYTES = 2 << 20
MAX_RENAME_PAIRS = 1_000_000
MAX_SEARCHED_BYTES = 1 << 30  # each hunk is one search of its file
MIN_MOVED_LINES = 3  # fewer could be in another place by chance

# What became of one edit. `moot`: the old tag does not have it either. `lost`: its file is gone.
State = Literal["fixed", "unfixed", "changed", "moot", "lost", "unread"]

_BLANKS = b" \t\r\n"
# Lines that say nothing of a fix: closers, comments and imports.
_SAYS_NOTHING = re.compile(
    rb"\s*(?:\W*(?:end|else|fi|done|esac|try|#endif)?\W*\Z"
    rb"|#\s*+(?!if|else|elif|define|\[)|//|/\*|\*\s|--\s"
    rb"|import\s|from\s+[\w.]+\s+import\s|use\s+\w+::|require\s*[\"'(]"
    rb"|(?!return)\w*\s*\"[\w./-]+\"\s*\Z)"
)

Kind = Literal["code", "release", "dependencies", "tests", "ci", "docs", "changelog"]
_NO_SOURCE = r"(?!.*\.(py|go|rs|rb|[jt]sx?|java|kt|php|c|cc|cpp|h|cs|swift)$)"
# The first that fits a path decides. A commit has the kind that comes first in `Kind`.
_BY_PATH: tuple[tuple[Kind, str], ...] = (
    (
        "changelog",
        r"(^|/)(\.?change(log|s|sets?)|news|[\d-]*release-?notes)($|\.(md|rst|txt|d/))"
        rf"|(^|/)(\.?change(log|s|sets?)|news|[\d-]*release-?notes)/{_NO_SOURCE}",
    ),
    (
        "ci",
        r"^(\.github|\.circleci|\.buildkite|\.?ci)/"
        r"|^(\.[^/]*|tox\.ini|Jenkinsfile|Vagrantfile)$",
    ),
    ("changelog", r"^releases/v?\d"),
    ("dependencies", r"(^|/)(_?vendor|node_modules)/"),
    (
        "tests",
        r"(^|/)(tests?(-\w+)?|testdata|fixtures|benches)/|^(testing|spec)/|[_.](test|spec)\.",
    ),
    (
        "docs",
        rf"^(docs?|documentation)/|/(docs?|documentation)/{_NO_SOURCE}|\.(md|rst|adoc)$"
        r"|(^|/)(readme|authors)(\.txt)?$",
    ),
)
_MANIFEST = re.compile(
    r"(^|/)(go\.mod|Cargo\.toml|package\.json|Gemfile|[^/]*\.gemspec|pyproject\.toml|pom\.xml"
    r"|(requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]*)$"
)
_VERSION = re.compile(r"\d+(?:\.\d+)+")
_VERSION_FILE = re.compile(r"(?i)(?<![a-z])version(?![a-z])[^/]*$")
_DEPENDENCY = re.compile(rb"(?<![A-Za-uw-z])\d")
_NUMBERS = re.compile(rb"(?i)0x[0-9a-f]+|[-.]?(?:alpha|beta|rc|dev|pre)|[\d.]+")


class FileChange(NamedTuple):
    """What one commit did to one file."""

    change: Change
    diff: FileDiff  # without hunks, if it is binary or was not read
    new_path: str  # in the other tag
    is_new: bool  # whether the old tag's own commits added the file


class Outcome(NamedTuple):
    state: State
    own_lines: int = 0  # that the edit added, and that the old tag has nowhere else in the file
    arrived: int = 0  # those of them that the other tag has too


class Standing(NamedTuple):
    verdict: Verdict | None  # None: too large to look into
    evidence: str
    unfixed: float = 0  # the share of its hunks whose code is as it was before
    has_lines_elsewhere: bool = False


class _Text:
    """A file's lines without white space, which formatters and moves into a block change."""

    def __init__(self, content: bytes) -> None:
        self._lines = list(filter(None, content.translate(None, b" \t\r").split(b"\n")))
        self.counts = Counter(self._lines)

    @cached_property
    def _whole(self) -> bytes:
        return _joined(self._lines)

    def runs(self, lines: list[bytes], unless_in: list[bytes]) -> int:
        """How often these lines stand in a row. At a file's end, one side has the other."""
        is_part = _joined(lines) in _joined(unless_in)
        return self._count(lines) - (self._count(unless_in) if is_part else 0)

    def _count(self, lines: list[bytes]) -> int:
        is_possible = lines and all(line in self.counts for line in lines)
        return self._whole.count(_joined(lines)) if is_possible else 0


def _joined(lines: list[bytes]) -> bytes:
    return b"\n%s\n" % b"\n".join(lines)


class _Sides(NamedTuple):
    """A hunk, in the form of a `_Text`."""

    before: list[bytes]
    after: list[bytes]
    removed: list[bytes]
    added: list[bytes]

    @classmethod
    def of(cls, hunk: Hunk) -> "_Sides":
        rows = [(x, text) for x in hunk.lines if (text := x[1:].translate(None, _BLANKS))]
        return cls(
            [text for x, text in rows if x[:1] != b"+"],
            [text for x, text in rows if x[:1] != b"-"],
            [text for x, text in rows if x[:1] == b"-" and not _SAYS_NOTHING.match(x, 1)],
            [text for x, text in rows if x[:1] == b"+" and not _SAYS_NOTHING.match(x, 1)],
        )


def standing_in(
    new: Tree, old: Tree, commits: Mapping[str, Sequence[FileChange]]
) -> dict[str, Standing]:
    by_path = defaultdict[tuple[str, str], list[tuple[str, FileChange]]](list)
    for oid, files in commits.items():
        for file in files:
            by_path[file.diff.paths[0], file.new_path].append((oid, file))
    pairs = {(was, path): (old.get(was), new.get(path)) for was, path in by_path}
    differing = {x for pair in pairs.values() if pair[0] != pair[1] for x in pair if x}
    sizes = sizes_of(old.repo, [item for item in differing if item.is_file])

    outcomes: dict[str, list[tuple[str, Outcome]]] = {oid: [] for oid in commits}
    room = MAX_SEARCHED_BYTES
    for (was, path), users in by_path.items():
        (then, now), texts = pairs[was, path], None
        is_small = all(x and sizes.get(x, MAX_FILE_BYTES) < MAX_FILE_BYTES for x in (then, now))
        if then and now and is_small and any(file.diff.hunks for _, file in users):
            texts = _Text(old.repo.objects.read(then.oid)), _Text(old.repo.objects.read(now.oid))
        for oid, file in users:
            cost = len(file.diff.hunks) * sizes.get(then, 0) if texts and then else 0
            searched, room = (texts, room - cost) if cost <= room else (None, room)
            outcomes[oid] += [(path, each) for each in _outcomes(file, then, now, searched)]
    return {oid: _standing(found) for oid, found in outcomes.items()}


def moved_files(old: Tree, new: Tree, paths: Iterable[str]) -> dict[str, str]:
    gone = old.items_at(path for path in set(paths) if not new.get(path))
    between = old.changes_to(new) if gone else {}
    arrivals = {path: now for path, (then, now) in between.items() if now and not then}
    kinds = set(map(kind_of_path, gone))
    # A file keeps its kind and its suffix. Among very many, it must keep its name too.
    for separator in "./":
        ends = {_end_of(path, separator) for path in gone}
        candidates = {
            path: item
            for path, item in arrivals.items()
            if _end_of(path, separator) in ends and kind_of_path(path) in kinds
        }
        if len(gone) * len(candidates) <= MAX_RENAME_PAIRS:
            found = renames(old.repo, gone, candidates)
            return {was: to for was, to in found.items() if kind_of_path(was) == kind_of_path(to)}
    return {}


def _end_of(path: str, separator: str) -> str:
    return path.rpartition("/")[2].rpartition(separator)[2]


def _outcomes(
    file: FileChange, then: Item | None, now: Item | None, texts: tuple[_Text, _Text] | None
) -> list[Outcome]:
    """`then` is the file in the old tag, and `now` in the other."""
    before, after = file.change
    if then == now:
        return [Outcome("moot")]
    if now == after:
        return [Outcome("fixed")]
    if not (then and now):
        is_lost = then and not file.is_new
        return [Outcome("unfixed" if now == before else "lost" if is_lost else "changed")]
    if before and after and before.oid == after.oid:
        return [Outcome("fixed" if now.mode == after.mode else "unfixed")]
    hunks = file.diff.hunks
    found = list(_hunk_outcomes(hunks, *texts)) if texts else []
    if found:
        return found
    return [Outcome("unfixed" if now == before else "changed" if texts and hunks else "unread")]


def _hunk_outcomes(hunks: list[Hunk], old: _Text, new: _Text) -> Iterator[Outcome]:
    sides = list(map(_Sides.of, hunks))
    gained = Counter(line for each in sides for line in each.added)
    gained.subtract(line for each in sides for line in each.removed)
    for before, after, removed, added in sides:
        if not (removed or added) or before == after:
            continue
        # A line that only moved, or that the file has elsewhere too, shows nothing by itself.
        own = {x for x in added if 0 < old.counts[x] <= gained[x]}
        gone = {x for x in removed if x not in old.counts}
        arrived, back = (len(lines & new.counts.keys()) for lines in (own, gone))
        had_after, had_before = old.runs(after, before), old.runs(before, after)
        has_after = new.runs(after, before) >= max(had_after, 1)
        has_before = new.runs(before, after) > had_before

        state: State = "changed"
        if has_after and not has_before:
            state = "fixed"
        elif has_before and not has_after and len(own) < 2:
            state = "unfixed"
        elif 2 * arrived > len(own):
            is_whole = new.counts.keys() >= {x for x in added if x in old.counts}
            is_chance = has_before and not has_after and len(own) < MIN_MOVED_LINES
            state = "fixed" if is_whole and not (back or is_chance) else "changed"
        elif not has_after and (has_before or (gone and back == len(gone))):
            state = "unfixed"
        elif not (own or gone) and had_before and not had_after:
            state = "moot"
        yield Outcome(state, len(own), arrived)


def _standing(found: list[tuple[str, Outcome]]) -> Standing:
    states = Counter(each.state for _, each in found if each.state != "moot")
    own = sum(x.own_lines for _, x in found)
    arrived = sum(x.arrived for _, x in found if x.state != "unfixed")
    if states["fixed"] == states.total():
        return Standing("met", "its lines are there")
    if states["unread"] == states.total():
        return Standing(None, "its files are too large, or binary")
    some = Standing("unknown", "some of its lines are there")
    if 4 * states["fixed"] > states["unfixed"] or 4 * arrived > own:
        return some
    if (share := states["unfixed"] / states.total()) >= 0.5:
        path = next(path for path, each in found if each.state == "unfixed")
        is_moved = 0 < own == sum(x.arrived for _, x in found)
        return Standing("unmet", f"{path} is as it was before the commit", share, is_moved)
    if states["fixed"]:
        return some
    if states["lost"]:
        path = next(path for path, each in found if each.state == "lost")
        return Standing("unknown", f"{path} is gone, or has changed too much to be found")
    return Standing("unmet", "neither its lines nor the code that it changed are there")


def kind_of_commit(message: str, files: Iterable[FileDiff]) -> tuple[Kind, list[FileDiff]]:
    """With the files that make it so. In doubt it is code, as is a release with a fix in it."""
    versions = _VERSION.findall(messages.subject(message))
    by_kind = defaultdict[Kind, list[FileDiff]](list)
    for file in files:
        by_kind[kind_of_path(file.paths[0]) or _kind_by_lines(file, versions)].append(file)
    kind: Kind = min(by_kind or ["docs"], key=get_args(Kind).index)
    is_release = versions and {"changelog", "dependencies"} <= by_kind.keys() and kind != "code"
    return "release" if is_release else kind, by_kind[kind]


@cache
def kind_of_path(path: str) -> Kind | None:
    """None where only the changed lines can tell."""
    kind = next((kind for kind, shape in _BY_PATH if re.search(shape, path, re.I)), None)
    return kind or ("dependencies" if is_lock_file(path) else None)


def _kind_by_lines(file: FileDiff, versions: list[str]) -> Kind:
    """`versions` are those that the subject names."""
    path = file.paths[0]
    if not (versions or _MANIFEST.search(path) or _VERSION_FILE.search(path)):
        return "code"
    change = ChangedLines([file])
    sides = [(edit.removed, edit.added) for edit in change.edits]
    lines = [line for pair in sides for side in pair for line in side]
    if _MANIFEST.search(path) and any(map(_DEPENDENCY.search, lines)):
        return "dependencies"
    is_renumbered = all(_without_numbers(old) == _without_numbers(new) for old, new in sides)
    if _VERSION_FILE.search(path) and len(lines) <= 10:
        is_release = is_renumbered or bool(versions)
    else:
        is_release = is_renumbered and any(x.encode() in line for x in versions for line in lines)
    return "release" if lines and is_release else "code"


def _without_numbers(lines: list[bytes]) -> list[bytes]:
    return [_NUMBERS.sub(b"", line) for line in lines]
