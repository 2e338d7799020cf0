"""Whether a push may replace what a remote branch holds. Only proof permits that."""

from fork.core.fork_tree import lock_in
from fork.core.interruption import synced_name, trailer
from fork.git.log import committer_address
from fork.git.repository import Commit, Repository
from fork.git.trees import Tree
from fork.model.errors import BadInput
from fork.model.ledger import DEL, MAX_BYTES, parse_ledger
from fork.model.paths import Places
from fork.model.patterns import Pattern

BOT_ADDRESS = "fork-sync@users.noreply.github.com"  # as the generated workflow commits


def is_plain_sync(repo: Repository, commit: Commit, base_tip: str) -> bool:
    """It is one sync on top of the base branch, as that sync made it."""
    parent = trailer(commit.message, "Fork-Parent")
    return (
        bool(synced_name(commit.message))
        and trailer(commit.message, "Fork-Tree") == commit.tree
        and commit.parents[:1] == (parent,)
        and set(commit.parents[1:]) <= {trailer(commit.message, "Upstream-Commit")}
        and repo.is_ancestor(commit.parents[0], base_tip)
    )


def work_at_stake(repo: Repository, old: Commit, new: Commit, base_tip: str) -> str | None:
    """What the branch has that `new` would lose, as words that follow "it has"."""
    if not is_plain_sync(repo, old, base_tip):
        return "commits by people"
    if not synced_name(new.message) or upstream_of(old) != upstream_of(new):
        return "another sync"
    theirs, ours = committer_address(repo, old.oid), committer_address(repo, new.oid)
    if theirs not in (ours, BOT_ADDRESS):  # it may hold their resolutions and decisions
        return "a sync that someone else made"
    if ours == BOT_ADDRESS and (path := _let_in_again(repo, old, new)):
        return f"a sync that drops {path}"
    return None


def upstream_of(commit: Commit) -> Places:
    return Places(trailer(commit.message, "Upstream-Name") or "")


def locked_commit(repo: Repository, commit: str, places: Places) -> str | None:
    try:
        return lock_in(Tree.of(repo, commit), places).commit
    except BadInput:
        return None


def _let_in_again(repo: Repository, old: Commit, new: Commit) -> str | None:
    """A scheduled run knows nothing of the `--drop` that a person gave to an earlier one."""
    places = upstream_of(old)

    def deleted_at(commit: str) -> set[Pattern]:
        content = Tree.of(repo, commit).read(places.ledger, MAX_BYTES) or b""
        return {x.pattern for x in parse_ledger(content, places).entries if x.kind == DEL}

    dropped = deleted_at(old.oid) - deleted_at(old.parents[0])
    then, now = (set(Tree.of(repo, each.oid).matching(dropped)) for each in (old, new))
    return min(now - then, default=None)
