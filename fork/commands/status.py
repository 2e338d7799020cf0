import click

from fork.commands import common, options
from fork.output.report import Report


@click.command("status")
@options.offline
@common.reporting()
def command() -> Report:
    """Show the base, newer releases, the divergence and what is due."""
    from fork.core import upstreams
    from fork.present.status import present_status
    from fork.status import status

    repo = common.open_repository()
    return common.for_each_upstream(
        repo,
        upstreams.in_commits(repo, "HEAD"),
        lambda places: present_status(status(repo, places, common.base_options())),
    )
