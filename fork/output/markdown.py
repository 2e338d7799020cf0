"""Reports as Markdown for a pull request or a step summary.

All foreign text goes into code spans. Nothing else stops GitHub from pinging an @name or
linking a #number: it does both after it has resolved backslash escapes.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fork.findings import Finding, Status
from fork.output.report import Report, Row, Section
from fork.output.text import by_severity, place_of
from fork.urls import without_logins
from fork.wording import GITHUB_LIMIT, printable

MAX_TEXT = 400
MAX_URGENT_TEXT = 4000
ROWS_UNFOLDED = 10

_TICK, _CROSS, _QUESTION_MARK, _WARNING_SIGN = "\u2705", "\u274c", "\u2753", "\u26a0\ufe0f"
_WORD = re.compile(
    r"(?P<opening>\()?(?:`(?P<ticked>[^`]+)`|'(?P<quoted>[^'`]+)')(?P<closing>[).,;:?]*)(?!\S)"
    r"|(?P<bare>\S+?)(?P<stop>[.,;:])?(?!\S)"
)
# Words, numbers and quiet punctuation. No link, mention, reference, emoji or markup fits.
_HARMLESS_WORD = re.compile(
    r"(?!.*(?:www\.|gh-[0-9]))[(+-]?[A-Za-z0-9][A-Za-z0-9.,'%+=-]*[).,;:?]*", re.I
)


class _Budget(NamedTuple):
    rows: int
    diff_lines: int
    urgent_rows: int | None = None  # of errors and urgent sections; None: all, and in whole


def render_markdown(report: Report, limit: int = GITHUB_LIMIT - 1000) -> str:
    """Shows ever less of each list until the whole fits the limit, in bytes."""
    is_whole = any(each.has_whole_diffs for each in report.sections)
    whole = [(200, limit), (200, 300)] * is_whole
    sizes = (*whole, (200, 80), (50, 30), (20, 10), (10, 0), (3, 0), (0, 0))
    last_resorts = [_Budget(0, 0, most) for most in (200, 50, 10, 1)]
    for budget in (*(_Budget(*each) for each in sizes), *last_resorts):
        text = _render(report, budget)
        if len(text.encode()) <= limit:
            return text
    return text.encode()[:limit].decode(errors="ignore").rpartition("\n")[0] + "\n"


def code(text: str, most: int = MAX_TEXT) -> str:
    text = _clean(text, most)
    fence = "`" * (_longest_run_of_backticks(text) + 1)
    padding = " " if "`" in text or not text.strip() else ""
    return f"{fence}{padding}{text or ' '}{padding}{fence}"


def prose(text: str, most: int = MAX_TEXT) -> str:
    """Text that reads as prose, with each word that could be more than text set as code."""
    words, room = list[str](), most
    for found in _WORD.finditer(printable(without_logins(text))):
        if room <= 0:  # between words, so that no quotation is left open
            return " ".join([*words, "..."])
        room -= len(found[0]) + 1
        is_harmless = len(found[0]) <= MAX_TEXT and _HARMLESS_WORD.fullmatch(found[0])
        inner = found["ticked"] or found["quoted"] or found["bare"]
        opening, closing = found["opening"] or "", found["closing"] or found["stop"] or ""
        words.append(found[0] if is_harmless else opening + code(inner, most) + closing)
    return " ".join(words)


def fenced(text: str, language: str = "diff", most: int | None = None) -> list[str]:
    lines = [_clean(line.expandtabs(4), MAX_URGENT_TEXT) for line in text.split("\n")]
    if most is not None and len(lines) > most:
        lines = [*lines[:most], f"... and {len(lines) - most:,} more lines"]
    fence = "`" * max(3, _longest_run_of_backticks("\n".join(lines)) + 1)
    return [fence + language, *lines, fence]


def folded(summary: str, lines: Sequence[str]) -> list[str]:
    """`summary` is the tool's own text."""
    return [f"<details><summary>{summary}</summary>", "", *lines, "", "</details>"]


def _render(report: Report, budget: _Budget) -> str:
    blocks = [[f"## {_mark(report)} {prose(report.headline)}"]]
    blocks += [[prose(line)] for line in report.lines]
    findings = by_severity(report.listed_findings)
    errors = [_finding_row(each) for each in findings if each.is_error]
    others = [_finding_row(each) for each in findings if not each.is_error]
    sections = [
        *(each for each in report.sections if each.is_urgent),
        Section("Errors", errors, None, is_urgent=True),
        Section("Findings", others),
        *(each for each in report.sections if not each.is_urgent),
    ]
    blocks += [_section(each, budget) for each in sections if each.rows]
    blocks += [[f"**Next:** {prose(step, MAX_URGENT_TEXT)}"] for step in report.next_steps]
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _mark(report: Report) -> str:
    if report.status is Status.OK and report.concern:
        return _CROSS if report.concern.is_failure else _WARNING_SIGN
    return {Status.OK: _TICK, Status.CANNOT_TELL: _QUESTION_MARK}.get(report.status, _CROSS)


def _finding_row(finding: Finding) -> Row:
    text = f"{finding.severity} ({finding.rule}): {finding.message}"
    text = f"for {finding.upstream}, {text}" if finding.upstream else text
    notes = [finding.hint] if finding.hint else []
    return Row(place_of(finding), text, notes, finding.detail)


def _section(section: Section, budget: _Budget) -> list[str]:
    is_whole = section.is_urgent and budget.urgent_rows is None
    most = budget.urgent_rows if section.is_urgent else budget.rows
    rows = section.rows[: section.limit][:most]
    width = MAX_URGENT_TEXT if is_whole else MAX_TEXT
    shown = [_row(row, budget.diff_lines, most, width) for row in rows]
    unfolded = len(shown) if is_whole else ROWS_UNFOLDED
    lines = [line for row in shown[:unfolded] for line in row]
    if rest := [line for row in shown[unfolded:] for line in row]:
        lines += ["", *folded(f"{len(shown) - unfolded:,} more", rest)]
    if hidden := len(section.rows) - len(shown):
        lines += ["", f"... and {hidden:,} more."]
    return [f"### {prose(section.title)}", "", *lines]


def _row(row: Row, diff_lines: int, most_notes: int | None, width: int) -> list[str]:
    subject = code(row.subject) if row.subject else ""
    lines = [" ".join(filter(None, ["-", subject, prose(row.text, width)]))]
    lines += [f"  - {prose(note, width)}" for note in row.notes[:most_notes]]
    if row.diff and diff_lines:
        block = folded("Details", fenced(row.diff, most=diff_lines))
        lines += ["", *(f"  {line}" if line else "" for line in block), ""]
    return lines


def _clean(text: str, most: int) -> str:
    return printable(
        without_logins(text if len(text) <= most else without_logins(text)[:most] + "...")
    )


def _longest_run_of_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
