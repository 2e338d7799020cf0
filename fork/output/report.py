"""What a command has to say, apart from the format that it is said in.

Every string here is plain text, and may come from a stranger: renderers escape all of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import NamedTuple

from fork.findings import Finding, Refused, Status

# Of one section of a review.
MAX_ROWS = 200
MAX_FILE_ROWS = 50


class Row(NamedTuple):
    subject: str  # a path, name or id; shown as code
    text: str = ""
    notes: Sequence[str] = ()  # further lines
    diff: str = ""  # preformatted; folded where the format can fold


class Section(NamedTuple):
    title: str
    rows: Sequence[Row]
    limit: int | None = 20  # rows shown before the rest is counted; JSON is never cut
    is_urgent: bool = False  # comes first, even before the errors, and is the last to be cut
    has_whole_diffs: bool = False  # cut only where the format has a limit


class Weight(IntEnum):
    """The worst comes first."""

    FAILED = auto()  # a test of the fork's
    ERRORS = auto()  # of the preflight
    WAIVED = auto()
    BASE = auto()  # what the fork stands on is in doubt
    CODE = auto()  # what is built may not be what was meant
    CI = auto()  # what the forge runs changes
    PENDING = auto()  # a step before the release is still to be taken


class Concern(NamedTuple):
    """What a reader must know before all else, though it leaves the exit code alone."""

    weight: Weight
    words: str

    @property
    def is_failure(self) -> bool:
        return self.weight <= Weight.ERRORS


class TestCase(NamedTuple):
    """For JUnit."""

    name: str
    seconds: float
    output: str
    failure: tuple[str, str, str] | None  # its type, message and text


@dataclass
class Report:
    headline: str = ""
    status: Status = Status.OK
    lines: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)
    data: dict[str, object] = field(default_factory=dict)  # the JSON keys, which are public
    concern: Concern | None = None  # the headline has its words
    errors_first: bool = False  # also on a terminal, where they otherwise come last
    in_sections: Sequence[Finding] = ()  # findings that a section shows already
    most_findings: int | None = None  # shown as text before the rest is counted
    digest: str = ""  # all that is said of it among several upstreams, if not the lines
    cases: list[TestCase] = field(default_factory=list)
    document: str | None = None  # a finished page, for formats that only one command has

    @property
    def listed_findings(self) -> list[Finding]:
        shown = set(self.in_sections)
        return [each for each in self.findings if each._replace(upstream="") not in shown]

    def lead_with(self, concern: Concern) -> None:
        self.concern = concern
        if self.status is Status.OK:
            self.lines.insert(0, f"{self.headline}.")
            self.headline = f"{concern.words}, though the fork is aligned"

    def add_section(self, title: str, rows: Sequence[Row], limit: int | None = 20) -> None:
        if rows:
            self.sections.append(Section(title, rows, limit))


class Stopped(Refused):
    """A refusal that has more to say than its findings."""

    details: Report
