"""Finds the commits that are the squash or the merge of a pull request."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from fork.git.repository import Repository
from fork.history import messages
from fork.model.paths import encode

# Numbers grow with time. After this many lower ones in a row, the search has passed the day
# on which the request was opened.
LOWER_IN_A_ROW = 500


class Search(NamedTuple):
    commits: dict[str, list[str]]  # by number: one commit for each title that bears it
    quoted: set[str]  # numbers that stand in another request's title, as in a backport's
    is_cut_off: bool


def find_pulls(repo: Repository, tips: Iterable[str], numbers: Collection[str]) -> Search:
    claims: dict[str, list[tuple[str, str]]] = {number: [] for number in numbers}
    quoted, cuts, is_cut_off = set(), repo.shallow_commits(), False
    lowest, lower = min(map(int, numbers)), 0
    flags = ("--no-commit-header", "--format=%H %B%x00", "--stdin")
    for record in repo.git.stream_records("rev-list", *flags, stdin=encode("\n".join(tips) + "\n")):
        oid, _, message = record.lstrip("\n").partition(" ")
        is_cut_off |= oid in cuts
        if (own := messages.own_number(message)) is None:
            continue
        if own in claims:
            claims[own].append((oid, message))
        elif ") (#" in message and not messages.is_titled_a_revert(message):
            quoted |= {n for n in numbers if f"(#{n}) (#" in messages.subject(message)}
        lower = lower + 1 if int(own) < lowest else 0
        if lower == LOWER_IN_A_ROW:
            break
    return Search({number: _parts(found) for number, found in claims.items()}, quoted, is_cut_off)


def _parts(claims: list[tuple[str, str]]) -> list[str]:
    # "Revert the fix (#12)" ends in the number of what it reverts, unless nothing else has it.
    claims = [claim for claim in claims if not messages.is_titled_a_revert(claim[1])] or claims
    oldest_of_each_title = {messages.title(message): oid for oid, message in claims}
    return list(oldest_of_each_title.values())
