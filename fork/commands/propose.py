import os

import click

from fork.commands import common
from fork.model.errors import BadInput
from fork.model.findings import Rule
from fork.output.report import Report

MAX_ISSUE_BYTES = 50_000  # it leaves room for what people add


@click.command("propose")
@click.argument("branch")
@click.option("--base", metavar="NAME", help="The branch to merge into. Default: the current one.")
@click.option("--remote", metavar="NAME", default="origin", help="Default: origin.")
@click.option(
    "--head-remote", metavar="NAME", help="Push to this second repository, and propose from there."
)
@click.option("--api", metavar="URL", help="The forge's API. Default: found from the remote.")
@click.option(
    "--approve",
    metavar="COMMIT",
    help="Push a sync to this commit of upstream's, though it changes workflows.",
)
@click.option(
    "--handed-over", metavar="DIR", help="Check and propose what `sync --hand-over` saved there."
)
@click.option(
    "--insist",
    is_flag=True,
    help="Even if a person closed it, or the request has a newer release or a --drop.",
)
@common.reporting("text", "json", "github")
@common.writing
def command(
    branch: str,
    base: str | None,
    remote: str,
    head_remote: str | None,
    api: str | None,
    approve: str | None,
    handed_over: str | None,
    insist: bool,
) -> Report:
    """Push BRANCH, and open or update its pull request on GitHub, Gitea or Forgejo.

    If `sync --branch BRANCH` was refused, or the sync changes workflows and is not approved, it
    keeps an issue current instead. The token is in FORK_SYNC_TOKEN.
    """
    from fork.commands.review import review_all
    from fork.forge.forge import Forge
    from fork.git.remote import Remote
    from fork.git.repository import Commit
    from fork.output.github import add_to_summary
    from fork.output.markdown import render_markdown
    from fork.present.propose import present_proposed, present_stop
    from fork.propose.approval import Held, checked_approval
    from fork.propose.handover import read_handover
    from fork.propose.propose import Proposer, Stop, local_state

    token, repo = _token(), common.open_repository()
    approval, folder = checked_approval(approve), common.typed_path(handed_over)
    branch = repo.branch_named(branch)
    sync = None if folder else local_state(repo, branch, insist=insist)

    def reviewer(start: str, head: str, remarks: list[str], room: int) -> str:
        report = common.with_addressed_hints(review_all(repo, start, head, upstream_from=start))
        report.lines[:0] = remarks
        return render_markdown(report, room)

    def explainer(stop: Stop, branch: str) -> tuple[str, str]:
        report = present_stop(stop, branch)
        return report.headline, render_markdown(report, MAX_ISSUE_BYTES)

    origin = Remote(repo, remote, token)
    second = Remote(repo, head_remote, token) if head_remote else None
    forge = Forge(origin, second, api, token, common.progress().step)
    proposer = Proposer(origin, second, forge, branch, base, reviewer, explainer)
    if folder:
        sync = read_handover(repo, branch, folder, proposer.base_tip)
    if isinstance(sync, Commit):
        result = proposer.propose(sync, insist=insist, approval=approval)
    else:
        assert sync
        result = proposer.report(sync)
    if result.unreported and not isinstance(result.stop, Held):  # the report itself shows that
        add_to_summary(result.unreported)
    return present_proposed(result)


def _token() -> str:
    from fork.git.credentials import SYNC_TOKEN

    token = os.environ.get(SYNC_TOKEN, "").strip()
    if not (token and token.isascii() and token.isprintable() and " " not in token):
        hint = "Give it a token that may write contents, pull requests and issues."
        raise BadInput(
            Rule.BAD_USAGE, f"{SYNC_TOKEN} is {'no token' if token else 'missing'}", hint
        )
    return token
