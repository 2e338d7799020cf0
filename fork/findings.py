"""The rule ids, the one finding type, and the exit status that findings lead to."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum, StrEnum, auto
from typing import Literal, NamedTuple, Self

from fork.urls import redact

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


class Status(IntEnum):
    OK = 0
    NO = 1
    BAD_INPUT = 2
    CANNOT_TELL = 3


class RuleId(StrEnum):
    """The ids are public. Each has a heading in docs/rules.md."""

    @staticmethod
    def _generate_next_value_(name: str, *_: object, **__: object) -> str:
        return name.lower().replace("_", "-")

    def error(
        self,
        message: str,
        hint: str,
        path: str | None = None,
        line: int | None = None,
        detail: str = "",
    ) -> "Finding":
        return self._finding("error", message, hint, path, line, detail)

    def warning(
        self,
        message: str,
        hint: str = "",
        path: str | None = None,
        line: int | None = None,
        detail: str = "",
    ) -> "Finding":
        return self._finding("warning", message, hint, path, line, detail)

    def note(
        self, message: str, hint: str = "", path: str | None = None, line: int | None = None
    ) -> "Finding":
        return self._finding("note", message, hint, path, line, "")

    def _finding(
        self,
        severity: Severity,
        message: str,
        hint: str,
        path: str | None,
        line: int | None,
        detail: str,
    ) -> "Finding":
        # A finding quotes the config, code and logs, where a URL's query may be a token.
        return Finding(self, severity, redact(message), redact(hint), path, line, redact(detail))


class Rule(RuleId):
    """Those of the core. Each capability has a class of its own."""

    # Alignment
    UNDECLARED_ADD = auto()
    UNDECLARED_DELETE = auto()
    MODIFIED_UPSTREAM = auto()
    DELETED_PATH_PRESENT = auto()
    ADD_SHADOWS_UPSTREAM = auto()
    STALE_ENTRY = auto()
    OWN_NOT_UPSTREAM = auto()
    CASE_COLLISION = auto()
    UNCOMMITTED_EDITS = auto()
    MALFORMED_TREE = auto()
    TAKE_MISSING = auto()
    REWRITE_UNUSED = auto()
    REWRITE_GENERATED = auto()
    SYMLINK_LEAVES_TAKE = auto()
    SUBMODULE_UNLISTED = auto()
    ATTRIBUTES_CONVERT = auto()
    SUBMODULE_MISMATCH = auto()
    PLACES_OVERLAP = auto()
    CONFLICT_MARKERS = auto()
    BASE_MOVED = auto()
    # Carry
    EDIT_LOST = auto()
    UPSTREAM_REVERTED = auto()
    EDIT_REPEATS_UPSTREAM = auto()
    # Upstream
    LOCK_MISMATCH = auto()
    LOCK_UNVERIFIED = auto()
    TAG_MOVED = auto()
    BRANCH_REWRITTEN = auto()
    BASE_NOT_UPSTREAM = auto()
    TAGS_UNORDERED = auto()
    UNKNOWN_BRANCH = auto()
    UNKNOWN_TAG = auto()
    TAG_NOT_FETCHED = auto()
    UPSTREAM_UNREACHABLE = auto()
    MISSING_OBJECT = auto()
    BAD_URL = auto()
    BAD_ARCHIVE = auto()
    RELEASE_YANKED = auto()
    # Sync
    UNCOMMITTED_CHANGES = auto()
    HIDDEN_EDIT = auto()
    PATH_IN_THE_WAY = auto()
    PATH_CLASH = auto()
    LFS_MISSING = auto()
    DETACHED_HEAD = auto()
    OPERATION_IN_PROGRESS = auto()
    INSIDE_HOOK = auto()
    NO_WORK_TREE = auto()
    SYNC_DOWNGRADE = auto()
    DOWNGRADE_LOSES_WORK = auto()
    BRANCH_EXISTS = auto()
    BRANCH_CHECKED_OUT = auto()
    DELETED_PATH_RENAMED = auto()
    COPY_LEFT_BEHIND = auto()
    OWN_CHANGED = auto()
    OWN_CONFLICT = auto()
    EDIT_CONFLICT = auto()
    EDIT_DISPLACED = auto()
    COMMIT_CONFLICT = auto()
    NOTHING_TO_UNDO = auto()
    LATER_WORK = auto()
    SYNC_PUBLISHED = auto()
    # Unfinished work
    SYNC_RUNNING = auto()
    SYNC_INTERRUPTED = auto()
    STALE_LOCK = auto()
    REF_REFUSED = auto()
    CHECKOUT_REFUSED = auto()
    CHECKOUT_FAILED = auto()
    WORK_SINCE = auto()
    SYNC_WAITING = auto()
    CONFLICT_UNRESOLVED = auto()
    RESOLUTION_UNDECLARED = auto()
    RESOLUTION_REUSED = auto()
    WORK_KEPT = auto()
    FOLDER_REMOVED = auto()
    NOTHING_TO_CONTINUE = auto()
    BAD_STATE = auto()
    FOLDER_NOT_EMPTY = auto()
    # Criteria
    CRITERION_NOT_MET = auto()
    CRITERION_MET_ALREADY = auto()
    CRITERION_WITHOUT_KIND = auto()
    # Review
    PLACEHOLDER_RATIONALE = auto()
    NO_MERGE_BASE = auto()
    BASE_UNREADABLE = auto()
    # Proposing
    BRANCH_HAS_WORK = auto()
    SYNC_REFUSED = auto()
    SYNC_HELD = auto()
    BAD_HANDOVER = auto()
    REMOTE_FAILED = auto()
    FORGE_FAILED = auto()
    # Adoption
    ALREADY_ADOPTED = auto()
    PLACE_TAKEN = auto()
    PLACE_IGNORED = auto()
    BETWEEN_TAGS = auto()
    CREDENTIALS_OMITTED = auto()
    SUGGEST_EDITS = auto()
    SUGGEST_REBASE = auto()
    SUGGEST_REWRITE = auto()
    SUGGEST_PATCH_FOLDER = auto()
    SUGGEST_LICENCE = auto()
    SUGGEST_OWN = auto()
    SUGGEST_PACKAGE = auto()
    SUGGEST_REGENERATE = auto()
    SUGGEST_VERSIONS = auto()
    SUGGEST_CARRY = auto()
    SUGGEST_PINS = auto()
    TOOL_SOURCE = auto()
    WORKFLOW_EDITED = auto()
    # Bad input
    BAD_LEDGER = auto()
    BAD_CONFIG = auto()
    BAD_LOCK = auto()
    BAD_ENCODING = auto()
    BAD_USAGE = auto()
    MISSING_LEDGER = auto()
    MISSING_CONFIG = auto()
    MISSING_LOCK = auto()
    OVER_LIMIT = auto()
    NOT_A_FILE = auto()
    UNSAFE_PATH = auto()
    DUPLICATE_ENTRY = auto()
    UNKNOWN_ENTRY = auto()
    UNKNOWN_UPSTREAM = auto()
    UNKNOWN_REVISION = auto()
    UNMERGED_INDEX = auto()
    # The machine
    NOT_A_REPOSITORY = auto()
    GIT_MISSING = auto()
    GIT_FAILED = auto()
    SYSTEM_ERROR = auto()


class Finding(NamedTuple):
    rule: RuleId
    severity: Severity
    message: str
    hint: str = ""
    path: str | None = None
    line: int | None = None
    detail: str = ""  # several lines of evidence: a hunk, a log
    undecided: bool = False  # an error for want of evidence, not against it
    upstream: str = ""  # its label, in a report on several
    names: tuple[str, ...] = ()  # what it is about, as --waive may name it; the most exact first
    alias: str = ""  # another id by which --waive may name its rule

    def named(self, *names: str) -> "Finding":
        return self._replace(names=names)

    def as_warning(self) -> "Finding":
        """An error that is only reported here, and stops nothing."""
        return self._replace(severity="warning", undecided=False) if self.is_error else self

    @property
    def is_error(self) -> bool:
        return self.severity == "error"


def errors_in(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.is_error]


def status_of(findings: Iterable[Finding], *, strict: bool = False) -> Status:
    failing = ("error", "warning") if strict else ("error",)
    failures = [finding for finding in findings if finding.severity in failing]
    if not failures:
        return Status.OK
    return Status.CANNOT_TELL if all(failure.undecided for failure in failures) else Status.NO


class ForkError(Exception):
    status: Status

    def __init__(
        self,
        rule: RuleId,
        message: str,
        hint: str = "",
        path: str | None = None,
        line: int | None = None,
        detail: str = "",
    ) -> None:
        super().__init__(message)
        self.headline = ""
        undecided = self.status is Status.CANNOT_TELL
        self.findings = [
            rule.error(message, hint, path, line, detail)._replace(undecided=undecided)
        ]

    @classmethod
    def of(cls, findings: Iterable[Finding], headline: str = "") -> Self:
        """One error for several findings, so that a user fixes them in one go."""
        found = list(findings)
        error = cls(found[0].rule, found[0].message)
        error.findings, error.headline = found, headline
        return error


class Refused(ForkError):
    status = Status.NO


class BadInput(ForkError):
    status = Status.BAD_INPUT


class CannotTell(ForkError):
    status = Status.CANNOT_TELL


class InvalidText(ValueError):
    """A pattern, criterion or entry that does not parse. Whoever read it knows where it stands."""

    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message)
        self.hint = hint


@contextmanager
def from_the_command_line() -> Iterator[None]:
    try:
        yield
    except InvalidText as error:
        raise BadInput(Rule.BAD_USAGE, str(error), error.hint) from None
