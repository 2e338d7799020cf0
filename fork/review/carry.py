"""The second proof of a pull request, with the decisions that its commits record."""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from fork.carry.proof import Carried, prove_carry
from fork.findings import Finding, ForkError, Rule
from fork.git.log import commits, logged
from fork.git.trees import EditedTree
from fork.patches.check import check_series, patched_build
from fork.paths import Places
from fork.plan import Upgrade
from fork.trailers import (
    DROPPED_COMMIT,
    DROPPED_PATCH,
    OWN_DECISION,
    WAIVED,
    Trailer,
    synced_name,
    trailers,
)
from fork.tree import Fork, ForkTree, as_trusted, open_fork

_DECISIONS = (WAIVED, OWN_DECISION, DROPPED_PATCH, DROPPED_COMMIT)


def decisions_between(
    before: Fork, after: Fork, replayed: Container[str | None] = ()
) -> list[Trailer]:
    """Upstream cannot decide for the fork, and what a replayed commit decided is long past."""
    return [
        Trailer(key, value)
        for commit in logged(
            after.repo, _own(before, after), "--reverse", *(f"--grep=^{x}: " for x in _DECISIONS)
        )
        if commit.oid not in replayed and _is_about(commit.message, after.places)
        for key in _DECISIONS
        for value in trailers(commit.message, key)
    ]


def _own(before: Fork, after: Fork) -> list[str]:
    bases = filter(after.repo.has_locally, (each.base.commit for each in (before, after)))
    return [after.commit or "HEAD", *(f"^{each}" for each in (before.commit, *bases))]


def _is_about(message: str, places: Places) -> bool:
    """A sync of the root upstream names none; nor need a person's commit."""
    names = trailers(message, "Upstream-Name")
    return places.name in names or not (names or (places.name and synced_name(message)))


def prove_request(before: Fork, after: Fork, decisions: Sequence[Trailer]) -> Carried:
    carried = _prove(before, after, decisions)
    findings = carried.findings
    for narrowed in (_not_as_before, _in_some_move):
        with suppress(ForkError):  # then they stand
            findings = findings and narrowed(before, after, findings)
    return carried._replace(findings=findings)


def _prove(before: Fork, after: Fork, decisions: Sequence[Trailer]) -> Carried:
    series = check_series(after)  # the check reports the patches that do not apply
    left_out = [Trailer(DROPPED_PATCH, patch.name) for patch in series.unapplied]
    upgrade = Upgrade.of(before, after.base, made=after)._replace(build=after.build(series.patched))
    return prove_carry(upgrade, check_series(before).patched, [*decisions, *left_out])


def _not_as_before(before: Fork, after: Fork, findings: list[Finding]) -> list[Finding]:
    """Where the request reverts the last sync, the backports that it dropped rightly come back."""
    for earlier in _before_each_move(after, [before.commit or "HEAD", "-1"]):
        if earlier.lock == after.lock:
            forks = Fork(earlier, after.base, after.upstream), after
            was, now = (EditedTree(x.view, patched_build(x).edits()) for x in forks)
            return [
                each
                for each in findings
                if each.rule is not Rule.UPSTREAM_REVERTED
                or was.get(each.path or "") != now.get(each.path or "")
            ]
    return findings


def _in_some_move(before: Fork, after: Fork, findings: list[Finding]) -> list[Finding]:
    """A request with several syncs may have decided a file in one way, and then in another."""
    if not (between := [*_before_each_move(after, ["--reverse", *_own(before, after)])][1:]):
        return findings
    how = as_trusted(after.upstream.config, after.upstream.url)._replace(
        branch=before.config.branch
    )
    forks = [before, *(open_fork(files, how) for files in between), after]
    found = {
        name
        for start, end in pairwise(forks)
        for each in _prove(start, end, decisions_between(start, end)).findings
        for name in each.names
        if not name.endswith("/")
    }
    return [each for each in findings if not found.isdisjoint(each.names)]


def _before_each_move(fork: Fork, revisions: list[str]) -> Iterator[ForkTree]:
    for oid in commits(fork.repo, "--topo-order", *revisions, "--", fork.places.lock):
        yield ForkTree.at(fork.repo, fork.places, fork.repo.commit(oid).predecessor)


def with_the_way_out(finding: Finding, after: Fork) -> Finding:
    line = Trailer(WAIVED, f"{finding.rule}:{finding.path}")
    hint = f"{finding.hint} If it is meant, give a commit of the request the trailer `{line}`."
    if after.repo.is_shallow:
        hint += " If one has it, fetch more history."
    return finding._replace(hint=hint)
