from fork.core.newer import Behind
from fork.model.findings import Rule, status_of
from fork.model.releases import newest_in_line
from fork.model.wording import count, shell_word
from fork.output.report import Report, Row
from fork.present.check import present_check
from fork.present.schema import fields
from fork.status import Standing

MAX_NAMED_RELEASES = 5
MAX_FINDINGS = 3
MAX_DUE = 6

_WAYS_OUT = {"pin": "fork pins retire", "patch": "fork patches drop", "entry": "fork ledger remove"}


def present_status(standing: Standing) -> Report:
    checked, patches, findings, newer, due, behind = standing
    report, fork = present_check(checked), checked.fork
    report.findings, report.status, report.most_findings = (
        findings,
        status_of(findings),
        MAX_FINDINGS,
    )
    entries = count(len(fork.ledger.entries), "ledger entry", "ledger entries")
    sizes = f"{entries}, {count(len(fork.pins), 'pin')}, {count(patches, 'patch', 'patches')}"
    report.lines = [f"Divergence: {sizes}.", _describe_releases(newer, fork.repo.offline)]
    in_line = newest_in_line(fork.base.last_release, newer) if newer and not behind else None
    if behind:
        report.lines[-1] = _describe_distance(behind, fork.repo.offline)
    elif newer and in_line not in (None, newer[-1]):
        report.lines.append(f"The newest of the fork's own line is {in_line}; of all, {newer[-1]}.")
    report.data |= {"upstream": fork.upstream.url, "newer": newer, "newest_in_line": in_line}
    report.data["behind"] = behind and fields(behind, "branch tip commits days")
    report.data["due"] = due and [
        fields(each, "kind name retires") | {"until": str(each.until), "release": each.release.name}
        for each in due
    ]
    now = [each for each in due or () if each.release == fork.base]
    report.add_section(
        "Due now", [Row(f"{x.kind} {x.name}", f"{x.until} is met") for x in now], MAX_DUE
    )
    for title, retires in (
        ("A newer release would retire", True),
        ("Met by a newer release, but a sync would not retire", False),
    ):
        later = [each for each in due or () if each not in now and each.retires == retires]
        rows = [Row(f"{x.kind} {x.name}", f"{x.release.name} meets {x.until}") for x in later]
        report.add_section(title, rows, MAX_DUE)

    report.digest = _digest(standing)
    unfinished = [f.hint for f in findings if f.rule in (Rule.SYNC_INTERRUPTED, Rule.SYNC_WAITING)]
    if unfinished or not checked.is_aligned:
        report.next_steps = unfinished or ["fork check"]
    else:
        report.next_steps = [f"{_WAYS_OUT[each.kind]} {shell_word(each.name)}" for each in now[:1]]
        if newer:
            name = "latest" if behind else shell_word(newer[-1])
            report.next_steps.append(f"fork sync {name} --dry-run")
    return report


def _digest(standing: Standing) -> str:
    newer, behind = standing.newer, standing.behind
    if behind and behind.commits:
        distance = f"{count(behind.commits, 'commit')} behind {behind.branch}"
    elif newer:
        distance = f"{count(len(newer), 'release')} behind {newer[-1]}"
    else:
        distance = "not known to be current" if newer is None else "current"
    due = [
        f"{x.kind} {x.name}" for x in standing.due or () if x.release == standing.checked.fork.base
    ]
    parts = [str(standing.checked.fork.base), distance]
    parts += [] if standing.checked.is_aligned else ["not aligned"]
    parts += [] if standing.due is None else [f"due: {', '.join(due)}" if due else "nothing due"]
    return "; ".join(parts)


def _describe_distance(behind: Behind, is_offline: bool) -> str:
    branch = f"upstream's {behind.branch}" + ", as it was fetched" * is_offline
    if not behind.commits:
        return f"The fork has all of {branch}."
    distance = f"{count(behind.commits, 'commit')} and {count(behind.days, 'day')}"
    return f"The fork is {distance} behind {branch}."


def _describe_releases(newer: list[str] | None, is_offline: bool) -> str:
    among = " among those already fetched" if is_offline else ""
    if newer is None:
        return "Whether upstream has newer releases is unknown."
    if not newer:
        return f"There is no newer release{among}."
    shown = ["...", *newer[-MAX_NAMED_RELEASES:]] if len(newer) > MAX_NAMED_RELEASES else newer
    return f"{count(len(newer), 'newer release')}{among}: {', '.join(shown)}."
