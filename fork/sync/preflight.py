"""The checks that hold a release against what the fork promises, before anything changes."""

from fork.capabilities import hooks
from fork.findings import Finding, ForkError, Rule, errors_in
from fork.paths import is_within
from fork.plan import Plan
from fork.sync.generated import newly_rewritten
from fork.waivers import require_waivable, waivable, waiving
from fork.wording import shell_path


def run_preflight(plan: Plan) -> None:
    """For a sync that is made already it is advisory, and nothing that it finds is an error."""
    require_waivable(plan.options.waive, waivable())
    for check in (_check_view, _check_generated, *hooks("preflight", plan.uses)):
        try:
            found = list(check(plan))
        except ForkError as error:
            if not plan.is_made:
                raise
            found = error.findings
        if plan.is_made:
            plan.preflight.demoted += map(Finding.as_warning, errors_in(found))
            found = list(map(Finding.as_warning, found))
        standing, waived = waiving(found, plan.options.waive)
        plan.preflight.findings += [_in_the_original(plan, finding) for finding in standing]
        plan.waived += waived
    if any(each.rule is Rule.TAKE_MISSING for each in errors_in(plan.preflight.findings)):
        # Every file is gone from the view, so its conflicts are none to resolve.
        plan.stops, plan.findings = [], []
    plan.findings += plan.preflight.findings


def _check_view(plan: Plan) -> list[Finding]:
    old, new, config, *_ = plan.upgrade
    if config.has_plain_view or plan.is_made:  # then the check has proved the view
        return []
    plan.preflight.checked.append("view")
    return old.upstream.view_at(new.commit).findings(old.config, new.name, old.lines_to_rewrite)


def _check_generated(plan: Plan) -> list[Finding]:
    if not plan.upgrade.config.rewrites:
        return []
    plan.preflight.checked.append("generated")
    return newly_rewritten(plan.upgrade)


def _in_the_original(plan: Plan, finding: Finding) -> Finding:
    """An error refuses the sync, so a copied folder that it lies in is never made."""
    for copy, original in plan.copied.items() if finding.is_error else ():
        if is_within(path := finding.path or "", copy):
            copying = f"cp -R {shell_path(original)} {shell_path(copy)}"
            way = f"For the new release alone: run `{copying}`, edit the copy, and commit."
            return finding._replace(path=original + path[len(copy) :], hint=f"{way} {finding.hint}")
    return finding
