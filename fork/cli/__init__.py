"""One thin file a verb. Work is imported when a verb runs, so that help starts fast."""

import click

HELP_FLAGS = {"help_option_names": ["-h", "--help"]}


def remember(ctx: click.Context, parameter: click.Parameter, value: object) -> None:
    """For an option that any code may ask for, with `common.setting`."""
    if value:
        ctx.meta[f"fork.{parameter.name}"] = value
