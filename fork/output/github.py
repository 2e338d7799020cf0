"""Reports as GitHub Actions annotations, a plain log, and a step summary."""

import os
from typing import TextIO

from fork.findings import Finding
from fork.output.markdown import render_markdown
from fork.output.report import Report
from fork.output.text import by_severity, inert
from fork.urls import without_logins
from fork.wording import printable

MAX_ANNOTATIONS = 200  # GitHub shows ten of each level in a step, and the log has the others

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}


def write_github(report: Report, stream: TextIO) -> None:
    lines = [_annotation(finding) for finding in by_severity(report.findings)[:MAX_ANNOTATIONS]]
    lines += [inert(line) for line in (report.headline, *report.lines) if line]
    stream.writelines(line + "\n" for line in lines)
    add_to_summary(render_markdown(report))


def add_to_summary(markdown: str) -> None:
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(summary, "a", encoding="utf-8") as file:
            file.write(markdown + "\n")


def _annotation(finding: Finding) -> str:
    properties = {"file": finding.path, "line": finding.line, "title": finding.rule}
    written = ",".join(
        f"{key}={_property(str(value))}" for key, value in properties.items() if value
    )
    first = f"{finding.path}: {finding.message}" if finding.path else finding.message
    lines = [first, *finding.detail.split("\n")[:20], finding.hint]
    message = "%0A".join(_data(line) for line in lines if line)
    return f"::{_LEVELS[finding.severity]} {written}::{message}"


def _data(text: str) -> str:
    return printable(without_logins(text)).replace("%", "%25")


def _property(text: str) -> str:
    # Line breaks in a file's name have an escape of their own, so the annotation finds the file.
    escaped = text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    return printable(escaped.replace(":", "%3A").replace(",", "%2C"))
