"""What a commit's message claims. A claim is only a lead: changed lines confirm it."""

import re
from collections.abc import Sequence
from functools import cache, cached_property

from fork.git.log import Logged, logged
from fork.git.repository import Repository

_MERGE_NUMBER = re.compile(
    r"(?:Merge pull request #|Merge pull request '.*' \(#|Auto merge of #|Merge #)(\d{1,10})\b"
)
_SQUASH_NUMBER = re.compile(r"\([#!](\d{1,10})\)\.?$")
_LEADS_TO_A_MENTION = tuple(
    f" {word}" for word in ("see", "of", "to", "for", "from", "in", "after", "by")
)
_GITLAB_NUMBER = re.compile(r"^See merge request \S*!(\d{1,10})$", re.MULTILINE)
_NUMBER = re.compile(r"(?:[#!]|/pull/|\bPR ?|\bGH-)(\d{1,10})\b", re.IGNORECASE)
_PICKED = re.compile(r"cherry[ -]picked from (?:commit )?([0-9a-f]{7,64})", re.IGNORECASE)
_HEX = re.compile(r"\b[0-9a-f]{7,64}\b")
_UNDOING = re.compile(
    r"\b(?:revert|undo|roll(?:ed|s|ing)?[ -]?back|back(?:ed|s|ing)?[ -]?out)", re.IGNORECASE
)
_REVERTED = re.compile(r"reverts commit ([0-9a-f]{7,64})")
_IN_PART = re.compile(r"(?i)\b(?:part|parts|partial|partially|partly|some|half|except)\b")
_SECURITY = re.compile(r"(?i)\b(?:CVE-\d|GHSA-|security\b|vulnerab)")
_FAULT = re.compile(r"(?i)fix|bug|crash|panic|leak|\brace\b|deadlock|corrupt|overflow|regress")
_DECORATION = re.compile(
    r"\[[^\]]{0,60}\]|\([#!]\d+\)|^\W*(?:re-?land|re-?apply|backport|cherry-pick)\b", re.I
)

MIN_TITLE = 12  # a shorter one, such as "fix typo", names no particular change


def subject(message: str) -> str:
    return message.partition("\n")[0].strip()


def own_number(message: str) -> str | None:
    """The pull request that this commit is the squash or the merge of."""
    first = subject(message)
    if found := _MERGE_NUMBER.match(first):
        return found[1]
    if found := _SQUASH_NUMBER.search(first):
        return None if first[: found.start()].rstrip().endswith(_LEADS_TO_A_MENTION) else found[1]
    found = _GITLAB_NUMBER.search(message) if "See merge request" in message else None
    return found[1] if found else None


def is_a_requests_merge(message: str) -> bool:
    """Its number is a pull request's for certain."""
    return bool(_MERGE_NUMBER.match(message) or _GITLAB_NUMBER.search(message))


def numbers(message: str) -> set[str]:
    return set(_NUMBER.findall(message))


@cache
def picked_from(message: str) -> list[str]:
    return _PICKED.findall(message) if "icked from" in message else []


@cache
def title(message: str) -> str:
    """The subject's words, without tags, numbers and punctuation. Of a merge, its request's."""
    first, _, body = message.partition("\n")
    is_titled_below = first.startswith("Merge pull request #") and body.strip()
    return _words(_DECORATION.sub(" ", subject(body.lstrip() if is_titled_below else first)))


def urgency(message: str) -> int:
    """2 if it speaks of security, 1 if its subject names a fault, and otherwise 0."""
    return 2 if _SECURITY.search(message) else int(bool(_FAULT.search(subject(message))))


def speaks_of_undoing(message: str) -> bool:
    # The plain test first: this one runs on every message of a long history.
    lowered = message.lower()
    is_likely = "revert" in lowered or "undo" in lowered or "back" in lowered
    return is_likely and _UNDOING.search(message) is not None


def reverts_wholly(message: str, oid: str, other_message: str) -> bool:
    """As `git revert` words it, or in its title, and with no word of a part."""
    is_by_id = any(oid.startswith(word) for word in _REVERTED.findall(message))
    quoted, theirs = _UNDOING.sub("", title(message), 1).strip(), title(other_message)
    is_by_title = is_titled_a_revert(message) and len(theirs) >= MIN_TITLE and quoted == theirs
    return (is_by_id or is_by_title) and not _IN_PART.search(
        message.replace(subject(other_message), "")
    )


def reverted(message: str) -> list[str]:
    """The ids and the title of what it says that it reverts."""
    titles = [_UNDOING.sub("", title(message), 1).strip()] if is_titled_a_revert(message) else []
    return [*_REVERTED.findall(message), *titles]


def is_titled_a_revert(message: str) -> bool:
    return _UNDOING.search(subject(message)) is not None


def refers_to(message: str, oid: str, other_message: str) -> bool:
    """Whether a message names another commit: by id, number, title or truncated title."""
    if any(oid.startswith(word) for word in _HEX.findall(message)):
        return True
    if own_number(other_message) in numbers(message):
        return True
    theirs, ours = title(other_message), title(message)
    quoted = _UNDOING.sub("", ours).strip()
    return len(theirs) >= MIN_TITLE and (
        theirs in ours or (len(quoted) >= MIN_TITLE and theirs.startswith(quoted))
    )


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))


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
        return {x.oid for x in self.commits.values() if speaks_of_undoing(x.message)}

    def merge_that_brought(self, steps: list[tuple[str, str]]) -> list[Logged]:
        """Among the steps after a commit, the merge of its pull request, if it has one."""
        for later, parent in steps:
            merge = self.commits[later]
            if parent != merge.parents[0] and is_a_requests_merge(merge.message):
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
