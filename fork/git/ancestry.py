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

    def commits_since(self, tip: str, since: str) -> int:
        return int(self._list([tip, f"^{since}"], "--count")[0])

    def _list(self, revisions: Collection[str], *flags: str) -> list[str]:
        if not revisions:
            return []
        args = ("rev-list", "--missing=allow-any", "--ignore-missing", *flags, "--stdin")
        return self._git.text(*args, stdin=lines(revisions)).split()
