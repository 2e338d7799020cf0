"""Prints docs/reference/commands.md from the command line's own help."""

import inspect
from collections.abc import Iterator

import click

from fork.cli.main import fork

HEADING = """# Commands

This page is the output of `.venv/bin/python scripts/command_reference.py`.
`check-alignment` is `fork check` under another name, and takes `-C DIR` too.
"""


def sections(context: click.Context) -> Iterator[str]:
    command = context.command
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    usage = (
        usage.replace(" [OPTIONS]", "").replace(" [ARGS]...", "").replace("[COMMAND]", "COMMAND")
    )
    lines = [
        f"## {context.command_path}",
        "",
        f"    {usage}",
        "",
        inspect.cleandoc(command.help or ""),
    ]
    options = [
        each for each in command.params if isinstance(each, click.Option) and each.name != "help"
    ]
    if options:
        lines += ["", "| Option | Meaning |", "|---|---|", *map(row, options)]
    yield "\n".join(lines) + "\n"
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            if inner := command.get_command(context, name):
                yield from sections(click.Context(inner, context, name))


def row(option: click.Option) -> str:
    value = (
        "\\|".join(option.type.choices)
        if isinstance(option.type, click.Choice)
        else (option.metavar or "").replace("|", "\\|")
    )
    spelling = " ".join(filter(None, [", ".join(option.opts), value]))
    notes = [
        note
        for note, holds in (("Required.", option.required), ("May be repeated.", option.multiple))
        if holds
    ]
    return f"| `{spelling}` | {' '.join([option.help or '', *notes])} |"


if __name__ == "__main__":
    print(HEADING, *sections(click.Context(fork, info_name="fork")), sep="\n", end="")
