"""The tool's part of a pull request's or an issue's text. What people write around it stays."""

import re
from contextlib import suppress
from typing import Literal, NamedTuple

from fork.bot.forge import Forge, Issue, NoIssues
from fork.git.log import logged
from fork.git.repository import Repository
from fork.paths import encode
from fork.trailers import closed_by
from fork.wording import GITHUB_LIMIT

SMALLEST_PART = 1000

_PART = re.compile(
    r"(?ms)^<!-- fork propose (?P<key>\w+) (?P<topic>\w+) -->\r?\n"
    r"(?:(?!^<!-- fork propose ).)*?^<!-- fork: end -->"
)
_OWN_TITLE = re.compile(
    r"Sync (?:\S+ )?with upstream \S+(?: \(\w+\))?"
    r"|The (?:sync to \S+|branch) "
    r"(?:is refused|waits for approval|is ready|cannot be pushed) \(\S+\)"
)

SETTLED = "settled"  # the topic of what the tool closed itself

# declined: a person closed it, and there is no news.
Fate = Literal["opened", "updated", "current", "closed", "declined"]
_PER_LINE = 30
_REMEDY = (
    "Its commits name those numbers. To keep them open, squash this request and replace the whole "
    "default message. Or sync with `--squash`, or reopen them afterwards."
)


class Mark(NamedTuple):
    key: str  # of the branch and its base
    topic: str  # what it proposes, or reports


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


class IssueKept(NamedTuple):
    issue: Issue
    fate: Fate


def keep_issue(forge: Forge, mark: Mark, title: str, text: str) -> IssueKept:
    key = mark.key
    issue = _latest(forge, key, "open") or _latest(forge, key, "closed")
    if issue and not issue.is_open and mark_in(issue.body) == mark:
        return IssueKept(issue, "declined")
    if not (issue and issue.is_open):
        return IssueKept(forge.open_issue(title, with_part("", mark, text)), "opened")
    body = with_part(issue.body, mark, text)
    if is_same_text(body, issue.body):
        return IssueKept(issue, "current")
    forge.edit_issue(issue, title=with_subject(issue.title, title), body=body)
    return IssueKept(issue, "updated")


def declined_issue(forge: Forge, mark: Mark) -> IssueKept | None:
    """The one about this very thing, if a person has closed it."""
    with suppress(NoIssues):
        issue = _latest(forge, mark.key, "open") or _latest(forge, mark.key, "closed")
        if issue and not issue.is_open and mark_in(issue.body) == mark:
            return IssueKept(issue, "declined")
    return None


def close_issue(forge: Forge, key: str) -> IssueKept | None:
    with suppress(NoIssues):
        if issue := _latest(forge, key, "open"):
            body = with_part(issue.body, Mark(key, SETTLED), "The sync is no longer held up.\n")
            forge.edit_issue(issue, state="closed", body=body)
            return IssueKept(issue, "closed")
    return None


def _latest(forge: Forge, key: str, state: str) -> Issue | None:
    marked = ((each, mark_in(each.body)) for each in forge.own_issues(state))
    return next((issue for issue, mark in marked if mark and mark.key == key), None)


def closing_remarks(repo: Repository, forge: Forge, base_tip: str, tip: str, key: str) -> list[str]:
    named, numbers = set[int](), []
    for commit in logged(repo, [tip, f"^{base_tip}"]):
        named |= closed_by(commit.message, forge.name)
    with suppress(NoIssues):
        for item in forge.open_items() if named else ():
            mark = mark_in(item.body)  # the bot's own go with this request anyway
            if item.number in named and not (mark and mark.key == key):
                numbers.append(item.number)
    words = [f"#{number}" for number in sorted(numbers)]
    lists = (", ".join(words[n : n + _PER_LINE]) for n in range(0, len(words), _PER_LINE))
    lines = [f"A merge would close these open issues of yours: {each}." for each in lists]
    return [*lines, _REMEDY] if lines else []
