"""What upstream did between two bases. Sync and review both say it."""

from fork.core.draft import Draft
from fork.history.dropped import dropped_commits
from fork.model.paths import Item
from fork.model.patterns import matches_any
from fork.model.report import Report, Row
from fork.model.wording import count
from fork.model.workflows import describe_triggers


def describe_move(draft: Draft) -> Report:
    repo, old, new = draft.repo, draft.old.base, draft.new
    is_whole = repo.has_whole_history(old.commit) and repo.has_whole_history(new.commit)
    files = len(draft.upstream_changes)
    commits = is_ancestor = None
    if is_whole:
        counts = repo.git.text(
            "rev-list", "--count", "--left-right", f"{old.commit}...{new.commit}"
        )
        behind, commits = map(int, counts.split())
        is_ancestor = behind == 0
    report = Report(
        data={
            "old": old.as_json(),
            "new": new.as_json(),
            "old_is_ancestor": is_ancestor,
            "upstream_commits": commits,
            "upstream_files_changed": files,
        }
    )
    if commits is None:
        report.lines.append(
            f"Upstream changed {count(files, 'file')}; its history is not all here."
        )
    else:
        relation = "is an ancestor" if is_ancestor else "is not an ancestor"
        report.lines.append(
            f"Upstream changed {count(files, 'file')} in {count(commits, 'commit')}. "
            f"{old.tag} {relation} of {new.tag}."
        )
    report.include(watched_arrivals(draft))
    report.data["dropped_commits"] = [] if is_whole else None
    if is_ancestor is False:
        report.include(dropped_commits(draft.upstream, old, new))
    return report


def watched_arrivals(draft: Draft) -> Report:
    rows, records = [], []
    for path, (old, new) in draft.upstream_changes.items():
        if new is None or old is not None or not matches_any(draft.config.watch, path):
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
