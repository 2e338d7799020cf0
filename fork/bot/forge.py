"""One repository's pull requests and issues, in either dialect."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote

from fork.bot.api import (
    ENTERPRISE_API,
    GITEA_API,
    Address,
    Api,
    ForgeFailed,
    address_of,
    checked_api,
    well_known_api,
)
from fork.findings import BadInput, Rule
from fork.git.remote import Remote

_NO_ACCESS = (403, 404, 410)
_OUTSIDERS = ("NONE", "CONTRIBUTOR", "FIRST_TIMER", "FIRST_TIME_CONTRIBUTOR", "MANNEQUIN")


class Request(NamedTuple):
    number: int
    url: str
    title: str
    body: str
    is_open: bool
    is_merged: bool
    base: str
    head: str  # the commit


class Issue(NamedTuple):
    number: int
    url: str
    title: str
    body: str
    is_open: bool


class NoIssues(Exception):
    """They are switched off, or the token has no right to them."""


class Forge:
    def __init__(
        self,
        remote: Remote,
        head: Remote | None,  # a second repository, which has the requests' branches
        typed_api: str | None,
        token: str,
        say: Callable[[str], None],
    ) -> None:
        self._remote, address, named = remote, address_of(remote.url), _named_by(remote)
        self.name = named.full_name
        self._second = _second_repository(head, remote) if head else None
        root = checked_api(typed_api, address) if typed_api else well_known_api(address)
        root = root or _own_api(address.site, token, say)
        self._is_gitea = root.endswith(GITEA_API)
        self._api = Api(root, "token" if self._is_gitea else "Bearer", token, say)
        self._owner, self._path = (self._second or named).owner, f"/repos/{quote(self.name)}"
        self._page = {"limit": "50"} if self._is_gitea else {"per_page": "100"}

    def requests_from(self, branch: str, state: str) -> Iterator[Request]:
        """Newest first. A branch of the same name in a stranger's fork does not count."""
        query = {} if self._is_gitea else {"head": f"{self._owner}:{branch}"}
        for each in self._api.pages(f"{self._path}/pulls", state=state, **query, **self._page):
            with _reading():
                head, base = each["head"], each["base"]
                # Once the branch is deleted, Gitea keeps its name only as the label.
                name = head["label"] if head["ref"].startswith("refs/pull/") else head["ref"]
                is_ours = name == branch and self._is_our_head(head, base)
            if is_ours:
                yield _request(each)

    def _is_our_head(self, head: Any, base: Any) -> bool:
        if self._second is None:
            return _identity(head) == _identity(base)
        full_name = str((head.get("repo") or {}).get("full_name"))
        return full_name.lower() == self._second.full_name.lower()

    def head_when_merged(self, request: Request) -> str | None:
        if not self._is_gitea:
            return request.head
        # Gitea's API gives the branch's tip, even for commits that came after the merge.
        ref = f"refs/pull/{request.number}/head"
        return self._remote.refs(ref).get(ref)

    def open_request(self, branch: str, base: str, title: str, body: str) -> Request:
        fields: dict[str, object] = {"head": branch, "base": base, "title": title, "body": body}
        if self._second:
            fields["head"] = f"{self._owner}:{branch}"
        if self._second and not self._is_gitea:
            # GitHub needs the name where one owner has both, and only a user can grant edits.
            fields |= {"head_repo": self._second.full_name, "maintainer_can_modify": False}
        return _request(self._api.call("POST", f"{self._path}/pulls", fields))

    def edit_request(self, request: Request, **fields: str) -> None:
        self._api.call("PATCH", f"{self._path}/pulls/{request.number}", fields)

    def open_items(self) -> Iterator[Issue]:
        """Everyone's issues and pull requests, which share one run of numbers."""
        with _with_issues():
            yield from map(
                _issue, self._api.pages(f"{self._path}/issues", state="open", **self._page)
            )

    def own_issues(self, state: str) -> Iterator[Issue]:
        """Newest first. Anyone can copy a marker into an issue, so its author counts."""
        login = self._login
        query = {"created_by" if self._is_gitea else "creator": login} if login else {}
        query |= {"type": "issues"} if self._is_gitea else {}
        with _with_issues():
            for each in self._api.pages(f"{self._path}/issues", state=state, **query, **self._page):
                with _reading():
                    author = each.get("user") or {}
                    is_trusted = each.get("author_association") not in _OUTSIDERS
                    is_trusted |= author.get("type") == "Bot"
                    is_own = author.get("login") == login if login else is_trusted
                if is_own and not each.get("pull_request"):
                    yield _issue(each)

    def open_issue(self, title: str, body: str) -> Issue:
        with _with_issues():
            fields = {"title": title, "body": body}
            return _issue(self._api.call("POST", f"{self._path}/issues", fields))

    def edit_issue(self, issue: Issue, **fields: str) -> None:
        with _with_issues():
            self._api.call("PATCH", f"{self._path}/issues/{issue.number}", fields)

    @cached_property
    def _login(self) -> str:
        """Empty for an app's token, which is no user's."""
        with suppress(NoIssues), _with_issues():
            return str(self._api.call("GET", "/user").get("login") or "")
        return ""


def _named_by(remote: Remote) -> Address:
    """Git's `insteadOf` may turn a forge's URL into a mirror's path."""
    address = address_of(remote.url)
    return address if address.host else address_of(remote.url_as_written)


def _second_repository(head: Remote, remote: Remote) -> Address:
    """It is spared the approval, so it must really be another. The token goes there too."""
    second, first = _named_by(head), _named_by(remote)
    hint = f"Give --head-remote a fork of {first.full_name} on the same forge."
    if second.host != first.host:
        raise BadInput(Rule.BAD_USAGE, f"{head.name} is on another host than {remote.name}", hint)
    if second.full_name.lower() == first.full_name.lower():
        raise BadInput(Rule.BAD_USAGE, f"{head.name} is the repository itself", hint)
    return second


def _own_api(site: str, token: str, say: Callable[[str], None]) -> str:
    """Only Gitea and Forgejo have this path."""
    try:
        Api(site + GITEA_API, "token", token, say).call("GET", "/version")
    except ForgeFailed as error:
        if error.code == 404:
            return site + ENTERPRISE_API
        if error.code not in (401, 403):  # the next call says what is wrong with the token
            raise
    return site + GITEA_API


def _identity(side: Any) -> object:
    repository = side.get("repo") or {}
    return repository.get("id") or repository.get("full_name")


def _request(data: Any) -> Request:
    with _reading():
        is_merged = bool(data.get("merged_at") or data.get("merged"))
        return Request(*_issue(data), is_merged, data["base"]["ref"], data["head"]["sha"])


def _issue(data: Any) -> Issue:
    with _reading():
        url, title, body = (str(data.get(key) or "") for key in ("html_url", "title", "body"))
        return Issue(int(data["number"]), url, title, body, data["state"] == "open")


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError):
        raise ForgeFailed(
            "the forge's answer lacks what its API promises", "Check --api."
        ) from None


@contextmanager
def _with_issues() -> Iterator[None]:
    try:
        yield
    except ForgeFailed as error:
        if error.code in _NO_ACCESS:
            raise NoIssues(str(error)) from None
        raise
