"""Finds the commits by which a change reached a revision."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from fork.criteria.history import messages
from fork.criteria.history.changed_lines import (
    CONTEXT_LINES,
    ChangedLines,
    Texts,
    changed_lines,
    presence,
)
from fork.criteria.history.messages import Walk
from fork.git import network
from fork.git.diffs import patch_ids
from fork.git.log import Logged, logged
from fork.git.network import Unreachable
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.upstream.protocol import Upstream
from fork.wording import short

# Shares of the change's lines that another commit must have.
WORTH_A_LOOK = 0.5
WITH_A_TRAILER = 0.6
WITH_A_NAME = 0.8

# Numbers grow with time. After this many lower ones in a row, the search has passed the day
# on which the request was opened.
LOWER_IN_A_ROW = 500
MAX_COMMITS = 250  # of one request
SAME_REQUEST = 0.5  # the share of a request's lines that its squash has, whatever else changed
PULLS = "refs/pull/"
_FOLDERS = (PULLS, "refs/merge-requests/")  # GitLab prunes its own, so their absence says nothing


class Claim(NamedTuple):
    """What a commit's message says of the change."""

    words: str = ""
    is_trailer: bool = False


class Landing(NamedTuple):
    oid: str
    how: str
    is_certain: bool = True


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


def other_landings(walk: Walk, oid: str, change: ChangedLines, parts: int) -> Iterator[Landing]:
    """Commits other than the change itself that carry it: the likely ones first, newest first.

    `parts` counts the commits that it brings in, if it is a merge."""
    before = walk.ancestors(oid)
    steps = [
        (other, *logged.parents[:1])
        for other, logged in reversed(walk.commits.items())
        if other in walk.in_revision and other not in before and other not in walk.cuts
    ]
    claims = {step[0]: claim for step in steps if (claim := _claim(walk, step[0], oid, parts))}
    # In whole, since a backport may find the code under another path.
    claimed = [step for step in steps if step[0] in claims], (), CONTEXT_LINES
    silent = [s for s in steps if s[0] not in claims and len(walk.commits[s[0]].parents) < 2]
    for chosen, paths, context in (claimed, (silent if change.paths else [], change.paths, 0)):
        for other, theirs in changed_lines(walk.repo, chosen, paths, context).items():
            if landing := _weigh(walk, oid, change, other, theirs, claims.get(other, Claim())):
                yield landing


def _weigh(
    walk: Walk, oid: str, change: ChangedLines, other: str, theirs: ChangedLines, claim: Claim
) -> Landing | None:
    share = change.share_in(theirs)
    is_revert = messages.speaks_of_undoing(walk.commits[other].message)
    if claim.words and not change.texts and not is_revert:  # it changes only blank lines
        stands = presence(change, Tree.of(walk.repo, oid), Tree.of(walk.repo, other))
        return Landing(other, claim.words, stands.is_intact)
    if share < WORTH_A_LOOK and (is_revert or not claim.is_trailer):
        return None
    stands = presence(change.essence, Tree.of(walk.repo, oid), Tree.of(walk.repo, other))
    if not change.net and stands.undone:
        return None  # it moves the same lines, but back
    if not claim.is_trailer and (merge := _picked_merge(walk, other, oid)):
        claim = Claim(f"its cherry-pick trailer names {short(merge)}, the merge of it", True)
    left_out = change.left_out_of(theirs, Tree.of(walk.repo, oid), Tree.of(walk.repo, other))
    is_throughout = not (left_out or stands.undone)
    is_elsewhere = bool(change.surroundings) and change.surroundings.isdisjoint(theirs.surroundings)
    # On another branch, the lines that it replaces may have been others.
    if (
        claim.is_trailer
        and is_throughout
        and change.share_in(theirs, added_only=True) >= WITH_A_TRAILER
    ):
        return Landing(other, claim.words)
    if not claim.words and share == 1 and (same := _same_content(walk, oid, other, change)):
        return Landing(other, same)
    how = ", and ".join(filter(None, [claim.words, f"it has {share:.0%} of the changed lines"]))
    how += f", but not its change to {left_out}" if left_out else ""
    is_named = bool(claim.words) and share >= WITH_A_NAME
    return Landing(other, how, is_named and is_throughout and not is_elsewhere)


def _claim(walk: Walk, other: str, oid: str, parts: int) -> Claim | None:
    message, theirs = walk.commits[oid].message, walk.commits[other].message
    origins, picks = messages.picked_from(message), messages.picked_from(theirs)
    if any(oid.startswith(pick) for pick in picks):
        return Claim(f"its cherry-pick trailer names {short(oid)}", True)
    if any(other.startswith(origin) for origin in origins):
        return Claim(f"the cherry-pick trailer of {short(oid)} names it", True)
    if shared := set(picks) & set(origins):
        return Claim(f"both are cherry-picks of {short(min(shared))}", True)
    number = messages.own_number(message)
    if number and number in theirs and number in messages.numbers(theirs):
        return Claim(f"it names the same pull request, {number}")
    if parts > 1 or len(walk.commits[other].parents) > 1:
        return None  # a request often has the title of just one of its commits
    title, their_title = messages.title(message), messages.title(theirs)
    if title and title == their_title:
        return Claim("it has the same title")
    if len(title) >= messages.MIN_TITLE and their_title.startswith(title + " "):
        return Claim("its title begins with the same words")
    return None


def _picked_merge(walk: Walk, other: str, oid: str) -> str | None:
    repo = walk.repo
    for pick in messages.picked_from(walk.commits[other].message):
        merge = repo.find_commit(pick)
        parents = repo.commit(merge).parents if merge else ()
        if (
            merge
            and len(parents) > 1
            and repo.is_ancestor(oid, merge)
            and not repo.is_ancestor(oid, parents[0])
        ):
            return merge
    return None


def _same_content(walk: Walk, oid: str, other: str, change: ChangedLines) -> str | None:
    """Equal lines are not enough: they must stand in the same surroundings."""
    repo = walk.repo
    ids = patch_ids(repo, [(c, *walk.commits[c].parents[:1]) for c in (oid, other)])
    stands = presence(change, Tree.of(repo, oid), Tree.of(repo, other))
    if oid in ids and ids[oid] == ids.get(other) and not stands.undone:
        return "it has the same patch-id"
    return "it makes the same edits in the same places" if stands.is_intact else None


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

    def fetch(self, numbers: Iterable[str], *, with_merges: bool = False) -> None:
        # As patterns, so that git does not fail for one that is absent.
        wanted = [
            f"{folder}{number}/{'h' * (not with_merges)}*"
            for number in numbers
            for folder in _FOLDERS
        ]
        self._heads = self._upstream.history.fetch_pull_heads(wanted) if wanted else self._heads
        self.is_out_of_reach = self._upstream.repo.offline

    def head(self, number: str) -> str | None:
        return self._named(f"{number}/head")

    def trial_merge(self, number: str) -> str | None:
        return self._named(f"{number}/merge")

    def _named(self, name: str) -> str | None:
        return next(filter(None, (self._heads.get(folder + name) for folder in _FOLDERS)), None)

    def _names(self) -> Iterable[str]:
        with suppress(Unreachable):
            return network.list_matching(self._upstream.repo, self._upstream.url, f"{PULLS}*/head")
        return ()
