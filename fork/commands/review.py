import click

from fork.commands import common, options
from fork.output.report import Report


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
    """Show what a pull request does to the divergence.

    It compares HEAD with its merge base with BASE, and exits as the check does for HEAD.
    """
    from fork.present.review import present_review
    from fork.review.review import review

    repo, places = common.open_repository(), common.places()
    how = common.trusting(common.base_options(), repo, upstream, upstream_from)
    return present_review(review(repo, places, base, head, how), places, strict=strict)
