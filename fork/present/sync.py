from fork.model.findings import errors_in, status_of
from fork.model.wording import count, shell_word, short
from fork.output.report import Report, Row
from fork.present.plan import present_plan
from fork.present.schema import base_json, fields
from fork.present.undo import add_submodules
from fork.sync.committing import is_merge
from fork.sync.results import Attempted, UpToDate
from fork.sync.sync import Settled, SyncResult


def present_sync(result: SyncResult, *, dry_run: bool) -> Report:
    if isinstance(result, Settled):
        return _settled(result)
    if isinstance(result, UpToDate):
        headline = f"Already on {result.new}: nothing to do"
        if result.branch:
            headline = f"{result.branch} already has this sync to {result.new}"
        report = Report(headline, data={"old": base_json(result.old), "new": base_json(result.new)})
    else:
        report = present_plan(result.plan)
        (_forecast if dry_run else _landed)(report, result)
    is_changed = isinstance(result, Attempted) and not dry_run
    report.data |= {"dry_run": dry_run, "changed": is_changed} | fields(result, "commit branch")
    report.findings = result.findings
    return report


def _forecast(report: Report, result: Attempted) -> None:
    title = "A plain merge would have kept stale hunks here, without a conflict"
    report.add_section(title, list(map(Row, result.merge_leaks)), limit=40)
    report.data["merge_leaks"], report.status = result.merge_leaks, status_of(result.findings)
    errors = len(errors_in(result.findings))
    outcome = f"stop on {count(errors, 'error')}" if errors else "succeed"
    report.headline = f"Dry run: the sync to {result.plan.upgrade.new} would {outcome}"
    report.next_steps += [] if errors else ["run the same command without --dry-run"]


def _landed(report: Report, result: Attempted) -> None:
    upgrade, branch = result.plan.upgrade, shell_word(result.branch or "")
    commit = short(result.commit or "")
    report.headline = f"Synced {result.branch} to {upgrade.new} in commit {commit}"
    if not result.is_checkout:
        report.headline = (
            f"The branch {result.branch} has the sync to {upgrade.new}, in commit {commit}"
        )
    is_go = any(
        x.way in ("requirements", "union") and not upgrade.config.is_regenerated(x.path)
        for x in result.plan.edits.settled_files
    )
    if is_go:
        is_vendored = result.plan.result and result.plan.result.tree.get("vendor/modules.txt")
        command = "go mod tidy && go mod vendor" if is_vendored else "go mod tidy"
        report.next_steps.append(f"run `{command}`, and commit what it changes")
    if result.lfs:
        url, scope = shell_word(result.lfs.url), "--all " * is_merge(result.plan)
        fetch = f"git -c lfs.url={url} lfs fetch {scope}{url} {upgrade.new.commit}"
        report.next_steps.append(
            f"LFS objects stay on the server that .lfsconfig names; for a local copy: {fetch}"
            if result.lfs.is_the_forks_too
            else f"before you push, copy upstream's LFS objects to your remote: {fetch} && "
            f"git lfs push origin {branch}"
        )
    if result.is_checkout:
        add_submodules(report, result.submodules)
        report.next_steps.append("test it and push; `fork undo` takes it back")
    else:
        start = short(upgrade.old.commit or "")
        report.next_steps.append(
            f"`fork review {start} {branch}`, then push it, or `fork propose {branch}`"
        )


def _settled(result: Settled) -> Report:
    how, name, findings, branch, commit = result
    at = short(commit or "")
    headline = {
        "finished": f"Finished the interrupted sync of {branch} to {name}, commit {at}",
        "had-finished": f"The sync of {branch} to {name} had already finished",
        "taken-back": f"Gave up the interrupted sync to {name}; {branch} is as it was",
        "given-up": f"Gave up the sync to {name}; the fork is as it was",
    }[how]
    report = Report(headline, findings=findings, data={"changed": commit is not None})
    report.data |= fields(result, "branch commit") if branch else {}
    report.next_steps += [f"`fork undo` on {branch} takes it back"] if how == "had-finished" else []
    return report
