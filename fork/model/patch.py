"""One patch file: its header, its diffs, and the exit criterion that the header gives."""

import re
from functools import cached_property

from fork.model.criteria import MANUAL, Criteria, Criterion, CriterionError, parse_criteria
from fork.model.diff import DiffError, FileDiff, parse_diff, split_bytes
from fork.model.errors import BadInput
from fork.model.paths import PATCHES, is_inside_tree
from fork.model.wording import excerpt

MAX_BYTES = 64 << 20

_FIELD = re.compile(r"^[#/* \t]*([A-Za-z][A-Za-z _-]{1,30}):[ \t]*(\S.*)$", re.MULTILINE)
_COMMIT = re.compile(
    r"(?:commit[:/ ]\s*|commits/|[?;&](?:id|h)=|^|\[)([0-9a-f]{7,64})(?![\w-])", re.I
)
_PULL = re.compile(r"(?:/pull/|/pulls/|/merge_requests/|(?<![\w/])[#!]|^)([1-9][0-9]{0,9})(?!\w)")
_CHERRY_PICK = re.compile(r"\(cherry[ -]picked from commit ([0-9a-f]{7,64})\)")


class Patch:
    def __init__(self, name: str, content: bytes, strip: int = 1) -> None:
        self.name, self.content, self.strip = name, content, strip
        self.path = f"{PATCHES}/{name}"
        # As GNU patch does, take a carriage return on a diff's own header for the file's line end.
        self._is_crlf = re.search(rb"^(?:\+\+\+|diff --git) [^\n]*\r$", content, re.M) is not None
        self._exact_lines = split_bytes(content)
        text = content.replace(b"\r\n", b"\n") if self._is_crlf else content
        text = text.removeprefix(b"\xef\xbb\xbf")
        self._lines = split_bytes(text if text.endswith(b"\n") or not text else text + b"\n")
        try:
            self.files: list[FileDiff] = parse_diff(self._lines, strip)
        except DiffError as error:
            hint = "Make the patch again, or give its -pN in the series."
            raise BadInput("bad-patch", str(error), hint, self.path, error.line) from None
        self.paths = list(dict.fromkeys(path for file in self.files for path in file.paths))
        for file in self.files:
            if outside := [path for path in file.paths if not is_inside_tree(path)]:
                message = f"touches {excerpt(outside[0])}, which is outside the tree"
                hint = "Name files from the root of upstream's tree."
                raise BadInput("unsafe-path", message, hint, self.path, file.first_line + 1)
        self._refuse_unread_changes()
        if not self.files:
            message = "holds no unified diff"
            hint = "Make it with `git diff` or `diff -u`, or take it out of the series."
            raise BadInput("bad-patch", message, hint, self.path, 1)

    def _refuse_unread_changes(self) -> None:
        """Text between diffs is prose, unless it is a change that would be lost in silence."""
        ends = [0, *(file.end_line for file in self.files)]
        starts = [*(file.first_line for file in self.files), len(self._lines)]
        for end, start in zip(ends, starts, strict=True):
            for at, line in enumerate(self._lines[end:start], end):
                is_overflow = at == end > 0 and re.match(rb"\+|-(?!-)", line)
                if is_overflow or re.match(rb"\*{15}$|Binary files .* differ$", line):
                    message = "this change is outside any unified diff, and would be ignored"
                    hint = "Make the patch again with `git diff --binary`."
                    raise BadInput("bad-patch", message, hint, self.path, at + 1)

    @property
    def body(self) -> bytes:
        """Just the diffs, so that git sees the very files that were checked here."""
        return b"".join(
            line for file in self.files for line in self._lines[file.first_line : file.end_line]
        )

    @property
    def header(self) -> bytes:
        return b"".join(self._exact_lines[: self.files[0].first_line])

    @cached_property
    def header_text(self) -> str:
        return self.header.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    @property
    def title(self) -> str:
        subject = re.search(r"^(?:Subject|Description):(.*(?:\n[ \t].*)*)", self.header_text, re.M)
        if subject:
            return re.sub(r"^\[PATCH[^\]]*\] ", "", " ".join(subject[1].split()))[:200] or self.name
        lines = (line.strip("#/* \t-") for line in self.header_text.split("\n"))
        return next(
            (line[:200] for line in lines if line and not line.startswith("Until:")), self.name
        )

    @property
    def lacks_context(self) -> bool:
        hunks = [hunk for file in self.files if file.old and file.new for hunk in file.hunks]
        return bool(hunks) and not any(line[:1] == b" " for hunk in hunks for line in hunk.lines)

    def with_body(self, body: bytes) -> "Patch":
        """A new diff between the same words: those above, below, and between the old diffs."""
        ends = [file.end_line for file in self.files]
        starts = [file.first_line for file in self.files[1:]]
        between = [b"".join(self._exact_lines[a:b]) for a, b in zip(ends, starts, strict=False)]
        notes = b"".join(text for text in between if text.strip())
        body = body.replace(b"\n", b"\r\n") if self._is_crlf else body
        footer = b"".join(self._exact_lines[ends[-1] :])
        return Patch(self.name, self.header + notes + body + footer, self.strip)

    def with_note(self, note: str) -> "Patch":
        """With more text at the end of its description."""
        header, newline = self.header, b"\r\n" if self._is_crlf else b"\n"
        divider = re.search(rb"^---\r?$", header, re.M)
        at = divider.start() if divider else len(header)
        added = as_header(note).replace(b"\n", newline)
        return Patch(self.name, header[:at] + added + self.content[at:], self.strip)

    def criteria(self, upstream_url: str) -> Criteria:
        fields: dict[str, list[tuple[str, int]]] = {}
        for field in _FIELD.finditer(self.header_text[:65536]):
            key = re.sub("[ _]", "-", field[1].lower())
            line = self.header_text.count("\n", 0, field.start(1)) + 1
            fields.setdefault(key, []).append((field[2].strip(), line))
        if "until" in fields:
            return tuple(c for text, line in fields["until"] for c in self._until(text, line))

        def values(key: str, opening: str = "") -> list[str]:
            texts = (text for text, _ in fields.get(key, ()))
            return [text for text in texts if re.match(opening, text, re.I)]

        for found in (
            [_reference(text, upstream_url) for text in values("upstream-merge")],
            [_reference(text, upstream_url, prefer_pull=True) for text in values("upstream-pr")],
            [
                _reference(text, upstream_url) or _release(text)
                for text in values("applied-upstream")
            ],
            [
                _reference(text, upstream_url)
                for text in values("origin", "upstream|backport|commit:|http")
            ],
            [_reference(text, upstream_url) for text in values("upstream-status", "backport")],
            [[Criterion("commit", oid)] for oid in _CHERRY_PICK.findall(self.header_text)],
        ):
            if criteria := tuple(criterion for group in found for criterion in group):
                return criteria
        return ()

    def _until(self, text: str, line: int) -> Criteria:
        try:
            return parse_criteria(text)
        except CriterionError as error:
            raise BadInput("bad-patch", str(error), error.hint, self.path, line) from None


def as_header(text: str) -> bytes:
    """Prose for above a diff. A line that could start a diff is quoted, so none is smuggled in."""
    inert = re.sub(
        r"(?m)^(?=[ \t]*(?:diff |--- |\+\+\+ |@@ |\*\*\*|Index: |====|Binary files ))",
        "> ",
        text.strip(),
    )
    return inert.encode("utf-8", "surrogateescape") + b"\n\n"


def without_until(message: str) -> str:
    """A commit's message for a header. A line of it that starts with "Until:" is just prose."""
    return re.sub(r"(?mi)^(?=[#/* \t]*until:)", "> ", message.strip())


def _reference(text: str, upstream_url: str, *, prefer_pull: bool = False) -> list[Criterion]:
    # Another project's pull request 12 says nothing of upstream's number 12.
    if any(_is_other_project(url, upstream_url) for url in re.findall(r"https?://[^\s\]]+", text)):
        pulls = [Criterion(MANUAL, text)] if _PULL.search(text) else []
    else:
        pulls = [Criterion("pr", number) for number in _PULL.findall(text)]
    commits = [Criterion("commit", oid.lower()) for oid in _COMMIT.findall(text)]
    if not prefer_pull and re.match(r"[0-9]", text):
        pulls = []  # a version, not a number
    return pulls or commits if prefer_pull else commits or pulls


def _release(text: str) -> list[Criterion]:
    version = re.match(r"v?[0-9]+(?:\.[0-9]+)+(?![\w.+-])", text)
    return [Criterion("release", version[0])] if version else []


def _is_other_project(url: str, upstream_url: str) -> bool:
    project = re.search(r"[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$", upstream_url)
    is_hosted = re.match(r"(?:https?|ssh|git)://|[\w.-]+@[\w.-]+:", upstream_url)
    return bool(is_hosted and project and f"/{project[1].lower()}/" not in url.lower())
