"""A refused sync, for a person who was not there."""

from fork.model.errors import ForkError
from fork.model.findings import Rule
from fork.model.wording import shell_word
from fork.output.report import Report
from fork.present.plan import present_plan
from fork.sync.options import SyncOptions
from fork.sync.plan import Plan

_FLAGS = ("squash", "allow_downgrade", "accept_moved_tag", "drop_watched", "probes", "host")


def present_refusal(
    error: ForkError, plan: Plan | None, options: SyncOptions, base: str | None
) -> Report:
    report = Report()
    if plan:  # none of it has happened
        report = present_plan(plan._replace(options=options._replace(dry_run=True)))
    name = plan.upgrade.new.name if plan else options.tag
    report.headline, report.status = f"The sync to {name} is refused", error.status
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


def _command(options: SyncOptions, name: str) -> str:
    words = ["fork", "sync", name, "--branch", options.branch or ""]
    words += [f"--{flag.replace('_', '-')}" for flag in _FLAGS if getattr(options, flag)]
    lists = {"drop": options.drop, "waive": options.waive, "keep-pin": options.keep_pins}
    for flag, values in (*lists.items(), *options.decisions.items()):
        words += [word for value in values for word in (f"--{flag}", value)]
    return " ".join(map(shell_word, words))
