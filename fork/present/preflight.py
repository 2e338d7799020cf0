from fork.model.findings import Rule, errors_in, status_of
from fork.model.wording import count, shell_word
from fork.output.report import Report, Row
from fork.present.plan import add_carried, add_pins, add_waivers
from fork.present.schema import base_json, fields
from fork.sync.plan import Plan

_STATES = ("removed", "changed", "not found", "unchanged")


def present_preflight(plan: Plan) -> Report:
    """The plan's checks, and the pins and folders that they were made on."""
    shown = (Rule.CARRY_MISSING, Rule.PIN_NOT_REMOVED, Rule.PIN_IN_LOCK_FILE)
    findings = [finding for finding in plan.findings if finding.rule in shown]
    findings += plan.preflight.findings
    old, new, checked = plan.upgrade.old.base, plan.upgrade.new, plan.preflight.checked
    errors, warnings = len(errors_in(findings)), sum(f.severity == "warning" for f in findings)
    verdict = f"found {count(errors, 'error')}" if errors else "passed"
    verdict += f", with {count(warnings, 'warning')}" if warnings else ""
    report = Report(f"Preflight of {new} {verdict}", status_of(findings), findings=findings)
    nothing = "Nothing is configured: the fork has no pins, `audit` or `wheels`."
    report.lines.append(f"Checked: {', '.join(checked)}." if checked else nothing)
    if others := dict.fromkeys(f.rule for f in errors_in(plan.findings) if f not in findings):
        report.lines.append(f"A sync would stop for other reasons: {', '.join(others)}.")
    for add_part in (add_carried, add_pins, add_waivers):
        add_part(report, plan)
    _add_settings(report, plan)
    report.next_steps += (
        [] if errors or new == old else [f"fork sync {shell_word(new.name)} --dry-run"]
    )
    report.data |= {"old": base_json(old), "new": base_json(new), "checked": checked}
    return report


def _add_settings(report: Report, plan: Plan) -> None:
    rows, records = dict[tuple[str, str, str], Row](), []
    for use, state, setting in sorted(
        plan.preflight.settings, key=lambda x: _STATES.index(x.state)
    ):
        place = f"{setting.label} in {setting.path}:{setting.line}" if setting else ""
        was = "it was " * (state == "removed")
        rows[use.key, state, place] = Row(use.key, f"{state}: {was}{place}" if place else state)
        defined = setting and {"name": setting.label} | fields(setting, "path line")
        records.append(fields(use, "key path line") | {"state": state, "upstream": defined})
    report.add_section("Settings", list(rows.values()), limit=None)
    report.data["settings"] = records
