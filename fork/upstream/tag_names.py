"""Reads a tag's name as a prefix, a version and a suffix."""

import re
from functools import cache
from typing import NamedTuple

from packaging.version import Version

# In order of likelihood, since a project's name can hold digits too: pcre2-10.42, ec2/v1.2.0.
_NUMBERS = [
    shape + r"(?=[^/@]*$)"
    for shape in (
        r"(?:(?<![A-Za-z0-9])(?:[0-9]+-)+|(?<![0-9]))[0-9]+(?:[._][0-9]+)+",
        r"(?:(?<![A-Za-z0-9])|(?<=\b[vV]))[0-9]+(?:-[0-9]+)*",
        r"(?<![0-9])[0-9]{4,}$",
        r"[0-9]+(?:-[0-9]+)*",
    )
]
_COMMIT_ID = r"(?<![a-z0-9])g?(?=[0-9]*[a-f])[0-9a-f]{7,40}(?![a-z0-9])"
_LETTER = r"z?[a-z](?![a-z0-9]|[._-][0-9])"

_UNSTABLE = (
    "dev devel snapshot nightly daily weekly canary next test init insiders unstable wip "
    "experimental"
)
# Each word's segment of a PEP 440 version.
_SEGMENTS = {
    **dict.fromkeys(("alpha", "milestone", "ea", "eap"), "a"),
    **dict.fromkeys(("rc", "cr", "pre", "preview", "prerelease", "candidate"), "rc"),
    **dict.fromkeys(_UNSTABLE.split(), "dev"),
    **dict.fromkeys(("post", "patch", "hotfix", "fix", "security", "rev", "sp", "pl"), "post"),
    "beta": "b",
}
# These count only straight after the numbers, and before another.
_SHORT_SEGMENTS = {"a": "a", "m": "a", "b": "b", "c": "rc", "p": "post", "r": "post", "u": "post"}
_FINAL_WORDS = ("final", "release", "ga", "stable")

NUMBER = "#"


class TagName(NamedTuple):
    tag: str
    start: int  # of the version
    end: int  # of its leading numbers
    prefix: str  # less case, separators and the v: `rel` for REL9_6 and for REL_15_8
    version: Version
    letter: str  # of 3.5a, which some upstreams release before 3.5, and others after
    suffix: tuple[str, ...]  # its words, with NUMBER for each number
    serial: tuple[int, ...]  # those numbers
    says_final: bool  # as 21.0.1-ga and 4.1.9.Final do

    @property
    def major(self) -> int:
        return self.version.release[0]

    @property
    def is_dotted(self) -> bool:
        return len(self.version.release) > 1

    @property
    def is_dashed_date(self) -> bool:
        return bool(re.fullmatch("[0-9]{4}(-[0-9]+)+", self.tag[self.start : self.end]))

    @property
    def is_usual_version(self) -> bool:
        """Rather than a date or a build's number."""
        return self.is_dotted and self.major < 1000

    @property
    def is_final(self) -> bool:
        words = re.findall("[a-z]+", self.tag[: self.start].lower())
        return not self.version.is_prerelease and not (words and words[0] in _SEGMENTS)

    def abbreviates(self, other: "TagName") -> bool:
        """As a floating v1.5 does v1.5.0, and later v1.5.1."""
        ours, theirs = self.version.release, other.version.release
        return self.prefix == other.prefix and ours != theirs and ours == theirs[: len(ours)]

    def as_prerelease(self) -> "TagName":
        return self._replace(
            version=type(self.version)(f"{self.version.base_version}.dev0"), suffix=()
        )


def prefix_key(text: str) -> str:
    return re.sub(r"[\W_]", "", re.sub(r"(?<![a-z])v[._-]?$", "", text.lower()))


@cache
def read_tag(tag: str) -> TagName | None:
    """None if it holds no number."""
    numbers = next((found for shape in _NUMBERS if (found := re.search(shape, tag[:255]))), None)
    if numbers is None:
        return None
    rest = re.sub(_COMMIT_ID, "commit", tag[numbers.end() :].lower())
    letter = found[0] if (found := re.match(_LETTER, rest)) else ""
    segments: dict[str, str] = {}
    suffix, serial = list[str](), list[int]()
    pieces = re.findall(r"([a-z]+)[._-]?([0-9]*)|([0-9]+)", rest[len(letter) :])
    for place, (word, number, lone_number) in enumerate(pieces):
        is_short = place == 0 and number and not rest.startswith("+")
        segment = _SEGMENTS.get(word) or (_SHORT_SEGMENTS.get(word) if is_short else None)
        slot = segment if segment in ("post", "dev") else "pre"
        if segment and slot not in segments:
            segments[slot] = f".{segment}{number or 0}"
            continue
        suffix += [word] if word and word not in _FINAL_WORDS else []
        if digits := number or lone_number:
            serial.append(int(digits))
            suffix += [NUMBER] if suffix or not segments.keys() - {"post"} else []
    text = re.sub("[_-]", ".", numbers[0])
    text += "".join(segments.get(slot, "") for slot in ("pre", "post", "dev"))
    prefix = prefix_key(tag[: numbers.start()])
    says_final = any(word in _FINAL_WORDS for word, _, _ in pieces)
    return TagName(
        tag, *numbers.span(), prefix, Version(text), letter, (*suffix,), (*serial,), says_final
    )
