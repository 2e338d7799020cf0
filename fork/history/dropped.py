"""The commits of the old tag that the new one has no equivalent of."""

from typing import NamedTuple

from fork.core.bases import resolve
from fork.core.newer import known_newer_than
from fork.core.upstream import Upstream
from fork.git.log import logged
from fork.git.network import Unreachable
from fork.git.repository import Repository
from fork.history import messages
from fork.history.contains import contains
from fork.model.criteria import Verdict
from fork.model.lock import Base

MAX_JUDGED = 200
MAX_TRACED = 20
MAX_LATER_RELEASES = 12


class Dropped(NamedTuple):
    oid: str
    subject: str
    verdict: Verdict | None  # None: not looked into
    later_release: str | None = None  # the first that has its change again


def find_dropped(repo: Repository, old: Base, new: Base, *, is_downgrade: bool) -> list[Dropped]:
    """Newest first, and version bumps last."""
    # Git sets aside those with an equal patch-id, which are most, and does it fastest.
    flags = ("--cherry-pick", "--right-only", "--no-merges")
    listed = logged(repo, [], *flags, f"{new.commit}...{old.commit}")
    subjects = {commit.oid: messages.subject(commit.message) for commit in listed}
    judged = [] if is_downgrade else list(subjects)[:MAX_JUDGED]
    answers = dict(zip(judged, contains(repo, new.commit, judged), strict=True))
    found = [
        Dropped(oid, text, answers[oid].verdict if oid in answers else None)
        for oid, text in subjects.items()
    ]
    lacking = [each for each in found if each.verdict != "met"]
    return sorted(lacking, key=lambda each: messages.is_version_bump(each.subject))


def with_later_releases(upstream: Upstream, new: Base, dropped: list[Dropped]) -> list[Dropped]:
    fixes = [
        d.oid for d in dropped if d.verdict == "unmet" and not messages.is_version_bump(d.subject)
    ]
    homes = _later_homes(upstream, new, fixes[:MAX_TRACED])
    return [each._replace(later_release=homes.get(each.oid)) for each in dropped]


def _later_homes(upstream: Upstream, new: Base, commits: list[str]) -> dict[str, str]:
    homes: dict[str, str] = {}
    if not commits or upstream.branch:
        return homes
    try:
        later = known_newer_than(upstream, new)[:MAX_LATER_RELEASES]
        upstream.fetch(later, history=True)
    except Unreachable:  # the list stands without this
        return homes
    bases = [resolve(upstream, tag).base for tag in later if upstream.fetched(tag)]

    def search(releases: list[Base], wanted: list[str]) -> None:
        """By halves, since a release that has a fix is followed by others that have it."""
        if releases and wanted:
            middle = len(releases) // 2
            answers = contains(upstream.repo, releases[middle].commit, wanted)
            met = [
                oid for oid, answer in zip(wanted, answers, strict=True) if answer.verdict == "met"
            ]
            homes.update(dict.fromkeys(met, releases[middle].name))
            search(releases[:middle], met)
            search(releases[middle + 1 :], [oid for oid in wanted if oid not in met])

    search(bases, commits)
    return homes
