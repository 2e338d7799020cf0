"""The one door to HTTP."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

LONGEST_WAIT = 60  # seconds, whatever a server asks for


Response = requests.Response


class NoAnswer(Exception):
    """Says why, and holds no part of the URL."""


class _Session(requests.Session):
    def rebuild_auth(
        self, prepared_request: requests.PreparedRequest, response: requests.Response
    ) -> None:
        """The library would let .netrc replace the credentials that the caller gave."""
        old, new = response.request.url or "", prepared_request.url or ""
        if "Authorization" not in prepared_request.headers or self.should_strip_auth(old, new):
            super().rebuild_auth(prepared_request, response)


def new_session(authorization: str = "") -> requests.Session:
    """It trusts the system's certificates, and repeats a GET that fails for a moment.

    With `authorization` it is for an API, whose caller sees to rate limits and redirects."""

    def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = authorization
        return request

    retry = Retry(
        total=3,
        connect=1,
        read=1,
        backoff_factor=0.25,
        status_forcelist=(500, 502, 503, 504, 520, 527),
        allowed_methods=("GET",),
        raise_on_status=False,
        respect_retry_after_header=not authorization,
        retry_after_max=LONGEST_WAIT,
    )
    session, system = _Session(), ssl.get_default_verify_paths()
    session.verify = os.environ.get("PIP_CERT") or system.cafile or True
    session.auth = authorize if authorization else None  # a plain header would yield to .netrc
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return session


@contextmanager
def failures_as_no_answer() -> Iterator[None]:
    """The library's messages quote the URL, whose query may be a secret."""
    errors = requests.exceptions
    causes = {
        errors.SSLError: "its certificate is not trusted, or TLS failed",
        errors.ProxyError: "the proxy cannot be reached",
        errors.Timeout: "it did not answer in time",
        errors.InvalidHeader: "its answer has a header that is not valid",
        errors.TooManyRedirects: "it redirects without end",
        errors.ChunkedEncodingError: "its answer was cut short",
        errors.ContentDecodingError: "its answer cannot be decompressed",
        errors.ConnectionError: "there is no connection to its host",
    }
    try:
        yield
    except requests.RequestException as error:
        known = (cause for kind, cause in causes.items() if isinstance(error, kind))
        raise NoAnswer(next(known, "its address, or one that it gave, is not valid")) from None
