from pathlib import Path

import click

from fork.commands import common, options
from fork.model.report import Report


@click.command("report")
@click.option("--rev", metavar="REV", default="HEAD", help="The commit, instead of HEAD.")
@click.option(
    "-o", "--output", metavar="FILE", help="Write the page there, not to standard output."
)
@options.offline
@common.reporting("text", "html", "markdown", "json")
def command(rev: str, output: str | None) -> Report:
    """Show the whole divergence, as one self-contained page."""
    from fork.core.fork_tree import ForkTree
    from fork.output.html import render_html
    from fork.output.page import as_report, render_page_markdown
    from fork.report import survey

    render = {"html": render_html, "markdown": render_page_markdown}.get(common.setting("format"))
    if output and not render:
        raise click.UsageError("--output needs --format html or --format markdown.")
    page = survey(ForkTree.at(common.open_repository(), rev), common.base_options())
    report = as_report(page)
    report.document = render(page) if render else None
    if output and report.document:
        Path(common.from_start(output)).write_text(report.document, encoding="utf-8")
        report.document = ""
    return report
