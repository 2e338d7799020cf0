"""Reads the records of one package: from OSV's API, or from a folder or a zip."""

import io
import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import yaml

from fork.advisories import AdvisoryRule
from fork.advisories.records import Advisory, Package, merged, read_record
from fork.findings import CannotTell, Finding
from fork.git.repository import Repository
from fork.http import NoAnswer
from fork.package_index import body_of, download, request
from fork.urls import Url

OSV = "https://api.osv.dev"
MAX_PAGES = 200
MAX_RECORD_BYTES = 16 << 20

_SUFFIXES = (".json", ".yaml", ".yml")
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, yaml.YAMLError)
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Listed(NamedTuple):
    advisories: list[Advisory]
    findings: list[Finding]  # of records that may be about the package, and cannot be read


class Database:
    def __init__(self, repo: Repository, place: str) -> None:
        """A relative path counts from the repository's root."""
        self._repo, self._known = repo, dict[Package, Listed]()
        self.place = Url(place or os.environ.get("FORK_DEFAULT_DATABASE") or OSV)

    def about(self, package: Package) -> Listed:
        if package not in self._known:
            records, findings = list[Advisory | None](), list[Finding]()
            with self._failures():
                for name, content in self._read(package):
                    try:
                        records.append(read_record(_parsed(name, content), package))
                    except _MALFORMED:
                        message = f"{name} is no OSV record, and may be about {package.name}"
                        error = CannotTell(AdvisoryRule.BAD_ADVISORY, message, "Mend or remove it.")
                        findings += error.findings
            self._known[package] = Listed(merged(filter(None, records)), findings)
        return self._known[package]

    def _read(self, package: Package) -> Iterator[tuple[str, Any]]:
        address = self.place.address
        if (parts := urlsplit(address)).scheme in ("http", "https"):
            if self._repo.offline:
                raise NoAnswer("--offline forbids it")
            if not parts.path.endswith(".zip"):
                return _from_the_api(address, package)
            if (answer := download(address)).status != HTTPStatus.OK:
                raise NoAnswer(f"HTTP {answer.status}")
            return _mentioning(package, _in_a_zip(io.BytesIO(answer.body)))
        path = Path(
            self._repo.top or "", unquote(parts.path) if parts.scheme == "file" else address
        )
        return _mentioning(package, _in_a_folder(path) if path.is_dir() else _in_a_zip(path))

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except (NoAnswer, OSError, zipfile.BadZipFile, zlib.error, *_MALFORMED) as error:
            cause = error.strerror if isinstance(error, OSError) else None
            cause = cause or (
                str(error) if isinstance(error, NoAnswer) else "it is not OSV's format"
            )
            message = f"cannot read the advisories at {self.place}: {cause}"
            hint = "Check the network, or give --database a folder or a zip of OSV records."
            raise CannotTell(AdvisoryRule.DATABASE_UNREACHABLE, message, hint) from None


def _parsed(name: str, content: Any) -> Any:
    if not isinstance(content, bytes):
        return content
    if len(content) > MAX_RECORD_BYTES or (
        not name.endswith(".json") and content.count(b"[") > 5000
    ):
        raise ValueError(name)  # libyaml's own recursion has no limit
    return json.loads(content) if name.endswith(".json") else yaml.load(content, _LOADER)


def _from_the_api(address: str, package: Package) -> Iterator[tuple[str, Any]]:
    parts = urlsplit(address)
    root = re.sub(r"(?:/v1(?:/query)?)?/*$", "", parts.path, count=1)
    url = parts._replace(path=f"{root}/v1/query").geturl()
    by_name = {"name": package.repository, "ecosystem": "GIT"}
    query: dict[str, object] = {"package": by_name if package.repository else {"purl": package.url}}
    for _ in range(MAX_PAGES):
        with request(url, {}, query) as response:
            if response.status_code != HTTPStatus.OK:
                raise NoAnswer(f"HTTP {response.status_code}")
            page = json.loads(body_of(response))
        if page and not page.keys() & {"vulns", "next_page_token"}:
            raise ValueError(page)
        yield from ((str(each.get("id")), each) for each in page.get("vulns") or ())
        if not page.get("next_page_token"):
            return
        query["page_token"] = page["next_page_token"]
    raise NoAnswer("its pages do not end")


def _in_a_folder(folder: Path) -> Iterator[tuple[str, bytes]]:
    for top, folders, names in os.walk(folder, onerror=_raise):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for file in (Path(top, name) for name in sorted(names) if name.endswith(_SUFFIXES)):
            with file.open("rb") as content:
                yield str(file.relative_to(folder)), content.read(MAX_RECORD_BYTES + 1)


def _raise(error: OSError) -> None:
    raise error


def _in_a_zip(file: Path | io.BytesIO) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            if name.endswith(_SUFFIXES) and not re.search(r"(?:^|/)\.\w", name):
                with archive.open(name) as content:
                    yield name, content.read(MAX_RECORD_BYTES + 1)


def _mentioning(
    package: Package, files: Iterator[tuple[str, bytes]]
) -> Iterator[tuple[str, bytes]]:
    """To parse all of a large database would take a minute."""
    words = re.findall(
        r"[a-z0-9]+", (package.repository or package.name).lower().removesuffix(".git")
    )
    wanted, is_empty = [word.encode() for word in words[-3:]], True
    for name, content in files:
        is_empty, text = False, content.lower().replace(b"\0", b"")  # as UTF-16 has them
        if all(word in text for word in wanted):
            yield name, content
    if is_empty:
        raise NoAnswer("it has no JSON or YAML file")
