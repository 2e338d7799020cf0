import click

from fork.commands import common, options
from fork.model.errors import from_the_command_line
from fork.model.paths import Places
from fork.output.report import Report


@click.command("init")
@click.option(
    "--upstream", metavar="URL", help="Where upstream is. Default: the `upstream` remote."
)
@click.option(
    "--base",
    "--tag",
    metavar="TAG|COMMIT",
    help="The fork's base. Default: the one with the nearest tree.",
)
@click.option("--follow", metavar="BRANCH", help="Follow this branch of upstream's, not its tags.")
@click.option(
    "--edits",
    type=click.Choice(["ledger", "patches"]),
    help="Record modified files as `edit` entries, or as patches. Default: ask, or patches.",
)
@click.option("--overlay", is_flag=True, help="The branch holds only the fork's own files.")
@click.option("--external", is_flag=True, help="The repository only builds from or uses upstream.")
@click.option("--submodule", metavar="PATH", help="This submodule is upstream. Implies --external.")
@click.option(
    "--take", metavar="FROM:TO", multiple=True, help="Upstream's path FROM stands at TO here."
)
@click.option("--patch-folder", metavar="DIR", help="Where the patches are. Default: found.")
@click.option("--github", is_flag=True, help="Also write the two workflows, or update them.")
@click.option(
    "--tool-source", metavar="URL", help="What the workflows give pip to install this tool."
)
@click.option("--no-input", is_flag=True, help="Never ask a question.")
@options.offline
@common.reporting()
@common.writing
def command(
    upstream: str | None,
    base: str | None,
    follow: str | None,
    edits: str | None,
    overlay: bool,
    external: bool,
    submodule: str | None,
    take: tuple[str, ...],
    patch_folder: str | None,
    github: bool,
    tool_source: str | None,
    no_input: bool,
) -> Report:
    """Adopt a fork: write its ledger, config and lock. It commits nothing."""
    if overlay and not base:
        raise click.UsageError("--overlay needs --base, since there is no tree to find it from.")
    if sum(map(bool, (overlay, external or submodule, take))) > 1:
        raise click.UsageError("Give only one of --overlay, --take, and --external or --submodule.")
    if tool_source and not github:
        raise click.UsageError("--tool-source needs --github.")

    from fork.core import upstreams
    from fork.init.existing import InitOptions, known_url
    from fork.init.github import find_tool_source
    from fork.init.init import adopt
    from fork.model.view_config import typed_folder, typed_take
    from fork.present.init import present_adoption

    repo = common.open_repository()
    places = upstreams.named(label) if (label := common.setting("upstream_name")) else Places()
    if places.name:
        common.address_hints_to(places)
    elif not (label or upstream or base):  # as in `fork init --github`, for those that are here
        present = upstreams.in_checkout(repo)
        places = present[0] if present else places
    with from_the_command_line():
        taken = typed_take(take)
        submodule, patch_folder = (
            path and typed_folder(path) for path in (submodule, patch_folder)
        )
    layout = "overlay" if overlay else "external" if external else "merge"
    url = upstream or known_url(repo, places, submodule)
    if not url and (no_input or not repo.has_terminal):
        raise click.UsageError("Say where upstream is, with --upstream URL.")
    url = url or click.prompt("Upstream's URL", err=True)
    source = find_tool_source(tool_source) if github else None
    ask = _ask_about_edits if repo.has_terminal and not no_input else None
    chosen = InitOptions(
        url,
        common.from_start("."),
        base,
        follow,
        layout,
        source,
        edits,
        ask,
        taken,
        submodule,
        patch_folder,
    )
    return present_adoption(adopt(repo, places, chosen, common.progress()))


def _ask_about_edits(modified: int) -> str:
    click.echo(
        f"The fork modifies {modified:,} of upstream's files. They can be recorded in the\n"
        "  ledger:  people edit them like any file, and a sync merges them; or as\n"
        "  patches: each change is a file of its own, which suits a few that are meant to leave.",
        err=True,
    )
    choice = click.Choice(["ledger", "patches"])
    return str(click.prompt("Record them in", type=choice, default="ledger", err=True))
