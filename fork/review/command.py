import click

from fork import upstreams
from fork.cli import common, options
from fork.git.repository import Repository
from fork.output.report import Report
from fork.paths import Places
from fork.review.review import Effects, merge_base, review
from fork.review.words import present_review


@click.command("review")
@click.argument("base")
@click.argument("head", default="HEAD")
@options.offline
@options.upstream
@options.upstream_from
@click.option("--strict", is_flag=True, help="Fail on the check's warnings too.")
@common.reporting("text", "markdown", "json")
def command(
    base: str, head: str, upstream: str | None, upstream_from: str | None, strict: bool
) -> Report:
    """It compares HEAD with its merge base with BASE, and exits as the check does for HEAD.
    Where the base moves, it also fails if a change of either side is undone or doubled.
    """
    common.refuse_at_a_stop(common.open_repository(), head)
    return review_all(common.open_repository(), base, head, upstream, upstream_from, strict)


def review_all(
    repo: Repository,
    base: str,
    head: str,
    upstream: str | None = None,
    upstream_from: str | None = None,
    strict: bool = False,
) -> Report:
    start, _ = merge_base(repo, repo.resolve(base), repo.resolve(head))
    # With those that the pull request removes, since that narrows the proof most of all.
    present, kept = upstreams.in_commits(repo, start, head), upstreams.in_commits(repo, head)

    def review_one(places: Places) -> Report:
        url = common.url_for(repo, places, kept, upstream, upstream_from)
        how = common.trusting(common.base_options(), repo, places, url, upstream_from)
        common.progress().transient("Comparing the two commits")
        reviewed = review(repo, places, base, head, how)
        report = present_review(reviewed, places, strict=strict)
        if head == "HEAD" and isinstance(reviewed.effects, Effects):
            return common.noting_edits(report, reviewed.effects.checked.fork)
        return report

    return common.for_each_upstream(repo, present, review_one)
