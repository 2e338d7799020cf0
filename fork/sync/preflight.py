"""The checks that hold a release against what the fork promises, before anything changes."""

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from fork.findings import BadInput, Finding, ForkError, Rule, errors_in
from fork.paths import is_within
from fork.patterns import Pattern, matches_any
from fork.pins.format import normalised
from fork.plan import Upgrade
from fork.tree import Fork
from fork.versions.config import PLACEHOLDER
from fork.versions.sync import Carried
from fork.wording import excerpt, shell_path, shell_word

if TYPE_CHECKING:
    from fork.audit.audit import AuditedKey

# The preflight reports these, so that a maintainer can sync first and then remove the rule.
OF_THE_VIEW = (Rule.TAKE_MISSING, Rule.REWRITE_UNUSED)
_BY_PATH = (Rule.REWRITE_GENERATED, Rule.VERSION_HASH_STALE, Rule.DOWNGRADE_LOSES_WORK)
WAIVABLE = (
    *OF_THE_VIEW,
    *_BY_PATH,
    Rule.PIN_CONFLICT,
    Rule.SETTING_REMOVED,
    Rule.SETTING_VALUE_REMOVED,
    Rule.WHEEL_UNFIT,
    Rule.INDEX_UNREACHABLE,
    Rule.REGENERATE_UNDOES_EDIT,
)


class Waived(NamedTuple):
    waiver: str  # RULE, or RULE:NAME
    finding: Finding


class Preflight(NamedTuple):
    checked: Sequence[str] = ()  # the names of the checks that are configured
    findings: Sequence[Finding] = ()
    waived: Sequence[Waived] = ()
    settings: Sequence["AuditedKey"] = ()
    demoted: Sequence[Finding] = ()  # where it is advisory: the warnings that would be errors

    @property
    def waived_rules(self) -> list[Rule]:
        return sorted({each.finding.rule for each in self.waived})

    @property
    def waivers(self) -> list[str]:
        return sorted({each.waiver for each in self.waived})


def run_preflight(
    upgrade: Upgrade,
    waive: Sequence[str],
    with_host: bool,
    carried: Sequence[Carried],
    *,
    is_advisory: bool,
    only: Collection[str] | None = None,
) -> Preflight:
    """For a sync that is made already it is advisory, and nothing that it finds is an error."""
    require_waivable(waive)
    findings, waived, settings = list[Finding](), list[Waived](), list["AuditedKey"]()
    checks, demoted = _checks(upgrade, with_host, settings, is_advisory), list[Finding]()
    checks = {name: check for name, check in checks.items() if only is None or name in only}
    for check in checks.values():
        try:
            found = check()
        except ForkError as error:
            if not is_advisory:
                raise
            found = error.findings
        demoted += map(Finding.as_warning, errors_in(found)) if is_advisory else ()
        found, let_pass = waiving(
            [*map(Finding.as_warning, found)] if is_advisory else found, waive
        )
        findings, waived = findings + found, waived + let_pass
    return Preflight(
        list(checks), [_before_carrying(x, carried) for x in findings], waived, settings, demoted
    )


def require_waivable(waive: Sequence[str], rules: Sequence[Rule] = WAIVABLE) -> None:
    for rule in (each for each in waive if each.partition(":")[0] not in rules):
        hint = f"Only these can be waived: {', '.join(rules)}."
        raise BadInput(Rule.BAD_USAGE, f"{excerpt(rule)} cannot be waived", hint)


def is_read_by_preflight(fork: Fork, path: str) -> bool:
    files = [file for audit in fork.config.release.audits for file in audit.files]
    files += [site.file for named in fork.config.release.values for site in named.sites]
    patterns = [Pattern.parse(PLACEHOLDER.sub("*", file)) for file in files]
    patterns += [pattern for pin in fork.pins for pattern in pin.files]
    return fork.places.is_declaration(path) or matches_any(patterns, path)


def waiving(found: Sequence[Finding], waive: Sequence[str]) -> tuple[list[Finding], list[Waived]]:
    """The findings as they then stand, and the errors that were waived."""
    findings, waived = [], list[Waived]()
    for finding in found:
        if not (finding.is_error and finding.rule in WAIVABLE):
            findings.append(finding)
        elif waiver := waiver_for(finding, waive):
            waived.append(Waived(waiver, finding))
            findings.append(finding.as_warning()._replace(message=f"(waived) {finding.message}"))
        else:
            waiver = ":".join([finding.rule, *finding.names[:1]])
            hint = f"{finding.hint} To go on anyway: --waive {shell_word(waiver)}"
            findings.append(finding._replace(hint=hint))
    return findings, waived


def waiver_for(finding: Finding, waive: Sequence[str]) -> str | None:
    def plain(name: str) -> str:
        return name.removeprefix("./") if finding.rule in _BY_PATH else normalised(name).strip("-")

    names = set(map(plain, finding.names))
    for waiver in waive:
        rule, colon, name = waiver.partition(":")
        if rule == finding.rule and (not colon or plain(name) in names):
            return waiver
    return None


def _before_carrying(finding: Finding, carried: Sequence[Carried]) -> Finding:
    """An error refuses the sync, so the folder that it lies in is never made."""
    for source, target, files in carried if finding.is_error and finding.path else ():
        if files is not None and is_within(path := finding.path or "", target):
            copying = f"cp -R {shell_path(source)} {shell_path(target)}"
            way = f"For the new release alone: run `{copying}`, edit the copy, and commit."
            return finding._replace(path=source + path[len(target) :], hint=f"{way} {finding.hint}")
    return finding


def _checks(
    upgrade: Upgrade, with_host: bool, settings: list["AuditedKey"], is_made: bool
) -> dict[str, Callable[[], list[Finding]]]:
    """Cheap ones first: the last needs the network. Each is imported only if configured."""
    checks: dict[str, Callable[[], list[Finding]]] = {}
    if not (upgrade.config.has_plain_view or is_made):  # then the check has proved the view
        view = upgrade.old.upstream.view_at(upgrade.new.commit)
        checks["view"] = lambda: view.findings(upgrade.old.config, upgrade.new.name)
    if upgrade.config.rewrites:
        from fork.sync.generated import newly_rewritten

        checks["generated"] = lambda: newly_rewritten(upgrade)
    if any(named.sites for named in upgrade.config.release.values):
        from fork.versions.stale import stale_hashes

        # A command may yet renew those in the files that it regenerates.
        checks["hashes"] = lambda: stale_hashes(
            upgrade, lambda path: is_made or not upgrade.config.is_regenerated(path)
        )
    if upgrade.config.places.pins in upgrade.build.owned:
        from fork.pins.coherence import pin_conflicts

        checks["pins"] = lambda: pin_conflicts(upgrade)
    if upgrade.config.release.audits:
        from fork.audit.audit import audit

        def audit_settings() -> list[Finding]:
            settings[:], findings = audit(upgrade)
            return findings

        checks["settings"] = audit_settings
    if upgrade.config.release.wheels:
        from fork.wheels.fit import wheel_findings

        checks["wheels"] = lambda: wheel_findings(upgrade, with_host=with_host)
    return checks
