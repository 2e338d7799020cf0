"""`sync --branch`, which leaves word for `fork propose` where it makes no commit."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from fork.capabilities import all_rules
from fork.commands import Command
from fork.findings import BadInput, Finding, ForkError, Refused, Rule, Status
from fork.output.report import Report, Row, Section
from fork.plan import Plan, SyncOptions
from fork.sync.outcome import (
    BranchOutcome,
    digest,
    file_for,
    forget_outcome,
    save_outcome,
    write_handover,
)
from fork.sync.resume import PlanRefused, SyncResult, start_sync
from fork.sync.sync import Session
from fork.sync.words import present_plan
from fork.upstream.history import TAGS
from fork.wording import shell_word

_FLAGS = (
    "squash",
    "rebase",
    "allow_downgrade",
    "accept_moved_tag",
    "drop_watched",
    "probes",
    "host",
)


def sync_for_a_proposal(session: Session, options: SyncOptions, folder: Path | None) -> SyncResult:
    """With a `folder`, it hands the result over to another machine too."""
    repo, branch = session.repo, options.branch or ""
    tip = repo.ref(f"refs/heads/{branch.removeprefix('refs/heads/')}")
    outcome = BranchOutcome(repo.resolve(options.rev or "HEAD"), session.places.name, tip)
    forget_outcome(repo, branch)
    if folder:  # if this sync fails, an earlier one must not pass for it
        file_for(branch, folder).unlink(missing_ok=True)

    def hand_over(outcome: BranchOutcome) -> None:
        if folder:
            write_handover(repo, branch, outcome, folder)

    try:
        result = start_sync(session, options)
    except Refused as error:
        plan = error.plan if isinstance(error, PlanRefused) else None
        report = as_plain_data(
            present_refusal(error, plan, options, None if options.rev else repo.branch())
        )
        target = plan.upgrade.new.commit if plan else ""
        rules = sorted({each.rule for each in error.findings if _is_a_cause(each)})
        # Without a plan, the tags that the sync fetched show whether a release is new.
        releases = [target] if plan else sorted(repo.refs(session.places.refs + TAGS))
        outcome = outcome._replace(
            target=target,
            name=plan.upgrade.new.name if plan else options.tag,
            cause=digest(*releases, *rules),
            report=report,
        )
        save_outcome(repo, branch, outcome)
        hand_over(outcome._replace(tip=None))
        raise
    if result.commit is None:
        save_outcome(repo, branch, outcome)
    hand_over(outcome._replace(tip=result.commit))
    return result


def _is_a_cause(finding: Finding) -> bool:
    return finding.is_error and finding.rule is not Rule.SYNC_WAITING


def present_refusal(
    error: ForkError, plan: Plan | None, options: SyncOptions, base: str | None
) -> Report:
    report = Report()
    if plan:  # none of it has happened
        report = present_plan(replace(plan, options=options._replace(dry_run=True)))
    report.sections[:0] = error.details.sections if isinstance(error, PlanRefused) else []
    name = plan.upgrade.new.name if plan else options.tag
    # The worktree of a conflict is on the machine where this ran.
    report.findings = [each for each in error.findings if each.rule is not Rule.SYNC_WAITING]
    branch, place = shell_word(options.branch or ""), f"on {base}" if base else "in your clone"
    report.next_steps.append(f"{place}, run `{_command(options, name)}`")
    if plan and plan.conflict:
        report.next_steps.append(
            "resolve the conflict in the worktree that it names, `git add` the files, and run "
            "`fork sync --continue`"
        )
    else:
        report.next_steps.append("mend each error as its hint says, and run that again")
    report.next_steps.append(f"with a token in FORK_SYNC_TOKEN, run `fork propose {branch}`")
    if plan and plan.conflict:
        report.next_steps.append(
            "or leave that to the next run: `git push origin refs/fork/resolved`"
        )
    return report


def as_plain_data(report: Report) -> object:
    """For JSON, so that `propose` can show it later, and elsewhere."""
    findings = [each[:7] for each in report.listed_findings]
    return [report.lines, report.sections, findings, report.next_steps]


def from_plain_data(data: Any) -> Report:
    """Anyone may have written it, so each part is forced into its type."""
    try:
        lines, sections, findings, steps = data
        report = Report(status=Status.NO, lines=_texts(lines), next_steps=_texts(steps))
        for title, rows, limit, *flags in sections:
            rows = [Row(str(a), str(b), _texts(notes), str(diff)) for a, b, notes, diff in rows]
            most = None if limit is None else int(limit)
            report.sections.append(Section(str(title), rows, most, *map(bool, flags)))
        for rule, severity, message, hint, path, line, detail in findings:
            if severity not in ("error", "warning", "note"):
                raise ValueError(severity)
            place = (str(path) if path else None, int(line) if line else None)
            finding = Finding(
                all_rules()[rule], severity, str(message), str(hint), *place, str(detail)
            )
            report.findings.append(finding)
    except (TypeError, ValueError, KeyError, OverflowError):
        message = "the report of the refused sync cannot be read"
        raise BadInput(Rule.BAD_HANDOVER, message, "Sync again.") from None
    return report


def _texts(values: Any) -> list[str]:
    return list(map(str, values))


def _command(options: SyncOptions, name: str) -> str:
    words = [name, "--branch", options.branch or ""]
    words += [f"--{flag.replace('_', '-')}" for flag in _FLAGS if getattr(options, flag)]
    lists = {"drop": options.drop, "waive": options.waive, "keep-pin": options.keep_pins}
    for flag, values in (*lists.items(), *options.decisions.items()):
        words += [word for value in values for word in (f"--{flag}", value)]
    return str(Command("sync", *words))
