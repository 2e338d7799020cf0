"""`refs/fork/resolved`: how people resolved conflicts, in a form that can be pushed and fetched.

A resolution is two commits that hold only the files that it touched: as they were handed over, and
as they were left. The second one's message gives each conflicting path's fingerprint.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from fork.git.building import trees_of
from fork.git.log import Logged, authors_of_commits, logged
from fork.git.merging import scratch_commit
from fork.git.refs import update_refs, user_or_nobody
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.model.paths import QUOTED, Changes, Edits, quote, unquote
from fork.model.wording import printable

RESOLVED = "refs/fork/resolved"
FETCHED = "refs/fork/resolved-by/"  # colleagues' copies that have diverged from this clone's

_CONFLICT = re.compile(rf"(?m)^Fork-Conflict: ([0-9a-f]{{64}}) ({QUOTED.pattern})$")


class Resolution(NamedTuple):
    commit: str
    fingerprints: Mapping[str, str]  # by conflicting path
    before: Tree
    after: Tree

    def further_changes(self) -> Changes:
        """To files that did not conflict."""
        changes = self.before.changes_to(self.after)
        return {path: change for path, change in changes.items() if path not in self.fingerprints}

    @property
    def author(self) -> str:
        return authors_of_commits(self.after.repo, [self.commit])[self.commit].name


def stored_resolutions(repo: Repository) -> list[Resolution]:
    """Newest first."""
    tips = _tips(repo)
    found = logged(repo, tips, "--date-order", "--grep=^Fork-Conflict: ") if tips else ()
    return [resolution for each in found if (resolution := _read(repo, each))]


def store_resolution(
    repo: Repository, name: str, fingerprints: Mapping[str, str], before: Edits, after: Edits
) -> str:
    """Returns its commit."""
    start, end = trees_of(repo, [before, after])
    for newest in stored_resolutions(repo)[:1]:
        if (newest.fingerprints, newest.before.oid, newest.after.oid) == (
            fingerprints,
            start.oid,
            end.oid,
        ):
            return newest.commit
    join_fetched(repo)
    tip, identity = repo.ref(RESOLVED), user_or_nobody(repo)
    lines = [f"Fork-Conflict: {key} {quote(path)}" for path, key in fingerprints.items()]
    parent = scratch_commit(start, [tip] if tip else [], "The files as handed over", identity)
    message = "\n".join([f"Resolve {printable(name)}", "", *lines])
    commit = scratch_commit(end, [parent], message, identity)
    _move(repo, commit, tip)
    return commit


def join_fetched(repo: Repository) -> None:
    """Makes this clone's ref reach the colleagues' too, so that a push of it is a fast-forward."""
    refs = repo.refs(RESOLVED, FETCHED)
    start = tip = refs.pop(RESOLVED, None)
    for other in filter(None, map(repo.find_commit, refs.values())):
        if tip is None or repo.is_ancestor(tip, other):
            tip = other
        elif not repo.is_ancestor(other, tip):
            identity = user_or_nobody(repo)
            tip = scratch_commit(Tree.empty(repo), [tip, other], "Join resolutions", identity)
    if tip and tip != start:
        _move(repo, tip, start)


def _move(repo: Repository, commit: str, old: str | None) -> None:
    update_refs(repo, f"update {RESOLVED} {commit} {old}" if old else f"create {RESOLVED} {commit}")


def _tips(repo: Repository) -> list[str]:
    return [*filter(None, map(repo.find_commit, repo.refs(RESOLVED, FETCHED).values()))]


def _read(repo: Repository, commit: Logged) -> Resolution | None:
    with suppress(ValueError):  # a path that is not quoted as git would, or no one parent
        [parent] = commit.parents
        fingerprints = {unquote(path): key for key, path in _CONFLICT.findall(commit.message)}
        return Resolution(
            commit.oid, fingerprints, Tree.of(repo, parent), Tree.of(repo, commit.oid)
        )
    return None
