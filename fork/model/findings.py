"""The one finding type, and the exit status that findings lead to."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


class Status(IntEnum):
    OK = 0
    NO = 1
    BAD_INPUT = 2
    CANNOT_TELL = 3


class Finding(NamedTuple):
    rule: str
    severity: Severity
    message: str
    hint: str = ""
    path: str | None = None
    line: int | None = None
    detail: str = ""  # several lines of evidence: a hunk, a log
    undecided: bool = False  # an error for want of evidence, not against it


def errors_in(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


def status_of(findings: Iterable[Finding], *, strict: bool = False) -> Status:
    failing = ("error", "warning") if strict else ("error",)
    failures = [finding for finding in findings if finding.severity in failing]
    if not failures:
        return Status.OK
    return Status.CANNOT_TELL if all(failure.undecided for failure in failures) else Status.NO
