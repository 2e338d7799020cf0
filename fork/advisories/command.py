import click

from fork import upstreams
from fork.advisories.standing import Exposure, Standing, database_of
from fork.advisories.words import STATUSES, as_json, as_openvex, row_of, tally
from fork.cli import common, options
from fork.commands import Command
from fork.findings import Status, status_of
from fork.manifests.identity import with_version
from fork.output.report import Report
from fork.output.several import combined
from fork.paths import Places
from fork.tree import Fork, ForkTree, open_fork


@click.command("advisories")
@click.option("--rev", metavar="REV", default="HEAD", help="The commit, instead of HEAD.")
@options.database
@options.offline
@common.reporting("text", "json", "openvex")
def command(rev: str, database: str | None) -> Report:
    """It reads OSV's records for upstream.package, and exits 1 if the fork is affected."""
    repo, found = common.open_repository(), list[tuple[Fork, str, list[Standing]]]()
    common.refuse_at_a_stop(repo, rev)

    def judge(places: Places) -> Report:
        fork = open_fork(ForkTree.at(repo, places, rev), common.base_options())
        exposure = Exposure(fork.upstream, fork.base, database_of(fork, database))
        common.progress().transient("Looking for the fixes in the fork")
        standings = exposure.of(fork)
        if not exposure.findings:
            version = exposure.version if fork.base.tag else fork.base.commit
            found.append((fork, with_version(exposure.package.url, version), standings))
        return common.noting_edits(present(exposure, standings), fork)

    present_here = upstreams.in_commits(repo, rev)
    report = common.for_each_upstream(repo, present_here, judge, _combined)
    if common.setting("format") == "openvex":
        common.require_all(report, len(found), present_here)
        report.document = as_openvex(found)
    return report


def present(exposure: Exposure, standings: list[Standing]) -> Report:
    subject = f"{exposure.package.name} {exposure.base.name}"
    headline = f"{subject} has {tally(standings)}"
    if not standings:
        headline = f"No advisory that could be read includes {subject}"
        known = f"of the {len(exposure.advisories):,} for this package"
        headline = headline if exposure.findings else f"No advisory includes {subject}, {known}"
    report = Report(headline, status_of(exposure.findings), findings=list(exposure.findings))
    for status, title in STATUSES.items():
        report.add_section(title, [row_of(x) for x in standings if x.status == status], None)
    report.data = {"package": exposure.package.url, "advisories": list(map(as_json, standings))}
    if affected := [each for each in standings if each.status == "affected"]:
        report.status = Status.NO
        versions = [exposure.releases.version_of(x.fixed_in) for x in affected if x.fixed_in]
        for last in exposure.releases.later(versions, "")[-1:]:
            name = exposure.releases.name_of(last) or last
            report.next_steps.append(f"{Command('sync', name)} --dry-run")
            report.next_steps.append(f"or backport one fix: {Command('patches add ID')}")
    if any(each.status == "under_investigation" for each in standings):
        report.next_steps.append(
            "read those under investigation; complete the fix, or list them under "
            "advisories.not_affected in the config"
        )
    return report


def _combined(reports: dict[str, Report]) -> Report:
    affected = sum(each.status is Status.NO for each in reports.values())
    headline = f"The fork is affected through {affected} of {len(reports)} upstreams"
    is_sure = all(each.status in (Status.OK, Status.NO) for each in reports.values())
    whole = combined(
        reports, headline if is_sure or affected else "Not every upstream could be judged", {}
    )
    whole.data["advisories"] = [
        record | {"upstream": label}
        for label, each in reports.items()
        if isinstance(records := each.data.get("advisories"), list)
        for record in records
    ]
    return whole
