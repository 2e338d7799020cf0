"""One report for several upstreams."""

from collections.abc import Mapping

from fork.findings import Status
from fork.output.json import Json
from fork.output.report import Report, Row, Section
from fork.paths import ROOT_UPSTREAM

_WORST_FIRST = (Status.BAD_INPUT, Status.NO, Status.CANNOT_TELL, Status.OK)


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
