"""The two console scripts."""

import gc
import importlib
import inspect
import io
import sys
from functools import cache

import click

from fork.capabilities import Verb, all_capabilities
from fork.cli import HELP_FLAGS, remember

# In the order of the help. Those of the capabilities follow.
_CORE_VERBS = [
    Verb("init", "fork.init.command", "Adopt a fork: write its ledger, config and lock."),
    Verb(
        "status",
        "fork.cli.status",
        "Show the base, newer releases, the divergence and what is due.",
    ),
    Verb(
        "sync",
        "fork.sync.command",
        "Move the fork to a TAG, a commit of upstream's, or `latest`, in one commit.",
    ),
    Verb(
        "check", "fork.check.command", "Prove that every undeclared path equals the upstream tag."
    ),
    Verb("diff", "fork.cli.diff", "Show the fork's diff against its base."),
    Verb("undo", "fork.cli.undo", "Take back the last sync, unless later work would be lost."),
    Verb("ledger", "fork.ledger.command", "Show and edit the ledger."),
    Verb(
        "contains", "fork.criteria.command", "Say whether each commit or pr:N is in effect at REV."
    ),
    Verb(
        "export",
        "fork.cli.export",
        "Write the tag with the series and the edits applied, for a build.",
    ),
    Verb("review", "fork.review.command", "Show what a pull request does to the divergence."),
    Verb(
        "propose",
        "fork.bot.command",
        "Push BRANCH, and open or update its pull request on GitHub, Gitea or Forgejo.",
    ),
    Verb("report", "fork.report.command", "Show the whole divergence, as one self-contained page."),
    Verb(
        "preflight",
        "fork.cli.preflight",
        "Hold a release against the fork's pins, settings and wheels.",
    ),
]
_DAILY = ("init", "status", "sync", "check", "diff", "undo", "ledger", "patches", "pins")
VERBS = {x.name: x for x in (*_CORE_VERBS, *(x.verb for x in all_capabilities() if x.verb))}


directory = click.option(
    "-C",
    "directory",
    metavar="DIR",
    type=click.Path(file_okay=False),
    expose_value=False,
    callback=remember,
    help="Run as if started in DIR.",
)
upstream_name = click.option(
    "-u",
    "upstream_name",
    metavar="NAME",
    expose_value=False,
    callback=remember,
    help="Work on the upstream in fork/upstreams/NAME, or with `.` on the one in fork/.",
)


class LazyGroup(click.Group):
    """Imports only the verb that runs."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        others = [name for name in VERBS if name not in _DAILY]
        for title, names in (("To start, and for daily work", _DAILY), ("Other commands", others)):
            with formatter.section(title):
                formatter.write_dl([(name, VERBS[name].summary) for name in names])

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)  # click would sort them

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in VERBS else None


@cache
def _load(name: str) -> click.Command:
    command: click.Command = importlib.import_module(VERBS[name].module).command
    command.help = f"{VERBS[name].summary}\n\n{inspect.cleandoc(command.help or '')}".strip()
    return command


@click.group(
    "fork",
    cls=LazyGroup,
    context_settings=HELP_FLAGS,
    commands=[*map(click.Command, VERBS)],  # the names, for click to suggest
)
@directory
@upstream_name
@click.version_option(package_name="fork-lockstep")
def fork() -> None:
    """Keep a soft fork in lockstep with upstream's releases.

    A ledger lists the files that the fork adds, deletes and edits; all others are upstream's.
    Pins (of dependencies) and patches are temporary, and end when a release makes them needless.

    Start with `fork init --upstream URL`. After that, `fork status` says what to do next.

    Exit codes: 0 aligned, met or done; 1 the answer is no; 2 bad usage or a fork file that does
    not parse; 3 cannot tell.
    """


def main() -> None:
    _run(fork, "fork")


def check_alignment() -> None:
    _run(directory(upstream_name(_load("check"))), "check-alignment")


def _run(command: click.Command, name: str) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Start-up makes many objects and no garbage. Looking for some, then and again at exit,
    # costs a fifth of a check.
    gc.set_threshold(200_000)
    try:
        command(prog_name=name)
    finally:
        gc.freeze()
