"""Reads unified diffs as bytes: git's, mailed ones, and quilt's."""

import re
from typing import NamedTuple

from fork.model.paths import QUOTED, decode, unquote

_HUNK = re.compile(rb"@@ -(\d{1,10})(?:,(\d{1,10}))? \+\d{1,10}(?:,(\d{1,10}))? @@")
_EXTENDED = re.compile(
    rb"(old mode|new mode|deleted file mode|new file mode|(?:copy|rename) (?:from|to)"
    rb"|(?:dis)?similarity index|index|Binary files) (.*)"
)
_LEAD_IN = (b"Index: ", b"====", b"diff ")


class DiffError(ValueError):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


class Hunk(NamedTuple):
    old_start: int
    lines: list[bytes]  # each with its sign, and its newline unless the file has none there

    def side(self, signs: bytes) -> list[bytes]:
        return [line[1:] for line in self.lines if line[0] in signs]

    @property
    def before(self) -> bytes:
        return b"".join(self.side(b" -"))

    @property
    def after(self) -> bytes:
        return b"".join(self.side(b" +"))


class FileDiff(NamedTuple):
    old: str | None
    new: str | None
    headers: dict[str, str]  # git's extended headers
    hunks: list[Hunk]
    first_line: int  # indexes into the lines; `end_line` is past the last
    end_line: int

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(path for path in (self.old, self.new) if path is not None))


def split_bytes(content: bytes) -> list[bytes]:
    """Lines with their ends. A lone carriage return breaks no line."""
    return re.findall(rb"[^\n]*\n|[^\n]+", content)


def parse_diff(lines: list[bytes], strip: int = 1) -> list[FileDiff]:
    files: list[FileDiff] = []
    at = 0
    while at < len(lines):
        if lines[at].startswith(b"diff --git ") or _starts_hunks(lines, at):
            first, floor = at, files[-1].end_line if files else 0
            while first > max(floor, at - 3) and lines[first - 1].startswith(_LEAD_IN):
                first -= 1
            try:
                files.append(_parse_file(lines, at, strip)._replace(first_line=first))
            except DiffError:
                raise
            except ValueError as error:
                raise DiffError(str(error), at + 1) from None
            at = files[-1].end_line
        elif files and _HUNK.match(lines[at]):
            raise DiffError("a hunk stands apart; the counts of the one before are wrong", at + 1)
        else:
            at += 1
    return files


def _starts_hunks(lines: list[bytes], at: int) -> bool:
    starts = (b"--- ", b"+++ ", b"@@ -")
    return at + 2 < len(lines) and all(lines[at + n].startswith(starts[n]) for n in range(3))


def _parse_file(lines: list[bytes], start: int, strip: int) -> FileDiff:
    at, headers = start, {}
    old = new = None
    if lines[at].startswith(b"diff --git "):
        at += 1
        while at < len(lines) and (header := _EXTENDED.match(lines[at])):
            headers[decode(header[1])] = decode(header[2])
            at += 1
        old, new = _names_from_headers(decode(lines[start][11:]).rstrip("\n"), headers, strip)
    hunks = []
    if _starts_hunks(lines, at):
        old, new = (_name(decode(line[4:]), strip) for line in lines[at : at + 2])
        at += 2
        while at < len(lines) and (counts := _HUNK.match(lines[at])):
            hunk, at = _parse_hunk(lines, at, counts)
            hunks.append(hunk)
    elif lines[at : at + 1] == [b"GIT binary patch\n"]:
        headers["Binary files"], at = "", at + 1
        while at < len(lines) and lines[at].startswith((b"literal ", b"delta ")):
            at = next((n + 1 for n in range(at, len(lines)) if lines[n] == b"\n"), len(lines))
    if old is None and new is None:
        raise ValueError("this diff names no file")
    return FileDiff(old, new, headers, hunks, start, at)


def _parse_hunk(lines: list[bytes], at: int, counts: re.Match[bytes]) -> tuple[Hunk, int]:
    old, new = int(counts[2] or 1), int(counts[3] or 1)
    body: list[bytes] = []
    for end in range(at + 1, len(lines) + 1):
        line = lines[end] if end < len(lines) else b""
        if line.startswith(b"\\") and body:
            body[-1] = body[-1].removesuffix(b"\n")
            continue
        if old == new == 0:
            break
        line = b" \n" if line == b"\n" else line  # editors strip the space of empty context
        sign = line[:1]
        old -= sign in (b" ", b"-")
        new -= sign in (b" ", b"+")
        if sign not in (b" ", b"-", b"+") or old < 0 or new < 0:
            raise DiffError("this hunk does not have the lines that its header counts", at + 1)
        body.append(line)
    return Hunk(int(counts[1]), body), end


def _names_from_headers(
    pair: str, headers: dict[str, str], strip: int
) -> tuple[str | None, str | None]:
    for verb in ("rename", "copy"):
        if f"{verb} from" in headers and f"{verb} to" in headers:
            # These two come without the a/ and b/.
            levels = max(strip - 1, 0)
            return _name(headers[f"{verb} from"], levels), _name(headers[f"{verb} to"], levels)
    quoted = QUOTED.match(pair)
    name = _name(quoted[0] if quoted else pair[: len(pair) // 2], strip)
    return (
        None if "new file mode" in headers else name,
        None if "deleted file mode" in headers else name,
    )


def _name(text: str, strip: int) -> str | None:
    quoted = QUOTED.match(text)
    name = unquote(quoted[0]) if quoted else re.split(r"\t|\n| +\d{4}-\d\d-\d\d \d\d:", text)[0]
    if name == "/dev/null":
        return None
    segments = re.sub("/{2,}", "/", name).split("/")
    if len(segments) <= strip:
        raise ValueError(f"the name {name[:200]} has no {strip} leading folders to strip")
    return "/".join(segments[strip:])
