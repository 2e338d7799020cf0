"""Whether a push may replace what a remote branch holds. Only proof permits that."""

from dataclasses import replace

from fork.findings import BadInput, CannotTell, Finding, Refused, Rule
from fork.git.lfs import LargeFiles, fetch_objects, is_installed, lfs_config, pointers_in, server_of
from fork.git.log import committer_address
from fork.git.remote import Remote
from fork.git.repository import Commit, Repository
from fork.git.trees import Tree, upstreams_in
from fork.ledger.format import DEL, MAX_BYTES, parse_ledger
from fork.lock import Base
from fork.paths import Places
from fork.patterns import Pattern
from fork.sync.entries import NOT_YET_READ
from fork.trailers import FORK_STACK, started_from, synced_name, trailer
from fork.tree import BaseOptions, ForkTree, config_in, lock_in, open_fork
from fork.upstream.forms import open_upstream
from fork.wording import count

BOT_ADDRESS = "fork-sync@users.noreply.github.com"  # as the generated workflow commits


def is_plain_sync(repo: Repository, commit: Commit, base_tip: str) -> bool:
    """It is one sync on top of the base branch, as that sync made it."""
    start = started_from(commit.message, commit.parents)
    return (
        bool(synced_name(commit.message))
        and trailer(commit.message, "Fork-Tree") == commit.tree
        and set(commit.parents[1:]) <= {trailer(commit.message, "Upstream-Commit")}
        and start is not None
        and repo.is_ancestor(start, base_tip)
    )


def is_a_stack(commit: Commit) -> bool:
    """It ends commits that a sync has replayed, which no pull request can merge."""
    return bool(synced_name(commit.message) and trailer(commit.message, FORK_STACK))


def is_the_bots_own(repo: Repository, commit: Commit, base_tip: str) -> bool:
    """No person had a hand in it."""
    return (
        is_plain_sync(repo, commit, base_tip)
        and committer_address(repo, commit.oid) == BOT_ADDRESS
        and not dropped_on_request(repo, commit)
    )


def work_at_stake(
    repo: Repository, old: Commit, new: Commit, base_tip: str, *, insist: bool
) -> str | None:
    """What the branch has that `new` would lose, as words that follow "it has"."""
    if not is_plain_sync(repo, old, base_tip):
        return "commits that are not the bot's, or that the base branch lacks"
    if not synced_name(new.message) or upstream_of(old) != upstream_of(new):
        return "another sync"
    if committer_address(repo, old.oid) not in (committer_address(repo, new.oid), BOT_ADDRESS):
        return "a sync that someone else made"  # it may hold their resolutions and decisions
    if insist:
        return None
    if is_older(repo, new, old, base_tip):
        return f"a sync to the newer {synced_name(old.message)}"
    dropped = dropped_on_request(repo, old)
    then, now = (set(Tree.of(repo, each.oid).matching(dropped)) for each in (old, new))
    return f"a sync that drops {min(now - then)}" if now - then else None


def upstream_of(commit: Commit) -> Places:
    return Places(trailer(commit.message, "Upstream-Name") or "")


def locked_commit(repo: Repository, commit: str, places: Places) -> str | None:
    try:
        return lock_in(Tree.of(repo, commit), places).commit
    except BadInput:
        return None


def is_older(repo: Repository, one: Commit, other: Commit, base_tip: str) -> bool:
    """Whether going from `other` to `one` is what `sync` would call a downgrade."""
    files = ForkTree.at(repo, upstream_of(one), base_tip)
    try:
        theirs = confirmed_base(files, other.oid)
    except (Refused, BadInput):  # upstream has withdrawn it, so it is no release to stay on
        return False
    upstream = open_upstream(repo, files.url(), files.config)
    return upstream.is_downgrade(theirs, confirmed_base(files, one.oid))


def confirmed_base(trusted: ForkTree, commit: str) -> Base:
    """The commit's base, with its history, from the upstream that `trusted` names."""
    lock = lock_in(Tree.of(trusted.repo, commit), trusted.places)
    fork = open_fork(replace(trusted, lock=lock), BaseOptions(ask_again=True))
    fork.upstream.fetch_history(lock)
    return lock


def dropped_on_request(repo: Repository, sync: Commit) -> set[Pattern]:
    """A scheduled run knows nothing of the `--drop` that a person gave to an earlier one."""
    places = upstream_of(sync)

    def deleted_at(commit: str) -> set[Pattern]:
        content = Tree.of(repo, commit).read(places.ledger, MAX_BYTES) or b""
        entries = parse_ledger(content, places).entries
        return {x.pattern for x in entries if x.kind == DEL and x.rationale != NOT_YET_READ}

    return deleted_at(sync.oid) - deleted_at(sync.predecessor)


def copy_large_files(remote: Remote, base_tip: str, commit: str, old: str | None) -> list[Finding]:
    """Raises if the commit's own files would lack one. Its history may."""
    repo = remote.repo
    known = [base_tip, old] if old and repo.is_ancestor(old, commit) else [base_tip]
    trusted, tree, servers = Tree.of(repo, base_tip), Tree.of(repo, commit), []
    for places in upstreams_in(trusted):
        url, locked = config_in(trusted, places).url, locked_commit(repo, commit, places)
        if url and locked and repo.has_locally(locked):
            servers.append(server_of(Tree.of(repo, locked), url))
            if servers[-1] == (lfs_config(tree) | repo.settings).get("lfs.url"):
                known += [locked, f"{locked}^{{tree}}"]  # the fork reads them from there
    if not (pointers := pointers_in(repo, commit, "--not", *known)):
        return []
    if not is_installed(repo):
        message = f"git-lfs is not installed, so {count(len(pointers), 'object')} stayed behind"
        return [Rule.LFS_MISSING.warning(message, "Install it where `propose` runs.")]

    missing = set(fetch_objects(repo, pointers, servers))
    remote.push_lfs(sorted(pointers.keys() - missing))
    if not missing:
        return []
    lost = {pointers[oid].oid for oid in missing}
    files = LargeFiles(tree, trusted.changes_to(tree)).commit
    for path, item in Tree.of(repo, files).walk() if files else ():
        if item.oid in lost:
            message = "has a Git LFS object that is not here, and that upstream did not give"
            hint = "Check upstream's LFS server and credentials, or propose where the object is."
            raise CannotTell(Rule.LFS_MISSING, message, hint, path)
    message = f"upstream did not give {count(len(missing), 'Git LFS object')} of its history"
    return [Rule.LFS_MISSING.warning(message, "If the forge insists on them, sync with --squash.")]
