from functools import partial

import click

from fork.cli import common, options
from fork.findings import Rule, errors_in, status_of
from fork.output.json import base_json, fields
from fork.output.report import Report, Row
from fork.sync.steps import Plan
from fork.sync.words import add_carried, add_pins, add_waivers
from fork.wording import count, shell_word

_STATES = ("removed", "changed", "not found", "unchanged")


@click.command("preflight")
@click.argument("tag", shell_complete=options.complete_tags)
@options.waive
@options.host
@options.keep_pin
@options.offline
@common.reporting("text", "json", "markdown")
def command(tag: str, waive: tuple[str, ...], host: bool, keep_pins: tuple[str, ...]) -> Report:
    """Hold a release against the fork's pins, settings and wheels."""
    from fork.plan import SyncOptions, Upgrade
    from fork.sync.preflight import is_read_by_preflight
    from fork.sync.steps import Stage, plan_sync

    fork = common.fork_at("HEAD")
    chosen = SyncOptions(tag, dry_run=True, host=host, waive=waive, keep_pins=keep_pins)
    upgrade = Upgrade.of(fork, common.base_named(fork, tag))
    report = present_preflight(plan_sync(upgrade, chosen, Stage.EDIT | Stage.PREFLIGHT))
    return common.noting_edits(report, fork, partial(is_read_by_preflight, fork))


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
