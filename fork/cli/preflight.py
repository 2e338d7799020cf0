"""`fork preflight`: the first steps of a sync, and what its checks find."""

from functools import partial

import click

from fork.audit import AUDIT
from fork.cli import common, options
from fork.commands import Command
from fork.findings import errors_in, status_of
from fork.output.json import base_json
from fork.output.report import Report
from fork.patterns import Pattern, matches_any
from fork.pins import PinRule
from fork.pins.format import pins_in
from fork.plan import Plan, SyncOptions, Upgrade
from fork.sync.preflight import run_preflight
from fork.sync.steps import edit_files
from fork.sync.words import add_waivers
from fork.tree import Fork
from fork.versions import PLACEHOLDER, VERSIONS, VersionRule
from fork.wording import count


@click.command("preflight")
@click.argument("tag", shell_complete=options.complete_tags)
@options.waive
@options.host
@options.keep_pin
@options.offline
@common.reporting("text", "json", "markdown")
def command(tag: str, waive: tuple[str, ...], host: bool, keep_pins: tuple[str, ...]) -> Report:
    fork = common.fork_at("HEAD")
    chosen = SyncOptions(tag, host=host, waive=waive, keep_pins=keep_pins)
    plan = Plan.forecast(Upgrade.of(fork, common.base_named(fork, tag)), chosen)
    edit_files(plan)
    run_preflight(plan)
    return common.noting_edits(present_preflight(plan), fork, partial(_is_read, fork))


def present_preflight(plan: Plan) -> Report:
    """The plan's checks, and the pins and folders that they were made on."""
    shown = (VersionRule.CARRY_MISSING, PinRule.PIN_NOT_REMOVED, PinRule.PIN_IN_LOCK_FILE)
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
    plan.describe(report, "preflight")
    add_waivers(report, plan)
    report.next_steps += [] if errors or new == old else [f"{Command('sync', new.name)} --dry-run"]
    report.data |= {"old": base_json(old), "new": base_json(new), "checked": checked}
    return report


def _is_read(fork: Fork, path: str) -> bool:
    files = [file for audit in fork.config[AUDIT] for file in audit.files]
    files += [site.file for named in fork.config[VERSIONS] for site in named.sites]
    patterns = [Pattern.parse(PLACEHOLDER.sub("*", file)) for file in files]
    patterns += [pattern for pin in pins_in(fork) for pattern in pin.files]
    return fork.places.is_declaration(path) or matches_any(patterns, path)
