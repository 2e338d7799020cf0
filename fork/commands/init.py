import click

from fork.commands import common, options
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
@click.option("--github", is_flag=True, help="Also write the check and sync workflows.")
@click.option(
    "--tool-source", metavar="URL", help="What the workflows give pip to install this tool."
)
@click.option("--no-input", is_flag=True, help="Never ask a question.")
@options.offline
@common.reporting()
def command(
    upstream: str | None,
    base: str | None,
    follow: str | None,
    edits: str | None,
    overlay: bool,
    github: bool,
    tool_source: str | None,
    no_input: bool,
) -> Report:
    """Adopt a fork: write its ledger, config and lock. It commits nothing."""
    if overlay and not base:
        raise click.UsageError("--overlay needs --base, since there is no tree to find it from.")
    if tool_source and not github:
        raise click.UsageError("--tool-source needs --github.")

    from fork.init.existing import InitOptions, known_url
    from fork.init.github import find_tool_source
    from fork.init.init import adopt
    from fork.present.init import present_adoption

    repo = common.open_repository()
    url = upstream or known_url(repo, common.places())
    if not url and (no_input or not repo.has_terminal):
        raise click.UsageError("Say where upstream is, with --upstream URL.")
    url = url or click.prompt("Upstream's URL", err=True)
    source = find_tool_source(tool_source) if github else None
    ask = _ask_about_edits if repo.has_terminal and not no_input else None
    chosen = InitOptions(url, common.from_start("."), base, follow, overlay, source, edits, ask)
    return present_adoption(adopt(repo, common.places(), chosen, common.progress()))


def _ask_about_edits(modified: int) -> str:
    click.echo(
        f"The fork modifies {modified:,} of upstream's files. They can be recorded in the\n"
        "  ledger:  people edit them like any file, and a sync merges them; or as\n"
        "  patches: each change is a file of its own, which suits a few that are meant to leave.",
        err=True,
    )
    choice = click.Choice(["ledger", "patches"])
    return str(click.prompt("Record them in", type=choice, default="ledger", err=True))
