import click

from fork.commands import common
from fork.model.report import Report


@click.command("review")
@click.argument("base")
@click.argument("head", default="HEAD")
@common.offline_option
@common.upstream_option
@common.upstream_from_option
@click.option("--strict", is_flag=True, help="Fail on the check's warnings too.")
@common.reporting("text", "markdown", "json")
def command(
    base: str, head: str, upstream: str | None, upstream_from: str | None, strict: bool
) -> Report:
    """Show what HEAD does to the divergence, since its merge base with BASE.

    It exits as the check does for HEAD.
    """
    from fork.review.comparison import review

    repo = common.open_repository()
    trust = common.trust(common.trusted_url(repo, upstream, upstream_from))
    return review(repo, base, head, trust, common.voice(), strict=strict)
