import os

import click

from fork.bot.approval import Held, checked_approval
from fork.bot.forge import Forge, Issue, Request
from fork.bot.handover import read_handover
from fork.bot.issues import Fate
from fork.bot.propose import Proposed, Proposer, Rebased, Rejected, Stop, local_state
from fork.cli import common
from fork.cli.editing import writing
from fork.commands import Command
from fork.findings import BadInput, Rule, Status, status_of
from fork.git.process import SYNC_TOKEN
from fork.git.remote import Remote
from fork.git.repository import Commit
from fork.output.github import add_to_summary
from fork.output.json import Json
from fork.output.markdown import render_markdown
from fork.output.report import Concern, Report, Weight
from fork.review.command import review_all
from fork.review.words import run_sections
from fork.sync.refusal import from_plain_data
from fork.wording import shell_word, short

MAX_ISSUE_BYTES = 50_000  # it leaves room for what people add

_UNCHECKED = (
    "This is the word of the job that ran the sync, which may have run upstream's code. A refusal "
    "never needs an approval."
)
_FATES = {
    "opened": "was opened",
    "updated": "was brought up to date",
    "current": "is up to date",
    "closed": "was closed, since it is no longer needed",
    "declined": "was closed by a person, and stays closed",
}


@click.command("propose")
@click.argument("branch")
@click.option("--base", metavar="NAME", help="The branch to merge into. Default: the current one.")
@click.option("--remote", metavar="NAME", default="origin", help="Default: origin.")
@click.option(
    "--head-remote", metavar="NAME", help="Push to this second repository, and propose from there."
)
@click.option("--api", metavar="URL", help="The forge's API. Default: found from the remote.")
@click.option(
    "--approve",
    metavar="COMMIT",
    help="Push a sync to this commit of upstream's, though it changes workflows.",
)
@click.option(
    "--handed-over", metavar="DIR", help="Check and propose what `sync --hand-over` saved there."
)
@click.option(
    "--insist",
    is_flag=True,
    help="Even if a person closed it, or the request has a newer release or a --drop.",
)
@common.reporting("text", "json", "github")
@writing
def command(
    branch: str,
    base: str | None,
    remote: str,
    head_remote: str | None,
    api: str | None,
    approve: str | None,
    handed_over: str | None,
    insist: bool,
) -> Report:
    """If `sync --branch BRANCH` was refused, or the sync changes workflows and is not approved, it
    keeps an issue current instead. The token is in FORK_SYNC_TOKEN.
    """
    token, repo = _token(), common.open_repository()
    approval, folder = checked_approval(approve), common.typed_path(handed_over)
    branch = repo.branch_named(branch)
    sync = None if folder else local_state(repo, branch, insist=insist)

    def reviewer(start: str, head: str, remarks: list[str], room: int) -> str:
        report = review_all(repo, start, head, upstream_from=start)
        report.lines[:0] = remarks
        return render_markdown(report, room)

    def explainer(stop: Stop, branch: str) -> tuple[str, str]:
        report = present_stop(stop, branch)
        return report.headline, render_markdown(report, MAX_ISSUE_BYTES)

    origin = Remote(repo, remote, token)
    second = Remote(repo, head_remote, token) if head_remote else None
    forge = Forge(origin, second, api, token, common.progress().step)
    proposer = Proposer(origin, second, forge, branch, base, reviewer, explainer)
    if folder:
        sync = read_handover(repo, branch, folder, proposer.base_tip)
    if isinstance(sync, Commit):
        result = proposer.propose(sync, insist=insist, approval=approval)
    else:
        assert sync
        result = proposer.report(sync)
    if result.unreported and not isinstance(result.stop, Held):  # the report itself shows that
        add_to_summary(result.unreported)
    return present_proposed(result)


def _token() -> str:
    token = os.environ.get(SYNC_TOKEN, "").strip()
    if not (token and token.isascii() and token.isprintable() and " " not in token):
        hint = "Give it a token that may write contents, pull requests and issues."
        raise BadInput(
            Rule.BAD_USAGE, f"{SYNC_TOKEN} is {'no token' if token else 'missing'}", hint
        )
    return token


def present_proposed(result: Proposed) -> Report:
    findings = result.findings
    issue, issue_fate = result.issue or (None, None)
    said = []
    if result.request and result.fate:
        said.append(_describe("Pull request", result.request, result.fate))
    if issue and issue_fate == "closed":
        said.append(_describe("Issue", issue, issue_fate))
    elif issue and issue_fate:
        said.insert(0, _describe(f"{result.headline}. Issue", issue, issue_fate))
    if result.unreported:
        said.insert(0, result.headline)
    headline, *lines = said or [f"There is nothing to propose to {result.base}"]
    report = Report(headline, status_of(findings), lines, findings=findings)
    branch = result.stop.branch if isinstance(result.stop, Rebased) else result.branch
    if result.is_pushed:
        report.lines.append(f"Pushed {short(result.commit or '')} to {branch}.")
    held = result.stop if isinstance(result.stop, Held) else None
    if held:
        shown = _present_held(held, result.branch)
        report.sections, report.next_steps = shown.sections, shown.next_steps
        report.findings += shown.findings
    if result.fate == "declined":
        report.next_steps.append("to propose the same again: reopen it, or give --insist")
    report.data = {
        "branch": branch,
        "base": result.base,
        "commit": result.commit,
        "pushed": result.is_pushed,
        "request": _json(result.request, result.fate),
        "issue": _json(issue, issue_fate),
        "held": held and {"approve": held.approval, "paths": list(held.changes)},
    }
    return report


def present_stop(stop: Stop, branch: str) -> Report:
    """For the issue."""
    if isinstance(stop, Held):
        return _present_held(stop, branch)
    if isinstance(stop, Rebased):
        pushed, base = shell_word(stop.branch), shell_word(f"origin/{stop.branch}:{stop.base}")
        line = (
            f"The branch {stop.branch} has the stack on {stop.name}. No pull request can merge it."
        )
        steps = [
            f"test it: `git fetch origin && git switch {pushed}`",
            f"then release from that branch, or have it replace {stop.base}: "
            f"`git push --force-with-lease origin {base}`",
        ]
        return Report(f"The sync to {stop.name} is ready", lines=[line], next_steps=steps)
    if isinstance(stop, Rejected):
        headline = f"The sync to {stop.name} cannot be pushed"
        again = f"once that is mended, give the approval again: `{stop.approval}`"
        steps = [again] if stop.approval else []
        return Report(headline, Status.NO, findings=stop.findings, next_steps=steps)
    report = from_plain_data(stop.report)
    report.headline = f"The sync to {stop.name} is refused"
    report.lines[:0] = [_UNCHECKED] * stop.is_handed_over
    return report


def _present_held(held: Held, branch: str) -> Report:
    subject = f"The sync to {held.name}" if held.name else "The branch"
    report = Report(f"{subject} waits for approval")
    report.concern = Concern(Weight.CI, report.headline)
    report.lines.append("Once it is pushed, these files can run with this repository's secrets.")
    report.sections = run_sections(held.changes, held.diffs)
    message = held.objection or "it changes what the forge runs, so it was not pushed"
    report.findings.append(Rule.SYNC_HELD.warning(message))
    for path, (old, new) in held.changes.items():
        if new and "@@" not in held.diffs.get(path, "") and (not old or old.oid != new.oid):
            hint = f"Read it before you approve: git show {shell_word(f'{branch}:{path}')}"
            report.findings.append(Rule.SYNC_HELD.warning("has no diff as text", hint, path))
    branch = shell_word(branch)
    proposing = (
        f"with a token in FORK_SYNC_TOKEN, run `fork propose {branch} --approve {held.approval}`"
    )
    steps = [f"read each diff. To approve them, in the clone that has the branch and {proposing}"]
    if held.name and (remake := held.remake):
        inputs = {
            "tag": held.name,
            "upstream": remake.upstream,
            "drop": " ".join(remake.drop),
            "waive": " ".join(remake.waive),
            "approve": held.approval,
        }
        given = ", ".join(f"{name} `{value}`" for name, value in inputs.items() if value)
        words = [held.name]
        words += [word for path in remake.drop for word in ("--drop", path)]
        words += [word for waiver in remake.waive for word in ("--waive", waiver)]
        again = Command("sync", *words, *remake.flags, upstream=remake.upstream)
        steps = [
            "read each diff. To approve them, run the workflow Fork sync by hand, for the same "
            f"branch, with {given}",
            f"or take the request over from the bot: run `{again} "
            f"--branch {branch} --drop-watched`, and then, {proposing}",
        ]
    report.next_steps = [
        *steps,
        f"if a diff is cut or missing here, `fork review HEAD {branch}` in such a clone shows it",
        "to do without a workflow, declare it `del` in the ledger",
    ]
    return report


def _describe(kind: str, item: Request | Issue, fate: Fate) -> str:
    return f"{kind} {item.number} {_FATES[fate]}: {item.url}"


def _json(item: Request | Issue | None, fate: Fate | None) -> Json | None:
    return {"number": item.number, "url": item.url, "outcome": fate} if item else None
