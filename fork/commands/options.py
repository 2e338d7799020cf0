"""Options that several verbs share, so that they agree in name and wording."""

import click

from fork.commands.completion import complete_pins, complete_tags

HELP_FLAGS = {"help_option_names": ["-h", "--help"]}


def _remember(ctx: click.Context, parameter: click.Parameter, value: object) -> None:
    if value:
        ctx.meta[f"fork.{parameter.name}"] = value


directory = click.option(
    "-C",
    "directory",
    metavar="DIR",
    type=click.Path(file_okay=False),
    expose_value=False,
    callback=_remember,
    help="Run as if started in DIR.",
)
upstream_name = click.option(
    "-u",
    "upstream_name",
    metavar="NAME",
    expose_value=False,
    callback=_remember,
    help="Work on the upstream in fork/upstreams/NAME, or with `.` on the one in fork/.",
)
offline = click.option(
    "--offline",
    is_flag=True,
    expose_value=False,
    callback=_remember,
    help="Never use the network.",
)
probes = click.option("--probes", is_flag=True, help="Run the probes that `probe:` criteria name.")
upstream = click.option(
    "--upstream", metavar="URL", help="Ask this URL about the base, whatever the config says."
)
upstream_from = click.option(
    "--upstream-from",
    metavar="REV",
    help="Take that URL, and upstream's branch, from the config of REV, a trusted commit.",
)
waive = click.option(
    "--waive",
    metavar="RULE[:NAME]",
    multiple=True,
    help="Let a rule's waivable errors pass, or one.",
)
host = click.option("--host", is_flag=True, help="Check wheels against this machine too.")
listing_rev = click.option(
    "--rev", metavar="REV", help="Read this commit instead of the work tree."
)
at = click.option(
    "--at",
    metavar="TAG",
    shell_complete=complete_tags,
    help="Judge at this tag or commit, not the base.",
)
keep_pin = click.option(
    "--keep-pin",
    "keep_pins",
    metavar="NAME",
    multiple=True,
    shell_complete=complete_pins,
    help="Keep this pin even if it is met.",
)
