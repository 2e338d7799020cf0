"""Reads a wheel's METADATA, and as little else of the wheel as its server allows."""

import io
import re
import zlib
from email.parser import BytesHeaderParser
from http import HTTPStatus
from tempfile import TemporaryFile
from typing import IO, NamedTuple
from urllib.parse import unquote, urlsplit
from zipfile import BadZipFile, ZipFile

from fork.http import NoAnswer, Response
from fork.package_index import (
    MAX_BYTES,
    IndexFile,
    IndexUnreachable,
    body_of,
    download,
    request,
    with_credentials,
)

PIECE = 1 << 16
LARGE_WHEEL = 16 << 20

_AS_STORED = {"Accept-Encoding": "identity"}  # or a range would count compressed bytes


class Metadata(NamedTuple):
    name: str
    version: str
    python: str  # Requires-Python


class BrokenWheel(Exception):
    """Says how."""


def read_metadata(
    file: IndexFile, index: str, *, offline: bool, is_needed: bool
) -> Metadata | None:
    """None if it would take all of a large wheel, unless it `is_needed`."""
    parts = urlsplit(file.url)
    try:
        if parts.scheme == urlsplit(index).scheme == "file":
            with open(unquote(parts.path), "rb") as wheel:
                return _from_wheel(wheel)
        if offline:
            raise NoAnswer("--offline forbids it")
        return _from_the_web(file, with_credentials(file.url, index), is_needed)
    except FileNotFoundError:
        raise BrokenWheel("is listed, but missing") from None
    except (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise BrokenWheel("is no valid zip file") from None
    except (NoAnswer, OSError) as error:
        raise IndexUnreachable(f"{file.name}: {error}") from None


def _from_the_web(file: IndexFile, url: str, is_needed: bool) -> Metadata | None:
    if file.has_metadata:
        parts = urlsplit(url)
        answer = download(parts._replace(path=f"{parts.path}.metadata").geturl())
        if answer.status == HTTPStatus.OK:
            return _parse(answer.body)
    # Not every server that has ranges counts them from the end, so this asks for the size.
    with request(url, _AS_STORED | {"Range": "bytes=0-0"}) as response:
        if response.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
            raise FileNotFoundError
        if response.status_code == HTTPStatus.OK:
            return _from_all_of(response, is_needed)
        size = re.fullmatch(r"bytes 0-0/(\d{1,15})", response.headers.get("Content-Range", ""))
    if size:
        return _from_wheel(io.BufferedReader(_Remote(url, int(size[1])), PIECE))
    with request(url, _AS_STORED) as response:
        if response.status_code != HTTPStatus.OK:
            raise NoAnswer(f"HTTP {response.status_code}")
        return _from_all_of(response, is_needed)


def _from_all_of(response: Response, is_needed: bool) -> Metadata | None:
    size = response.headers.get("Content-Length", "")
    if not is_needed and size.isdecimal() and int(size) > LARGE_WHEEL:
        return None
    with TemporaryFile() as wheel:
        wheel.writelines(response.iter_content(PIECE))
        return _from_wheel(wheel)


def _from_wheel(wheel: IO[bytes]) -> Metadata:
    with ZipFile(wheel) as archive:
        found = [x for x in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", x)]
        if len(found) != 1:
            raise BrokenWheel(f"has {len(found)} METADATA files")
        with archive.open(found[0]) as member:
            return _parse(member.read(MAX_BYTES))


def _parse(text: bytes) -> Metadata:
    fields = BytesHeaderParser().parsebytes(text)
    values = (str(fields.get(name, "")) for name in ("Name", "Version", "Requires-Python"))
    return Metadata(*(" ".join(value.split()) for value in values))


class _Remote(io.RawIOBase):
    """A file on a server that answers range requests."""

    def __init__(self, url: str, size: int) -> None:
        self._url, self._size, self._at = url, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: "memoryview") -> int:  # type: ignore[override]
        wanted = min(len(buffer), self._size - self._at)
        if wanted <= 0:
            return 0
        headers = _AS_STORED | {"Range": f"bytes={self._at}-{self._at + wanted - 1}"}
        with request(self._url, headers) as response:
            if response.status_code != HTTPStatus.PARTIAL_CONTENT:
                raise NoAnswer(f"HTTP {response.status_code} for a part of it")
            piece = body_of(response)[:wanted]
        buffer[: len(piece)] = piece
        self._at += len(piece)
        return len(piece)
