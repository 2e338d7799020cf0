"""The words of a patch as mail: where each mail starts, its title and authors, and folding."""

import re
from base64 import b64decode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from email.headerregistry import HeaderRegistry
from itertools import pairwise, takewhile
from typing import NamedTuple

from fork.git.log import Author
from fork.parsing.diff import DiffError, FileDiff, parse_diff, split_bytes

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
_OF_A_MAIL = re.compile(
    r"(?mi)^(?:From|Author|Date|Subject|To|Message-Id|In-Reply-To|References|MIME-Version"
    r"|Content-[\w-]+|X-[\w-]+):.*\n(?:[ \t].*\n)*"
)

_MAX_DEPTH = 5  # of parts within parts, as for git
_FIELD = rb"[!-9;-~]+:.*\n(?:[ \t]+\S.*\n)*"
_HEAD = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:>?From .*\n)?((?:%s)*)" % _FIELD)
_PARTS_HEAD = re.compile(rb"((?:%s)*)(?:\r?\n)?" % _FIELD)
_CONTENT_FIELD = re.compile(rb"(?mi)^Content-(Type|Transfer-Encoding):(.*\n(?:[ \t].*\n)*)")
_PLAIN = b"Content-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n"
_DIFF_START = re.compile(rb"(?m)^(?:diff -|Index: |--- \S.*\n\+\+\+ )")
_ESCAPE = re.compile(rb"=(?:([0-9A-Fa-f]{2})|\r?\n|\Z)")
# `patches add --until` once put its line into a mail without encoding it.
_PLAIN_UNTIL = re.compile(rb"(?m)^Until: .*[<>=~!]=(?!3D|\r?$).*")
_NO_ENCODERS = re.compile(rb"[\x80-\xff]|=(?![0-9A-F]{2}|3d|\r?\n)")
# Code such as `port=80` or `retries=20` looks like an escape too. These do not look like code.
_AN_ENCODERS = re.compile(
    rb"(?m)=(?:3[Dd]|09|0[ACD]|[89A-F][0-9A-F]=[89A-F]|[A-F][0-9](?![0-9A-F])|[A-F]{2}[a-z])"
    rb"|(?:^[+-]|[^\w<>!+*/%|&-]|=20)=20|^.{68,75}=\r?$|=\r?\n(?![ +\\@\r\n-]|diff |\Z)"
)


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


def message_in(text: str) -> str:
    """What a commit would have below its subject."""
    lines = (
        x for x in split_bytes(text.encode()) if not SEPARATOR.match(x) and not x.startswith(FOLD)
    )
    text = b"".join(takewhile(lambda line: not DIVIDER.match(line), lines)).decode()
    if not _fields(text, "Subject|Description"):
        title = title_of(text)
        return text.partition(title)[2].strip() if title else text.strip()
    # DEP-3 has the description on the lines that continue its field.
    text = re.sub(
        r"(?m)^Description:.*\n((?:[ \t].*\n)*)", lambda x: _unfolded(x[1]), text, count=1
    )
    return _OF_A_MAIL.sub("", text).strip()


def _unfolded(description: str) -> str:
    return re.sub(r"(?m)^[ \t](?:\.$)?", "", description) + "\n"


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
        with suppress(ValueError, LookupError):
            return " ".join(str(HeaderRegistry()("subject", value)).split())
    return value


class _Labels(NamedTuple):
    """What a header says of its body. It is read as loosely as git reads it."""

    encoding: bytes
    kind: bytes  # the whole of Content-Type
    is_file: bool

    @classmethod
    def of(cls, head: bytes) -> "_Labels":
        fields = {name.lower(): value for name, value in _CONTENT_FIELD.findall(head)}
        is_file = bool(re.search(rb"(?i)name\*?\d*\*?=", head))
        return cls(fields.get(b"transfer-encoding", b"").lower(), fields.get(b"type", b""), is_file)

    def parameter(self, name: bytes) -> bytes:
        found = re.search(rb'(?i)\b%s=(?:"([^"\n]*)|([^;\s]*))' % name, self.kind)
        return found[1] or found[2] or b"" if found else b""

    @property
    def charset(self) -> str:
        return self.parameter(b"charset").decode("latin-1").lower() or "utf-8"

    @property
    def boundary(self) -> bytes:
        return self.parameter(b"boundary")

    @property
    def is_flowed(self) -> bool:
        return self.parameter(b"format").lower() == b"flowed"

    @property
    def is_plain(self) -> bool:
        is_encoded = re.search(rb"quoted-printable|base64", self.encoding) or self.is_flowed
        return not (is_encoded or self.boundary) and self.charset in ("utf-8", "us-ascii")


def decoded(content: bytes, *, is_stored: bool, depth: int = 0) -> bytes:
    """Each mail with a plain body, and a header that says so. All else stays as it is.

    A file that `is_stored` in a series may have a plain diff below a header that says otherwise:
    earlier releases rewrote the one, and kept the other."""
    texts, start = [], 0
    while start < len(content):
        head = _HEAD.match(content, start)
        assert head, "it may be empty"
        labels, last = _Labels.of(head[1]), max(head.end(), start + 1)
        if labels.boundary:  # an attachment may start with a separator of its own
            last = max(last, content.find(b"\n--%s--" % labels.boundary, last))
        end = after.start() if (after := SEPARATOR.search(content, last)) else len(content)
        if labels.is_plain:
            texts.append(content[start:end])
        else:
            top, body = content[start : head.end()], content[head.end() : end]
            if head[1].endswith(b"\r\n"):  # the whole file was saved so
                top, body = top.replace(b"\r\n", b"\n"), body.replace(b"\r\n", b"\n")
            text = b"\n".join(_texts(labels, body.removeprefix(b"\n"), is_stored, depth))
            if depth < _MAX_DEPTH and (attached := SEPARATOR.search(text)):
                rest = decoded(text[attached.start() :], is_stored=is_stored, depth=depth + 1)
                text = text[: attached.start()] + rest
            texts.append(_CONTENT_FIELD.sub(b"", top) + _PLAIN + b"\n" + text)
        start = end
    return b"".join(texts)


def _texts(labels: _Labels, body: bytes, is_stored: bool, depth: int) -> Iterator[bytes]:
    """Those of the parts that are for reading, or hold a diff."""
    is_folded = is_stored and b"\n" + FOLD in body  # its parts are of several mails
    if not labels.boundary or is_folded or depth >= _MAX_DEPTH:
        text = _in_utf8(_unwrapped(labels, body, is_stored), labels.charset)
        kind = labels.kind.partition(b";")[0].strip().lower()
        is_words = b"\0" not in text and not kind.endswith((b"signature", b"html"))
        is_copy = kind == b"text/html" and not labels.is_file  # of the plain part
        if not depth or is_words or (_DIFF_START.search(text) and not is_copy):
            yield text if text.endswith(b"\n") else text + b"\n"
        return
    line = rb"(?m)^--%s(--)?[ \t\r]*$\n?" % re.escape(labels.boundary)
    preamble, *pieces = re.split(line, body)
    yield from filter(_DIFF_START.search, [preamble])
    for is_closed, part in zip(pieces[::2], pieces[1::2], strict=True):
        if is_closed:
            yield from filter(bytes.strip, [part])
        elif head := _PARTS_HEAD.match(part):
            yield from _texts(_Labels.of(head[1]), part[head.end() :], is_stored, depth + 1)


def _unwrapped(labels: _Labels, body: bytes, is_stored: bool) -> bytes:
    is_quoted = b"quoted-printable" in labels.encoding
    if b"base64" in labels.encoding and not _DIFF_START.search(body):
        body = _from_base64(body)

    def unwrap(text: bytes) -> bytes:
        if is_quoted:
            text = _ESCAPE.sub(lambda found: bytes.fromhex((found[1] or b"").decode()), text)
        if labels.is_flowed:
            text = _unflowed(text, labels.parameter(b"delsp").lower() == b"yes")
        return text

    if not is_stored:
        return unwrap(body)
    if is_quoted:
        body = _PLAIN_UNTIL.sub(lambda found: found[0].replace(b"=", b"=3D"), body)
    whole, lines = unwrap(body), split_bytes(body)
    files = _files(lines)
    is_plain = b"\n" + FOLD in body or not _files(split_bytes(whole))
    if not files or not (is_plain or (is_quoted and not _look_quoted(lines, files))):
        return whole
    pieces, at = [], 0
    for file in files:
        pieces.append(unwrap(b"".join(lines[at : file.first_line])))
        pieces += lines[file.first_line : file.end_line]
        at = file.end_line
    return b"".join(pieces) + unwrap(b"".join(lines[at:]))


def _files(lines: list[bytes]) -> list[FileDiff]:
    try:
        return parse_diff(lines, strip=0)
    except DiffError:
        return []


def _look_quoted(lines: list[bytes], files: list[FileDiff]) -> bool:
    texts = [b"".join(lines[file.first_line : file.end_line]) for file in files]
    # A soft break in a diff's last line leaves the rest of that line below it.
    rests = [b"".join(lines[file.end_line : file.end_line + 1])[:5] for file in files]
    return not any(map(_NO_ENCODERS.search, texts)) and any(
        (found := _AN_ENCODERS.search(text + rest)) and found.start() < len(text)
        for text, rest in zip(texts, rests, strict=True)
    )


def _from_base64(body: bytes) -> bytes:
    """Padding may end any line, and a list may have put its plain footer below."""
    code = re.match(rb"(?:[A-Za-z0-9+/=]*[ \t\r]*(?:\n|\Z))*+", body)
    assert code, "it may be empty"
    runs = re.findall(rb"[^=]+", re.sub(rb"\s", b"", code[0]))
    text = b"".join(b64decode(run[: len(run) - (len(run) % 4 == 1)] + b"==") for run in runs)
    return text + b"\n" + body[code.end() :] if code.end() < len(body) else text


def _unflowed(text: bytes, drops_space: bool) -> bytes:
    """RFC 3676: a line that ends in a space goes on in the next, and a leading space is padding."""
    lines = []
    for line in split_bytes(text):
        line = line.removeprefix(b" ")
        bare = line.removesuffix(b"\n").removesuffix(b"\r")
        goes_on = bare.endswith(b" ") and bare != b"-- "
        lines.append(bare[: len(bare) - drops_space] if goes_on else line)
    return b"".join(lines)


def _in_utf8(text: bytes, charset: str) -> bytes:
    """The words only. A diff's bytes are those of its files."""
    end = found.start() if (found := _DIFF_START.search(text)) else len(text)
    with suppress(LookupError, ValueError):
        return text[:end].decode(charset).encode() + text[end:]
    return text
