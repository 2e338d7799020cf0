"""`fork status`: where the fork stands, on one screen."""

from fork.check.check import check_checkout
from fork.core.bases import BaseOptions
from fork.core.fork import Fork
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


def status(repo: Repository, how: BaseOptions) -> Report:
    fork, checked = check_checkout(repo, how, staged=False, strict=False)
    pins, series = pins_in(fork.tree), series_of(fork)
    temporary = [("pin", pin.name, pin.until) for pin in pins]
    temporary += [("patch", name, criteria) for name, criteria in series.criteria.items()]
    temporary += [("entry", str(entry.pattern), entry.until) for entry in fork.ledger.entries]

    report = Report(
        checked.headline,
        findings=checked.findings,
        data=dict(checked.data),
        most_findings=MAX_FINDINGS,
    )
    sizes = [
        count(len(fork.ledger.entries), "ledger entry", "ledger entries"),
        count(len(pins), "pin"),
        count(len(series.patches), "patch", "patches"),
    ]
    report.lines.append(f"Divergence: {', '.join(sizes)}.")
    report.data |= {"upstream": fork.upstream.url, "newer": None, "due": None}
    newer: list[str] = []
    try:
        newer = fork.upstream.releases.newer_than(fork.base.tag, fork.upstream.advertised)
        report.lines.append(_describe_releases(fork, newer))
        report.data["newer"] = newer
        report.include(_what_is_due(fork, temporary))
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


def _describe_releases(fork: Fork, newer: list[str]) -> str:
    among = " among those already fetched" if fork.repo.offline else ""
    if not newer:
        return f"There is no newer release{among}."
    shown = ["...", *newer[-MAX_NAMED_RELEASES:]] if len(newer) > MAX_NAMED_RELEASES else newer
    return f"{count(len(newer), 'newer release')}{among}: {', '.join(shown)}."


def _what_is_due(fork: Fork, temporary: list[tuple[str, str, Criteria]]) -> Report:
    first = first_releases(fork.upstream, fork.base, (criteria for _, _, criteria in temporary))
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
    now = [each for each in due if each[3] == fork.base.tag]
    report.add_section(
        "Due now",
        [Row(f"{kind} {name}", f"{spell(until)} is met") for kind, name, until, _ in now],
        MAX_DUE,
    )
    rows = [
        Row(f"{kind} {name}", f"{tag} meets {spell(until)}")
        for kind, name, until, tag in due
        if tag != fork.base.tag
    ]
    report.add_section("A newer release would retire", rows, MAX_DUE)
    report.next_steps += [f"{_WAYS_OUT[kind]} {shell_word(name)}" for kind, name, _, _ in now[:1]]
    return report
