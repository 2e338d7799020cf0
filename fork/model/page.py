"""The whole divergence of one commit, as `fork report` shows it."""

from typing import NamedTuple

from fork.model.diff import LineCount
from fork.model.lock import Base
from fork.model.report import Report


class FileView(NamedTuple):
    path: str
    verb: str
    lines: LineCount
    diff: str


class Group(NamedTuple):
    """A ledger entry, a patch or a pin."""

    kind: str
    name: str
    rationale: str
    files: list[FileView]
    age_days: int | None = None
    lifetime: str = ""
    verdict: str = ""
    evidence: str = ""

    @property
    def lines(self) -> LineCount:
        return LineCount(
            sum(f.lines.added for f in self.files), sum(f.lines.removed for f in self.files)
        )


class Sample(NamedTuple):
    label: str
    commit: str
    files: int
    added: int
    removed: int


class Page(NamedTuple):
    url: str
    base: Base
    commit: str
    check: Report
    groups: list[Group]
    history: list[Sample]
