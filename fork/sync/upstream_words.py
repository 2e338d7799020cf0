"""What upstream did between two bases, as a sync and a review show it."""

from collections import Counter
from typing import NamedTuple

from fork.commands import Command
from fork.criteria.history.dropped import MAX_SHOWN, Dropped
from fork.manifests.workflows import Powers
from fork.output.json import Json, base_json, fields
from fork.output.report import Report, Row, Section
from fork.plan import Plan
from fork.sync.upstream_changes import (
    BetweenBases,
    UpstreamChanges,
    copies_left_behind,
    returning_files,
    upstream_changes,
)
from fork.wording import count, shell_path, short

_DROPPED_KEYS = "subject later_release kind verdict evidence leads"
_POWERS = "triggers permissions secrets runners environments"


def compare_bases(plan: Plan, history: BetweenBases) -> None:
    plan.findings[:0] = [*returning_files(plan.upgrade), *copies_left_behind(plan.upgrade)]
    plan.outcomes.insert(0, (_Compared(upstream_changes(plan.upgrade, history)), ["sync"]))


class _Compared(NamedTuple):
    changes: UpstreamChanges

    def show(self, report: Report, plan: Plan) -> None:
        report.lines.append(describe_history(self.changes))
        report.data |= add_upstream_changes(report, self.changes)


def describe_history(changes: UpstreamChanges) -> str:
    changed, history = f"Upstream changed {count(changes.files, 'file')}", changes.history
    if history.commits is None and changes.new.sha256:
        return f"{changed}."
    if history.commits is None:
        return f"{changed}; its history is not all here."
    old, new = changes.old.name, changes.new.name
    relation = "is an ancestor" if history.is_ancestor else "is not an ancestor"
    return f"{changed} in {count(history.commits, 'commit')}. {old} {relation} of {new}."


def add_upstream_changes(
    report: Report, changes: UpstreamChanges, *, is_review: bool = False
) -> Json:
    """Returns their JSON."""
    old, new, files, history, watched, workflows, licences, unlike_the_tag = changes
    rows = []
    for path, triggers, is_deleted, powers, hides_others in watched:
        notes = [f"runs on: {'; '.join(triggers)}"] if triggers else []
        if hides_others:
            again = Command("init --github")
            notes.append(f"Gitea or Forgejo reads this folder alone, so run `{again}` again")
        letting_in = [
            f"to let it in: `{Command('ledger restore')} {shell_path(path)}`"
        ] * is_deleted
        text = "; ".join(notes + ["deleted by the ledger"] * is_deleted)
        rights = describe_powers(None, powers._replace(triggers=[])) if powers else []
        rows.append(Row(path, text, [*rights, *letting_in] if is_review else ()))
    title = "New upstream files under watch (sync's --drop PATH keeps one out)"
    changed = [Row(each.path, notes=describe_powers(each.before, each.after)) for each in workflows]
    for heading, listed in (title, rows), ("Upstream changed when or how these run", changed):
        if listed:
            report.sections.append(Section(heading, listed, None if is_review else 40, is_review))
    rows = [Row(path, diff=diff) for path, diff in licences.items()]
    report.add_section("Upstream's licence files that changed", rows)
    title = f"In both the archive and the tag of {new.name}, but different"
    report.add_section(title, list(map(Row, unlike_the_tag)))
    if history.dropped:
        _add_dropped(report, history.dropped, old.name, new.name)
    return {
        "old": base_json(old),
        "new": base_json(new),
        "old_is_ancestor": history.is_ancestor,
        "upstream_commits": history.commits,
        "upstream_files_changed": files,
        "dropped_commits": history.dropped
        and [{"commit": d.oid} | fields(d, _DROPPED_KEYS) for d in history.dropped],
        "changed_licences": list(licences),
        "unlike_the_tag": unlike_the_tag,
        "watched": [
            fields(each, "path triggers") | {"deleted": each.is_deleted} for each in watched
        ],
        "changed_workflows": [
            {"path": path, "before": fields(before, _POWERS), "after": fields(after, _POWERS)}
            for path, before, after in workflows
        ],
    }


def describe_powers(before: Powers | None, after: Powers) -> list[str]:
    notes = []
    for kind, old, new in zip(_POWERS.split(), before or [[]] * len(after), after, strict=True):
        was = ", ".join(f"`{each}`" for each in old if each not in new)
        now = ", ".join(f"`{each}`" for each in new if each not in old)
        parts = [f"now {now}" if before else now] * bool(now) + [f"no longer {was}"] * bool(was)
        notes += [f"{kind}: {'; '.join(parts)}"] if parts else []
    return notes


def _add_dropped(report: Report, dropped: list[Dropped], old: str, new: str) -> None:
    shown = [each for each in dropped if each.kind == "code" and each.verdict][:MAX_SHOWN]
    rows = []
    for each in (each for each in shown if each.leads):
        later = f"; back in {each.later_release}" if each.later_release else ""
        rows.append(Row(short(each.oid), f"{each.subject} ({each.verdict}{later})"))
    report.add_section(f"Commits of {old} that {new} lacks", rows)
    rows = [Row(short(each.oid), each.subject) for each in shown if not each.leads]
    report.add_section(f"Commits of {old} that {new} may have in another form", rows)
    folded = Counter(map(_group, dropped)) - Counter(map(_group, shown))
    rows = [Row(group, count(number, "commit")) for group, number in folded.items()]
    report.add_section(f"Other commits of {old} alone (`--format json` lists them)", rows)


def _group(dropped: Dropped) -> str:
    if dropped.kind not in (None, "code"):
        return str(dropped.kind)
    if dropped.verdict is None:
        return "not looked into"
    return "code that it lacks" if dropped.leads else "code that it may have"
