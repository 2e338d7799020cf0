"""Where each release's archive is, by a registry's word, and downloading one."""

import base64
import configparser
import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

from packageurl.contrib import purl2url
from packaging.utils import (
    InvalidSdistFilename,
    InvalidWheelFilename,
    canonicalize_name,
    parse_sdist_filename,
    parse_wheel_filename,
)

from fork.findings import Refused, Rule
from fork.git.network import ProgressLine, Unreachable
from fork.http import NoAnswer
from fork.package_index import (
    IndexFile,
    IndexUnreachable,
    download,
    project_files,
    request,
    with_credentials,
)
from fork.paths import is_ref_name
from fork.upstream.archive import Archive
from fork.upstream.archive.unpacking import MAX_BYTES
from fork.urls import Url

_ALGORITHMS = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")
_ABSENT = (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
_HINT = "Check upstream.archive, the network and your credentials. With --offline, only what is "
_HINT += "already fetched is used."


class Release(NamedTuple):
    url: Url
    hashes: tuple[tuple[str, str], ...] = ()  # the registry's, each with its algorithm
    is_yanked: bool = False


def list_releases(archive: Archive) -> dict[str, Release]:
    """Of a package, by version."""
    kind, name = archive.package or ("", "")
    index = archive.registry.address or (_npms_registry(name) if kind == "npm" else _pips_index())
    try:
        found = _on_npm(index, name) if kind == "npm" else _on_pypi(index, name, kind)
        releases = {version: each for version, each in found if is_ref_name(version)}
        if index.startswith("http") and not all(
            x.url.address.startswith("http") for x in releases.values()
        ):
            raise IndexUnreachable("it names a file that is not on the web")
    except (IndexUnreachable, NoAnswer) as error:
        raise Unreachable(archive.public, str(error), hint=_HINT) from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Unreachable(archive.public, "its list of releases is not valid", hint=_HINT) from None
    if not releases:
        cause = f"the registry lists no {'pure wheel' if kind == 'pypi' else 'release'} of it"
        hint = "Check its name." + f" For its sources: pypi-sdist:{name}" * (kind == "pypi")
        raise Unreachable(archive.public, cause, hint=hint)
    return releases


def _on_pypi(index: str, name: str, kind: str) -> Iterator[tuple[str, Release]]:
    """Of a version's files, the one to take comes last. A later upload does not displace it."""

    def preference(file: IndexFile) -> tuple[bool, bool, int, str]:
        is_usual = file.name.endswith(("py3-none-any.whl", ".tar.gz"))
        return not file.is_yanked, is_usual, -len(file.name), file.name

    project = canonicalize_name(name)
    for file in sorted(project_files(index, project, offline=False), key=preference):
        with suppress(InvalidSdistFilename, InvalidWheelFilename):
            if kind == "pypi":
                owner, version, _, tags = parse_wheel_filename(file.name)
                is_wanted = any((tag.abi, tag.platform) == ("none", "any") for tag in tags)
            else:
                usual = re.sub(r"\.(?:tar\.(?:bz2|xz)|tgz)$", ".tar.gz", file.name)
                (owner, version), is_wanted = parse_sdist_filename(usual), True
            if owner == project and is_wanted:
                url = Url(with_credentials(file.url, index))
                yield str(version), Release(url, file.hashes, file.is_yanked)


def _on_npm(index: str, name: str) -> Iterator[tuple[str, Release]]:
    page = f"{index.rstrip('/')}/{name.replace('/', '%2f')}"
    answer = download(page, "application/vnd.npm.install-v1+json, application/json;q=0.5")
    if answer.status in _ABSENT:
        return
    if answer.status != HTTPStatus.OK:
        raise IndexUnreachable(f"HTTP {answer.status}")
    for version, facts in json.loads(answer.body).get("versions", {}).items():
        dist = facts["dist"]
        pairs = (each.partition("-") for each in str(dist.get("integrity") or "").split())
        hashes = [(algorithm, base64.b64decode(text).hex()) for algorithm, _, text in pairs]
        hashes += [("sha1", str(dist["shasum"]))] if dist.get("shasum") else []
        url = with_credentials(urljoin(answer.url, dist["tarball"]), index)
        yield version, Release(Url(url), tuple(hashes))


def _pips_index() -> str:
    """Never from a file in the repository, which a pull request could add."""
    home, settings = Path.home(), configparser.RawConfigParser(strict=False)
    own = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    folders = ["/etc/xdg/pip", "/etc", f"{home}/.pip", f"{home}/Library/Application Support/pip"]
    files = [Path(folder, "pip.conf") for folder in (*folders, f"{own}/pip")]
    if (named := os.environ.get("PIP_CONFIG_FILE", "")) != os.devnull:
        with suppress(configparser.Error, UnicodeError):
            settings.read([*files, named], "utf-8")
    set_up = (
        settings.get(section, key, fallback="")
        for section in ("install", "global")
        for key in ("index-url", "index_url")
    )
    usual = urljoin(purl2url.get_repo_url("pkg:pypi/pip"), "/simple/")
    return os.environ.get("PIP_INDEX_URL") or next(filter(None, set_up), usual)


def _npms_registry(name: str) -> str:
    variables, settings = {key.lower(): value for key, value in os.environ.items()}, {}
    with suppress(OSError, UnicodeError):
        file = Path(variables.get("npm_config_userconfig") or Path.home() / ".npmrc")
        settings = dict(
            re.findall(r"(?m)^\s*(\S+?)\s*=\s*[\"']?([^\s\"']+)", file.read_text("utf-8"))
        )
    of_the_scope = settings.get(f"{name.partition('/')[0]}:registry")
    usual = urljoin(purl2url.get_download_url("pkg:npm/npm@1.0.0"), "/")
    return str(
        of_the_scope or variables.get("npm_config_registry") or settings.get("registry") or usual
    )


def save(release: Release, file: IO[bytes], label: str, progress: ProgressLine) -> str | None:
    """Returns its SHA-256, or None if there is no such file."""
    promised = [(name, text.lower()) for name, text in release.hashes if name in _ALGORITHMS]
    digests = {name: hashlib.new(name) for name in {"sha256", *dict(promised)}}
    try:
        with _opened(release.url) as (pieces, size):
            for piece in pieces if size <= MAX_BYTES else ():
                file.write(piece)
                for digest in digests.values():
                    digest.update(piece)
                progress(
                    f"Downloading {label}: {file.tell() / 1e6:.1f} MB"
                    + f" of {size / 1e6:.1f}" * bool(size)
                )
                if file.tell() > MAX_BYTES:
                    break
    except (FileNotFoundError, IsADirectoryError):
        return None
    except NoAnswer as error:
        raise Unreachable(release.url, str(error), hint=_HINT) from None
    finally:
        progress("")
    if max(size, file.tell()) > MAX_BYTES:
        message = f"the archive of {label} is larger than {MAX_BYTES >> 20:,} MiB"
        raise Refused(Rule.BAD_ARCHIVE, message, "See that upstream.archive names the right file.")
    for name in dict(promised):
        if (name, digests[name].hexdigest()) not in promised:
            message = f"the archive of {label} does not have the {name} that the registry gives"
            raise Refused(
                Rule.BAD_ARCHIVE, message, "Try again. If it stays so, tell the registry."
            )
    return digests["sha256"].hexdigest()


@contextmanager
def _opened(url: Url) -> Iterator[tuple[Iterator[bytes], int]]:
    """Its bytes, and their number if that is known."""
    if (parts := urlsplit(url.address)).scheme == "file":
        if not (path := Path(unquote(parts.path))).is_file():
            raise FileNotFoundError
        with path.open("rb") as file:
            yield iter(lambda: file.read(1 << 20), b""), path.stat().st_size
        return
    with request(url.address, {"Accept-Encoding": "identity"}) as response:
        if response.status_code in _ABSENT:
            raise FileNotFoundError
        if response.status_code != HTTPStatus.OK:
            raise NoAnswer(f"HTTP {response.status_code}")
        # Some servers call a .tar.gz an encoded tar, but its checksum is that of the bytes as sent.
        response.raw.headers.discard("Content-Encoding")
        size = response.headers.get("Content-Length", "")
        yield response.iter_content(1 << 18), int(size) if size.isdecimal() else 0
