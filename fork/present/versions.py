from fork.model.findings import Finding, status_of
from fork.model.wording import count
from fork.output.report import Report, Row
from fork.present.schema import Json, fields
from fork.versions.mentions import ValueInUse

_TOO_BROAD = "add words to this match, since it also finds other versions there"


def present_versions(values: list[ValueInUse], findings: list[Finding]) -> Report:
    guarded = count(sum(len(each.sites) for each in values), "guarded site")
    unguarded = count(sum(len(each.unguarded) for each in values), "unguarded mention")
    report, records = Report(f"{guarded}, {unguarded}", status_of(findings), findings=findings), []
    for name, value, sites, loose in values:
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
    report.next_steps.append("look at `git diff` and `fork versions`, then commit")
    return report
