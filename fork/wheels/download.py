"""Asks an index as pip would: with its credentials, compressed, and after a hiccup."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from fork.core.http import NoAnswer, Response, failures_as_no_answer, new_session

TIMEOUT = 30
MAX_BYTES = 64 << 20


class Answer(NamedTuple):
    status: int
    body: bytes
    url: str  # after redirects


@contextmanager
def request(url: str, headers: Mapping[str, str]) -> Iterator[Response]:
    """Credentials come from the URL, or else from .netrc. A redirect keeps them on their host."""
    parts = urlsplit(url)
    auth = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
    url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    with (
        failures_as_no_answer(),
        new_session() as session,
        session.get(url, headers=headers, auth=auth, timeout=TIMEOUT, stream=True) as response,
    ):
        yield response


def body_of(response: Response) -> bytes:
    body = bytearray()
    for piece in response.iter_content(1 << 16) if response.ok else ():
        body += piece
        if len(body) > MAX_BYTES:
            raise NoAnswer("its answer is too large")
    return bytes(body)


def download(url: str, accept: str = "*/*") -> Answer:
    with request(url, {"Accept": accept}) as response:
        return Answer(response.status_code, body_of(response), response.url)


def with_credentials(url: str, index: str) -> str:
    """Those in the index's URL, for a file on the same server."""
    file, home = urlsplit(url), urlsplit(index)
    is_same = (file.scheme, file.netloc.lower()) == (
        home.scheme,
        home.netloc.rpartition("@")[2].lower(),
    )
    return file._replace(netloc=home.netloc).geturl() if is_same else url
