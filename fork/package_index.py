"""Reads a project's files from a package index: PEP 503 HTML or PEP 691 JSON, remote or on disk."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from html.parser import HTMLParser
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit

from packaging.utils import canonicalize_name

from fork.http import NoAnswer, Response, failures_as_no_answer, new_session

_OK, _FORBIDDEN, _ABSENT = 200, 403, (404, 410)
_ACCEPT = (
    "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, "
    "text/html;q=0.1"
)

TIMEOUT = 30
MAX_BYTES = 64 << 20


class IndexFile(NamedTuple):
    url: str
    requires_python: str = ""
    is_yanked: bool = False
    has_metadata: bool = False  # as a file of its own, by PEP 658
    hashes: tuple[tuple[str, str], ...] = ()  # each with the name of its algorithm

    @property
    def name(self) -> str:
        return unquote(urlsplit(self.url).path.rpartition("/")[2])


class IndexUnreachable(Exception):
    """Says why."""


class Answer(NamedTuple):
    status: int
    body: bytes
    url: str  # after redirects


def project_files(index: str, project: str, *, offline: bool) -> list[IndexFile]:
    """From the project's page, or else from the index's own page, where that links to files."""
    try:
        if (parts := urlsplit(index)).scheme == "file":
            return _from_disk(Path(unquote(parts.path)), project)
        if offline:
            raise IndexUnreachable("--offline forbids it")
        return _from_the_web(index, project)
    except (NoAnswer, OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise IndexUnreachable(str(error)) from None


def _from_the_web(index: str, project: str) -> list[IndexFile]:
    parts = urlsplit(index)
    own = download(parts._replace(path=f"{parts.path.rstrip('/')}/{project}/").geturl(), _ACCEPT)
    if own.status not in (*_ABSENT, _FORBIDDEN):
        return _files_of(own)
    flat = download(index, _ACCEPT)
    if own.status in _ABSENT:
        return [] if flat.status in _ABSENT else _files_of(flat)
    # Object stores say "forbidden" of what they lack. But so does an index that hides it.
    files = _files_of(flat) if flat.status == _OK else []
    wheels = (file.name for file in files if file.name.endswith(".whl"))
    if any(canonicalize_name(name.partition("-")[0]) == project for name in wheels):
        return files
    raise IndexUnreachable(f"HTTP {own.status}")


def _files_of(page: Answer) -> list[IndexFile]:
    if page.status != _OK:
        raise IndexUnreachable(f"HTTP {page.status}")
    return _parse(page.body, page.url)


def _from_disk(root: Path, project: str) -> list[IndexFile]:
    if not root.exists():
        raise IndexUnreachable("there is no such folder")
    place = root / project if (root / project).is_dir() else root
    for page in (place, place / "index.html", place / "index.json"):
        if page.is_file() and page.stat().st_size <= MAX_BYTES:
            return _parse(page.read_bytes(), page.absolute().as_uri())
    return [IndexFile(file.absolute().as_uri()) for file in sorted(place.iterdir())]


def _parse(page: bytes, url: str) -> list[IndexFile]:
    text = page.decode("utf-8-sig", "replace")
    if text.lstrip().startswith("{"):
        return [
            IndexFile(
                urljoin(url, str(file.get("url") or file["filename"])),
                str(file.get("requires-python") or ""),
                bool(file.get("yanked")),
                bool(file.get("core-metadata") or file.get("dist-info-metadata")),
                tuple((str(k), str(v)) for k, v in dict(file.get("hashes") or {}).items()),
            )
            for file in json.loads(text).get("files") or ()
        ]
    links = _Links(url)
    links.feed(text)
    return links.files


class _Links(HTMLParser):
    def __init__(self, url: str) -> None:
        super().__init__()
        self._url = url
        self.files: list[IndexFile] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        found = dict(attrs)
        if tag == "base":
            self._url = urljoin(self._url, found.get("href") or "")
        elif tag == "a" and (href := found.get("href")):
            metadata = found.get("data-core-metadata") or found.get("data-dist-info-metadata")
            with suppress(ValueError):  # no URL
                self.files.append(
                    IndexFile(
                        urljoin(self._url, href),
                        found.get("data-requires-python") or "",
                        "data-yanked" in found,
                        bool(metadata),
                        tuple(parse_qsl(urlsplit(href).fragment)),
                    )
                )


@contextmanager
def request(url: str, headers: Mapping[str, str], query: Any = None) -> Iterator[Response]:
    """Credentials come from the URL, or else from .netrc. A redirect keeps them on their host.

    A `query` is posted, as JSON."""
    parts = urlsplit(url)
    auth = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
    url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    with (
        failures_as_no_answer(),
        new_session() as session,
        session.request(
            "POST" if query else "GET",
            url,
            json=query,
            headers=headers,
            auth=auth,
            timeout=TIMEOUT,
            stream=True,
        ) as response,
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
