import os

import click

from fork.commands import common, completion, options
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
@click.option("--until", metavar="CRITERION", required=True, multiple=True, help="When it ends.")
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
def add(
    spec: str, reason: str, until: tuple[str, ...], files: tuple[str, ...], name: str | None
) -> Report:
    """Track a pin such as transformers==5.14.1."""
    from fork.ledger.edit import typed_pattern
    from fork.pins.edit import add_pin
    from fork.present.pins import present_added_pin

    fork = common.open_fork()
    added = add_pin(fork, spec, name, reason, until, list(map(typed_pattern, files)))
    return present_added_pin(fork.places.pins, *added)


@command.command("retire")
@click.argument("name", shell_complete=completion.complete_pins)
@click.option("--unmet", is_flag=True, help="Retire it though its criterion is not met.")
@options.probes
@options.offline
@common.reporting()
def retire(name: str, unmet: bool, probes: bool) -> Report:
    """Delete a pin that is met from its files and from pins.yaml."""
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
    return present_installed(python, *verify(common.open_tree(rev), python))
