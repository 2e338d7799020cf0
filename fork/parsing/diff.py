"""Reads unified diffs as bytes: git's, mailed ones, and quilt's."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from fork.paths import QUOTED, decode, encode, quote, unquote

_HUNK = re.compile(rb"@@ -(\d{1,10})(?:,(\d{1,10}))? \+\d{1,10}(?:,(\d{1,10}))? @@")
_EXTENDED = re.compile(
    rb"(old mode|new mode|deleted file mode|new file mode|(?:copy|rename) (?:from|to)"
    rb"|(?:dis)?similarity index|index|Binary files) (.*)"
)
_LEAD_IN = (b"Index: ", b"====", b"diff ")
_WORD = re.compile(rb"[\w\x80-\xff]")
_MAX_TRIMMED = 3  # blank context lines that GNU patch supplies at the end of a file


class DiffError(ValueError):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


class Hunk(NamedTuple):
    old_start: int
    lines: list[bytes]  # each with its sign, and its newline unless the file has none there
    header: bytes = b""  # its @@ line

    @property
    def text(self) -> bytes:
        unended = b"\n\\ No newline at end of file\n"
        return self.header + b"".join(x if x.endswith(b"\n") else x + unended for x in self.lines)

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
    head: bytes = b""  # all that comes before the hunks, as git takes it
    is_crlf: bool = False  # the diff itself was saved with CRLF

    @property
    def text(self) -> bytes:
        return self.head + b"".join(hunk.text for hunk in self.hunks)

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(path for path in (self.old, self.new) if path is not None))


def split_bytes(content: bytes) -> list[bytes]:
    """Lines with their ends. A lone carriage return breaks no line."""
    return re.findall(rb"[^\n]*\n|[^\n]+", content)


def has_words(line: bytes) -> bool:
    """The other lines, such as a lone brace, recur everywhere."""
    return _WORD.search(line) is not None


def parse_diff(lines: list[bytes], strip: int = 1) -> list[FileDiff]:
    files: list[FileDiff] = []
    at, with_lf = 0, list[bytes]()
    while at < len(lines):
        if lines[at].startswith(b"diff --git ") or _starts_hunks(lines, at):
            first, floor = at, files[-1].end_line if files else 0
            while first > max(floor, at - 3) and lines[first - 1].startswith(_LEAD_IN):
                first -= 1
            if (is_crlf := _is_crlf(lines, at)) and not with_lf:
                with_lf = [x[:-2] + b"\n" if x.endswith(b"\r\n") else x for x in lines]
            try:
                file = _parse_file(with_lf if is_crlf else lines, first, at, strip)
            except DiffError:
                raise
            except ValueError as error:
                raise DiffError(str(error), at + 1) from None
            files.append(file._replace(is_crlf=True) if is_crlf else file)
            at = file.end_line
        elif files and _HUNK.match(lines[at]):
            raise DiffError("a hunk stands apart; the counts of the one before are wrong", at + 1)
        else:
            at += 1
    return files


def in_rounds(files: list[FileDiff]) -> list[list[FileDiff]]:
    """Within one input git renames and copies a file as it was before that input. So a diff that
    plainly means an earlier diff's result starts a new round."""
    rounds: list[list[FileDiff]] = [[]]
    written: dict[str | None, FileDiff] = {}
    known: set[str | None] = set()  # the files from before the round
    for file in files:
        earlier = written.get(file.old) if file.old else None
        if earlier and ("rename from" in file.headers or "copy from" in file.headers):
            is_new = earlier.old is None and file.old not in known
            is_edited = earlier.old == earlier.new and "dissimilarity index" not in earlier.headers
            ids = [re.findall("[0-9a-f]+", x.headers.get("index", "")) for x in (earlier, file)]
            is_chained = bool(ids[1]) and ids[0][1:2] == ids[1][:1]
            if is_new or is_chained or (is_edited and "rename from" in file.headers):
                rounds.append([])
                written, known = {}, set()
        rounds[-1].append(file)
        written[file.new] = file
        known.add(file.old)
    return rounds


def header_path(path: str | None, strip: int, prefix: str = "a/") -> bytes:
    """A path as a diff's header gives it."""
    if path is None:
        return b"/dev/null"
    is_plain = re.fullmatch(r"[\w./@+=,-]+", path, re.ASCII)
    return encode(prefix * strip + path if is_plain else quote(prefix * strip + path))


def _is_crlf(lines: list[bytes], start: int) -> bool:
    """As GNU patch does, go by the diff's own header. A line of a hunk may look like one."""
    at = start
    if lines[start].startswith(b"diff --git "):
        if lines[start].endswith(b"\r\n"):
            return True
        at += 1
        while at < len(lines) and _EXTENDED.match(lines[at]):
            at += 1
    return _starts_hunks(lines, at) and lines[at + 1].endswith(b"\r\n")


def _starts_hunks(lines: list[bytes], at: int) -> bool:
    starts = (b"--- ", b"+++ ", b"@@ -")
    return at + 2 < len(lines) and all(lines[at + n].startswith(starts[n]) for n in range(3))


def _parse_file(lines: list[bytes], first: int, start: int, strip: int) -> FileDiff:
    at, headers = start, {}
    old = new = None
    if lines[at].startswith(b"diff --git "):
        at += 1
        while at < len(lines) and (header := _EXTENDED.match(lines[at])):
            headers[decode(header[1])] = decode(header[2])
            at += 1
        old, new = _names_from_headers(decode(lines[start][11:]).rstrip("\n"), headers, strip)
    hunks, head_end = [], None
    if _starts_hunks(lines, at):
        old, new = (_name(decode(line[4:]), strip) for line in lines[at : at + 2])
        at = head_end = at + 2
        while at < len(lines) and (counts := _HUNK.match(lines[at])):
            hunk, at = _parse_hunk(lines, at, counts)
            hunks.append(hunk)
    elif lines[at : at + 1] == [b"GIT binary patch\n"]:
        headers["Binary files"], at = "", at + 1
        while at < len(lines) and lines[at].startswith((b"literal ", b"delta ")):
            at = next((n + 1 for n in range(at, len(lines)) if lines[n] == b"\n"), len(lines))
    if old is None and new is None:
        raise ValueError("this diff names no file")
    head = lines[first : head_end or at]
    if any("/./" in f"/{name}" for name in (old, new)):  # git refuses such a name
        old, new = (name and re.sub(r"(?<![^/])\./", "", name) for name in (old, new))
        head = [_renamed(line, old, new, strip) for line in head]
    return FileDiff(old, new, headers, hunks, first, at, b"".join(head))


def renamed_by(move: Callable[[str], str | None], file: FileDiff, strip: int) -> FileDiff:
    """The same diff under other names. A name that `move` does not know stays."""
    old, new = (name and (move(name) or name) for name in (file.old, file.new))
    head = b"".join(_renamed(line, old, new, strip) for line in split_bytes(file.head))
    return file._replace(old=old, new=new, head=head)


def _renamed(line: bytes, old: str | None, new: str | None, strip: int) -> bytes:
    if line.startswith(b"diff --git "):
        return b"diff --git %s %s\n" % (
            header_path(old or new, strip),
            header_path(new or old, strip, "b/"),
        )
    if moved := re.match(rb"(?:rename|copy) (from|to) ", line):
        return (
            moved[0] + header_path(old if moved[1] == b"from" else new, max(strip - 1, 0)) + b"\n"
        )
    if named := re.match(rb"(--- |\+\+\+ )[^\t\n]*", line):
        name = header_path(old, strip) if named[1] == b"--- " else header_path(new, strip, "b/")
        return named[1] + name + line[named.end() :]
    return line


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
        if not line and old == new <= _MAX_TRIMMED and any(x[:1] != b" " for x in body):
            body += [b" \n"] * old
            break
        if line[:1] in (b"\n", b"\t"):  # editors strip the space of such context
            line = b" " + line
        sign = line[:1]
        old -= sign in (b" ", b"-")
        new -= sign in (b" ", b"+")
        if sign not in (b" ", b"-", b"+") or old < 0 or new < 0:
            raise DiffError("this hunk does not have the lines that its header counts", at + 1)
        body.append(line)
    return Hunk(int(counts[1]), body, lines[at]), end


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


class LineCount(NamedTuple):
    added: int = 0
    removed: int = 0

    @staticmethod
    def of_hunks(text: str) -> "LineCount":
        return LineCount(text.count("\n+"), text.count("\n-"))

    @classmethod
    def total(cls, counts: Iterable["LineCount"]) -> "LineCount":
        return cls(*map(sum, zip(*counts, strict=True)))

    def __str__(self) -> str:
        return f"+{self.added:,} -{self.removed:,}"
