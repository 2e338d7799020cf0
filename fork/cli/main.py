"""The two console scripts."""

import gc
import importlib
import io
import sys

import click

from fork.cli import common, options

# In the order of the help, each with the module that has its `command`.
VERBS = {
    "init": "init.command",
    "status": "cli.status",
    "sync": "sync.command",
    "check": "check.command",
    "undo": "cli.undo",
    "ledger": "ledger.command",
    "pins": "pins.command",
    "contains": "criteria.command",
    "patches": "patches.command",
    "export": "cli.export",
    "review": "review.command",
    "propose": "bot.command",
    "report": "report.command",
    "versions": "versions.command",
    "preflight": "cli.preflight",
    "gate": "gate.command",
}


class LazyGroup(common.SuggestingGroup):
    """Imports only the verb that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Click would cut each summary short on a narrow terminal."""
        commands = filter(None, (self.get_command(ctx, name) for name in VERBS))
        with formatter.section("Commands"):
            formatter.write_dl([(str(x.name), x.get_short_help_str(200)) for x in commands])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in VERBS:
            return None
        command: click.Command = importlib.import_module(f"fork.{VERBS[cmd_name]}").command
        return command


@click.group("fork", cls=LazyGroup, context_settings=options.HELP_FLAGS)
@options.directory
@options.upstream_name
@click.version_option(package_name="fork-lockstep")
def fork() -> None:
    """Keep a soft fork in lockstep with upstream's releases.

    Exit codes: 0 aligned, met or done; 1 the answer is no; 2 bad usage or a fork file that does
    not parse; 3 cannot tell.
    """


def main() -> None:
    _run(fork, "fork")


def check_alignment() -> None:
    from fork.check.command import command

    _run(options.directory(options.upstream_name(command)), "check-alignment")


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
