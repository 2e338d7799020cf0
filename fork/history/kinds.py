"""What a commit is about, by the files and lines that it changes."""

import re
from typing import Literal

from fork.history import messages
from fork.history.changed_lines import ChangedLines
from fork.model.derived import is_lock_file

Kind = Literal["code", "release", "dependencies", "tests", "ci", "docs", "changelog"]

# The first that fits a path decides. A commit has the kind that comes first in `Kind`.
_BY_PATH: tuple[tuple[Kind, str], ...] = (
    (
        "changelog",
        r"(^|/)(\.?change(log|s|sets?)|news|[\d-]*release-?notes)"
        r"(/|$|\.(md|rst|txt|d/))",
    ),
    (
        "ci",
        r"^(\.github|\.circleci|\.buildkite|\.?ci)/"
        r"|^\.[^/]*\.(ya?ml|toml|json)$|^(tox\.ini|Jenkinsfile)$",
    ),
    ("changelog", r"^releases/v?\d"),
    ("dependencies", r"(^|/)(_?vendor|node_modules)/"),
    ("tests", r"(^|/)(tests?(-\w+)?|testing|testdata|benches|spec)/|[_.]test\.|(^|/)test_"),
    ("docs", r"(^|/)(docs?|documentation)/|\.(md|rst|adoc)$|(^|/)(readme|authors)[^/]*$"),
)
_MANIFEST = re.compile(
    r"(^|/)(go\.mod|Cargo\.toml|package\.json|Gemfile|[^/]*\.gemspec|pyproject\.toml|pom\.xml"
    r"|(requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]*)$"
)
_VERSION = re.compile(r"\d\.\d")
_NUMBERS = re.compile(rb"(?i)0x[0-9a-f]+|[-.]?(?:alpha|beta|rc|dev|pre)|[\d.]+")
_ORDER: tuple[Kind, ...] = ("code", "release", "dependencies", "tests", "ci", "docs", "changelog")


def kind_of_commit(message: str, change: ChangedLines) -> Kind:
    """In doubt it is code. So is a release that has a fix tucked into it."""
    names_a_version = bool(_VERSION.search(messages.subject(message)))
    kinds = {_kind_of_file(ChangedLines([file]), names_a_version) for file in change.files}
    is_release = names_a_version and {"changelog", "dependencies"} <= kinds and "code" not in kinds
    return "release" if is_release else min(kinds, key=_ORDER.index, default="docs")


def _kind_of_file(change: ChangedLines, names_a_version: bool) -> Kind:
    path = min(change.paths)
    if kind := next((kind for kind, shape in _BY_PATH if re.search(shape, path, re.I)), None):
        return kind
    sides = [(edit.removed, edit.added) for edit in change.edits]
    lines = [line for pair in sides for side in pair for line in side]
    if is_lock_file(path) or (_MANIFEST.search(path) and any(re.search(rb"\d", x) for x in lines)):
        return "dependencies"
    is_renumbered = all(_without_numbers(old) == _without_numbers(new) for old, new in sides)
    is_version_file = "version" in path.rpartition("/")[2].lower() and len(lines) <= 10
    is_release = (names_a_version and is_renumbered) or (
        is_version_file and (is_renumbered or names_a_version)
    )
    return "release" if lines and is_release else "code"


def _without_numbers(lines: list[bytes]) -> list[bytes]:
    return [_NUMBERS.sub(b"", line) for line in lines]
