"""One walk of a revision's history, which every question about that revision shares."""

from collections.abc import Sequence
from typing import NamedTuple

from fork.git.repository import Repository
from fork.model.paths import encode


class Logged(NamedTuple):
    parents: list[str]
    message: str


class Walk:
    """The commits of `tips` and `revision`, oldest first, down to what they all have in common."""

    def __init__(self, repo: Repository, revision: str, tips: Sequence[str]) -> None:
        self.repo, self.revision = repo, revision
        floor = _floor(repo, revision, tips)
        wanted = encode(
            "".join(f"{name}\n" for name in (revision, *tips, *(f"^{oid}" for oid in floor)))
        )
        flags = (
            "--topo-order",
            "--reverse",
            "--no-commit-header",
            "--format=%H %P%n%B%x00",
            "--stdin",
        )
        self.commits: dict[str, Logged] = {}
        for record in repo.git.records("rev-list", *flags, stdin=wanted):
            ids, _, message = record.lstrip("\n").partition("\n")
            oid, *parents = ids.split()
            self.commits[oid] = Logged(parents, message)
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

    def after(self, start: str) -> list[tuple[str, str]]:
        """The commits that lead from `start` to the revision, each with the parent to diff against.

        A merge is among them only where it joins a line without `start`, whose version it may
        have chosen. Other merges repeat what their parents did.
        """
        reached, steps = {start}, []
        for oid, (parents, _) in self.commits.items():
            if not reached.isdisjoint(parents) and oid in self.in_revision:
                reached.add(oid)
                if len(parents) == 1 or not reached.issuperset(parents):
                    steps.append((oid, next(parent for parent in parents if parent in reached)))
        return steps


def _floor(repo: Repository, revision: str, tips: Sequence[str]) -> Sequence[str]:
    if len(tips) == 1:
        common = tips[0]
    else:
        common = (
            repo.git.attempt("merge-base", "--octopus", revision, *tips).stdout.decode().strip()
        )
    if not common or common in repo.shallow_commits():
        return ()
    return repo.commit(common).parents
