"""One report for several upstreams."""

import re
from collections.abc import Mapping

from fork.findings import Status
from fork.output.json import Json
from fork.output.report import Report, Row, Section
from fork.paths import ROOT_UPSTREAM

_WORST_FIRST = (Status.BAD_INPUT, Status.NO, Status.CANNOT_TELL, Status.OK)
_COMMAND = re.compile(
    r"(?<![\w/.-])(?<!the )fork "
    r"(?!sync --(?:continue|skip|abort))"
    r"(?=(?:init|sync|ledger|pins|patches|export|versions|preflight|gate)\b)"
)


def addressed(report: Report, label: str) -> Report:
    """With `-u` in each command that it suggests, since those are worded for one upstream."""

    def named(text: str) -> str:
        return _COMMAND.sub(f"fork -u {label} ", text)

    report.findings = [each._replace(hint=named(each.hint)) for each in report.findings]
    report.in_sections = [each._replace(hint=named(each.hint)) for each in report.in_sections]
    report.sections = [
        each._replace(rows=[row._replace(notes=list(map(named, row.notes))) for row in each.rows])
        for each in report.sections
    ]
    report.next_steps = list(map(named, report.next_steps))
    return report


def combined_alignment(reports: Mapping[str, Report]) -> Report:
    aligned = [each.data.get("aligned", False) for each in reports.values()]
    doubtful = sum(each is False for each in aligned)
    headline = f"Aligned with all {sum(map(bool, aligned))} upstreams"
    if doubtful:
        headline = f"Not shown to be aligned with {doubtful} of {len(reports)} upstreams"
    whole = combined(reports, headline, {"aligned": False})
    whole.data["aligned"] = not doubtful
    return whole


def combined(reports: Mapping[str, Report], headline: str, failed: Json) -> Report:
    """By label. The root upstream's JSON keys stay where they are with no other upstream.

    `failed` has the keys of an upstream whose command got no result."""
    reports = {label: addressed(report, label) for label, report in reports.items()}
    status = min((each.status for each in reports.values()), key=_WORST_FIRST.index)
    whole = Report(headline, status)
    rows = [
        Row(
            label,
            each.digest or each.headline or "cannot be checked",
            () if each.digest else each.lines,
        )
        for label, each in reports.items()
    ]
    whole.sections.append(Section("Upstreams", rows, None))
    for label, each in reports.items():
        whole.sections += [x._replace(title=f"{x.title} ({label})") for x in each.sections]
        whole.findings += [finding._replace(upstream=label) for finding in each.findings]
        whole.in_sections = [*whole.in_sections, *each.in_sections]
        whole.cases += [x._replace(name=f"{label}/{x.name}") for x in each.cases]
        whole.errors_first |= each.errors_first
        whole.next_steps += [step for step in each.next_steps if step not in whole.next_steps]
    if concerns := [each.concern for each in reports.values() if each.concern]:
        whole.lead_with(min(concerns))
    whole.data = dict(reports[ROOT_UPSTREAM].data) if ROOT_UPSTREAM in reports else {}
    whole.data["upstreams"] = [
        {"name": label, "ok": each.status is Status.OK, "summary": each.headline}
        | failed
        | each.data
        for label, each in reports.items()
    ]
    return whole
