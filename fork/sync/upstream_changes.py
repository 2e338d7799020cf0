"""What upstream did between two bases. Sync and review both say it."""

from typing import NamedTuple

from fork.core.draft import Draft
from fork.git.log import behind_and_ahead
from fork.git.repository import Repository
from fork.history.dropped import Dropped, describe_dropped, find_dropped
from fork.model.lock import Base
from fork.model.paths import Item
from fork.model.patterns import matches_any
from fork.model.report import Report, Row
from fork.model.wording import count
from fork.model.workflows import describe_triggers


class History(NamedTuple):
    """How two tags relate. None: part of their history is missing here."""

    commits: int | None = None
    is_ancestor: bool | None = None
    dropped: list[Dropped] | None = None


def read_history(repo: Repository, old: Base, new: Base) -> History:
    """It only reads, so that it can run beside other work."""
    if not (repo.has_whole_history(old.commit) and repo.has_whole_history(new.commit)):
        return History()
    behind, ahead = behind_and_ahead(repo, old.commit, new.commit)
    dropped = find_dropped(repo, old, new, is_downgrade=ahead == 0) if behind else []
    return History(ahead, behind == 0, dropped)


def describe_move(draft: Draft, history: History) -> Report:
    old, new, files = draft.old.base, draft.new, len(draft.upstream_changes)
    report = Report(
        data={
            "old": old.as_json(),
            "new": new.as_json(),
            "old_is_ancestor": history.is_ancestor,
            "upstream_commits": history.commits,
            "upstream_files_changed": files,
            "dropped_commits": None,
        }
    )
    changed = f"Upstream changed {count(files, 'file')}"
    if history.commits is None:
        report.lines.append(f"{changed}; its history is not all here.")
    else:
        relation = "is an ancestor" if history.is_ancestor else "is not an ancestor"
        commits = count(history.commits, "commit")
        report.lines.append(f"{changed} in {commits}. {old.tag} {relation} of {new.tag}.")
    report.include(watched_arrivals(draft))
    if history.dropped is not None:
        report.include(describe_dropped(draft.upstream, old, new, history.dropped))
    return report


def watched_arrivals(draft: Draft) -> Report:
    rows, records = [], []
    for path, new in draft.arrivals.items():
        if not matches_any(draft.config.watch, path):
            continue
        is_deleted = draft.ledger.deletes(path)
        triggers = _triggers(draft, path, new)
        notes = [f"runs on: {'; '.join(triggers)}"] if triggers else []
        notes += ["deleted by the ledger"] if is_deleted else []
        rows.append(Row(path, "; ".join(notes)))
        records.append({"path": path, "triggers": triggers, "deleted": is_deleted})
    report = Report(data={"watched": records})
    report.add_section(
        "New upstream files under watch (sync's --drop PATH keeps one out)", rows, 40
    )
    return report


def _triggers(draft: Draft, path: str, item: Item) -> list[str]:
    is_workflow = "workflows/" in path and path.endswith((".yml", ".yaml")) and item.is_file
    return describe_triggers(draft.repo.objects.read(item.oid)) if is_workflow else []
