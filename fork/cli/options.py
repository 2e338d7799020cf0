"""Options that several verbs take, and their shell completion."""

import os
from collections.abc import Callable

import click

from fork import upstreams
from fork.cli import remember
from fork.findings import ForkError
from fork.git.repository import Repository
from fork.git.workfiles import WorkFiles
from fork.paths import Places
from fork.pins.format import parse_pins
from fork.upstream.history import known_tags
from fork.upstream.protocol import LATEST

Completer = Callable[[click.Context, click.Parameter, str], list[str]]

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


def completing(names: Callable[[Repository, Places], list[str]]) -> Completer:
    """Shell completion from what is here already: it never waits for the network."""

    def complete(ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
        try:
            repo = Repository(ctx.meta.get("fork.directory"), offline=True)
            ctx.call_on_close(repo.close)
            label = ctx.meta.get("fork.upstream_name")
            found = names(repo, upstreams.chosen(upstreams.in_checkout(repo), label)[0])
        except ForkError:
            return []
        return [name for name in found if name.startswith(typed) and name.isprintable()]

    return complete


@completing
def complete_tags(repo: Repository, places: Places) -> list[str]:
    return [LATEST, *known_tags(repo, places)]


@completing
def complete_pins(repo: Repository, places: Places) -> list[str]:
    return [pin.name for pin in parse_pins(WorkFiles(repo).read(places.pins), places)]


offline = click.option(
    "--offline",
    is_flag=True,
    expose_value=False,
    callback=remember,
    help="Never use the network.",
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


def _from_start(ctx: click.Context, _: click.Parameter, typed: str | None) -> str | None:
    if not typed or "://" in typed:
        return typed
    return os.path.abspath(os.path.join(ctx.meta.get("fork.directory") or ".", typed))


database = click.option(
    "--database",
    metavar="DIR|ZIP|URL",
    callback=_from_start,
    help="Where the advisories are. Default: the config's, or OSV's API.",
)
