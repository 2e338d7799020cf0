"""Tells from the files that somebody's `git merge` or rebase has moved the tree to a release."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from fork.commands import Command
from fork.equation import Owner
from fork.findings import Finding, ForkError, Rule, errors_in
from fork.git.trees import Tree
from fork.lock import Base
from fork.patches import PatchRule
from fork.paths import Changes
from fork.tree import Fork

MAX_RELEASES_TRIED = 64

_OF_A_PATH = (
    Rule.UNDECLARED_ADD,
    Rule.UNDECLARED_DELETE,
    Rule.MODIFIED_UPSTREAM,
    Rule.DELETED_PATH_PRESENT,
    PatchRule.STRAY_EDIT,
    PatchRule.PATCH_NOT_APPLIED,
)


class _Move(NamedTuple):
    base: Base
    changes: Changes
    lead: int

    @property
    def fit(self) -> tuple[int, int]:
        return self.lead, -len(self.changes)


def _lead_of(fork: Fork, new: Base, upstream_changes: Changes) -> int:
    """How many of these files the tree has in their new form; none if that shows no move.

    The ledger must forbid one of them, since a fork may well backport a release."""
    build, repo = fork.build({}), fork.repo
    moved = [p for p, x in fork.changes.items() if upstream_changes.get(p) == x]
    if all(build.permits(p, fork.changes[p].new) or build.owner(p) is Owner.PATCH for p in moved):
        return 0
    stayed = upstream_changes.keys() - fork.changes.keys()
    stayed = {path for path in stayed if not fork.ledger.deletes(path)}
    parting = repo.merge_base(fork.base.commit, new.commit)
    if parting and fork.config.can_be_a_stack:
        # A merge keeps what only the old release's branch did.
        stayed -= Tree.of(repo, parting).changes_to(fork.view).keys()
        is_merged = repo.merge_base(new.commit, fork.commit or "HEAD") == new.commit != parting
        least = len(stayed) / 3 if is_merged else len(stayed) * 4
    else:
        least = len(stayed)
    return len(moved) if len(moved) > least else 0


def has_moved_to(fork: Fork, new: Base, upstream_changes: Changes) -> bool:
    """No other release may explain the tree better: the rest of this one would pass for undone."""
    lead = _lead_of(fork, new, upstream_changes) if fork.layout.holds_upstream else 0
    return lead > 0 and all(x.fit <= _Move(new, upstream_changes, lead).fit for x in _moves(fork))


def with_the_move_named(fork: Fork, findings: list[Finding]) -> list[Finding]:
    """One finding in place of all those about the files that the release changes."""
    departures = [each for each in errors_in(findings) if each.rule in _OF_A_PATH]
    moves = _moves(fork) if departures and fork.layout.holds_upstream else []
    if not (best := max(moves, key=lambda each: each.fit, default=None)):
        return findings
    new = best.base
    message = f"the tree has moved to {new.label}, but the lock still names {fork.base.label}"
    hint = f"Run `{Command('sync', new.name)}`, which finishes that move in one more commit."
    explained = {each for each in departures if each.path in best.changes}
    others = [x for x in findings if x not in explained and x.rule is not Rule.STALE_ENTRY]
    return [Rule.BASE_MOVED.error(message, hint, fork.places.lock), *others]


def _moves(fork: Fork) -> list[_Move]:
    found = []
    with suppress(ForkError):  # the check's findings stand without this
        for base, changes in _candidates(fork):
            if (lead := _lead_of(fork, base, changes)) > 0:
                found.append(_Move(base, changes, lead))
    return found


def _candidates(fork: Fork) -> Iterator[tuple[Base, Changes]]:
    """Nearest first. A plain mistake must not fetch every release, so this ends at the first
    that changes far more files than differ here."""
    upstream, history = fork.upstream, fork.upstream.history
    names = upstream.known_newer_than(fork.base)
    if history.branch:
        history.fetch_branches([history.branch])
        merged = fork.repo.merge_base(fork.commit or "HEAD", history.tip(history.branch))
        names = [*filter(None, [merged]), *names]
    elif not fork.config.archive:
        tagged = {history.advertised[name] for name in names}
        merged_tags = history.local_ancestry.ancestors_among(tagged, fork.commit or "HEAD")
        names = [name for name in names if history.advertised[name] in merged_tags][::-1] or names
    for name in names[:MAX_RELEASES_TRIED]:
        base = upstream.resolve(name, fork.base).base
        changes = fork.view.changes_to(upstream.view(base))
        yield base, changes
        if sum(not fork.ledger.deletes(path) for path in changes) > 2 * len(fork.changes):
            return
