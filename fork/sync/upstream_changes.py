"""What upstream did between two bases."""

from typing import TYPE_CHECKING, NamedTuple

from fork.core.fork import Fork
from fork.core.upgrade import Upgrade
from fork.git.log import behind_and_ahead
from fork.git.merging import merge_commits
from fork.model.lock import Base
from fork.sync.watched import ChangedWorkflow, WatchedFile, changed_workflows, new_watched_files

if TYPE_CHECKING:
    from fork.history.dropped import Dropped


class History(NamedTuple):
    """How two bases relate. None: part of their history is missing here."""

    commits: int | None = None
    is_ancestor: bool | None = None
    dropped: "list[Dropped] | None" = None


class UpstreamChanges(NamedTuple):
    files: int
    history: History
    watched: list[WatchedFile]
    workflows: list[ChangedWorkflow]


def read_history(fork: Fork, new: Base) -> History:
    """It only reads, so that it can run beside other work."""
    repo, old = fork.repo, fork.base
    if not (repo.has_whole_history(old.commit) and repo.has_whole_history(new.commit)):
        return History()
    behind, ahead = behind_and_ahead(repo, old.commit, new.commit)
    if not behind:
        return History(ahead, True, [])
    from fork.history.dropped import find_dropped

    dropped = find_dropped(repo, old, new, fork.config.places.take, is_downgrade=ahead == 0)
    return History(ahead, False, dropped)


def upstream_changes(upgrade: Upgrade, history: History) -> UpstreamChanges:
    if history.dropped:
        from fork.history.dropped import with_later_releases

        old = upgrade.old
        dropped = with_later_releases(old.upstream, old.base, upgrade.new, history.dropped)
        history = history._replace(dropped=dropped)
    watched, workflows = new_watched_files(upgrade), changed_workflows(upgrade)
    return UpstreamChanges(len(upgrade.upstream_changes), history, watched, workflows)


def merge_leaks(upgrade: Upgrade) -> list[str]:
    """Where `git merge` would differ from the base without a conflict, so that nobody looks."""
    old, config = upgrade.old, upgrade.config
    is_plain = config.shares_history and config.has_plain_view
    merged = is_plain and merge_commits(old.repo, upgrade.new.commit, old.base.commit)
    declared = upgrade.source.edits(with_series=config.patches_applied)
    return sorted(merged.edits.keys() - merged.unmerged.keys() - declared.keys()) if merged else []
