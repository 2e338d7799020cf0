import os

import click

from fork.commands import common, completion, criteria, options
from fork.output.report import Report


@click.group("pins", cls=common.ListingGroup)
def command() -> None:
    """Work on temporary pins. Edits go to the work tree, for you to commit."""


@command.command("list")
@options.at
@options.listing_rev
@options.offline
@common.reporting()
def list_(at: str | None, rev: str | None) -> Report:
    """List the pins, with their verdicts and the first release that meets each."""
    from fork.pins.listing import list_pins
    from fork.present.pins import present_pins

    fork = common.open_fork(rev)
    base = common.base_named(fork, at)
    return present_pins(fork, base, *list_pins(fork, base))


@command.command("add")
@click.argument("spec")
@click.option("--reason", metavar="TEXT", required=True, help="What breaks without the pin.")
@criteria.option("When it ends.", required=True, multiple=True)
@click.option("--then", metavar="TEXT", help="What takes the spec's place then. Default: its name.")
@click.option(
    "--file",
    "files",
    metavar="PATH",
    multiple=True,
    help="A file that holds it. Default: the fork's files that do.",
)
@click.option("--name", metavar="NAME", help="The pin's name. Default: the package's.")
@options.offline
@common.reporting()
@common.writing
def add(
    spec: str,
    reason: str,
    until: tuple[str, ...],
    then: str | None,
    files: tuple[str, ...],
    name: str | None,
) -> Report:
    """Track a pin such as transformers==5.14.1, python:3.12.4 or lodash@4.17.20."""
    from fork.ledger.edit import typed_pattern
    from fork.pins.edit import add_pin
    from fork.present.pins import present_added_pin

    lifetime, paths = criteria.lifetime(*until), list(map(typed_pattern, files))
    added = add_pin(common.open_fork(), spec, name, reason, lifetime, paths, then)
    return criteria.warning_if_met(present_added_pin(added), str(lifetime))


@command.command("set")
@click.argument("name", shell_complete=completion.complete_pins)
@click.argument("spec")
@options.offline
@common.reporting()
@common.writing
def set_(name: str, spec: str) -> Report:
    """Move a pin to another SPEC, in all of its files and in pins.yaml."""
    from fork.pins.edit import set_pin
    from fork.present.pins import present_moved_pin

    return present_moved_pin(set_pin(common.open_fork(), name, spec))


@command.command("remove")
@click.argument("name", shell_complete=completion.complete_pins)
@options.offline
@common.reporting()
@common.writing
def remove(name: str) -> Report:
    """Stop tracking a pin. Its files stay as they are."""
    from fork.pins.edit import remove_pin
    from fork.present.pins import present_removed_pin

    return present_removed_pin(remove_pin(common.open_fork(), name))


@command.command("retire")
@click.argument("name", shell_complete=completion.complete_pins)
@click.option("--unmet", is_flag=True, help="Retire it though its criterion is not met.")
@options.probes
@options.offline
@common.reporting()
@common.writing
def retire(name: str, unmet: bool, probes: bool) -> Report:
    """Let go of a pin that is met, in its files and in pins.yaml."""
    from fork.gate.criterion import prober
    from fork.pins.edit import retire_pin
    from fork.present.pins import present_retired_pin

    fork = common.open_fork()
    probing = prober(fork.config, common.progress()) if probes else None
    return present_retired_pin(fork.base, *retire_pin(fork, name, probing, unmet=unmet))


@command.command("verify")
@click.option("--python", metavar="PATH", required=True, help="The environment's interpreter.")
@click.option("--rev", metavar="REV", default="HEAD", help="Read the pins of this commit.")
@common.reporting()
def verify(python: str, rev: str) -> Report:
    """Hold a real environment against the pins."""
    from fork.pins.verify import verify
    from fork.present.pins import present_installed

    python = common.from_start(python) if os.sep in python else python
    fork = common.open_tree(rev)
    report = present_installed(python, *verify(fork, python))
    return common.noting_edits(report, fork, lambda path: path == fork.places.pins)
