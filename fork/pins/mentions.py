"""Finds requirements, and a pin's spec, in the text of a file."""

import re
from functools import lru_cache
from typing import NamedTuple

from fork.parsing.text import TextFile
from fork.pins.format import Pin
from fork.wording import normalised

_CLAUSE = r"(?:===?|[<>!~]=|[<>])[ \t]*\d[\w.*+!-]*+"
_CLAUSES = rf"{_CLAUSE}(?:[ \t]*,[ \t]*{_CLAUSE})*"
_REQUIREMENT = re.compile(
    r"(?<![\w.$/{-])([A-Za-z0-9][\w.-]*+)(?:[ \t]*+\[[\w ,.-]*+\])?[ \t]*+"
    rf"({_CLAUSES}|\({_CLAUSES}\))"
)
_QUOTED_OR_COMMENT = re.compile(
    r"""(?<!\w)(?:"[^"\r\n]{0,500}"|'[^'\r\n]{0,500}')|(?P<comment>(?<!\S)#[^\r\n]*)"""
)
_OVERRIDE = re.compile(r""""?([^\s"]+?)"?(?:@|: *)"?([^"]+)"?,?""")
_NAMED = re.compile(
    r"(?:replace |FROM |image: |uses: |[\w-]+::|\[patch\.(?:\"[^\"]*\"|[\w-]+)\.)?[\"']?"
    r"(?:[\w.*@-]+(?::\d+)?/)*?([A-Za-z][\w.+-]*)(?:/v\d+)?[\"']?"
    r"(?:\]$|(?: v\S+)? *[=:@](?!//|\d+/) *\S)"
)


class SpecMention(NamedTuple):
    start: int
    end: int
    name: str = ""  # normalised; empty for a spec that is not a Python requirement
    clauses: frozenset[str] = frozenset()

    @property
    def is_exact(self) -> bool:
        return any(clause.startswith("==") and "*" not in clause for clause in self.clauses)


@lru_cache(maxsize=64)
def without_comments(text: str) -> str:
    """The same length, so that offsets hold for both."""
    return _QUOTED_OR_COMMENT.sub(lambda x: " " * len(x[0]) if x["comment"] else x[0], text)


def requirements_in(text: str, *, in_comments: bool = False) -> list[SpecMention]:
    mentions = []
    for found in _REQUIREMENT.finditer(text if in_comments else without_comments(text)):
        # 1.4 and 1.4.0 are one version, except after ~=, where the length sets the range.
        clauses = (re.sub(r"[\s()]", "", clause).lower() for clause in found[2].split(","))
        plain = (
            c if c.startswith("~") else re.sub(r"(?:\.0)+(?=$|[+a-z])", "", c) for c in clauses
        )
        mentions.append(SpecMention(*found.span(), normalised(found[1]), frozenset(plain)))
    return mentions


@lru_cache(maxsize=64)
def requirements_by_name(text: str, in_comments: bool = False) -> dict[str, list[SpecMention]]:
    """One pass over a file serves all pins."""
    named: dict[str, list[SpecMention]] = {}
    for mention in requirements_in(text, in_comments=in_comments):
        named.setdefault(mention.name, []).append(mention)
    return named


@lru_cache(maxsize=4096)
def as_requirement(spec: str) -> SpecMention | None:
    """If the spec is a Python requirement with a version, and perhaps a marker."""
    own = next(iter(requirements_in(spec, in_comments=True)), None)
    return own if own and own.start == 0 and spec[own.end :].strip()[:1] in ("", ";") else None


def package_of(spec: str) -> str | None:
    """Such as torch, python for an image, or net for a `replace` of golang.org/x/net."""
    if requirement := as_requirement(spec):
        return requirement.name
    if named := _NAMED.match(spec[:500]):
        return named[1]
    return next((each.name for each in requirements_in(spec)), None)


def written_for(path: str, spec: str) -> str:
    """NAME@VERSION and the like, as this kind of file has it."""
    name = path.rpartition("/")[2]
    if name in ("go.mod", "go.work"):
        return spec.removeprefix("replace ").replace("@", " ")
    if name in ("package.json", "pnpm-workspace.yaml") and (override := _OVERRIDE.fullmatch(spec)):
        return f'"{override[1]}": "{override[2]}"'
    return spec


def mentions_of(pin: Pin, file: TextFile, *, in_comments: bool = False) -> list[SpecMention]:
    text = file.text
    if own := as_requirement(pin.spec):
        marker = _marker_after(pin.spec, own.end)
        return [
            mention
            for mention in requirements_by_name(text, in_comments).get(own.name, ())
            if mention.clauses == own.clauses
            and _marker_after(text, mention.end).startswith(marker)
        ]
    forms = "|".join(map(_as_pattern, dict.fromkeys([pin.spec, written_for(file.path, pin.spec)])))
    if file.path.endswith("package.json"):  # Yarn's way to say "at any depth"
        forms = re.sub(r'(?<![^|])"', r'"(?:\\*\\*/)?', forms)
    if file.path.endswith("pnpm-workspace.yaml"):
        forms = forms.replace('"', "[\"']?")
    literal = re.compile(rf"(?<![\w-])(?:{forms})(?!\w|[.+-]\w)")
    found = literal.finditer(text if in_comments else without_comments(text))
    return [SpecMention(*each.span()) for each in found]


def times_named(name: str, text: str) -> int:
    words = "[-_.]+".join(map(re.escape, re.split(r"[-_.]+", name)))
    return len(re.findall(rf"(?i)(?<![\w.-]){words}(?!\w|[.-]\w)", text))


def _as_pattern(spec: str) -> str:
    """Formatters change the spaces, and drop those beside punctuation."""
    pieces = re.split(r"((?<=\w) +(?=\w))| +", spec)
    gaps = (r"[ \t]+" if gap else r"[ \t]*" for gap in pieces[1::2])
    return "".join(re.escape(a) + b for a, b in zip(pieces[::2], [*gaps, ""], strict=True))


def _marker_after(text: str, end: int) -> str:
    return re.sub(r"""[\s"'\\]""", "", text[end : end + 300].partition("\n")[0])
