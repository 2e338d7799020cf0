"""`--until`, which several verbs take."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

import click

from fork.commands import common
from fork.model.errors import BadInput, ForkError, from_the_command_line
from fork.output.report import Report

if TYPE_CHECKING:
    from fork.model.criteria import Lifetime

Verb = TypeVar("Verb", bound=Callable[..., Any])

_FORMS = (
    "One of commit:ID, pr:N, release:V, requires:RANGE, path:PATH, date:YYYY-MM-DD, probe:NAME, "
    "permanent, or the web address of a commit or pull request. The first three take @URL for a "
    "dependency's repository. Other text is left to a person."
)


def option(meaning: str, **settings: Any) -> Callable[[Verb], Verb]:
    return click.option("--until", metavar="CRITERION", help=f"{meaning} {_FORMS}", **settings)


def lifetime(*texts: str) -> "Lifetime":
    from fork.core.workfiles import WorkFiles
    from fork.model.config import parse_config
    from fork.model.criteria import Lifetime
    from fork.model.typed_criteria import parse_typed_criteria

    repo, url = common.open_repository(), None
    places = common.places(repo)
    with suppress(BadInput):  # the verb reports it, if it needs the config
        url = parse_config(WorkFiles(repo).read(places.config) or b"", places).url
    with from_the_command_line():
        return Lifetime(
            criterion
            for text in texts
            for criterion in parse_typed_criteria(text.removeprefix("until:"), url or "")
        )


def as_stored(text: str | None) -> str | None:
    return str(lifetime(" ".join(text.split()))) if text else None


def warning_if_met(report: Report, until: str | None) -> Report:
    from fork.criteria.judge import met_already
    from fork.model.criteria import MANUAL, parse_criteria

    if until and (criteria := parse_criteria(until)).is_temporary and not criteria.has(MANUAL):
        with suppress(ForkError):  # the edit is made, and this is a courtesy
            fork = common.open_fork()
            report.findings += met_already(fork.upstream, fork.base, criteria)
    return report
