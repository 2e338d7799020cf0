"""Holds back a push that changes what the forge runs, until a person approves it.

It goes by trees, and by the base branch's config. Whoever made the commit wrote its trailers.
"""

import hashlib
import re
from typing import NamedTuple

from fork.bot.pushing import (
    BOT_ADDRESS,
    confirmed_base,
    dropped_on_request,
    is_a_stack,
    is_plain_sync,
    locked_commit,
    upstream_of,
)
from fork.findings import BadInput, Rule
from fork.git.diffs import unified_diffs
from fork.git.log import committer_address
from fork.git.merging import Stages, merge_files
from fork.git.repository import Commit, Repository
from fork.git.trees import Tree, upstreams_in
from fork.paths import Changes, Places, encode
from fork.review.runs import run_changes
from fork.trailers import synced_name, trailers
from fork.tree import BaseOptions, ForkTree, open_fork
from fork.wording import excerpt, short


class Remake(NamedTuple):
    """What another sync must be given to come to the same."""

    upstream: str  # if there are several
    drop: list[str]
    waive: list[str]
    flags: list[str]


class Held(NamedTuple):
    name: str | None  # of what it syncs to; None if its last commit is no sync
    changes: Changes
    diffs: dict[str, str]
    approval: str  # upstream's commit, and a checksum of the changes
    objection: str  # to the approval that was given
    remake: Remake | None


def checked_approval(typed: str | None) -> str | None:
    approval = (typed or "").strip().lower()
    if approval and not re.fullmatch(r"[0-9a-f]{12,64}(?:-[0-9a-f]+)?", approval):
        hint = "Copy it from the issue, or give upstream's commit with 12 digits or more."
        raise BadInput(Rule.BAD_USAGE, f"--approve cannot take {excerpt(approval)}", hint)
    return approval or None


def held_changes(
    repo: Repository, base_tip: str, new: Commit, pushed: str | None, approval: str | None
) -> Held | None:
    """`pushed` is what the branch has on the remote now."""
    before, after = Tree.of(repo, base_tip), Tree(repo, new.tree)
    if not (changes := run_changes(before, after)):
        return None
    places = _moved_upstream(repo, base_tip, new.oid)
    target = (places and locked_commit(repo, new.oid, places)) or new.tree
    if places and pushed and locked_commit(repo, pushed, places) == target:
        start = repo.merge_base(base_tip, pushed) or base_tip
        approved = run_changes(Tree.of(repo, start), Tree.of(repo, pushed))
        # It was approved, and only the base has moved since.
        if changes.keys() <= approved.keys() and (
            all(approved[path].new == change.new for path, change in changes.items())
            or _are_upstreams(ForkTree.at(repo, places, base_tip), new.oid, changes)
        ):
            return None

    versions = repr([(path, new and tuple(new)) for path, (_, new) in changes.items()])
    wanted = f"{target}-{hashlib.sha256(encode(versions)).hexdigest()[:32]}"
    commit, _, checksum = (approval or "").partition("-")
    if approval is None:
        objection = ""
    elif not target.startswith(commit):
        objection = f"the approval is for {short(commit)}, and this sync is to {short(target)}"
    elif checksum:
        if wanted.endswith(f"-{checksum}"):
            return None
        objection = "the changes are no longer those that were approved"
    elif places and _are_upstreams(ForkTree.at(repo, places, base_tip), new.oid, changes):
        return None
    else:
        objection = "not every change is upstream's own, so its commit alone approves nothing"
    [diffs] = unified_diffs(repo, changes)
    remake = _remake(repo, new, base_tip)
    return Held(synced_name(new.message), changes, diffs, wanted, objection, remake)


def _remake(repo: Repository, sync: Commit, base_tip: str) -> Remake | None:
    """Only the bot's own sync can be made again: a person's may hold their decisions."""
    if not is_plain_sync(repo, sync, base_tip) or committer_address(repo, sync.oid) != BOT_ADDRESS:
        return None
    places, others = upstream_of(sync), upstreams_in(Tree(repo, sync.tree))[1:]
    return Remake(
        places.label if others else "",
        sorted(map(str, dropped_on_request(repo, sync))),
        trailers(sync.message, "Waived"),
        ["--rebase" if is_a_stack(sync) else "--squash"] if len(sync.parents) == 1 else [],
    )


def _moved_upstream(repo: Repository, base_tip: str, commit: str) -> Places | None:
    moved = [
        places
        for places in upstreams_in(Tree.of(repo, base_tip))
        if locked_commit(repo, base_tip, places) != locked_commit(repo, commit, places)
    ]
    return moved[0] if len(moved) == 1 else None


def _are_upstreams(trusted: ForkTree, commit: str, changes: Changes) -> bool:
    """Whether each file is as the base branch or upstream has it, or is git's merge of the two."""
    fork = open_fork(trusted, BaseOptions())
    view = fork.upstream.view(confirmed_base(trusted, commit))
    mixed = {
        path: Stages(fork.view.get(path), fork.tree.get(path), view.get(path))
        for path, change in changes.items()
        if change.new not in (fork.tree.get(path), view.get(path))
    }
    merge = merge_files(fork.repo, mixed)
    return not merge.conflicts and all(merge.edits[path] == changes[path].new for path in mixed)
