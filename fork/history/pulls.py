"""Finds the commits by which a pull request was merged."""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

from fork.git.log import Logged, logged
from fork.git.repository import Repository
from fork.history import messages
from fork.history.changed_lines import Texts, changed_lines
from fork.history.pull_refs import PullRefs

# Numbers grow with time. After this many lower ones in a row, the search has passed the day
# on which the request was opened.
LOWER_IN_A_ROW = 500
MAX_COMMITS = 250  # of one request
SAME_REQUEST = 0.5  # the share of a request's lines that its squash has, whatever else changed


class Pull(NamedTuple):
    commits: list[str]  # all must be in effect
    how: str = ""  # where no message bears its number
    doubt: str = ""  # why they may not be the request, or not all of it
    is_quoted: bool = False  # its number stands in another request's title, as in a backport's


class PullSearch:
    def __init__(
        self, repo: Repository, tips: Iterable[str], numbers: Collection[str], refs: PullRefs
    ) -> None:
        self._repo, self._tips, self._refs = repo, set(tips), refs
        self._claims: dict[str, list[Logged]] = {number: [] for number in numbers}
        self._quoted, self._seen = set[str](), list[Logged]()
        lowest, lower = min(map(int, numbers)), 0
        for commit in logged(repo, self._tips):
            self._seen.append(commit)
            if (own := messages.own_number(message := commit.message)) is None:
                continue
            if own in self._claims:
                self._claims[own].append(commit)
            elif ") (#" in message and not messages.is_titled_a_revert(message):
                self._quoted |= {n for n in numbers if f"(#{n}) (#" in messages.subject(message)}
            lower = lower + 1 if int(own) < lowest else 0
            if lower == LOWER_IN_A_ROW:
                break
        self.is_cut_off = not repo.shallow_commits().isdisjoint(each.oid for each in self._seen)

    def pull(self, number: str) -> Pull:
        claims, head = _parts(self._claims[number]), self._refs.head(number)
        if head and (confirmed := [each for each in claims if self._is_merge_of(each, head)]):
            return Pull([each.oid for each in confirmed] + self._left_beside(confirmed, head))
        if head and (by_its_commits := self._by_its_head(head)).commits:
            return by_its_commits
        merges = [each for each in claims if messages.is_a_requests_merge(each.message)]
        doubt = "" if merges or not claims else self._doubt(number, claims[0])
        return Pull([each.oid for each in claims], "", doubt, number in self._quoted)

    def _is_merge_of(self, claim: Logged, head: str) -> bool:
        if head in (claim.oid, *claim.parents[1:]):
            return True
        start = claim.parents and self._repo.merge_base(head, claim.parents[0])
        if not start or start == head:
            return False
        found = changed_lines(self._repo, [(head, start), (claim.oid, claim.parents[0])])
        if len(found) < 2:
            return False
        proposed, merged = found[head], found[claim.oid]
        return max(proposed.share_in(merged), merged.share_in(proposed)) >= SAME_REQUEST

    def _left_beside(self, claims: list[Logged], head: str) -> list[str]:
        """The request's commits with lines that its squash lacks: they must land by themselves."""
        if any(head in (claim.oid, *claim.parents[1:]) for claim in claims):
            return []
        start = self._repo.merge_base(head, claims[-1].parents[0]) or head
        found = changed_lines(self._repo, [(head, start), *((x.oid, x.parents[0]) for x in claims)])
        lacking = found.pop(head).essence.texts - sum((x.texts for x in found.values()), Texts())
        if not lacking:
            return []
        own = logged(self._repo, [head, f"^{start}"], "--no-merges", f"-{MAX_COMMITS}")
        changes = changed_lines(self._repo, [(each.oid, *each.parents) for each in own])
        return [oid for oid, change in changes.items() if change.texts & lacking]

    def _by_its_head(self, head: str) -> Pull:
        how = "as the forge lists it"
        if merges := [each.oid for each in self._seen if head in each.parents[1:]]:
            return Pull(merges[-1:], how)
        others = (f"^{tip}" for tip in self._tips - {head})
        own = [*logged(self._repo, [head, *others], "--no-merges", f"-{MAX_COMMITS + 1}")]
        if 0 < len(own) <= MAX_COMMITS:
            return Pull([each.oid for each in reversed(own)], how)
        return Pull([head], how, "nothing shows which commits before it are the request's too")

    def _doubt(self, number: str, claim: Logged) -> str:
        """A subject may just as well end in the number of an issue."""
        if self._refs.is_out_of_reach:
            return f"the forge could not be asked whether {number} is a pull request or an issue"
        if self._refs.lacks(number):
            return f"the forge lists no pull request {number}, so that may be an issue's number"
        if other := self._bringing_request(claim.oid):
            return f"pull request {other} brought it in, so {number} may be an issue's number"
        return ""

    def _bringing_request(self, oid: str) -> str | None:
        reached, pending = {oid}, [oid]
        while pending:
            fresh = [x.oid for x in self._children.get(pending.pop(), ()) if x.oid not in reached]
            reached.update(fresh)
            pending += fresh
        for merge in reversed(self._seen):
            is_joining = (
                merge.oid in reached and merge.oid != oid and merge.parents[0] not in reached
            )
            if is_joining and messages.is_a_requests_merge(merge.message):
                return messages.own_number(merge.message)
        return None

    @cached_property
    def _children(self) -> dict[str, list[Logged]]:
        children: dict[str, list[Logged]] = {}
        for commit in self._seen:
            for parent in commit.parents:
                children.setdefault(parent, []).append(commit)
        return children


def commits_of_merge(repo: Repository, oid: str) -> list[Logged]:
    """Those that it brings in, oldest first."""
    first, *others = repo.commit(oid).parents or [""]
    if not others or oid in repo.shallow_commits():
        return []
    return [*logged(repo, [*others, f"^{first}"], "--no-merges", f"-{MAX_COMMITS + 1}")][::-1]


def _parts(claims: list[Logged]) -> list[Logged]:
    # "Revert the fix (#12)" ends in the number of what it reverts, unless nothing else has it.
    claims = [c for c in claims if not messages.is_titled_a_revert(c.message)] or claims
    # Later commits with the same title are backports of the first.
    newest_first = sorted(claims, key=lambda claim: -claim.time)
    first = {messages.title(claim.message): claim.time for claim in newest_first}
    return [claim for claim in claims if claim.time == first[messages.title(claim.message)]]
