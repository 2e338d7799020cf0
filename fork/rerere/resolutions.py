"""`refs/fork/resolved`: how people resolved conflicts, in a form that can be pushed and fetched.

A resolution is two commits that hold only the files that it touched: as they were handed over, and
as they were left. The second one's message gives the fingerprint of each conflicting path, also of
those that were still unfinished. One with `Fork-Forgotten` lines only withdraws earlier ones.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from fork.git.building import trees_of
from fork.git.log import Logged, authors_of_commits, logged
from fork.git.merging import scratch_commit
from fork.git.refs import update_refs, user_or_nobody
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.paths import QUOTED, Changes, Edits, quote, unquote
from fork.wording import printable

RESOLVED = "refs/fork/resolved"
FETCHED = "refs/fork/resolved-by/"  # colleagues' copies that have diverged from this clone's

_CONFLICT, _UNFINISHED, _FORGOTTEN = "Fork-Conflict", "Fork-Unfinished", "Fork-Forgotten"
_TRAILER = re.compile(rf"(?m)^([\w-]+): ([0-9a-f]{{64}}) ({QUOTED.pattern})$")


class Resolution(NamedTuple):
    commit: str
    fingerprints: Mapping[str, str]  # by conflicting path
    before: Tree
    after: Tree
    unfinished: Mapping[str, str]  # the other conflicts of its stop, which it is one half with
    forgotten: Mapping[str, str]
    subject: str  # which names its stop: a patch, or the fork's edits

    def corrects(self, earlier: "Resolution") -> bool:
        """Whether it changed a file that the earlier one had settled for the same stop."""
        settled = earlier.fingerprints.keys() - self.fingerprints.keys()
        is_changed = (self.before.get(path) != self.after.get(path) for path in settled)
        return self.subject == earlier.subject and any(is_changed)

    def other_changes(self) -> Changes:
        """To files that did not conflict."""
        changes = self.before.changes_to(self.after)
        return {path: change for path, change in changes.items() if path not in self.fingerprints}

    @property
    def paths(self) -> set[str]:
        return {*self.fingerprints, *self.other_changes()}

    @property
    def author(self) -> str:
        return _author_of(self.after.repo, self.commit)


@lru_cache(maxsize=8)  # a summary names it for each file
def _author_of(repo: Repository, commit: str) -> str:
    return authors_of_commits(repo, [commit])[commit].name


def stored_resolutions(repo: Repository) -> list[Resolution]:
    """Newest first."""
    tips, patterns = _tips(repo), (f"--grep=^{key}: " for key in (_CONFLICT, _FORGOTTEN))
    found = logged(repo, tips, "--date-order", *patterns) if tips else ()
    return [resolution for each in found if (resolution := _read(repo, each))]


def store_resolution(
    repo: Repository,
    name: str,
    fingerprints: Mapping[str, str],
    unfinished: Mapping[str, str],
    before: Edits,
    after: Edits,
) -> str:
    """Returns its commit."""
    start, end = trees_of(repo, [before, after])
    for newest in stored_resolutions(repo)[:1]:
        stored = newest.fingerprints, newest.unfinished, newest.before.oid, newest.after.oid
        if stored == (fingerprints, unfinished, start.oid, end.oid):
            return newest.commit
    lines = [*_trailers(_CONFLICT, fingerprints), *_trailers(_UNFINISHED, unfinished)]
    return _append(start, end, [f"Resolve {printable(name)}", "", *lines])


def forget_resolutions(repo: Repository, name: str, fingerprints: Mapping[str, str]) -> None:
    """For conflicts that a person has now answered in another way."""
    if any(x.fingerprints.items() & fingerprints.items() for x in stored_resolutions(repo)):
        lines = [f"Skip {printable(name)}", "", *_trailers(_FORGOTTEN, fingerprints)]
        _append(Tree.empty(repo), Tree.empty(repo), lines)


def _trailers(key: str, fingerprints: Mapping[str, str]) -> list[str]:
    return [f"{key}: {fingerprint} {quote(path)}" for path, fingerprint in fingerprints.items()]


def _append(before: Tree, after: Tree, message: list[str]) -> str:
    repo = before.repo
    join_fetched(repo)
    tip, identity = repo.ref(RESOLVED), user_or_nobody(repo)
    parent = scratch_commit(before, [tip] if tip else [], "The files as handed over", identity)
    commit = scratch_commit(after, [parent], "\n".join(message), identity)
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
        found = _TRAILER.findall(commit.message)
        resolved, unfinished, forgotten = (
            {unquote(path): fingerprint for key, fingerprint, path in found if key == wanted}
            for wanted in (_CONFLICT, _UNFINISHED, _FORGOTTEN)
        )
        trees = Tree.of(repo, parent), Tree.of(repo, commit.oid)
        subject = commit.message.partition("\n")[0]
        return Resolution(commit.oid, resolved, *trees, unfinished, forgotten, subject)
    return None
