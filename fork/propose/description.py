"""The tool's part of a pull request's or an issue's text. What people write around it stays."""

import hashlib
import re
from typing import NamedTuple

from fork.model.paths import encode
from fork.model.wording import GITHUB_LIMIT

SMALLEST_PART = 1000

_PART = re.compile(
    r"(?ms)^<!-- fork propose (?P<key>\w+) (?P<topic>\w+) -->\r?\n"
    r"(?:(?!^<!-- fork propose ).)*?^<!-- fork: end -->"
)
_OWN_TITLE = re.compile(
    r"Sync (?:\S+ )?with upstream \S+(?: \(\w+\))?"
    r"|The (?:sync to \S+|branch) (?:is refused|waits for approval|cannot be pushed) \(\S+\)"
)

SETTLED = "settled"  # the topic of what the tool closed itself


class Mark(NamedTuple):
    key: str  # of the branch and its base
    topic: str  # what it proposes, or reports


def digest(*words: str) -> str:
    return hashlib.sha256(encode("\0".join(words))).hexdigest()[:16]


def mark_in(body: str) -> Mark | None:
    found = _PART.search(body)
    return Mark(found["key"], found["topic"]) if found else None


def room_in(body: str) -> int:
    """For the tool's text, in bytes."""
    return max(GITHUB_LIMIT - 1000 - len(encode("".join(_around(body)))), SMALLEST_PART)


def with_part(body: str, mark: Mark, text: str) -> str:
    above, below = _around(body)
    opening = f"<!-- fork propose {mark.key} {mark.topic} -->"
    return f"{above}{opening}\n\n{text}\n<!-- fork: end -->{below}"


def with_subject(title: str, subject: str) -> str:
    """A person's prefix stays, and so does a title that is wholly theirs."""
    return _OWN_TITLE.sub(lambda _: subject, title, count=1)


def is_same_text(one: str, other: str) -> bool:
    """A forge's editor changes the line ends."""
    return one.replace("\r\n", "\n").strip() == other.replace("\r\n", "\n").strip()


def _around(body: str) -> tuple[str, str]:
    if found := _PART.search(body):
        return body[: found.start()], body[found.end() :]
    return f"{body.rstrip()}\n\n" if body.strip() else "", ""
