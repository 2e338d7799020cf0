from pathlib import Path

import click

from fork.commands import common, options
from fork.output.report import Report


@click.command("report")
@click.option("--rev", metavar="REV", default="HEAD", help="The commit, instead of HEAD.")
@click.option(
    "-o", "--output", metavar="FILE", help="Write the page there, not to standard output."
)
@options.offline
@common.reporting("text", "html", "markdown", "json")
def command(rev: str, output: str | None) -> Report:
    """Show the whole divergence, as one self-contained page."""
    from fork.present.report import as_markdown, present_divergence
    from fork.report import divergence

    output_format = common.setting("format")
    if output and output_format not in ("html", "markdown"):
        raise click.UsageError("--output needs --format html or --format markdown.")
    found = divergence(common.open_tree(rev), common.base_options())
    report = present_divergence(found)
    if output_format == "html":
        from fork.present.report_html import as_html

        report.document = as_html(found)
    elif output_format == "markdown":
        report.document = as_markdown(found)
    if output and report.document:
        Path(common.from_start(output)).write_text(report.document, encoding="utf-8")
        report.document = ""
    return report
