"""One patch file: its header, its diffs, and the exit criterion that the header gives."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from fork.findings import BadInput, Finding, Rule
from fork.git.log import Author
from fork.lifetime import MANUAL, Criterion, Lifetime
from fork.parsing.diff import DiffError, FileDiff, in_rounds, parse_diff, renamed_by, split_bytes
from fork.patches import PatchRule
from fork.patches.format import mail
from fork.patches.format.criteria import criteria_in, without_criteria
from fork.patches.format.mail import decoded
from fork.paths import Places, Take, decode, encode, is_inside_tree
from fork.wording import excerpt

MAX_BYTES = 64 << 20

MAX_WARNINGS = 20
_INDENT = re.compile(rb"[ \tX]*(?:- (?=---))?")  # what GNU patch looks past
_NAME = re.compile(rb"(?:---|\+\+\+|\*\*\*|Index:) +([^\t\r\n]+)|diff .* (\S+)\s*$")
_ED = "an ed script"
# Each form, by its first line and the one after.
_FORMS = {
    "a unified diff": (rb"@@ -\d[\d,]* \+\d", rb""),
    "a context diff": (rb"\*{8}", rb"\*\*\* \d"),
    "a normal diff": (rb"\d+(?:,\d+)?[acd]\d+(?:,\d+)?\s*$", rb"[<>]"),
    _ED: (rb"\d+(?:,\d+)?[acd]\s*$", rb""),
    "a git diff": (rb"diff --git ", rb"old mode|(?:new|deleted) file|similarity|rename |copy "),
}
_ANY_FORM = re.compile(b"|".join(first for first, _ in _FORMS.values()))


class Patch:
    """Its `files` and `paths` are the view's. If its text spells them otherwise, `spelling` leads
    from there to the view. Its `content` is the file's; all else is of the decoded mail."""

    def __init__(
        self,
        name: str,
        content: bytes,
        places: Places,
        strip: int = 1,
        spelling: Take | None = None,
        exists: Callable[[str], bool] = lambda _: False,  # a file, as the text spells it
    ) -> None:
        self.name, self.content, self.places, self.strip = name, content, places, strip
        self.spelling, self.exists = spelling, exists
        self.is_as_written = True  # else its `files` say something other than its text
        self.path = f"{places.patches}/{name}"
        plain = decoded(content, is_stored=True)
        self._exact_lines = split_bytes(plain)
        text = plain.removeprefix(b"\xef\xbb\xbf")
        self._lines = split_bytes(text if text.endswith(b"\n") or not text else text + b"\n")
        try:
            self.files: list[FileDiff] = [
                _under_one_name(file, strip, exists) for file in parse_diff(self._lines, strip)
            ]
        except DiffError as error:
            hint = "Make the patch again, or give its -pN in the series."
            raise BadInput(PatchRule.BAD_PATCH, str(error), hint, self.path, error.line) from None
        for file in self.files:
            if outside := [path for path in file.paths if not is_inside_tree(path)]:
                message = f"touches {excerpt(outside[0])}, which is outside the tree"
                hint = "Name files from the root of upstream's tree."
                raise BadInput(Rule.UNSAFE_PATH, message, hint, self.path, file.first_line + 1)
        if spelling:
            self.files = [renamed_by(spelling.here, file, strip) for file in self.files]
        self.paths = list(dict.fromkeys(path for file in self.files for path in file.paths))
        # The lines above, between and below the diffs.
        self._gaps = list(
            map(
                range,
                [0, *(file.end_line for file in self.files)],
                [*(file.first_line for file in self.files), len(self._lines)],
            )
        )
        refuse_lost_changes(self._lines, self._gaps, self.path)
        if not self.files:
            message = "holds no unified diff"
            hint = "Make it with `git diff` or `diff -u`, or take it out of the series."
            raise BadInput(PatchRule.BAD_PATCH, message, hint, self.path, 1)
        self._newline = b"\r\n" if self.files[0].is_crlf else b"\n"

    @cached_property
    def mails(self) -> list[range]:
        """The lines of each mail's header and message. A plain patch counts as one mail."""
        return mail.find_mails(self._lines, self._gaps[:-1])

    @cached_property
    def rounds(self) -> list[list[FileDiff]]:
        """The diffs in the groups that git must apply one after another, as `git am` does."""
        last_lines = {each.stop for each in self.mails}
        starts = [n for n, file in enumerate(self.files) if file.first_line in last_lines]
        return [
            files
            for start, end in pairwise([*starts, len(self.files)])
            for files in in_rounds(self.files[start:end])
        ]

    @property
    def warnings(self) -> list[Finding]:
        return ignored_changes(self._lines, self._gaps, self.strip, self.path)

    @property
    def body(self) -> bytes:
        """Just the diffs, so that git sees the very files that were checked here."""
        return b"".join(file.text for file in self.files)

    @cached_property
    def header(self) -> bytes:
        """The words above the diff. Of a mailbox, those of all its mails, as one."""
        if len(self.mails) == 1:
            return self._exact(self.mails[0])
        return mail.folded([self._exact(each) for each in self.mails], self._newline)

    @property
    def header_text(self) -> str:
        return _as_text(self.header)

    @property
    def title(self) -> str:
        return mail.title_of(self._texts[0]) or self.name

    @property
    def message(self) -> str:
        """Its words, less the title and what is only a mail's."""
        return mail.message_in(self.header_text)

    @property
    def authors(self) -> list[Author]:
        return mail.authors_of(self._texts)

    @property
    def lacks_context(self) -> bool:
        hunks = [hunk for file in self.files if file.old and file.new for hunk in file.hunks]
        return bool(hunks) and not any(line[:1] == b" " for hunk in hunks for line in hunk.lines)

    def with_content(self, content: bytes) -> "Patch":
        return Patch(self.name, content, self.places, self.strip, self.spelling, self.exists)

    def read_as(self, files: list[FileDiff]) -> "Patch":
        """The same text, taken to mean these diffs of the same paths."""
        patch = self.with_content(self.content)
        patch.files, patch.is_as_written = files, False
        return patch

    def with_only(self, diff: bytes) -> "Patch":
        """A part of its `body`."""
        return Patch(self.name, diff, self.places, self.strip)

    def with_body(self, body: bytes) -> "Patch":
        """A new diff between the same words: those above, below, and between the old diffs."""
        starts = {each.stop: each.start for each in reversed(self.mails)}
        between = []
        for gap in self._gaps[1:-1]:
            stop = gap.stop
            while stop > gap.start and stop in starts:
                stop = starts[stop]
            if (text := mail.without_signature(self._exact(range(gap.start, stop)))).strip():
                between.append(encode(without_criteria(decode(text))))
        header = self.header
        if len(self.mails) > 1:
            header += b"---" + self._newline
        elif _sizes(self.files) != _sizes(parse_diff(split_bytes(body), self.strip)):
            header = mail.without_diffstat(header)
        footer = mail.SEPARATOR.sub(rb">\g<0>", self._exact(self._gaps[-1]))
        body = respelled(body, self.spelling, self.strip).replace(b"\n", self._newline)
        return self.with_content(header + b"".join(between) + body + footer)

    def with_note(self, note: str) -> "Patch":
        """With more text at the end of its description."""
        return self._noted(note, self.mails[:1])

    def with_until(self, line: str) -> "Patch":
        """With an `Until:` line for the whole file, so one in each mail."""
        return self._noted(line, self.mails)

    def criteria(self, upstream_url: str, mapped: Sequence[Criterion] = ()) -> Lifetime:
        """`mapped` is what upstream.map says. A mailbox is met only if each of its mails is."""
        if len(self.mails) == 1:
            return criteria_in(self._texts[0], upstream_url, self.path, 1, mapped)
        found = [
            criteria_in(text, upstream_url, self.path, lines.start + 1)
            for text, lines in zip(self._texts, self.mails, strict=True)
        ]
        if not any(found):
            return Lifetime(mapped)
        found += [
            Lifetime([Criterion(MANUAL, f"mail {number} has no criterion")])
            for number, text in enumerate(self._texts, 1)
            if not found[number - 1] and not mail.is_cover_letter(text)
        ]
        return Lifetime(dict.fromkeys(criterion for criteria in found for criterion in criteria))

    @cached_property
    def _texts(self) -> list[str]:
        return [_as_text(self._exact(each)) for each in self.mails]

    def _exact(self, lines: range) -> bytes:
        return b"".join(self._exact_lines[lines.start : lines.stop])

    def _noted(self, note: str, mails: Sequence[range]) -> "Patch":
        if not note:
            return self
        lines, added = list(self._exact_lines), as_header(note).replace(b"\n", self._newline)
        for each in reversed(mails):
            lines.insert(next((n for n in each if mail.DIVIDER.match(lines[n])), each.stop), added)
        return self.with_content(b"".join(lines))


def _under_one_name(file: FileDiff, strip: int, exists: Callable[[str], bool]) -> FileDiff:
    """Either side of a plain diff may name a scratch copy. GNU patch takes the one that exists."""
    is_moved = not file.headers.keys().isdisjoint(("rename from", "copy from"))
    names = list(filter(is_inside_tree, file.paths)) if len(file.paths) > 1 and not is_moved else []
    names = list(filter(exists, names)) or names
    return renamed_by(lambda _: names[0], file, strip) if len(names) == 1 else file


def respelled(body: bytes, spelling: Take | None, strip: int = 1) -> bytes:
    """Git's diff of the view's paths, as a patch of that spelling has it."""
    if spelling is None:
        return body
    files = parse_diff(split_bytes(body), strip)
    return b"".join(renamed_by(spelling.upstream, file, strip).text for file in files)


def as_header(text: str) -> bytes:
    """Prose for above a diff. A line that could start a diff is quoted, so none is smuggled in."""
    inert = re.sub(
        r"(?m)^(?=[ \tX]*(?:diff |--- |\+\+\+ |@@ |\*\*\*|Index: |====|Binary files ))",
        "> ",
        text.strip(),
    )
    return mail.SEPARATOR.sub(mail.FOLD + rb" \1", encode(inert)) + b"\n\n"


def as_mail(message: str, authors: Sequence[Author]) -> bytes:
    """A commit's message as a header that credits its authors, in the form that `git am` reads."""
    message = re.sub(r"(?m)^(?=From \S+ .*\d\d:\d\d:\d\d |Folded-Mail:)", "> ", message)
    if not authors:
        return as_header(message)
    title, _, rest = message.strip().partition("\n")
    fields = [f"From: {authors[0].address}", f"Date: {authors[0].date}"]
    # At the start of a message, these would override the fields above.
    rest = re.sub(r"\A(?=(?:From|Date|Subject):)", "> ", rest.strip())
    others = "\n".join(f"{mail.CO_AUTHOR}: {author.address}" for author in authors[1:])
    top = "\n".join([*fields, f"Subject: [PATCH] {title}"])
    return as_header("\n\n".join(filter(None, [top, rest, others])))


def without_until(message: str) -> str:
    """A commit's message for a header. A line of it that starts with "Until:" is just prose."""
    return re.sub(r"(?mi)^(?=[#/* \t]*until:)", "> ", message.strip())


def _as_text(header: bytes) -> str:
    return header.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def _sizes(files: list[FileDiff]) -> list[tuple[list[str], int, int]]:
    """What a diffstat says."""
    return [
        (file.paths, signs.count(b"+"), signs.count(b"-"))
        for file in files
        for signs in [b"".join(line[:1] for hunk in file.hunks for line in hunk.lines)]
    ]


def refuse_lost_changes(lines: list[bytes], gaps: Sequence[range], path: str) -> None:
    for gap in gaps:
        for at in gap:
            is_overflow = at == gap.start > 0 and re.match(rb"\+|-(?!-)", lines[at])
            if is_overflow or re.match(rb"\*{15}\r?$|Binary files .* differ\r?$", lines[at]):
                message = "this change is outside any unified diff, and would be ignored"
                hint = "Make the patch again with `git diff --binary`."
                raise BadInput(PatchRule.BAD_PATCH, message, hint, path, at + 1)


def ignored_changes(
    lines: list[bytes], gaps: Sequence[range], strip: int, path: str
) -> list[Finding]:
    """For each file that git or GNU patch would change from the prose.

    An indented diff is how a message quotes one, and `git am` reads it so: that only warns."""
    found: dict[str, tuple[int, str]] = {}
    for gap in gaps:
        for at, form, name in _changes(lines, gap, strip):
            found.setdefault(name, (at, form))
    hint = (
        "If it is meant as a change, make the patch again with `git diff`. If it is prose, start "
        "its lines with '> '."
    )
    rule = PatchRule.PATCH_TEXT_IGNORED
    return [
        (rule.warning if lines[at].startswith((b" ", b"\t")) else rule.error)(
            f"{form} here is not applied, though other tools would change {excerpt(name)} by it",
            hint,
            path,
            at + 1,
        )
        for name, (at, form) in list(found.items())[:MAX_WARNINGS]
    ]


def _changes(lines: list[bytes], gap: range, strip: int) -> Iterator[tuple[int, str, str]]:
    name = None
    bare = [_INDENT.sub(b"", lines[at][:4096], count=1) for at in gap]
    # An ed script ends in a lone dot, or with the file.
    dots = (at for at, line in zip(gap, bare, strict=True) if line.rstrip() == b".")
    ed_end = gap.stop if gap.stop == len(lines) else max(dots, default=0)
    for at, line, following in zip(gap, bare, [*bare[1:], b""], strict=False):
        if at == gap.start > 0 and (old := re.match(rb"rename (?:old|new) (.*)", lines[at])):
            yield at, "a rename in git's old spelling", decode(old[1]).strip()
            return  # the rest is of the same diff
        named = _NAME.match(line)
        if named and not re.match(rb"/dev/null|\d+(?:,\d+)? [*-]{4}", named[1] or named[2]):
            segments = decode(named[1] or named[2]).strip('" ').split("/")
            name = "/".join(segments[strip:] or segments[-1:])
        if name and _ANY_FORM.match(line):
            for form, (first, second) in _FORMS.items():
                is_whole = form != _ED or at < ed_end
                if is_whole and re.match(first, line) and re.match(second, following):
                    yield at, form, name
