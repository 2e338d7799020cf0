"""What the verbs that edit the fork's files share: the lock, and `--until`."""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import click

from fork.cli.common import fork_at, open_repository, places
from fork.config import parse_config
from fork.criteria.judge import met_already
from fork.findings import BadInput, ForkError, from_the_command_line
from fork.git.locking import locked
from fork.git.workfiles import WorkFiles
from fork.lifetime import MANUAL, Lifetime, parse_criteria, parse_typed_criteria
from fork.output.report import Report

Decorated = TypeVar("Decorated", bound=Callable[..., Any])
_FORMS = (
    "One of commit:ID, pr:N, release:V, requires:RANGE, path:PATH, date:YYYY-MM-DD, probe:NAME, "
    "permanent, or the web address of a commit or pull request. The first three take @URL for a "
    "dependency's repository. Other text is left to a person."
)


def writing(work: Callable[..., Report]) -> Callable[..., Report]:
    """For a verb that changes files or refs: no other such runs between its reads and writes."""

    @functools.wraps(work)
    def run(**arguments: object) -> Report:
        with locked(open_repository()):
            return work(**arguments)

    return run


def until_option(meaning: str, **settings: Any) -> Callable[[Decorated], Decorated]:
    return click.option("--until", metavar="CRITERION", help=f"{meaning} {_FORMS}", **settings)


def typed_lifetime(*texts: str) -> Lifetime:
    repo, url = open_repository(), ""
    chosen = places(repo)
    with suppress(BadInput):  # the verb reports it, if it needs the config
        url = parse_config(WorkFiles(repo).read(chosen.config) or b"", chosen).public_url
    with from_the_command_line():
        return Lifetime(
            criterion
            for text in texts
            for criterion in parse_typed_criteria(text.removeprefix("until:"), url)
        )


def until_as_stored(text: str | None) -> str | None:
    return str(typed_lifetime(" ".join(text.split()))) if text else None


def warning_if_met(report: Report, until: str | None) -> Report:
    if until and (criteria := parse_criteria(until)).is_temporary and not criteria.has(MANUAL):
        with suppress(ForkError):  # the edit is made, and this is a courtesy
            fork = fork_at()
            report.findings += met_already(fork.upstream, fork.base, criteria)
    return report
