"""The one issue that says why a branch's sync has no pull request."""

from contextlib import suppress
from typing import Literal, NamedTuple

from fork.forge.forge import Forge, Issue, NoIssues
from fork.propose.description import SETTLED, Mark, is_same_text, mark_in, with_part, with_subject

# declined: a person closed it, and there is no news.
Fate = Literal["opened", "updated", "current", "closed", "declined"]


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
