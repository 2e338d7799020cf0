"""Gets an index's page as pip would: with its credentials, compressed, and after a hiccup."""

from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from fork.core.http import NoAnswer, failures_as_no_answer, new_session

TIMEOUT = 30
MAX_BYTES = 64 << 20


class Answer(NamedTuple):
    status: int
    body: bytes


def download(url: str, accept: str) -> Answer:
    """Credentials come from the URL, or else from .netrc. A redirect keeps them on their host."""
    parts = urlsplit(url)
    auth = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
    url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    body = bytearray()
    with failures_as_no_answer(), new_session() as session:
        headers = {"Accept": accept}
        with session.get(url, headers=headers, auth=auth, timeout=TIMEOUT, stream=True) as response:
            for piece in response.iter_content(1 << 16) if response.ok else ():
                body += piece
                if len(body) > MAX_BYTES:
                    raise NoAnswer("its page is too large")
            return Answer(response.status_code, bytes(body))
