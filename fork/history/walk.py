"""One walk of a revision's history, which every question about that revision shares."""

from collections.abc import Sequence
from functools import cached_property

from fork.git.log import Logged, logged
from fork.git.repository import Repository
from fork.history import messages


class Walk:
    """The commits of `tips` and `revision`, oldest first, down to what they all have in common."""

    def __init__(self, repo: Repository, revision: str, tips: Sequence[str]) -> None:
        self.repo, self.revision = repo, revision
        floor = _floor(repo, revision, tips)
        wanted = (revision, *tips, *(f"^{oid}" for oid in floor))
        self.commits = {
            each.oid: each for each in logged(repo, wanted, "--topo-order", "--reverse")
        }
        self.in_revision = self.ancestors(revision)
        self.cuts = repo.shallow_commits() & self.commits.keys()

    def ancestors(self, oid: str) -> set[str]:
        """With the commit itself."""
        found, pending = set(), [oid]
        while pending:
            oid = pending.pop()
            if oid not in found and oid in self.commits:
                found.add(oid)
                pending += self.commits[oid].parents
        return found

    @cached_property
    def undoing(self) -> set[str]:
        """The commits whose messages speak of a revert."""
        return {x.oid for x in self.commits.values() if messages.speaks_of_undoing(x.message)}

    def merge_that_brought(self, steps: list[tuple[str, str]]) -> list[Logged]:
        """Among the steps after a commit, the merge of its pull request, if it has one."""
        for later, parent in steps:
            merge = self.commits[later]
            if parent != merge.parents[0] and messages.is_a_requests_merge(merge.message):
                return [merge]
        return []

    def after(self, start: str) -> list[tuple[str, str]]:
        """The commits that lead from `start` to the revision, each with the parent to diff against.

        A merge is among them only where it joins a line without `start`, whose version it may
        have chosen. Other merges repeat what their parents did.
        """
        reached, steps = {start}, []
        for oid, _, parents, *_ in self.commits.values():
            if not reached.isdisjoint(parents) and oid in self.in_revision:
                reached.add(oid)
                if len(parents) == 1 or not reached.issuperset(parents):
                    steps.append((oid, next(parent for parent in parents if parent in reached)))
        return steps


def _floor(repo: Repository, revision: str, tips: Sequence[str]) -> Sequence[str]:
    common = tips[0] if len(tips) == 1 else repo.merge_base(revision, *tips)
    if not common or common in repo.shallow_commits():
        return ()
    return repo.commit(common).parents
