"""Reports as Markdown for a pull request or a step summary.

All foreign text goes into code spans. Nothing else stops GitHub from pinging an @name or
linking a #number: it does both after it has resolved backslash escapes.
"""

import re
from collections.abc import Sequence

from fork.model.findings import Finding, Status
from fork.model.wording import printable, redact
from fork.output.report import Report, Row, Section
from fork.output.text import by_severity, place_of

GITHUB_LIMIT = 65_536
MAX_TEXT = 400
ROWS_UNFOLDED = 10

# Words, numbers and quiet punctuation. No link, mention, reference, emoji or markup fits.
_HARMLESS_WORD = re.compile(
    r"(?!.*(?:www\.|gh-[0-9]))[(+-]?[A-Za-z0-9][A-Za-z0-9.,'%+=-]*[).,;:?]*", re.I
)


def render_markdown(report: Report, limit: int = GITHUB_LIMIT - 1000) -> str:
    """Shows ever less of each list until the whole fits the limit, in bytes."""
    whole = [(200, limit), (200, 300)] * any(each.has_whole_diffs for each in report.sections)
    for rows, diff_lines in (*whole, (200, 80), (50, 30), (20, 10), (10, 0), (3, 0), (0, 0)):
        text = _render(report, rows, diff_lines)
        if len(text.encode()) <= limit:
            return text
    return text.encode()[:limit].decode(errors="ignore").rpartition("\n")[0] + "\n"


def code(text: str) -> str:
    text = _clean(text)
    fence = "`" * (_longest_run_of_backticks(text) + 1)
    padding = " " if "`" in text or not text.strip() else ""
    return f"{fence}{padding}{text or ' '}{padding}{fence}"


def prose(text: str) -> str:
    """Text that reads as prose, with each word that could be more than text set as code."""
    words = re.findall(r"(?:`[^`]+`|'[^'`]+')[.,;:]?(?!\S)|\S+", _clean(text))
    return " ".join(map(_word, words))


def fenced(text: str, language: str = "diff", most: int | None = None) -> list[str]:
    lines = [_clean(line.expandtabs(4)) for line in text.split("\n")]
    if most is not None and len(lines) > most:
        lines = [*lines[:most], f"... and {len(lines) - most:,} more lines"]
    fence = "`" * max(3, _longest_run_of_backticks("\n".join(lines)) + 1)
    return [fence + language, *lines, fence]


def folded(summary: str, lines: Sequence[str]) -> list[str]:
    """`summary` is the tool's own text."""
    return [f"<details><summary>{summary}</summary>", "", *lines, "", "</details>"]


def _word(word: str) -> str:
    if _HARMLESS_WORD.fullmatch(word):
        return word
    parts = re.fullmatch(r"(?:`([^`]+)`|'([^']+)'|(.+?))([.,;:]?)", word)
    assert parts
    return code(parts[1] or parts[2] or parts[3]) + parts[4]


def _render(report: Report, rows: int, diff_lines: int) -> str:
    mark = {Status.OK: "\u2705", Status.CANNOT_TELL: "\u2753"}.get(report.status, "\u274c")
    blocks = [[f"## {mark} {prose(report.headline)}"]]
    blocks += [[prose(line)] for line in report.lines]
    ordered = sorted(report.sections, key=lambda section: not section.is_urgent)
    sections = [_section(section, rows, diff_lines) for section in ordered]
    leading = sum(section.is_urgent for section in report.sections)
    blocks += sections[:leading]
    if report.findings:
        findings = [_finding_row(finding) for finding in by_severity(report.findings)]
        blocks.append(_section(Section("Findings", findings), rows, diff_lines))
    blocks += sections[leading:]
    blocks += [[f"**Next:** {prose(step)}"] for step in report.next_steps]
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _finding_row(finding: Finding) -> Row:
    text = f"{finding.severity} ({finding.rule}): {finding.message}"
    text = f"for {finding.upstream}, {text}" if finding.upstream else text
    notes = [finding.hint] if finding.hint else []
    return Row(place_of(finding), text, notes, finding.detail)


def _section(section: Section, most: int, diff_lines: int) -> list[str]:
    shown = [
        _row(row, diff_lines, most) for row in section.rows[: min(most, section.limit or most)]
    ]
    lines = [line for row in shown[:ROWS_UNFOLDED] for line in row]
    if rest := [line for row in shown[ROWS_UNFOLDED:] for line in row]:
        lines += ["", *folded(f"{len(shown) - ROWS_UNFOLDED:,} more", rest)]
    if hidden := len(section.rows) - len(shown):
        lines += ["", f"... and {hidden:,} more."]
    return [f"### {prose(section.title)}", "", *lines]


def _row(row: Row, diff_lines: int, most_notes: int) -> list[str]:
    lines = [
        " ".join(filter(None, ["-", code(row.subject) if row.subject else "", prose(row.text)]))
    ]
    lines += [f"  - {prose(note)}" for note in row.notes[:most_notes]]
    if row.diff and diff_lines:
        block = folded("Details", fenced(row.diff, most=diff_lines))
        lines += ["", *(f"  {line}" if line else "" for line in block), ""]
    return lines


def _clean(text: str) -> str:
    return printable(redact(text if len(text) <= MAX_TEXT else redact(text)[:MAX_TEXT] + "..."))


def _longest_run_of_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
