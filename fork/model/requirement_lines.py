"""The lines of a requirements file, joined as pip joins them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

REQUIREMENT_SUFFIXES = (".txt", ".in", ".pip")
# Files and extras so named hold what a project's own developers install, not what its users get.
FOR_DEVELOPERS = re.compile(
    r"(?<![a-z])(?:test|dev|develop|development|doc|lint|build|ci|bench|benchmark|nightly|example"
    r"|typ|type|format|release)(?:s|ing)?(?![a-z])",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"(?:^|\s)#.*", re.DOTALL)


class RequirementLine(NamedTuple):
    text: str  # without its comment
    start: int
    end: int  # after the last line that adds to it, if only a comment


def requirement_lines(text: str) -> Iterator[RequirementLine]:
    """A comment line ends what a backslash joined to it, and its own backslash joins nothing."""
    joined, start, end, offset = "", 0, 0, 0
    for line in [*text.splitlines(keepends=True), "\n"]:
        [content], offset = line.splitlines(), offset + len(line)
        is_comment = content.lstrip().startswith("#")
        end = offset if content.strip() and not is_comment else end
        if content.endswith("\\") and not is_comment:
            joined += content.strip("\\")
            continue
        if whole := _COMMENT.sub("", joined + ("" if is_comment else content)).strip():
            yield RequirementLine(whole, start, end)
        joined, start = "", offset
