"""Reports as one JSON object. Its keys are public."""

import json

from fork.model.findings import Finding, Status
from fork.model.wording import redact
from fork.output.report import Report

SCHEMA = 1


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
    return redact(value) if isinstance(value, str) else value
