"""Calls to a REST API: its pages, its rate limits and its errors."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

from fork.core.http import NoAnswer, Response, failures_as_no_answer, new_session
from fork.git.credentials import SYNC_TOKEN
from fork.model.errors import CannotTell
from fork.model.findings import Rule

TIMEOUT = 60
LONGEST_WAIT = 300  # seconds in all, for one call
SECONDARY_WAIT = 60  # where GitHub names no time, it asks for a minute, and then for longer
MAX_ATTEMPTS = 6
MAX_PAGES = 500

_AGAIN = "Run this again: it goes on where it stopped."
_PERMISSIONS = f"{SYNC_TOKEN} must be allowed to write this repository's pull requests and issues."
_HINTS = {
    401: f"{SYNC_TOKEN} is wrong, or has expired. Replace it.",
    403: _PERMISSIONS,
    404: f"Check --remote and --api. A private repository looks like this too: {_PERMISSIONS}",
}


class ForgeFailed(CannotTell):
    def __init__(self, message: str, hint: str = _AGAIN, code: int | None = None) -> None:
        super().__init__(Rule.FORGE_FAILED, message, hint)
        self.code = code  # of an answer that declines


class Api:
    def __init__(self, root: str, scheme: str, token: str, say: Callable[[str], None]) -> None:
        self.root, self._token, self._say = root, token, say
        self._session = new_session(f"{scheme} {token}")
        self._session.headers["User-Agent"] = "fork-lockstep"
        self._session.headers["Accept"] = "application/vnd.github+json, application/json"

    def call(self, method: str, path: str, body: Mapping[str, object] | None = None) -> Any:
        return self._json(self._send(method, self.root + path, body), dict)

    def pages(self, path: str, **query: str) -> Iterator[Any]:
        """The items of a list, read only as far as they are needed."""
        url = f"{self.root}{path}?{urlencode(query)}"
        for _ in range(MAX_PAGES):
            response = self._send("GET", url, None)
            yield from self._json(response, list)
            if not (following := response.links.get("next", {}).get("url")):
                return
            url = urljoin(url, following)
            if not self._is_own(url):  # behind a proxy, Gitea may know itself by another name
                url = f"{self.root}{path}?{urlsplit(url).query}"
        raise ForgeFailed(f"the forge's list of {path} does not end")

    def _send(self, method: str, url: str, body: Any) -> Response:
        waited, call = 0.0, f"{method} {urlsplit(url).path}"
        for attempt in range(MAX_ATTEMPTS):
            try:
                with failures_as_no_answer():
                    response = self._session.request(
                        method, url, json=body, timeout=TIMEOUT, allow_redirects=False
                    )
            except NoAnswer as error:
                raise ForgeFailed(f"cannot reach the forge at {self.root}: {error}") from None
            if response.is_redirect:  # as for a repository that was renamed
                url = urljoin(url, response.headers["Location"])
                if not self._is_own(url):
                    hint = "The token goes only to the remote's host. Correct the remote's URL."
                    raise ForgeFailed(f"the forge sends {call} on to another address", hint)
            elif (wait := _rate_limit(response, attempt)) is not None:
                if (waited := waited + wait) > LONGEST_WAIT:
                    hint = f"Run this again in {wait / 60:.0f} minutes."
                    raise ForgeFailed("the forge's rate limit is reached", hint)
                self._say(f"Waiting {wait:.0f} s for the forge's rate limit")
                time.sleep(wait)
            elif response.ok:
                return response
            else:
                code, said = response.status_code, _complaint(response).replace(self._token, "***")
                message = f"the forge answered {code} to {call}" + f": {said[:300]}" * bool(said)
                raise ForgeFailed(message, _HINTS.get(code, _AGAIN), code)
        raise ForgeFailed(f"the forge put off {call} {MAX_ATTEMPTS} times")

    def _is_own(self, url: str) -> bool:
        return url.startswith("{}://{}/".format(*urlsplit(self.root)))

    def _json(self, response: Response, kind: type) -> Any:
        try:
            if isinstance(parsed := response.json(), kind):
                return parsed
        except (ValueError, RecursionError):
            pass
        raise ForgeFailed(f"{self.root} does not answer as a forge's API does", "Check --api.")


def _rate_limit(response: Response, attempt: int) -> float | None:
    """The seconds to wait, if that is why the call was declined."""
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    if (after := headers.get("Retry-After", "")).isdecimal():
        return float(after)
    reset = headers.get("X-RateLimit-Reset", "")
    if headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(float(reset) - time.time(), 0) + 1
    is_limited = response.status_code == 429 or "rate limit" in _complaint(response).lower()
    return SECONDARY_WAIT * 2.0**attempt if is_limited else None


def _complaint(response: Response) -> str:
    try:
        answer = response.json()
        errors = answer.get("errors") or []
        details = [x.get("message") or x.get("code") if isinstance(x, dict) else x for x in errors]
        return "; ".join(str(each) for each in (answer.get("message"), *details) if each)
    except (ValueError, AttributeError, TypeError, RecursionError):
        return ""
