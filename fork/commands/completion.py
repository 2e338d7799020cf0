"""Shell completion of upstream's tags and of pin names."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from fork.model.errors import ForkError
from fork.model.paths import Places

if TYPE_CHECKING:
    from fork.git.repository import Repository

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def completing(names: Callable[["Repository", Places], list[str]]) -> Completer:
    """Shell completion from what is here already: it never waits for the network."""

    def complete(ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
        try:
            from fork.core import upstreams
            from fork.git.repository import Repository

            repo = Repository(ctx.meta.get("fork.directory"), offline=True)
            ctx.call_on_close(repo.close)
            label = ctx.meta.get("fork.upstream_name")
            found = names(repo, upstreams.chosen(upstreams.in_checkout(repo), label)[0])
        except ForkError:
            return []
        return [name for name in found if name.startswith(typed) and name.isprintable()]

    return complete


@completing
def complete_tags(repo: "Repository", places: Places) -> list[str]:
    from fork.core.bases import LATEST
    from fork.core.upstream import known_tags

    return [LATEST, *known_tags(repo, places)]


@completing
def complete_pins(repo: "Repository", places: Places) -> list[str]:
    from fork.core.workfiles import WorkFiles
    from fork.model.pins import parse_pins

    return [pin.name for pin in parse_pins(WorkFiles(repo).read(places.pins), places)]
