import click

from fork import upstreams
from fork.check.check import check, check_checkout
from fork.check.words import present_check
from fork.cli import HELP_FLAGS, common, options
from fork.output.report import Report
from fork.paths import Places
from fork.tree import ForkTree


@click.command("check", context_settings=HELP_FLAGS)
@click.option("--rev", metavar="REV", help="Check this commit instead of HEAD.")
@click.option("--staged", is_flag=True, help="Check the index, as a pre-commit hook does.")
@click.option(
    "--tag",
    metavar="TAG",
    shell_complete=options.complete_tags,
    help="Compare with this tag instead of the lock's.",
)
@click.option("--fetch", is_flag=True, help="Ask upstream again about the base.")
@options.offline
@options.upstream
@options.upstream_from
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@common.reporting("text", "json", "markdown", "github")
def command(
    rev: str | None,
    staged: bool,
    tag: str | None,
    fetch: bool,
    upstream: str | None,
    upstream_from: str | None,
    strict: bool,
) -> Report:
    if rev and staged:
        raise click.UsageError("Give --rev or --staged, not both.")
    if fetch and common.setting("offline"):
        raise click.UsageError("Give --fetch or --offline, not both.")

    repo = common.open_repository()
    present = (
        upstreams.in_index(repo)
        if staged and repo.top
        else upstreams.in_commits(repo, rev or "HEAD")
    )
    if tag:
        upstreams.only_one(upstreams.chosen(present, common.setting("upstream_name")))

    def check_one(places: Places) -> Report:
        url = common.url_for(repo, places, present, upstream, upstream_from)
        how = common.trusting(common.base_options(tag, fetch), repo, places, url, upstream_from)
        if rev:
            checked = check(ForkTree.at(repo, places, rev), how)
        else:
            checked = check_checkout(repo, places, how, staged=staged)
        if upstream_from and not url:
            checked.findings.extend(upstreams.untrusted(repo, places, present, upstream_from))
        return present_check(checked, strict=strict)

    return common.for_each_upstream(repo, present, check_one)
