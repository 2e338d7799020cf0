"""What a commit is about, by the files and lines that it changes."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Literal, get_args

from fork.history import messages
from fork.history.changed_lines import ChangedLines
from fork.model.derived import is_lock_file
from fork.model.diff import FileDiff

Kind = Literal["code", "release", "dependencies", "tests", "ci", "docs", "changelog"]

_NO_SOURCE = r"(?!.*\.(py|go|rs|rb|[jt]sx?|java|kt|php|c|cc|cpp|h|cs|swift)$)"
# The first that fits a path decides. A commit has the kind that comes first in `Kind`.
_BY_PATH: tuple[tuple[Kind, str], ...] = (
    (
        "changelog",
        r"(^|/)(\.?change(log|s|sets?)|news|[\d-]*release-?notes)($|\.(md|rst|txt|d/))"
        rf"|(^|/)(\.?change(log|s|sets?)|news|[\d-]*release-?notes)/{_NO_SOURCE}",
    ),
    (
        "ci",
        r"^(\.github|\.circleci|\.buildkite|\.?ci)/"
        r"|^(\.[^/]*|tox\.ini|Jenkinsfile|Vagrantfile)$",
    ),
    ("changelog", r"^releases/v?\d"),
    ("dependencies", r"(^|/)(_?vendor|node_modules)/"),
    (
        "tests",
        r"(^|/)(tests?(-\w+)?|testdata|fixtures|benches)/|^(testing|spec)/|[_.](test|spec)\.",
    ),
    (
        "docs",
        rf"^(docs?|documentation)/|/(docs?|documentation)/{_NO_SOURCE}|\.(md|rst|adoc)$"
        r"|(^|/)(readme|authors)(\.txt)?$",
    ),
)
_MANIFEST = re.compile(
    r"(^|/)(go\.mod|Cargo\.toml|package\.json|Gemfile|[^/]*\.gemspec|pyproject\.toml|pom\.xml"
    r"|(requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]*)$"
)
_VERSION = re.compile(r"\d+(?:\.\d+)+")
_VERSION_FILE = re.compile(r"(?i)(?<![a-z])version(?![a-z])[^/]*$")
_DEPENDENCY = re.compile(rb"(?<![A-Za-uw-z])\d")
_NUMBERS = re.compile(rb"(?i)0x[0-9a-f]+|[-.]?(?:alpha|beta|rc|dev|pre)|[\d.]+")


def kind_of_commit(message: str, files: Iterable[FileDiff]) -> tuple[Kind, list[FileDiff]]:
    """With the files that make it so. In doubt it is code, as is a release with a fix in it."""
    versions = _VERSION.findall(messages.subject(message))
    by_kind = defaultdict[Kind, list[FileDiff]](list)
    for file in files:
        by_kind[kind_of_path(file.paths[0]) or _kind_by_lines(file, versions)].append(file)
    kind: Kind = min(by_kind or ["docs"], key=get_args(Kind).index)
    is_release = versions and {"changelog", "dependencies"} <= by_kind.keys() and kind != "code"
    return "release" if is_release else kind, by_kind[kind]


@cache
def kind_of_path(path: str) -> Kind | None:
    """None where only the changed lines can tell."""
    kind = next((kind for kind, shape in _BY_PATH if re.search(shape, path, re.I)), None)
    return kind or ("dependencies" if is_lock_file(path) else None)


def _kind_by_lines(file: FileDiff, versions: list[str]) -> Kind:
    """`versions` are those that the subject names."""
    path = file.paths[0]
    if not (versions or _MANIFEST.search(path) or _VERSION_FILE.search(path)):
        return "code"
    change = ChangedLines([file])
    sides = [(edit.removed, edit.added) for edit in change.edits]
    lines = [line for pair in sides for side in pair for line in side]
    if _MANIFEST.search(path) and any(map(_DEPENDENCY.search, lines)):
        return "dependencies"
    is_renumbered = all(_without_numbers(old) == _without_numbers(new) for old, new in sides)
    if _VERSION_FILE.search(path) and len(lines) <= 10:
        is_release = is_renumbered or bool(versions)
    else:
        is_release = is_renumbered and any(x.encode() in line for x in versions for line in lines)
    return "release" if lines and is_release else "code"


def _without_numbers(lines: list[bytes]) -> list[bytes]:
    return [_NUMBERS.sub(b"", line) for line in lines]
