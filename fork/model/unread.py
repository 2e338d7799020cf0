"""Text between a patch's diffs is prose, unless it is a change that would be lost in silence."""

import re
from collections.abc import Iterator, Sequence

from fork.model.errors import BadInput
from fork.model.findings import Finding, Rule
from fork.model.paths import decode
from fork.model.wording import excerpt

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


def refuse_lost_changes(lines: list[bytes], gaps: Sequence[range], path: str) -> None:
    for gap in gaps:
        for at in gap:
            is_overflow = at == gap.start > 0 and re.match(rb"\+|-(?!-)", lines[at])
            if is_overflow or re.match(rb"\*{15}\r?$|Binary files .* differ\r?$", lines[at]):
                message = "this change is outside any unified diff, and would be ignored"
                hint = "Make the patch again with `git diff --binary`."
                raise BadInput(Rule.BAD_PATCH, message, hint, path, at + 1)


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
    rule = Rule.PATCH_TEXT_IGNORED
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
