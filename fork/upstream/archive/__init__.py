"""An upstream whose releases are archives, at a URL or in a registry."""

import re
from typing import NamedTuple

from fork.findings import InvalidText
from fork.urls import Url
from fork.wording import excerpt

_PACKAGE = re.compile(
    r"(pypi|pypi-sdist):([A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)|(npm):((?:@\w[\w.-]*/)?\w[\w.-]*)",
    re.ASCII,
)
ADDRESS = r"(?:https?|file)://[^\x00-\x1f\x7f]+"


class Archive(NamedTuple):
    """The config's `upstream.archive` and `upstream.index`."""

    source: Url  # as it is written
    registry: Url = Url("")

    @property
    def package(self) -> tuple[str, str] | None:
        """Its kind and its name."""
        found = _PACKAGE.fullmatch(self.source.address)
        return (found[1] or found[3], found[2] or found[4]) if found else None

    @property
    def package_url(self) -> str:
        kind, name = self.package or ("", "")
        return kind and f"pkg:{kind.removesuffix('-sdist')}/{name.replace('@', '%40')}"

    @property
    def public(self) -> Url:
        """Two archives that have the same one give the same files."""
        return Url(" from ".join(each.public for each in self if each))


def is_archive(text: str) -> bool:
    is_template = re.fullmatch(ADDRESS, text) and re.search(r"\{(?:version|tag)\}", text)
    return bool(is_template or _PACKAGE.fullmatch(text))


def parse_archive(text: str, index: str = "") -> Archive:
    if not is_archive(text):
        hint = (
            "Write an https:// or file:// URL with {version} or {tag} in it, or pypi:NAME, "
            "pypi-sdist:NAME or npm:NAME."
        )
        raise InvalidText(f"{excerpt(str(Url(text)))} does not say where each release is", hint)
    archive = Archive(Url(text), Url(index))
    if index and not archive.package:
        raise InvalidText("an archive at a URL has no index", "Remove 'index'.")
    return archive
