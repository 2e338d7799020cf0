"""The checks that hold a release against what the fork promises, before anything changes."""

from collections.abc import Callable

from fork.core.draft import Draft, SyncOptions
from fork.core.fork import Fork
from fork.core.progress import Progress
from fork.model.errors import BadInput
from fork.model.findings import Finding, Rule, errors_in, status_of
from fork.model.paths import PINS
from fork.model.report import Report, Row
from fork.model.wording import count, excerpt, shell_word
from fork.pins.sync import check_coherence, retire_met_pins
from fork.versions.carry import carry_folders


def audit_settings(draft: Draft) -> list[Finding]:
    if not draft.config.release.audits:
        return []
    from fork.audit.audit import audit_findings

    return audit_findings(draft)


def check_wheels(draft: Draft) -> list[Finding]:
    if not draft.config.release.wheels:
        return []
    from fork.wheels.fit import wheel_findings

    return wheel_findings(draft)


# Cheap ones first: the last needs the network.
CHECKS: tuple[Callable[[Draft], list[Finding]], ...] = (
    check_coherence,
    audit_settings,
    check_wheels,
)
WAIVABLE = (Rule.PIN_CONFLICT, Rule.SETTING_REMOVED, Rule.WHEEL_UNFIT, Rule.INDEX_UNREACHABLE)


def run_preflight(draft: Draft) -> None:
    for rule in draft.options.waive:
        if rule not in WAIVABLE:
            hint = f"Only preflight errors can be waived: {', '.join(WAIVABLE)}."
            raise BadInput(Rule.BAD_USAGE, f"{excerpt(rule)} cannot be waived", hint)
    waived: list[Finding] = []
    for check in CHECKS:
        for finding in check(draft):
            if finding.severity == "error" and finding.rule in draft.options.waive:
                waived.append(finding)
                finding = finding._replace(
                    severity="warning", message=f"(waived) {finding.message}"
                )
            elif finding.severity == "error":
                finding = finding._replace(
                    hint=f"{finding.hint} To go on anyway: --waive {finding.rule}"
                )
            draft.report.findings.append(finding)
    rules = sorted({finding.rule for finding in waived})
    draft.report.add_section("Waived", [Row(finding.rule, finding.message) for finding in waived])
    draft.report.data["waived"] = rules
    draft.trailers += [("Waived", rule) for rule in rules]


def preflight(fork: Fork, options: SyncOptions, progress: Progress) -> Report:
    """The same checks by themselves, on the pins and folders that a sync would leave."""
    draft = Draft(fork, fork.upstream.base(options.tag), options, progress)
    for step in (carry_folders, retire_met_pins, run_preflight):
        step(draft)
    report, config = draft.report, draft.config.release
    errors = len(errors_in(report.findings))
    report.status = status_of(report.findings)
    warnings = sum(finding.severity == "warning" for finding in report.findings)
    verdict = f"found {count(errors, 'error')}" if errors else "passed"
    report.headline = f"Preflight of {draft.new} {verdict}"
    report.headline += f", with {count(warnings, 'warning')}" if warnings else ""
    parts = {"pins": PINS in draft.owned, "settings": config.audits, "wheels": config.wheels}
    checked = [name for name, is_configured in parts.items() if is_configured]
    report.lines.append(
        f"Checked: {', '.join(checked)}."
        if checked
        else "Nothing is configured: the fork has no pins, `audit` or `wheels`."
    )
    if not errors:
        report.next_steps.append(f"fork sync {shell_word(draft.new.tag)}")
    report.data |= {"old": fork.base.as_json(), "new": draft.new.as_json(), "checked": checked}
    return report
