from fork.forge.forge import Issue, Request
from fork.model.findings import Rule, Status, status_of
from fork.model.wording import shell_word, short
from fork.output.report import Concern, Report
from fork.present.concerns import run_sections
from fork.present.refusal import from_plain_data
from fork.present.schema import Json
from fork.propose.approval import Held
from fork.propose.issue import Fate
from fork.propose.propose import Proposed, Rejected, Stop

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
    if result.is_pushed:
        report.lines.append(f"Pushed {short(result.commit or '')} to {result.branch}.")
    held = result.stop if isinstance(result.stop, Held) else None
    if held:
        shown = _present_held(held, result.branch)
        report.sections, report.next_steps = shown.sections, shown.next_steps
        report.findings += shown.findings
    if result.fate == "declined":
        report.next_steps.append("to propose the same again: reopen it, or give --insist")
    report.data = {
        "branch": result.branch,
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
    report.concern = Concern(0, report.headline, is_failure=False)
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
        words = ["fork", *["-u", remake.upstream] * bool(remake.upstream), "sync", held.name]
        words += [word for path in remake.drop for word in ("--drop", path)]
        words += [word for waiver in remake.waive for word in ("--waive", waiver)]
        words += ["--squash"] * remake.squash
        steps = [
            "read each diff. To approve them, run the workflow Fork sync by hand, for the same "
            f"branch, with {given}",
            f"or take the request over from the bot: run `{' '.join(map(shell_word, words))} "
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
