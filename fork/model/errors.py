"""The tool's own errors. Each carries findings, and its class decides the exit status."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Self

from fork.model.findings import Finding, Rule, Status


class ForkError(Exception):
    status: Status

    def __init__(
        self,
        rule: Rule,
        message: str,
        hint: str = "",
        path: str | None = None,
        line: int | None = None,
        detail: str = "",
    ) -> None:
        super().__init__(message)
        self.headline = ""
        undecided = self.status is Status.CANNOT_TELL
        self.findings = [Finding(rule, "error", message, hint, path, line, detail, undecided)]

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
