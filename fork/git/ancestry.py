"""How commits relate. These never fetch, and they take a commit that is absent as unrelated."""

from collections.abc import Collection

from fork.git.merge_base import is_ancestor
from fork.git.process import Runner, lines
from fork.git.repository import Repository


class Ancestry:
    def __init__(self, source: Repository | Runner) -> None:
        self._git = (source if isinstance(source, Runner) else source.git).without_network()

    def times(self, commits: Collection[str]) -> dict[str, int]:
        """When each was committed, for those that are here."""
        words = self._list(commits, "--no-walk", "--timestamp")
        return dict(zip(words[1::2], map(int, words[::2]), strict=True))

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
