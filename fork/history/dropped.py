"""The commits of the old tag that the new one has no equivalent of."""

from fork.core.upstream import Upstream
from fork.git.network import Unreachable
from fork.history import messages
from fork.history.contains import contains
from fork.model.lock import Base
from fork.model.report import Report, Row
from fork.model.wording import short

MAX_JUDGED = 200
MAX_TRACED = 20
MAX_LATER_RELEASES = 12


def dropped_commits(upstream: Upstream, old: Base, new: Base) -> Report:
    repo = upstream.repo
    # Git sets aside those with an equal patch-id, which are most, and does it fastest.
    flags = ("--cherry-pick", "--right-only", "--no-merges", "--no-commit-header", "--format=%H %s")
    listing = repo.git.text("rev-list", *flags, f"{new.commit}...{old.commit}")
    subjects = dict(line.partition(" ")[::2] for line in listing.split("\n") if line)
    is_downgrade = bool(subjects) and repo.is_ancestor(new.commit, old.commit)
    judged = [] if is_downgrade else list(subjects)[:MAX_JUDGED]
    verdicts = {
        oid: answer.verdict
        for oid, answer in zip(judged, contains(repo, new.commit, judged), strict=True)
    }
    dropped = [oid for oid in subjects if verdicts.get(oid) != "met"]
    dropped.sort(key=lambda oid: messages.is_version_bump(subjects[oid]))
    fixes = [
        oid
        for oid in dropped
        if verdicts.get(oid) == "unmet" and not messages.is_version_bump(subjects[oid])
    ]
    returns = _later_homes(upstream, new, fixes[:MAX_TRACED])

    rows = []
    for oid in dropped:
        notes = [f"back in {returns[oid]}"] if oid in returns else []
        notes += [f"perhaps in {new.tag} in another form"] * (verdicts.get(oid) == "unknown")
        rows.append(Row(short(oid), subjects[oid] + "".join(f" ({note})" for note in notes)))
    records = [
        {"commit": oid, "subject": subjects[oid], "later_release": returns.get(oid)}
        for oid in dropped
    ]
    report = Report(data={"dropped_commits": records})
    report.add_section(f"Commits of {old.tag} that {new.tag} lacks", rows)
    return report


def _later_homes(upstream: Upstream, new: Base, commits: list[str]) -> dict[str, str]:
    homes: dict[str, str] = {}
    if not commits:
        return homes
    try:
        later = upstream.releases.newer_than(new.tag, upstream.advertised)[:MAX_LATER_RELEASES]
        upstream.fetch(later, history=True)
    except Unreachable:  # the list stands without this
        return homes
    bases = [Base(tag, commit) for tag in later if (commit := upstream.fetched(tag))]

    def search(releases: list[Base], wanted: list[str]) -> None:
        """By halves, since a release that has a fix is followed by others that have it."""
        if releases and wanted:
            middle = len(releases) // 2
            answers = contains(upstream.repo, releases[middle].commit, wanted)
            met = [
                oid for oid, answer in zip(wanted, answers, strict=True) if answer.verdict == "met"
            ]
            homes.update(dict.fromkeys(met, releases[middle].tag))
            search(releases[:middle], met)
            search(releases[middle + 1 :], [oid for oid in wanted if oid not in met])

    search(bases, commits)
    return homes
