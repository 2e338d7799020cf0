from pathlib import Path

import click

from fork import upstreams
from fork.cli import common, options
from fork.output.report import Report
from fork.paths import Places
from fork.report.cyclonedx import as_cyclonedx
from fork.report.divergence import Divergence, divergence
from fork.report.html import as_html
from fork.report.words import as_markdown, present_divergence
from fork.tree import ForkTree


@click.command("report")
@click.option("--rev", metavar="REV", default="HEAD", help="The commit, instead of HEAD.")
@click.option(
    "-o", "--output", metavar="FILE", help="Write the page there, not to standard output."
)
@options.offline
@common.reporting("text", "html", "markdown", "json", "cyclonedx")
def command(rev: str, output: str | None) -> Report:
    output_format = common.setting("format")
    if output and output_format not in ("html", "markdown", "cyclonedx"):
        raise click.UsageError("--output needs --format html, markdown or cyclonedx.")
    repo, found = common.open_repository(), list[Divergence]()
    common.refuse_at_a_stop(repo, rev)

    def report_one(places: Places) -> Report:
        fork = ForkTree.at(repo, places, rev)
        common.progress().transient("Reading the divergence")
        found.append(
            divergence(fork, common.base_options(), has_outlook=output_format != "cyclonedx")
        )
        return common.noting_edits(present_divergence(found[-1]), fork)

    present = upstreams.in_commits(repo, rev)
    report = common.for_each_upstream(repo, present, report_one)
    common.require_all(report, len(found), present)
    if output_format == "html":
        report.document = as_html(found)
    elif output_format == "markdown":
        report.document = as_markdown(found)
    elif output_format == "cyclonedx":
        report.document = as_cyclonedx(found)
    if output and report.document:
        Path(common.from_start(output)).write_text(report.document, encoding="utf-8")
        report.document = ""
    return report
