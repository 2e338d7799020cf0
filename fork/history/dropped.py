"""The commits of the old tag that the new one has no equivalent of."""

from typing import TYPE_CHECKING, NamedTuple

from fork.core.bases import resolve
from fork.core.upstream import Upstream
from fork.git.log import Logged, commits, logged
from fork.git.network import Unreachable
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.history import messages
from fork.history.changed_lines import (
    CONTEXT_LINES,
    ChangedLines,
    Presence,
    changed_lines,
    presence,
)
from fork.model.criteria import Verdict
from fork.model.lock import Base

if TYPE_CHECKING:
    from fork.history.kinds import Kind

MAX_READ = 1000
MAX_JUDGED = 200
MAX_TRACED = 20
MAX_LATER_RELEASES = 12


class Dropped(NamedTuple):
    oid: str
    subject: str
    kind: "Kind | None"  # None: there were too many to look into
    verdict: Verdict | None  # likewise
    evidence: str = ""
    later_release: str | None = None  # the first that has its change again

    @property
    def leads(self) -> bool:
        """Whether it changes code, and that change is shown to be absent."""
        return (self.kind, self.verdict) == ("code", "unmet")


def find_dropped(repo: Repository, old: Base, new: Base, *, is_downgrade: bool) -> list[Dropped]:
    """Those that lead come first, then other code. Within each group the newest is first."""
    own = list(logged(repo, [old.commit, f"^{new.commit}"], "--no-merges"))
    steps = {} if is_downgrade else {x.oid: (x.oid, *x.parents) for x in own[:MAX_READ]}
    changes = changed_lines(repo, list(steps.values()), context=CONTEXT_LINES)
    tree = Tree.of(repo, new.commit)
    stand = {oid: presence(x.essence, Tree.of(repo, oid), tree) for oid, x in changes.items()}
    listed = _without_equivalents(repo, own, stand, old, new)
    if not listed:
        return []
    from fork.history.contains import contains
    from fork.history.kinds import kind_of_commit

    read = [each for each in listed if each.oid in steps]
    kinds = {x.oid: kind_of_commit(x.message, changes.get(x.oid, ChangedLines([]))) for x in read}
    judged = sorted(kinds, key=lambda oid: kinds[oid] != "code")[:MAX_JUDGED]
    answers = dict(zip(judged, contains(repo, new.commit, judged), strict=True))
    found = []
    for oid, _, _, message in listed:
        verdict, evidence, _ = answers.get(oid, (None, "", False))
        if verdict == "unknown" and oid in stand and stand[oid].undone == stand[oid].hunks:
            verdict, evidence = "unmet", "the code that it changes stands as it was before"
        if verdict != "met":
            found.append(Dropped(oid, messages.subject(message), kinds.get(oid), verdict, evidence))
    return sorted(found, key=lambda each: (not each.leads, each.kind != "code"))


def _without_equivalents(
    repo: Repository, own: list[Logged], stand: dict[str, Presence], old: Base, new: Base
) -> list[Logged]:
    """The cheap tests come first. None counts where the old code is back, or a revert names it."""
    undone = {oid for oid, each in stand.items() if each.undone}
    left = [x for x in own if not (x.oid in stand and stand[x.oid].is_intact)]
    if any(each.oid in stand for each in left):
        later = list(logged(repo, [new.commit, f"^{old.commit}"]))
        reverts = [each.message for each in later if messages.speaks_of_undoing(each.message)]
        undone |= {x.oid for x in left if x.oid in stand and _is_named_by(reverts, x)}
        theirs = {name for each in later for name in (each.oid, messages.subject(each.message))}
        carried = {x.oid for x in left if x.oid in stand and not theirs.isdisjoint(_origins(x))}
        left = [each for each in left if each.oid in undone or each.oid not in carried]
    if all(each.oid in undone for each in left):
        return left
    flags = ("--cherry-pick", "--right-only", "--no-merges")
    unequal = {*commits(repo, *flags, f"{new.commit}...{old.commit}"), *undone}
    return [each for each in left if each.oid in unequal]


def _is_named_by(reverts: list[str], commit: Logged) -> bool:
    ids = [commit.oid, *messages.picked_from(commit.message)]
    return any(messages.refers_to(each, oid, commit.message) for each in reverts for oid in ids)


def _origins(backport: Logged) -> list[str]:
    """The ids in its trailers, and its subject if that has a pull request's number."""
    named = [messages.subject(backport.message)] if messages.own_number(backport.message) else []
    return [*messages.picked_from(backport.message), *named]


def with_later_releases(upstream: Upstream, new: Base, dropped: list[Dropped]) -> list[Dropped]:
    fixes = [each.oid for each in dropped if each.leads]
    homes = _later_homes(upstream, new, fixes[:MAX_TRACED])
    return [each._replace(later_release=homes.get(each.oid)) for each in dropped]


def _later_homes(upstream: Upstream, new: Base, fixes: list[str]) -> dict[str, str]:
    homes: dict[str, str] = {}
    if not fixes or upstream.branch:
        return homes
    from fork.core.newer import known_newer_than
    from fork.history.contains import contains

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

    search(bases, fixes)
    return homes
