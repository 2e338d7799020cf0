import os

import click

from fork.commands import common
from fork.model.errors import BadInput
from fork.model.findings import Rule
from fork.output.report import Report


@click.command("propose")
@click.argument("branch")
@click.option("--base", metavar="NAME", help="The branch to merge into. Default: the current one.")
@click.option("--remote", metavar="NAME", default="origin", help="Default: origin.")
@click.option("--api", metavar="URL", help="The forge's API. Default: found from the remote.")
@click.option(
    "--insist",
    is_flag=True,
    help="Even if a person closed it, or the request has a newer release or a --drop.",
)
@common.reporting("text", "json", "github")
@common.writing
def command(branch: str, base: str | None, remote: str, api: str | None, insist: bool) -> Report:
    """Push BRANCH, and open or update its pull request on GitHub, Gitea or Forgejo.

    If `sync --branch BRANCH` was refused, it keeps an issue current instead. The token is in
    FORK_SYNC_TOKEN.
    """
    from fork.commands.review import review_all
    from fork.forge.forge import Forge
    from fork.git.remote import Remote
    from fork.output.github import add_to_summary
    from fork.output.markdown import render_markdown
    from fork.present.propose import present_proposed
    from fork.propose.propose import Proposer, local_state

    token, repo = _token(), common.open_repository()
    local = local_state(repo, branch, insist=insist)

    def reviewer(start: str, head: str, remark: str, room: int) -> str:
        report = common.with_addressed_hints(review_all(repo, start, head, upstream_from=start))
        report.lines[:0] = [remark] if remark else []
        return render_markdown(report, room)

    origin = Remote(repo, remote, token)
    forge = Forge(origin, api, token, common.progress().step)
    proposer = Proposer(origin, forge, local.branch, base, reviewer)
    if local.commit:
        return present_proposed(proposer.propose(local.commit, insist=insist))
    assert local.outcome
    result = proposer.report(local.outcome)
    if result.unreported:
        add_to_summary(result.unreported.body)
    return present_proposed(result)


def _token() -> str:
    from fork.git.credentials import SYNC_TOKEN

    token = os.environ.get(SYNC_TOKEN, "").strip()
    if not (token and token.isascii() and token.isprintable() and " " not in token):
        hint = (
            "Give it a token that may write contents, pull requests, issues and workflows. A "
            "workflow's default token can neither push workflow files nor start checks."
        )
        raise BadInput(
            Rule.BAD_USAGE, f"{SYNC_TOKEN} is {'no token' if token else 'missing'}", hint
        )
    return token
