"""Questions about history."""

import re
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple

from fork.git.process import Runner, lines
from fork.git.repository import Repository, is_ancestor
from fork.git.trees import RAW_DIFF, Tree, parse_raw_change
from fork.paths import Changes, decode

_DAY = 86_400


class Logged(NamedTuple):
    oid: str
    time: int
    parents: list[str]
    message: str
    authored: str = ""  # the author's time, which a cherry-pick keeps


def commits(repo: Repository, *args: str) -> list[str]:
    """`args` are those of `git rev-list`."""
    return repo.git.text("rev-list", *args).split()


def logged(
    repo: Repository, revisions: Iterable[str], *flags: str, paths: Collection[str] = ()
) -> Iterator[Logged]:
    """Read as they are needed, so that a search can stop early."""
    args = ("rev-list", *flags, "--no-commit-header", "--format=%H %ct %at %P%n%B%x00", "--stdin")
    for record in repo.git.stream_records(*args, "--", *paths, stdin=lines(revisions)):
        facts, _, message = record.lstrip("\n").partition("\n")
        oid, seconds, authored, *parents = facts.split(" ")
        yield Logged(oid, int(seconds or 0), [*filter(None, parents)], message, authored)


def earlier_tips(repo: Repository, tip: str, most: int) -> list[str]:
    """Of the branches that are at this commit, by their reflogs, newest first."""
    branches = [name for name, oid in repo.refs("refs/heads/").items() if oid == tip]
    return commits(repo, "--walk-reflogs", f"-{most}", *branches, "--") if branches else []


def behind_and_ahead(repo: Repository, old: str, new: str) -> tuple[int, int]:
    behind, ahead = commits(repo, "--count", "--left-right", f"{old}...{new}")
    return int(behind), int(ahead)


def commits_starting(repo: Repository, prefix: str) -> list[str]:
    info = repo.objects.info(prefix)
    if info and info.kind == "commit" and info.oid.startswith(prefix) and len(prefix) >= 12:
        return [info.oid]
    candidates = repo.git.text("rev-parse", f"--disambiguate={prefix}").split()
    return [oid for oid in candidates if repo.find_commit(oid) == oid]


class Author(NamedTuple):
    name: str
    email: str
    date: str = ""  # as a mail gives it

    @property
    def address(self) -> str:
        name = self.name
        if re.search(r'[()\[\]:;@\\,"]', name):
            name = '"' + re.sub(r'["\\]', r"\\\g<0>", name) + '"'
        return f"{name} <{self.email}>"

    @property
    def git_date(self) -> str | None:
        with suppress(ValueError, OverflowError, IndexError):
            if parts := parsedate_tz(self.date):
                seconds, zone = mktime_tz(parts), (parts[9] or 0) // 60
                if 0 <= seconds < 1 << 32 and abs(zone) < 24 * 60:
                    hours, minutes = divmod(abs(zone), 60)
                    return f"@{seconds} {'-' if zone < 0 else '+'}{hours:02}{minutes:02}"
        return None


def authors_of_commits(repo: Repository, oids: Collection[str]) -> dict[str, Author]:
    flags = ("--no-walk", "--stdin", "--no-commit-header", "--format=%H%x00%an%x00%ae%x00%aD")
    listing = repo.git.text("rev-list", *flags, stdin=lines(oids)) if oids else ""
    rows = (line.split("\0") for line in listing.split("\n") if line)
    return {oid: Author(*facts) for oid, *facts in rows}


def committer_address(repo: Repository, oid: str) -> str:
    return repo.git.text("rev-list", "--no-walk", "--no-commit-header", "--format=%ce", oid)


def changes_by_commit(repo: Repository, oids: list[str], paths: Changes) -> dict[str, Changes]:
    """What each commit does to these paths, if anything."""
    args = ("diff-tree", "--stdin", *RAW_DIFF, "--", *paths)
    records = iter(repo.git.records(*args, stdin=lines(oids)))
    found: dict[str, Changes] = {}
    for record in records:
        if not record.startswith(":"):
            oid = record
        elif (path := next(records)) in paths:
            found.setdefault(oid, {})[path] = parse_raw_change(record)
    return found


def files_of_commits(repo: Repository, oids: Collection[str], most: int) -> dict[str, Changes]:
    """What each commit changes. Those that change more than `most` files are left out."""
    flags = ("--stdin", "--root", "--always", *RAW_DIFF)
    records = repo.git.stream_records("diff-tree", *flags, stdin=lines(oids))
    found: dict[str, Changes] = {}
    for record in records:
        if not record.startswith(":"):
            changes = found[record] = {}
            continue
        path = next(records)
        if len(changes) <= most:
            changes[path] = parse_raw_change(record)
    return {oid: changes for oid, changes in found.items() if len(changes) <= most}


def line_ages(tree: Tree, commit: str | None, path: str) -> dict[int, int]:
    """Days by line number, for the lines that are committed, and not cut off by a shallow clone."""
    flags = ("--line-porcelain", "-w", "--no-textconv", "--ignore-revs-file=")
    source = (commit,) if commit else ("--contents", "-")
    content = b"" if commit else tree.read(path) or b""
    blame = tree.repo.git.attempt("blame", *flags, *source, "--", path, stdin=content).stdout
    found = re.findall(r"(?ms)^([0-9a-f]{40,64}) \d+ (\d+).*?^author-time (\d+)$", decode(blame))
    cuts = tree.repo.shallow_commits()
    return {
        int(n): days_since(when) for oid, n, when in found if oid.strip("0") and oid not in cuts
    }


def file_ages(repo: Repository, commit: str, folder: str) -> dict[str, int | None]:
    """Days since each file in the folder was added, under whatever name."""
    flags = ("--format=%H %at", "--name-status", "-z", "-M", "--diff-filter=AR", "--root")
    order = ("--reverse", "--topo-order", "--no-follow")
    records = iter(repo.git.records("log", *flags, *order, commit, "--", folder))
    ages: dict[str, int | None] = {}
    cuts, oid, when = repo.shallow_commits(), "", ""
    for record in map(str.strip, records):
        if record == "A":
            ages[next(records)] = None if oid in cuts else days_since(when)
        elif record.startswith("R"):
            age = ages.get(next(records))
            ages[next(records)] = age
        else:
            oid, _, when = record.partition(" ")
    return ages


def days_since(since: str) -> int:
    return max(0, int(time.time()) - int(since or 0)) // _DAY


class Ancestry:
    def __init__(self, source: Repository | Runner) -> None:
        self._git = (source if isinstance(source, Runner) else source.git).without_network()
        self._times: dict[str, int] = {}

    def times(self, commits: Collection[str]) -> dict[str, int]:
        """When each was committed, for those that are here."""
        if self._times.keys() >= set(commits):  # most questions begin with this one
            return {commit: self._times[commit] for commit in commits}
        words = self._list(commits, "--no-walk", "--timestamp")
        found = dict(zip(words[1::2], map(int, words[::2]), strict=True))
        self._times |= found
        return found

    def reaches(self, tip: str, commit: str) -> bool:
        return is_ancestor(self._git, commit, tip)

    def any_reaches(self, tips: Collection[str], commit: str) -> bool:
        return bool(self.times([commit])) and not self._list(
            [commit, *(f"^{tip}" for tip in self.times(tips))], "-1"
        )

    def ancestors_among(self, commits: Collection[str], tip: str) -> set[str]:
        """Not the tip itself. A list of all of them, since a range trusts the commits' clocks."""
        here = self.times(commits).keys() - {tip}
        if len(here) <= 3:
            return {commit for commit in here if self.reaches(tip, commit)}
        return here.intersection(self._git.stream_records("rev-list", tip, end="\n"))

    def descendants_among(self, commits: Collection[str], start: str) -> set[str]:
        """Not the start itself."""
        here = self.times({*commits, start}).keys()
        if start not in here:
            return set()
        if len(others := here - {start}) <= 3:
            return {commit for commit in others if self.reaches(commit, start)}
        return others.intersection(self._list([*others, f"^{start}"], "--ancestry-path"))

    def is_cut_since(self, tips: Collection[str], start: str) -> bool:
        """Whether the past of these ends at a commit that is no older than the start."""
        since = f"--max-age={self.times([start]).get(start, 0)}"
        return bool(self._list([*tips, f"^{start}"], since, "--max-parents=0", "-1"))

    def latest_among(self, commits: Collection[str]) -> set[str]:
        """Those that are no ancestor of another."""
        here = self.times(commits).keys()
        return set(self._list([*here, *(f"^{commit}^@" for commit in here)])) & here

    def commits_since(self, tip: str, since: str) -> int:
        return int(self._list([tip, f"^{since}"], "--count")[0])

    def _list(self, revisions: Collection[str], *flags: str) -> list[str]:
        if not revisions:
            return []
        args = ("rev-list", "--missing=allow-any", "--ignore-missing", *flags, "--stdin")
        return self._git.text(*args, stdin=lines(revisions)).split()
