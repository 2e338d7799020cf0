"""Reports as one JSON object. Its keys are public."""

import json

from fork.findings import Finding, Status
from fork.ledger.format import Entry
from fork.lifetime import Assessment, Judgement, Lifetime
from fork.lock import Base
from fork.output.report import Report
from fork.urls import without_logins

SCHEMA = 1

Json = dict[str, object]


def render_json(report: Report) -> str:
    document = {
        "schema": SCHEMA,
        "ok": report.status is Status.OK,
        "summary": report.headline,
        **report.data,
        "findings": [_finding(finding) for finding in report.findings],
        "next": report.next_steps,
    }
    return json.dumps(_redacted(document), indent=2) + "\n"


def _finding(finding: Finding) -> dict[str, object]:
    keys = ("rule", "severity", "path", "line", "message", "hint")
    detail = {"detail": finding.detail} if finding.detail else {}
    upstream = {"upstream": finding.upstream} if finding.upstream else {}
    return {key: getattr(finding, key) for key in keys} | detail | upstream


def _redacted(value: object) -> object:
    if isinstance(value, dict):
        return {key: _redacted(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_redacted(item) for item in value]
    return without_logins(value) if isinstance(value, str) else value


def base_json(base: Base) -> Json:
    json: Json = {"tag": base.tag or None, "commit": base.commit}
    json |= {"sha256": base.sha256} if base.sha256 else {}
    return json if base.tag else json | {"branch": base.branch or None}


def entry_json(entry: Entry) -> Json:
    written: Json = {"class": entry.kind, "path": str(entry.pattern), "lifetime": entry.lifetime}
    return written | {"rationale": entry.rationale, "line": entry.line}


def verdict_json(judged: Assessment | Judgement) -> Json:
    return {"verdict": judged.verdict, "evidence": judged.evidence}


def describe_lifetime(until: Lifetime) -> str:
    if until.is_temporary:
        return f"until {until}"
    return "permanent" if until else "no exit criterion"


def describe_assessment(assessment: Assessment) -> str:
    until = assessment.until
    return describe_lifetime(until) + (f": {assessment.label}" if until.is_temporary else "")


def fields(value: object, names: str) -> Json:
    """The names are the public keys, so a field that is added or renamed cannot leak out."""
    return {name: getattr(value, name) for name in names.split()}


def describe_verdict(assessment: Assessment) -> list[str]:
    until = assessment.until
    if until.is_temporary:
        return [f"until {until}, which is {assessment.label}: {assessment.evidence}"]
    return [describe_lifetime(until)] if until else []
