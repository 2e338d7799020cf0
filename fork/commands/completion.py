"""Shell completion of upstream's tags and of pin names."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from fork.commands import common
from fork.model.errors import ForkError

if TYPE_CHECKING:
    from fork.git.repository import Repository

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def completing(names: Callable[["Repository"], list[str]]) -> Completer:
    """Shell completion from what is here already: it never waits for the network."""

    def complete(ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
        try:
            from fork.git.repository import Repository

            repo = Repository(ctx.meta.get("fork.directory"), offline=True)
            ctx.call_on_close(repo.close)
            found = names(repo)
        except ForkError:
            return []
        return [name for name in found if name.startswith(typed) and name.isprintable()]

    return complete


@completing
def complete_tags(repo: "Repository") -> list[str]:
    from fork.core.bases import LATEST
    from fork.core.upstream import known_tags

    return [LATEST, *known_tags(repo)]


@completing
def complete_pins(repo: "Repository") -> list[str]:
    from fork.core.workfiles import WorkFiles
    from fork.model.pins import parse_pins

    places = common.places()
    return [pin.name for pin in parse_pins(WorkFiles(repo).read(places.pins), places)]
