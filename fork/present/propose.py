from fork.forge.forge import Issue, Request
from fork.model.findings import status_of
from fork.model.wording import short
from fork.output.report import Report
from fork.present.schema import Json
from fork.propose.issue import Fate
from fork.propose.propose import Proposed

_FATES = {
    "opened": "was opened",
    "updated": "was brought up to date",
    "current": "is up to date",
    "closed": "was closed, since it is no longer needed",
    "declined": "was closed by a person, and stays closed",
}


def present_proposed(result: Proposed) -> Report:
    findings = [result.finding] if result.finding else []
    issue, issue_fate = result.issue or (None, None)
    said = []
    if result.request and result.fate:
        said.append(_describe("Pull request", result.request, result.fate))
    if issue and issue_fate == "closed":
        said.append(_describe("Issue", issue, issue_fate))
    elif issue and issue_fate:
        said.insert(0, _describe("The sync is refused. Issue", issue, issue_fate))
    if result.unreported:
        said.insert(0, result.unreported.title)
    headline, *lines = said or [f"There is nothing to propose to {result.base}"]
    report = Report(headline, status_of(findings), lines, findings=findings)
    if result.is_pushed:
        report.lines.append(f"Pushed {short(result.commit or '')} to {result.branch}.")
    if result.fate == "declined":
        report.next_steps.append("to propose the same again: reopen it, or give --insist")
    report.data = {
        "branch": result.branch,
        "base": result.base,
        "commit": result.commit,
        "pushed": result.is_pushed,
        "request": _json(result.request, result.fate),
        "issue": _json(issue, issue_fate),
    }
    return report


def _describe(kind: str, item: Request | Issue, fate: Fate) -> str:
    return f"{kind} {item.number} {_FATES[fate]}: {item.url}"


def _json(item: Request | Issue | None, fate: Fate | None) -> Json | None:
    return {"number": item.number, "url": item.url, "outcome": fate} if item else None
