"""Reads a project's files from a package index: PEP 503 HTML or PEP 691 JSON, remote or on disk."""

import base64
import json
import urllib.request
from html.parser import HTMLParser
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit, urlunsplit

TIMEOUT = 30
MAX_BYTES = 64 << 20

_ACCEPT = (
    "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, "
    "text/html;q=0.1"
)


class IndexFile(NamedTuple):
    name: str
    requires_python: str = ""
    is_yanked: bool = False


class IndexUnreachable(Exception):
    """Says why."""


def project_files(index: str, project: str, *, offline: bool) -> list[IndexFile]:
    """From the project's page, or else from the index's own page, where that links to files."""
    parts = urlsplit(index)
    root = parts.path.rstrip("/")
    try:
        if parts.scheme == "file":
            return _from_disk(Path(unquote(parts.path)), project)
        if offline:
            raise IndexUnreachable("--offline forbids it")
        for path in (f"{root}/{project}/", parts.path):
            if (page := _download(parts._replace(path=path).geturl())) is not None:
                return _parse(page)
    except (OSError, HTTPException, ValueError, LookupError, TypeError, RecursionError) as error:
        raise IndexUnreachable(str(getattr(error, "reason", "") or error)) from None
    return []


def _download(url: str) -> bytes | None:
    parts = urlsplit(url)
    user_info, _, host = parts.netloc.rpartition("@")
    request = urllib.request.Request(
        urlunsplit(parts._replace(netloc=host)), headers={"Accept": _ACCEPT}
    )
    if user_info:
        secret = unquote(user_info if ":" in user_info else user_info + ":")
        request.add_unredirected_header(
            "Authorization", f"Basic {base64.b64encode(secret.encode()).decode()}"
        )
    try:
        with urllib.request.urlopen(request, timeout=TIMEOUT) as response:
            page: bytes = response.read(MAX_BYTES + 1)
            if len(page) > MAX_BYTES or response.length:
                raise IndexUnreachable("its page is too large, or was cut short")
            return page
    except HTTPError as error:
        error.close()
        if error.code in (404, 410):
            return None
        raise IndexUnreachable(f"HTTP {error.code}") from None


def _from_disk(root: Path, project: str) -> list[IndexFile]:
    if not root.exists():
        raise IndexUnreachable("there is no such folder")
    place = root / project if (root / project).is_dir() else root
    for page in (place, place / "index.html", place / "index.json"):
        if page.is_file() and page.stat().st_size <= MAX_BYTES:
            return _parse(page.read_bytes())
    return [IndexFile(file.name) for file in place.iterdir()]


def _parse(page: bytes) -> list[IndexFile]:
    text = page.decode("utf-8-sig", "replace")
    if text.lstrip().startswith("{"):
        return [
            IndexFile(
                unquote(str(file["filename"])),
                str(file.get("requires-python") or ""),
                file.get("yanked", False) not in (False, None),
            )
            for file in json.loads(text).get("files", ())
        ]
    links = _Links()
    links.feed(text)
    return links.files


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.files: list[IndexFile] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        found = dict(attrs)
        if tag == "a" and (href := found.get("href")):
            name = unquote(urlsplit(href).path.rpartition("/")[2])
            self.files.append(
                IndexFile(name, found.get("data-requires-python") or "", "data-yanked" in found)
            )
