"""The trailers of a sync's commit, and what else a forge reads in a commit's message."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fork.wording import printable

# These record decisions, which a review reads back.
WAIVED, OWN_DECISION, DROPPED_PATCH = "Waived", "Own-Decision", "Dropped-Patch"
DROPPED_COMMIT = "Dropped-Commit"
# The commit that a sync started from; and where it rebased, its own parent.
FORK_PARENT, FORK_STACK = "Fork-Parent", "Fork-Stack"

_CLOSING = re.compile(
    r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)\b[:\s]*"
    r"(?:gh-|(?P<named>[\w.-]+/[\w.-]+)?[#!]"
    r"|https?://\S+?/(?P<linked>[^/\s]+/[^/\s]+)/(?:issues|pulls?)/)"
    r"(?P<number>[0-9]{1,9})\b"
)
_SKIP_CI = re.compile(r"(?i)\[((?:skip|no) (?:ci|actions)|(?:ci|actions) skip)\]")


class Trailer(NamedTuple):
    key: str
    value: str

    def __str__(self) -> str:
        """Programs read the value back, so it is changed only if a forge would act on it."""
        is_ref = not re.search(r"[\s:\[]", self.value)  # no forge reads one word as an order
        is_command = not is_ref and (_CLOSING.search(self.value) or _SKIP_CI.search(self.value))
        return (
            f"{self.key}: {without_commands(self.value) if is_command else printable(self.value)}"
        )


def synced_name(message: str) -> str | None:
    """The `Base.name` that a sync commit's trailers give."""
    # Backports have an Upstream-Commit too.
    commit = trailer(message, "Fork-Tree") and trailer(message, "Upstream-Commit")
    return trailer(message, "Upstream-Tag") or (commit[:12] if commit else None)


def started_from(message: str, parents: Sequence[str]) -> str | None:
    """What a sync's commit replaced as the branch's tip. None if it was moved to another parent."""
    start = trailer(message, FORK_PARENT)
    return start if parents and parents[0] == (trailer(message, FORK_STACK) or start) else None


def trailer(message: str, name: str) -> str | None:
    return next(reversed(trailers(message, name)), None)


def trailers(message: str, name: str) -> list[str]:
    lines = (line.partition(": ") for line in message.split("\n"))
    return [value.strip() for key, _, value in lines if key == name]


def closed_by(message: str, repository: str) -> set[int]:
    """The issues that it closes on reaching the default branch of `repository`, an OWNER/NAME."""
    return {
        int(found["number"])
        for found in _CLOSING.finditer(message)
        if (found["named"] or found["linked"] or repository).lower() == repository.lower()
    }


def without_commands(text: str) -> str:
    """For words from elsewhere. Upstream's "Fixes #12" would close the fork's own issue, and its
    "[skip ci]" would skip the fork's check."""
    text = re.sub(r"(?i)https?://(\S+?)/(issue|pull)s?/(?=[0-9])", r"\1 \2 ", printable(text))
    text = re.sub(r"(?i)(?<![\w/.-])gh-(?=[0-9]+\b(?![/-]|\.\w))", "issue ", text)
    text = re.sub(r"(?<![^\s(\[:])!(?=[0-9]+\b)", "PR ", text)  # Gitea's form
    text = re.sub(
        r"(?i)(/[\w.-]+|\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?))#(?=[0-9])", r"\1 #", text
    )
    return _SKIP_CI.sub(r"(\1)", re.sub(r"(?<!\w)#(?=[0-9])", "PR ", text))
