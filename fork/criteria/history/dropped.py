"""The commits of the old tag that the new one has no equivalent of.

Every limit here is a count or a size, so the list is the same on any machine.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from fork.criteria.history import messages
from fork.criteria.history.unfixed import (
    MAX_FILE_BYTES,
    FileChange,
    Kind,
    kind_of_commit,
    kind_of_path,
    moved_files,
    standing_in,
)
from fork.git.building import sizes_of
from fork.git.diffs import file_diffs, patch_ids
from fork.git.log import Logged, files_of_commits, logged
from fork.git.network import Unreachable
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.lifetime import Verdict
from fork.lock import Base
from fork.parsing.diff import FileDiff, parse_diff, split_bytes
from fork.paths import Change, Changes, Take
from fork.upstream.order import later_by_name
from fork.upstream.protocol import Upstream

MAX_COMMITS = 2000  # of the old tag alone
MAX_RECHECKED = 30
MAX_MESSAGES = 50_000  # of the new tag alone
MAX_FILES = 1000  # of one commit
MAX_PATCH_IDS, MAX_PATCH_FILES = 100, 20
MAX_DIFFS = 6000
MAX_DIFFED_BYTES = 256 << 20
MAX_DIFF_BYTES = 64 << 10  # of one commit, in one file
MAX_PARSED_BYTES = 8 << 20
MAX_SHOWN = 10
MAX_LATER_RELEASES = 12


class Dropped(NamedTuple):
    oid: str
    subject: str
    kind: Kind | None = None
    verdict: Verdict | None = None  # None: it was not looked into, and the evidence says why
    evidence: str = ""
    leads: bool = False  # it changes code, and the new tag has that code as it was before
    files: Sequence[FileChange] = ()
    later_release: str | None = None  # the first that has its change again


def find_dropped(
    repo: Repository, old: Base, new: Base, take: Take, *, is_downgrade: bool
) -> list[Dropped]:
    """Those that lead come first, the most pressing at the top. Then other code, newest first."""
    own = list(logged(repo, [old.commit, f"^{new.commit}"], "--no-merges"))
    if is_downgrade:
        return [_not_looked_into(each, "the sync goes back past it") for each in own]
    later = list(islice(logged(repo, [new.commit, f"^{old.commit}"]), MAX_MESSAGES))
    reverted = _reverted_by(later)
    later = [each for each in later if not _names(each) & reverted]
    standing_own = [each for each in own if not _names(each) & reverted]
    titles = set(filter(None, map(_title, later)))
    named = _copied(standing_own, later)
    # A title alone may be another commit's, so these are listed if their code stands unfixed.
    titled = {each.oid for each in standing_own if _title(each) in titles}
    unnamed = [each for each in own if each.oid not in named]
    # A commit that the new tag took may have been undone since, without a word.
    rechecked = [each for each in own if each.oid in named][:MAX_RECHECKED]
    old_tree, new_tree = Tree.of(repo, old.commit), Tree.of(repo, new.commit)
    read = _read_commits(old_tree, new_tree, take, [*unnamed[:MAX_COMMITS], *rechecked])
    judged = standing_in(new_tree, old_tree, {oid: files for oid, (_, files) in read.items()})
    doubtful = {
        oid for oid, (kind, _) in read.items() if kind == "code" and judged[oid].verdict != "met"
    }
    named |= _with_same_patch_id(repo, [each for each in unnamed if each.oid in doubtful], later)

    found = []
    for commit in own:
        oid, standing = commit.oid, judged.get(commit.oid)
        stands = standing.unfixed if standing and not standing.has_lines_elsewhere else 0
        if (oid in named and stands < 1) or (oid in titled and not stands):
            continue
        if standing is None:
            found.append(_not_looked_into(commit, "there are too many commits, or files in it"))
        elif standing.verdict != "met":
            (kind, files), (verdict, evidence, unfixed, _) = read[oid], standing
            subject, leads = messages.subject(commit.message), kind == "code" and unfixed > 0
            found.append(Dropped(oid, subject, kind, verdict, evidence, leads, files))
    leading = {each.oid for each in found if each.leads}
    urgency = {x.oid: messages.urgency(x.message) for x in own if x.oid in leading}
    return sorted(found, key=lambda each: (-urgency.get(each.oid, -1), each.kind != "code"))


def _read_commits(
    old: Tree, new: Tree, take: Take, commits: list[Logged]
) -> dict[str, tuple[Kind, list[FileChange]]]:
    """Each one's kind, and its changes to the files of that kind that the fork takes."""
    listed = files_of_commits(old.repo, [each.oid for each in commits], MAX_FILES)
    changed = {
        oid: {path: change for path, change in files.items() if take.here(path)}
        for oid, files in listed.items()
    }
    diffs = _read_diffs(old.repo, [x for files in changed.values() for x in _telling(files)])
    kinds = {
        oid: kind_of_commit(message, [_diff_of(diffs, *each) for each in changed[oid].items()])
        for oid, _, _, message, _ in commits
        if oid in changed
    }
    code = (x.paths[0] for kind, files in kinds.values() for x in files if kind == "code")
    moved = moved_files(old, new, code)
    added = {path for files in changed.values() for path, x in files.items() if not x.old}

    def located(oid: str, diff: FileDiff) -> FileChange:
        path = diff.paths[0]
        return FileChange(changed[oid][path], diff, moved.get(path, path), path in added)

    return {oid: (kind, [located(oid, x) for x in files]) for oid, (kind, files) in kinds.items()}


def _not_looked_into(commit: Logged, why: str) -> Dropped:
    return Dropped(commit.oid, messages.subject(commit.message), evidence=why)


def _reverted_by(commits: list[Logged]) -> set[str]:
    undoing = (each.message for each in commits if messages.speaks_of_undoing(each.message))
    return {x if " " in x else x[:7] for each in undoing for x in messages.reverted(each)}


def _with_same_patch_id(repo: Repository, own: list[Logged], later: list[Logged]) -> set[str]:
    """Diffing all of the later commits would cost more than all else, so a date picks them."""
    dates = {each.authored for each in own} & {each.authored for each in later}
    ours, theirs = (
        [x.oid for x in side if x.authored in dates and len(x.parents) == 1][:MAX_PATCH_IDS]
        for side in (own, later)
    )
    if not (ours and theirs):
        return set()
    ids = patch_ids(
        repo, [(oid,) for oid in files_of_commits(repo, ours + theirs, MAX_PATCH_FILES)]
    )
    taken = {ids[oid] for oid in theirs if oid in ids}
    return {oid for oid in ours if ids.get(oid) in taken}


def _ids(commit: Logged) -> set[str]:
    return {oid[:7] for oid in (commit.oid, *messages.picked_from(commit.message))}


def _title(commit: Logged) -> str | None:
    title = messages.title(commit.message)
    return title if len(title) >= messages.MIN_TITLE else None


def _names(commit: Logged) -> set[str]:
    """What a revert may call it."""
    return _ids(commit) | ({title} if (title := _title(commit)) else set())


def _copied(own: list[Logged], later: list[Logged]) -> set[str]:
    """By a cherry-pick trailer, or by the title and an author date that is one commit's alone."""
    ids = {oid for each in later for oid in _ids(each)}
    dates = Counter(each.authored for each in later)
    dated = {(x.authored, title) for x in later if dates[x.authored] == 1 and (title := _title(x))}
    return {x.oid for x in own if _ids(x) & ids or (x.authored, _title(x)) in dated}


def _telling(files: Changes) -> list[Change]:
    """Those whose lines are worth reading. Vendored and lock files never are."""
    code = [change for path, change in files.items() if kind_of_path(path) is None]
    return code or [x for path, x in files.items() if kind_of_path(path) != "dependencies"]


def _read_diffs(repo: Repository, wanted: list[Change]) -> dict[Change, FileDiff]:
    """In the order given, until a limit is reached."""
    changes = dict.fromkeys(wanted)
    regular = [x for x in changes if all(item.is_file for item in x if item)][:MAX_DIFFS]
    sizes = sizes_of(repo, {item for change in regular for item in change if item})
    chosen, room = [], MAX_DIFFED_BYTES
    for change in regular:
        size = max(sizes.get(item, MAX_FILE_BYTES) for item in change if item)
        if size < min(MAX_FILE_BYTES, room):
            chosen.append(change)
            room -= size
    diffs, room = {}, MAX_PARSED_BYTES
    for change, text in file_diffs(repo, chosen).items():
        if len(text) < min(MAX_DIFF_BYTES, room):
            diffs[change] = parse_diff(split_bytes(text))[0]
            room -= len(text)
    return diffs


def _diff_of(diffs: dict[Change, FileDiff], path: str, change: Change) -> FileDiff:
    hunks = diffs[change].hunks if change in diffs else []
    return FileDiff(change.old and path, change.new and path, {}, hunks, 0, 0)


def with_later_releases(
    upstream: Upstream, old: Base, new: Base, dropped: list[Dropped]
) -> list[Dropped]:
    """For the commits that are shown."""
    fixes = {each.oid: each.files for each in dropped[:MAX_SHOWN] if each.leads}
    if not fixes or upstream.config.branch:
        return dropped
    try:
        later = later_by_name(upstream.history, new)[:MAX_LATER_RELEASES]
        upstream.history.fetch(later, with_past=True)
    except Unreachable:  # the list stands without this
        return dropped
    first: dict[str, str] = {}
    for tag, commit in (
        (tag, commit) for tag in later if (commit := upstream.history.fetched(tag))
    ):
        open_fixes = {oid: files for oid, files in fixes.items() if oid not in first}
        found = standing_in(Tree.of(upstream.repo, commit), upstream.tree(old), open_fixes)
        first |= {oid: tag for oid, standing in found.items() if standing.verdict == "met"}
    return [each._replace(later_release=first.get(each.oid)) for each in dropped]
