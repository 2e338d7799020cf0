"""Reports as lines for a terminal or a log. Only a terminal gets them wrapped."""

import os
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, TextIO

from fork.findings import SEVERITIES, Finding, Status, errors_in
from fork.output.report import Report, Section
from fork.urls import redact, without_logins
from fork.wording import printable

MAX_FINDINGS_OF_A_RULE = 10
MAX_HINTS_OF_A_RULE = 3
MAX_DETAIL_LINES = 40

Span = tuple[str, str]  # text, and its rich style
Line = Sequence[Span]

_SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow", "note": "bold cyan"}
_SUBJECT = "cyan"
_PREFORMATTED = ("    | ", "dim not bold")  # it opens a line of a diff or a log, which stays whole
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def write_text(report: Report, stream: TextIO) -> None:
    lines = [[(inert(text), style) for text, style in line] for line in _lines(report)]
    if stream.isatty():
        _write_to_terminal(lines, stream)
    else:
        stream.writelines("".join(text for text, _ in line).rstrip() + "\n" for line in lines)
    stream.flush()


def _write_to_terminal(lines: list[list[Span]], stream: TextIO) -> None:
    from rich.console import Console
    from rich.text import Text

    from fork.output.terminal import wrapped

    colours: Literal["auto"] | None = None if os.environ.get("NO_COLOR") else "auto"
    console = Console(file=stream, highlight=False, soft_wrap=True, color_system=colours)
    for line in lines:
        text = Text.assemble(*line)
        text.rstrip()
        if text.cell_len <= console.width or line[0] == _PREFORMATTED:
            console.print(text)
            continue
        # Without the padding that aligns a column.
        text = Text.assemble(
            *((x.rstrip() if style == _SUBJECT else x, style) for x, style in line)
        )
        for opening, start, end, closing in wrapped(text.plain, console.width):
            console.print(Text.assemble(opening, text[start:end], closing))


def inert(text: str) -> str:
    # A GitHub runner obeys "##[command]" anywhere in a line of its log.
    return printable(without_logins(text)).replace("##[", "##\\133")


def place_of(finding: Finding) -> str:
    if finding.path is None:
        return ""
    return f"{finding.path}:{finding.line}" if finding.line else finding.path


def by_severity(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))


def _lines(report: Report) -> Iterator[Line]:
    tone = "bold green" if report.status is Status.OK else "bold red"
    opening: list[Line] = [[(report.headline, tone)]] if report.headline else []
    if report.concern and report.status is Status.OK:
        opening = [[(report.headline, "bold red" if report.concern.is_failure else "bold yellow")]]
    findings = by_severity(report.listed_findings)
    first = errors_in(findings) if report.errors_first else []
    shown = findings[len(first) : report.most_findings]
    hidden = len(findings) - len(first) - len(shown)
    blocks: list[list[Line]] = [
        opening + [[(line, "")] for line in report.lines],
        *(list(_section(section)) for section in report.sections if section.is_urgent),
        list(_findings(first, most=len(first))),
        *(list(_section(section)) for section in report.sections if not section.is_urgent),
        [*_findings(shown), *([[(f"... and {hidden:,} more findings", "dim")]] if hidden else [])],
        [[("Next: ", "bold"), (step, "")] for step in report.next_steps],
    ]
    for number, block in enumerate(filter(None, blocks)):
        if number:
            yield []
        yield from block


def _section(section: Section) -> Iterator[Line]:
    yield [(f"{section.title}:", "bold")]
    rows = section.rows[: section.limit]
    width = min(max(len(printable(row.subject)) for row in rows), 56)
    for row in rows:
        # No line starts with foreign text: a CI runner would read "::" there as a command.
        yield [
            ("  - ", "dim"),
            (printable(row.subject).ljust(width), _SUBJECT),
            (f"  {row.text}", ""),
        ]
        for note in row.notes:
            yield [("    | ", "dim"), (note, "")]
        yield from _detail(row.diff, is_whole=section.has_whole_diffs)
    if hidden := len(section.rows) - len(rows):
        yield [(f"  ... and {hidden:,} more (--format json lists all)", "dim")]


def _findings(findings: Sequence[Finding], most: int = MAX_FINDINGS_OF_A_RULE) -> Iterator[Line]:
    totals, seen = Counter(finding.rule for finding in findings), Counter[str]()
    hints: dict[str, set[str]] = {rule: set() for rule in totals}
    for finding in findings:
        seen[finding.rule] += 1
        if seen[finding.rule] == most + 1:
            hidden = totals[finding.rule] - most
            yield [(f"... and {hidden:,} more of {finding.rule} (--format json lists all)", "dim")]
        if seen[finding.rule] > most:
            continue
        place = f"{place_of(finding)}: " if finding.path is not None else ""
        place = f"({finding.upstream}) {place}" if finding.upstream else place
        label = (f"{finding.severity}[{finding.rule}] ", _SEVERITY_STYLES[finding.severity])
        yield [label, (place, "bold"), (finding.message, "")]
        is_one_of_many = totals[finding.rule] > most and seen[finding.rule] > 1
        yield from _detail("" if is_one_of_many else finding.detail)
        given = hints[finding.rule]
        # Among many of a kind, one hint shows the way for all.
        is_wanted = totals[finding.rule] <= MAX_HINTS_OF_A_RULE or not given or finding.line
        if finding.hint and finding.hint not in given and is_wanted:
            given.add(finding.hint)
            yield [("  hint: ", "dim"), (finding.hint, "")]


def _detail(detail: str, *, is_whole: bool = False) -> Iterator[Line]:
    lines = detail.split("\n") if detail else []
    for line in lines if is_whole else [each[:500] for each in lines[:MAX_DETAIL_LINES]]:
        yield [_PREFORMATTED, (line.expandtabs(4), _DIFF_STYLES.get(line[:1], ""))]
    if len(lines) > MAX_DETAIL_LINES and not is_whole:
        yield [(f"    | ... and {len(lines) - MAX_DETAIL_LINES:,} more lines", "dim")]


class _TransientLine:
    """One line that the next replaces, on a terminal only. Empty text clears it."""

    _is_shown = False

    def __call__(self, text: str) -> None:
        if sys.stderr.isatty() and (text or self._is_shown):
            room = shutil.get_terminal_size().columns - 1
            sys.stderr.write("\r" + printable(redact(text))[:room].ljust(room) + "\r")
            sys.stderr.flush()
            self._is_shown = bool(text)


show_transient = _TransientLine()


def show_step(text: str) -> None:
    """A line that stays, in logs too."""
    show_transient("")
    print(printable(redact(text)), file=sys.stderr, flush=True)
