"""The words of a patch as mail: where each mail starts, its title and authors, and folding."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from fork.model.diff import split_bytes

SEPARATOR = re.compile(rb"(?m)^From (\S+) .{0,40}\d\d:\d\d:\d\d .{0,10}\d{4}[^\r\n]*")
DIVIDER = re.compile(rb"---[ \t]*\r?$")
# Stands for the separator of a mail whose diff has gone into that of the first.
FOLD = b"Folded-Mail:"
CO_AUTHOR = "Co-authored-by"

_UNSEPARATED = re.compile(rb"Subject: |Description: |commit [0-9a-f]{40}")
_STAT_ROW = re.compile(rb" \S.*\| +(?:\d+ ?[+-]*|Bin.*)\s*$")
_STAT_TOTAL = re.compile(rb" \d+ files? changed")
_STAT_SUMMARY = re.compile(rb" (?:(?:create|delete) mode|mode change|rename|copy|rewrite) ")
_MAX_FIELD = 2000


class Author(NamedTuple):
    name: str
    email: str
    date: str = ""  # as a mail gives it

    @property
    def address(self) -> str:
        name = self.name
        if re.search(r'[()\[\]:;@\\,"]', name):
            name = '"' + re.sub(r'["\\]', r"\\\g<0>", name) + '"'
        return f"{name} <{self.email}>"

    @property
    def git_date(self) -> str | None:
        from email.utils import mktime_tz, parsedate_tz

        with suppress(ValueError, OverflowError, IndexError):
            if parts := parsedate_tz(self.date):
                seconds, zone = mktime_tz(parts), (parts[9] or 0) // 60
                if 0 <= seconds < 1 << 32 and abs(zone) < 24 * 60:
                    hours, minutes = divmod(abs(zone), 60)
                    return f"@{seconds} {'-' if zone < 0 else '+'}{hours:02}{minutes:02}"
        return None


def find_mails(lines: list[bytes], gaps: Sequence[range]) -> list[range]:
    """`gaps` are the lines above each diff. The first mail starts with the file."""
    mails = []
    for gap in gaps:
        starts = [n for n in gap if SEPARATOR.match(lines[n]) or lines[n].startswith(FOLD)]
        if gap.start == 0:
            if starts and not lines[starts[0]].startswith(FOLD):
                is_second = any(line.startswith(b"Subject: ") for line in lines[: starts[0]])
                starts = starts if is_second else starts[1:]
            starts = sorted({0, *starts})
        elif not starts and any(_UNSEPARATED.match(lines[n]) for n in gap):
            starts = [
                n for n in gap if _UNSEPARATED.match(lines[n]) or lines[n].startswith(b"From: ")
            ][:1]
        mails += [range(*pair) for pair in pairwise([*starts, gap.stop])]
    return mails


def folded(mails: Sequence[bytes], newline: bytes) -> bytes:
    """One mail with the words of all. Each stays a part of its own, with its own criteria."""
    parts = []
    for number, text in enumerate(mails):
        lines = split_bytes(without_signature(without_diffstat(text)))
        text = b"".join(newline if DIVIDER.match(line) else line for line in lines)
        if number and not text.startswith(FOLD):
            text, found = SEPARATOR.subn(FOLD + rb" \1", text, count=1)
            text = text if found else FOLD + newline + text
        parts.append(text.rstrip(b"\r\n") + newline * 2)
    return b"".join(parts)


def without_signature(text: bytes) -> bytes:
    """Less the version with which git signs a mail."""
    return re.sub(rb"(?m)^-- ?\r?\n\d+\.\d+.*\n", b"", text)


def without_diffstat(text: bytes) -> bytes:
    kept: list[bytes] = []
    is_after_total = False
    for line in split_bytes(text):
        if _STAT_TOTAL.match(line):
            while kept and _STAT_ROW.match(kept[-1][:_MAX_FIELD]):
                kept.pop()
            is_after_total = True
        elif not (is_after_total and _STAT_SUMMARY.match(line)):
            kept.append(line)
            is_after_total = False
    return b"".join(kept)


def is_cover_letter(text: str) -> bool:
    subjects = _fields(text, "Subject")
    return bool(subjects and re.match(r"\[[^\]]*\b0+/\d+\]", subjects[0]))


def title_of(text: str) -> str:
    if subjects := _fields(text, "Subject|Description"):
        return re.sub(r"^\[PATCH[^\]]*\] ", "", _decoded(subjects[0]))[:200]
    lines = (line.strip("#/* \t-") for line in text.split("\n"))
    return next((line[:200] for line in lines if line and not line.startswith("Until:")), "")


def authors_of(mails: Sequence[str]) -> list[Author]:
    """The first mail's author, and then the others, each once."""
    found: dict[str, Author] = {}
    for text in mails:
        date = next(iter(_fields(text, "Date")), "")
        named = [*filter(None, map(_author, _fields(text, "From|Author")))][:1]
        for author in [*named, *filter(None, map(_author, _fields(text, f"(?i:{CO_AUTHOR})")))]:
            found.setdefault(author.email, author._replace(date=date))
    return list(found.values())


def _fields(text: str, names: str) -> list[str]:
    """Unfolded values. As for `git am`, fields that open the message override the mail's own."""
    top, _, message = text.partition("\n\n")
    if top.startswith("From") and re.match("(?:From|Date|Subject): ", message):
        text = message.partition("\n\n")[0] + "\n\n" + text
    values = re.findall(rf"(?m)^(?:{names}):(.*(?:\n[ \t].*)*)", text)
    return [" ".join(value[:_MAX_FIELD].split()) for value in values]


def _author(value: str) -> Author | None:
    if found := re.match(r"([^<>]*)<([^<>\0\s]*)>", value):
        name, email = found[1].strip(), found[2]
    elif found := re.fullmatch(r"([^<>\0\s@]+@[^<>\0\s]+)(?: \((.*)\))?", value):
        name, email = found[2] or "", found[1]
    else:
        return None
    if re.fullmatch(r'".*"', name):
        name = re.sub(r"\\(.)", r"\1", name[1:-1])
    name = re.sub(r"[<>\0]", "", _decoded(name))
    name = name if re.search(r"\w", name) else email
    return Author(name, email) if re.search(r"\w", name) else None


def _decoded(value: str) -> str:
    """RFC 2047's encoded words as text. One that is damaged stays as it is."""
    if "=?" in value:
        from email.headerregistry import HeaderRegistry

        with suppress(ValueError, LookupError):
            return " ".join(str(HeaderRegistry()("subject", value)).split())
    return value
