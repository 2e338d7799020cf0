"""Finds the commits that are the squash or the merge of a pull request."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from fork.git.log import Logged, logged
from fork.git.repository import Repository
from fork.history import messages

# Numbers grow with time. After this many lower ones in a row, the search has passed the day
# on which the request was opened.
LOWER_IN_A_ROW = 500


class Search(NamedTuple):
    commits: dict[str, list[str]]  # by number: the first commit of each title that bears it
    quoted: set[str]  # numbers that stand in another request's title, as in a backport's
    is_cut_off: bool


def find_pulls(repo: Repository, tips: Iterable[str], numbers: Collection[str]) -> Search:
    claims: dict[str, list[Logged]] = {number: [] for number in numbers}
    quoted, cuts, is_cut_off = set(), repo.shallow_commits(), False
    lowest, lower = min(map(int, numbers)), 0
    for commit in logged(repo, tips):
        is_cut_off, message = is_cut_off or commit.oid in cuts, commit.message
        if (own := messages.own_number(message)) is None:
            continue
        if own in claims:
            claims[own].append(commit)
        elif ") (#" in message and not messages.is_titled_a_revert(message):
            quoted |= {n for n in numbers if f"(#{n}) (#" in messages.subject(message)}
        lower = lower + 1 if int(own) < lowest else 0
        if lower == LOWER_IN_A_ROW:
            break
    return Search({number: _parts(found) for number, found in claims.items()}, quoted, is_cut_off)


def _parts(claims: list[Logged]) -> list[str]:
    # "Revert the fix (#12)" ends in the number of what it reverts, unless nothing else has it.
    claims = [c for c in claims if not messages.is_titled_a_revert(c.message)] or claims
    # Later commits with the same title are backports of the first.
    newest_first = sorted(claims, key=lambda claim: -claim.time)
    first = {messages.title(claim.message): claim.time for claim in newest_first}
    return [claim.oid for claim in claims if claim.time == first[messages.title(claim.message)]]
