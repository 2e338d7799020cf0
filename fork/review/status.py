"""`fork status`: where the fork stands, on one screen."""

from fork.check.verdict import check_checkout
from fork.core.subject import Subject
from fork.core.trust import Trust
from fork.criteria.judge import first_releases
from fork.git.network import Unreachable
from fork.git.repository import Repository
from fork.model.criteria import Criteria, spell
from fork.model.findings import Rule, errors_in, status_of
from fork.model.report import Report, Row
from fork.model.wording import count, shell_word
from fork.patches.check import series_of
from fork.pins.check import pins_in

MAX_NAMED_RELEASES = 5
MAX_FINDINGS = 3
MAX_DUE = 6

_WAYS_OUT = {"pin": "fork pins retire", "patch": "fork patches drop", "entry": "fork ledger remove"}


def status(repo: Repository, trust: Trust) -> Report:
    subject, checked = check_checkout(repo, trust, staged=False, strict=False)
    pins, series = pins_in(subject.fork.tree), series_of(subject)
    temporary = [("pin", pin.name, pin.until) for pin in pins]
    temporary += [("patch", name, criteria) for name, criteria in series.criteria.items()]
    temporary += [("entry", str(entry.pattern), entry.until) for entry in subject.ledger.entries]

    report = Report(
        checked.headline,
        findings=checked.findings,
        data=dict(checked.data),
        most_findings=MAX_FINDINGS,
    )
    sizes = [
        count(len(subject.ledger.entries), "ledger entry", "ledger entries"),
        count(len(pins), "pin"),
        count(len(series.patches), "patch", "patches"),
    ]
    report.lines.append(f"Divergence: {', '.join(sizes)}.")
    report.data |= {"upstream": subject.upstream.url, "newer": None, "due": None}
    newer: list[str] = []
    try:
        newer = subject.upstream.releases.newer_than(subject.base.tag, subject.upstream.advertised)
        report.lines.append(_describe_releases(subject, newer))
        report.data["newer"] = newer
        report.include(_what_is_due(subject, temporary))
    except Unreachable as error:
        report.lines.append("Whether upstream has newer releases is unknown.")
        report.findings = [*error.findings, *report.findings]
    report.status = status_of(report.findings)

    unfinished = [
        f.hint for f in report.findings if f.rule in (Rule.SYNC_INTERRUPTED, Rule.SYNC_WAITING)
    ]
    if unfinished or errors_in(checked.findings):
        report.next_steps = unfinished or ["fork check"]
    elif newer:
        report.next_steps.append(f"fork sync {shell_word(newer[-1])} --dry-run")
    return report


def _describe_releases(subject: Subject, newer: list[str]) -> str:
    among = " among those already fetched" if subject.repo.offline else ""
    if not newer:
        return f"There is no newer release{among}."
    shown = ["...", *newer[-MAX_NAMED_RELEASES:]] if len(newer) > MAX_NAMED_RELEASES else newer
    return f"{count(len(newer), 'newer release')}{among}: {', '.join(shown)}."


def _what_is_due(subject: Subject, temporary: list[tuple[str, str, Criteria]]) -> Report:
    first = first_releases(
        subject.upstream, subject.base, (criteria for _, _, criteria in temporary)
    )
    due = [
        (kind, name, criteria, first[criteria])
        for kind, name, criteria in temporary
        if criteria in first
    ]
    report = Report(
        data={
            "due": [
                {"kind": k, "name": n, "until": spell(c), "release": tag} for k, n, c, tag in due
            ]
        }
    )
    now = [each for each in due if each[3] == subject.base.tag]
    report.add_section(
        "Due now",
        [Row(f"{kind} {name}", f"{spell(until)} is met") for kind, name, until, _ in now],
        MAX_DUE,
    )
    rows = [
        Row(f"{kind} {name}", f"{tag} meets {spell(until)}")
        for kind, name, until, tag in due
        if tag != subject.base.tag
    ]
    report.add_section("A newer release would retire", rows, MAX_DUE)
    report.next_steps += [f"{_WAYS_OUT[kind]} {shell_word(name)}" for kind, name, _, _ in now[:1]]
    return report
