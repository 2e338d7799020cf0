"""Which package a tree is, and under which licence, by its own manifest."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from email.parser import HeaderParser
from typing import NamedTuple
from urllib.parse import quote

from fork.findings import ForkError
from fork.git.trees import Tree
from fork.wording import normalised

MAX_BYTES = 1 << 20


class Identity(NamedTuple):
    package: str = ""  # its package URL
    licence: str = ""


def _named(kind: str, name: str, licence: object = "") -> Identity:
    name = normalised(name) if kind == "pypi" else name
    licence = licence.get("text") if isinstance(licence, dict) else licence
    return Identity(f"pkg:{kind}/{quote(name)}", licence if isinstance(licence, str) else "")


def _go_mod(text: str) -> Identity:
    return _named("golang", re.findall(r'(?m)^module\s+"?([^\s"]+)', text)[0])


def _pyproject(text: str) -> Identity:
    table = (tables := tomllib.loads(text)).get("project") or tables["tool"]["poetry"]
    return _named("pypi", table["name"], table.get("license"))


def _setup_cfg(text: str) -> Identity:
    (settings := configparser.RawConfigParser()).read_string(text)
    return _named("pypi", settings["metadata"]["name"], settings["metadata"].get("license"))


def _metadata(text: str) -> Identity:
    fields = dict(HeaderParser().parsestr(text))
    return _named("pypi", fields["Name"], fields.get("License-Expression") or fields.get("License"))


def _cargo(text: str) -> Identity:
    table = tomllib.loads(text)["package"]
    return _named("cargo", table["name"], table.get("license"))


def _package_json(text: str) -> Identity:
    table = json.loads(text)
    return (
        Identity() if table.get("private") else _named("npm", table["name"], table.get("license"))
    )


# A package.json is often only for a project's tools, so it comes last.
_READERS: dict[str, Callable[[str], Identity]] = {
    "go.mod": _go_mod,
    "PKG-INFO": _metadata,
    "pyproject.toml": _pyproject,
    "setup.cfg": _setup_cfg,
    "Cargo.toml": _cargo,
    "package.json": _package_json,
}


def identity_in(tree: Tree) -> Identity:
    of_a_wheel = {f"{x}/METADATA": _metadata for x in tree.listing() if x.endswith(".dist-info")}
    for path, read in (of_a_wheel | _READERS).items():
        with suppress(
            ForkError,
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            RecursionError,
            configparser.Error,
        ):
            if content := tree.read(path, MAX_BYTES):
                return read(content.decode("utf-8-sig"))
    return Identity()


def with_version(package: str, version: str) -> str:
    """Go's versions keep their v."""
    is_go = package.startswith("pkg:golang/") and re.match(r"[0-9]+\.", version)
    return f"{package}@{'v' * bool(is_go)}{quote(version, safe='')}"
