"""The refs by which a forge lists its pull requests. They are the best witness of what one is."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from fork.core.upstream import Upstream
from fork.git import network
from fork.git.network import Unreachable
from fork.git.repository import Repository

PULLS = "refs/pull/"
_FOLDERS = (PULLS, "refs/merge-requests/")  # GitLab prunes its own, so their absence says nothing


class PullRefs:
    """None at all."""

    is_out_of_reach = False

    def head(self, number: str) -> str | None:
        return None

    def lacks(self, number: str) -> bool:
        """Only a later request shows that the listing is not just older than this one."""
        return self.head(number) is None and self._highest > int(number)

    def _names(self) -> Iterable[str]:
        return ()

    @cached_property
    def _highest(self) -> int:
        numbers = (re.match(rf"{PULLS}(\d{{1,10}})/", name) for name in self._names())
        return max((int(found[1]) for found in numbers if found), default=0)


class ClonedPullRefs(PullRefs):
    """As `git clone --mirror` brings them."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo

    def head(self, number: str) -> str | None:
        found = (self._repo.find_commit(f"{folder}{number}/head") for folder in _FOLDERS)
        return next(filter(None, found), None)

    def _names(self) -> Iterable[str]:
        return self._repo.refs(PULLS)


class UpstreamsPullRefs(PullRefs):
    def __init__(self, upstream: Upstream) -> None:
        self._upstream, self._heads = upstream, dict[str, str]()
        self.is_out_of_reach = True  # until it has answered

    def fetch(self, numbers: Iterable[str]) -> None:
        # As patterns, so that git does not fail for one that is absent.
        wanted = [f"{folder}{number}/h*" for number in numbers for folder in _FOLDERS]
        self._heads = self._upstream.fetch_pull_heads(wanted) if wanted else self._heads
        self.is_out_of_reach = self._upstream.repo.offline

    def head(self, number: str) -> str | None:
        found = (self._heads.get(f"{folder}{number}/head") for folder in _FOLDERS)
        return next(filter(None, found), None)

    def _names(self) -> Iterable[str]:
        with suppress(Unreachable):
            return network.list_matching(self._upstream.repo, self._upstream.url, f"{PULLS}*/head")
        return ()
