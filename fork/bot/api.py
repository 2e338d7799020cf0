"""Calls to a REST API: its pages, its rate limits and its errors."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlencode, urljoin, urlsplit

from fork.findings import BadInput, CannotTell, Rule
from fork.git.process import SYNC_TOKEN
from fork.http import NoAnswer, Response, failures_as_no_answer, new_session
from fork.wording import excerpt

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

GITEA_API, ENTERPRISE_API = "/api/v1", "/api/v3"
_LOOPBACK = re.compile(r"localhost|::1|127(?:\.\d{1,3}){3}")
_HINT = "Give --api, such as https://HOST/api/v1 for Gitea or https://HOST/api/v3 for GitHub."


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


class Address(NamedTuple):
    host: str  # empty for a local path
    site: str  # the web address above the owner
    owner: str
    name: str

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"


def address_of(url: str) -> Address:
    scp = re.fullmatch(r"(?:[^/@]*@)?([^/:]+):(?!//)(.*)", url)
    try:
        parts = urlsplit(f"ssh://{scp[1]}/{scp[2]}" if scp else url)
        host = (parts.hostname or "") if parts.scheme != "file" else ""
    except ValueError:
        raise BadInput(Rule.BAD_URL, "the remote's URL cannot be read", "Correct it.") from None
    host = "github.com" if host in ("ssh.github.com", "www.github.com") else host
    folders = ["", "", *filter(None, parts.path.rstrip("/").removesuffix(".git").split("/"))]
    site = f"https://{host}"
    if parts.scheme in ("http", "https"):
        site = "/".join([f"{parts.scheme}://{parts.netloc}", *filter(None, folders[:-2])])
    return Address(host, site, *folders[-2:])


def well_known_api(address: Address) -> str | None:
    if not address.host:
        raise BadInput(Rule.BAD_USAGE, "the remote is a local path, which has no forge", _HINT)
    is_hosted = address.host == "github.com" or address.host.endswith(".ghe.com")
    return f"https://api.{address.host}" if is_hosted else None


def checked_api(typed: str, address: Address) -> str:
    """The token goes there, so it must be the remote's own host."""
    try:
        parts = urlsplit(typed)
        host, _ = parts.hostname or "", parts.port
    except ValueError:
        parts, host = urlsplit(""), ""
    is_plain = not (parts.query or parts.fragment or re.search(r"[@\\\s]", typed))
    if not (host and is_plain and parts.scheme in ("http", "https")):
        raise BadInput(Rule.BAD_USAGE, "--api must be a plain http or https URL", _HINT)
    is_local = bool(_LOOPBACK.fullmatch(host))
    is_own = host in (address.host, f"api.{address.host}")
    if not (is_own or (is_local and _LOOPBACK.fullmatch(address.host or host))):
        remote = f"on {excerpt(address.host)}" if address.host else "a local path"
        message = f"--api is on {excerpt(host)}, and the remote is {remote}"
        hint = "The token goes only to the remote's host. Correct --api or --remote."
        raise BadInput(Rule.BAD_USAGE, message, hint)
    if parts.scheme == "http" and not (is_local or address.site.startswith("http://")):
        message = "--api would send the token unencrypted"
        raise BadInput(Rule.BAD_USAGE, message, "Use https.")
    return typed.rstrip("/")
