import click

from fork.cli import common, options
from fork.cli.editing import writing
from fork.commands import Command
from fork.findings import Finding, status_of
from fork.output.json import Json, fields
from fork.output.report import Report, Row
from fork.urls import redact
from fork.versions import VersionRule
from fork.versions.mentions import ValueInUse, values_in_use
from fork.versions.sites import check_versions
from fork.versions.sync import set_value
from fork.waivers import require_waivable
from fork.wording import count

_TOO_BROAD = "add words to this match, since it also finds other versions there"


@click.group("versions", cls=common.ListingGroup)
def command() -> None:
    """Edits go to the work tree, for you to commit."""


@command.command("list")
@options.listing_rev
@options.offline
@common.reporting()
def list_(rev: str | None) -> Report:
    """List the sites, and the mentions that no site guards."""
    fork = common.fork_at(rev)
    return present_versions(list(values_in_use(fork)), check_versions(fork))


@command.command("set")
@click.argument("name")
@click.argument("value")
@options.waive
@options.offline
@common.reporting()
@writing
def set_(name: str, value: str, waive: tuple[str, ...]) -> Report:
    """Change a named value in the config and at all of its sites."""
    require_waivable(waive, [VersionRule.VERSION_HASH_STALE])
    done = set_value(common.fork_at(), name, value, waive)
    return present_set_value(name, redact(value), *done)


def present_versions(values: list[ValueInUse], findings: list[Finding]) -> Report:
    guarded = count(sum(len(each.sites) for each in values), "guarded site")
    unguarded = count(sum(len(each.unguarded) for each in values), "unguarded mention")
    report, records = Report(f"{guarded}, {unguarded}", status_of(findings), findings=findings), []
    for name, written, found, mentioned in values:
        value = redact(written)
        sites = [each._replace(found=redact(each.found)) for each in found]
        loose = [each._replace(site=redact(each.site)) for each in mentioned]
        rows = [Row(f"{site.path}:{site.line}", site.found) for site in sites]
        report.add_section(f"Sites of {name} ({value})", rows, None)
        rows = [
            Row(f"{x.path}:{x.line}", "" if x.is_precise else _TOO_BROAD, [x.site]) for x in loose
        ]
        title = f"Unguarded mentions of {value}, with the line for versions.{name}.sites"
        report.add_section(title, rows, 40)
        seen = [fields(site, "path line found") for site in sites]
        mentions = [fields(each, "path line site") for each in loose]
        records.append({"name": name, "value": value, "sites": seen, "unguarded": mentions})
    report.data["versions"] = records
    return report


def present_set_value(name: str, value: str, files: list[str], findings: list[Finding]) -> Report:
    data: Json = {"name": name, "value": value, "files": files}
    report = Report(f"Set {name} to {value}", findings=findings, data=data)
    report.add_section("Edited", list(map(Row, files)))
    report.next_steps.append(f"look at `git diff` and `{Command('versions')}`, then commit")
    return report
