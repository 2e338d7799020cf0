"""Why each conflict arose: the fork's reason, and the commits on both sides behind its lines."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from fork.carry.verdicts import worded, words
from fork.findings import ForkError
from fork.git.diffs import commit_diffs
from fork.git.log import Logged, logged
from fork.git.merging import split_conflicts
from fork.git.repository import Repository
from fork.output.report import Report, Row
from fork.parsing.diff import DiffError, FileDiff, parse_diff, split_bytes
from fork.patches.check import series_of
from fork.paths import Take
from fork.plan import Plan
from fork.rerere.conflicts import Conflict
from fork.trailers import synced_name
from fork.wording import count, short

MAX_COMMITS_READ = 500  # the newest, on each side
MAX_COMMITS_SHOWN = 3

Record = dict[str, Any]  # as the JSON has it, and as a waiting sync stores it


class _Wanted(NamedTuple):
    """One side of one file's conflicts. Without lines, every commit to the file counts."""

    paths: Collection[str]
    added: frozenset[bytes] = frozenset()
    removed: frozenset[bytes] = frozenset()


def explain_conflicts(plan: Plan, conflicts: Sequence[Conflict]) -> list[Record]:
    old, new = plan.upgrade.old, plan.upgrade.new
    patches = {patch.name: patch for patch in series_of(old).patches} if conflicts else {}
    former = {name: earlier for earlier, name in plan.renamed.items()}
    records, upstreams, forks = list[Record](), list[_Wanted](), list[_Wanted]()
    bases = [old.upstream.in_history(base) for base in (old.base, new)] if conflicts else []
    was, now = [x.commit for x in bases if x] if bases and all(bases) else ["", ""]
    take = old.places.take.under(old.upstream.folder_in(now)) if now else Take([])
    for conflict in conflicts:
        patch = patches[conflict.name] if conflict.kind == "patch" else None
        gone = [p for p in patch.paths if not conflict.ours.get(p)] if patch else []
        for path in conflict.paths:
            names = {
                path,
                former.get(path, path),
                *(gone if patch and path not in patch.paths else ()),
            }
            theirs, ours = _sides(conflict, path)
            upstreams.append(theirs._replace(paths=[*filter(None, map(take.upstream, names))]))
            forks.append(_Wanted([patch.path]) if patch else ours._replace(paths=names))
            entry = plan.origins.get(path) or old.ledger.ruling(path, shipped=True)
            reason = patch.title if patch else entry.rationale if entry else ""
            records.append({"path": path, "patch": patch and patch.name, "reason": reason})
            if conflict.commit:
                subject = old.repo.commit(conflict.commit).message.partition("\n")[0]
                picked = [{"commit": conflict.commit, "subject": subject}]
                records[-1] |= {"reason": subject, "fork_commits": picked}
                forks[-1] = _Wanted(())
    # A commit that only the old base has is taken back by the move.
    taken_back = [_Wanted(x.paths, x.removed, x.added) for x in upstreams]
    arriving = _commits(old.repo, [now, f"^{was}"], upstreams)
    leaving = _commits(old.repo, [was, f"^{now}"], taken_back)
    own = _commits(old.repo, [old.commit or "HEAD", f"^{old.base.commit}", f"^{new.commit}"], forks)
    for record, *found in zip(records, arriving, leaving, own, strict=True):
        record["upstream_commits"] = found[0] or found[1]
        record.setdefault("fork_commits", found[2])
    return records


def _sides(conflict: Conflict, path: str) -> tuple[_Wanted, _Wanted]:
    """Upstream's and the fork's."""
    preimage, repo = conflict.preimages[path], conflict.ours.tree.repo
    if not (preimage.has_lines and preimage.item):
        return _Wanted(()), _Wanted(())
    texts, regions = split_conflicts(repo.objects.read(preimage.item.oid))
    around = worded(split_bytes(b"".join(texts))).keys()
    upstream, base, fork = (worded(split_bytes(b"".join(x))) for x in zip(*regions, strict=True))
    found = []
    for side in (upstream, fork):
        added, removed = frozenset(side - base), frozenset(base - side)
        if (added | removed) - around:  # a line that stands elsewhere too would name bystanders
            added, removed = added.difference(around), removed.difference(around)
        found.append(_Wanted((), added, removed))
    return found[0], found[1]


def _commits(repo: Repository, revisions: list[str], wanted: list[_Wanted]) -> list[list[Record]]:
    """For each that is wanted, newest first. None where the clone lacks that history."""
    found = [list[Record]() for _ in wanted]
    lines = [(set(each.added), set(each.removed)) for each in wanted]
    for commit, file in _changes(repo, revisions, {path for each in wanted for path in each.paths}):
        record = {"commit": commit.oid, "subject": commit.message.partition("\n")[0]}
        for each, (added, removed), commits in zip(wanted, lines, found, strict=True):
            if any(path in each.paths for path in file.paths) and record not in commits[-1:]:
                commits += [record] if _touches(file, added, removed) else []
    return found


def _touches(file: FileDiff, added: set[bytes], removed: set[bytes]) -> bool:
    """Adds to `added` the lines that this replaced, which earlier commits wrote."""
    if not (added or removed):
        return True
    is_touched = False
    for hunk in file.hunks:
        old, new = (set(map(words, hunk.side(sign))) for sign in (b"-", b"+"))
        if added & (new - old) or removed & (old - new):
            is_touched = True
            added.update(worded(old - new - removed) if new <= added else ())
    return is_touched


def _changes(
    repo: Repository, revisions: list[str], paths: Collection[str]
) -> Iterator[tuple[Logged, FileDiff]]:
    if not paths:
        return
    flags = ("--no-merges", "--full-history", f"--max-count={MAX_COMMITS_READ}")
    diffs: Mapping[str, bytes] = {}
    commits: list[Logged] = []
    with suppress(ForkError):  # a conflict can be resolved without this
        listed = logged(repo, revisions, *flags, paths=paths)
        cuts = repo.shallow_commits()  # such a commit seems to write every line
        commits = [x for x in listed if x.oid not in cuts and not synced_name(x.message)]
        diffs = (
            commit_diffs(repo, [(each.oid,) for each in commits], paths, "-U0") if commits else {}
        )
    for commit in commits:
        with suppress(DiffError):
            yield from (
                (commit, file) for file in parse_diff(split_bytes(diffs.get(commit.oid, b"")))
            )


def add_conflicts(report: Report, records: Sequence[Record]) -> None:
    rows = [
        Row(
            each["path"],
            ": ".join(filter(None, [each["patch"], each["reason"]])),
            [*_named("upstream", each["upstream_commits"]), *_named("fork", each["fork_commits"])],
        )
        for each in records
    ]
    report.add_section("Conflicts, with the fork's reason and the commits behind them", rows, 50)
    report.data["conflicts"] = list(records)


def _named(side: str, commits: Sequence[Record]) -> Iterator[str]:
    for each in commits[:MAX_COMMITS_SHOWN]:
        yield f"{side}: {short(each['commit'])} {each['subject']}"
    if (hidden := len(commits) - MAX_COMMITS_SHOWN) > 0:
        yield f"{side}: and {count(hidden, 'older commit')}"
