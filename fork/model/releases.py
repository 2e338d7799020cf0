"""Which of upstream's tags are releases, and in what order."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from fork.model.patterns import Pattern, matches_any

if TYPE_CHECKING:
    from packaging.version import Version

# The rules of git-check-ref-format, and no leading dash, which a command would read as a flag.
_NOT_IN_A_TAG = re.compile(
    r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|^[-/]|[/.]$|(^|/)\.|\.lock(/|$)|^@?$"
)


def is_tag_name(name: str) -> bool:
    return len(name) <= 255 and not _NOT_IN_A_TAG.search(name)


class Releases(NamedTuple):
    patterns: tuple[Pattern, ...] = ()  # none: every tag that parses as a version

    def version_text(self, tag: str) -> str:
        """The tag without the component's name and the `v`: 1.2.0 for api/v1.2.0."""
        for pattern in self.patterns:
            if pattern.matches(tag):
                tag = tag.removeprefix(re.sub(r"[vV]?[0-9._]*$", "", pattern.prefix))
                break
        return re.sub(r"^[vV](?=[0-9])", "", tag)

    def version(self, tag: str) -> "Version | None":
        from packaging.version import InvalidVersion, Version

        try:
            return Version(self.version_text(tag).replace("_", "."))
        except InvalidVersion:
            return None

    def ordered(self, tags: Iterable[str], *, final: bool = True) -> list[str]:
        """The releases among these tags, oldest first."""
        found = [
            (version, tag)
            for tag in tags
            if (not self.patterns or matches_any(self.patterns, tag))
            and (version := self.version(tag)) is not None
            and not (final and (version.is_prerelease or version.local))
        ]
        # Among other releases, a bare number is a date or a build, and 3.0.0-0 is a pre-release.
        usual = [
            (version, tag)
            for version, tag in found
            if len(version.release) > 1 and not (final and re.search(r"[0-9]-[0-9]+$", tag))
        ]
        return [tag for _, tag in sorted(usual if 2 * len(usual) >= len(found) else found)]

    def newer_than(self, tag: str, tags: Iterable[str]) -> list[str]:
        return [other for other in self.ordered(tags) if not self.is_at_least(tag, other)]

    def older_than(self, tag: str, tags: Iterable[str]) -> list[str]:
        """Newest first."""
        return [other for other in reversed(self.ordered(tags)) if self.is_older(other, tag)]

    def is_at_least(self, tag: str, other: str) -> bool:
        """False when either is no version."""
        mine, theirs = self.version(tag), self.version(other)
        return mine is not None and theirs is not None and mine >= theirs

    def is_older(self, tag: str, other: str) -> bool:
        return self.is_at_least(other, tag) and not self.is_at_least(tag, other)
