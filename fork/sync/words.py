"""The parts of a sync's plan, which `sync`, `preflight` and `review` show."""

import re
from collections import Counter
from typing import TYPE_CHECKING

from fork.bot.references import without_references
from fork.check.words import describe_counts
from fork.git.diffs import labelled_diffs
from fork.manifests.workflows import Powers
from fork.output.json import (
    Json,
    base_json,
    describe_assessment,
    describe_retirement,
    endings_json,
    entry_json,
    fields,
    pin_json,
    verdict_json,
)
from fork.output.report import Report, Row, Section
from fork.pins.format import normalised
from fork.rerere.replay import SettledFile
from fork.sync.entries import EntryUpdate
from fork.sync.steps import Plan
from fork.versions.sites import placeholders
from fork.wording import count, printable, redact, shell_path, short

if TYPE_CHECKING:
    from fork.criteria.history.dropped import Dropped
    from fork.regenerate.run import Regenerated

MAX_ROWS_IN_MESSAGE = 100

_DROPPED_KEYS = "subject later_release kind verdict evidence leads"
_HIDES = "Gitea or Forgejo reads this folder alone, so run `fork init --github` again"
_POWERS = "triggers permissions secrets runners environments"
_DECISIONS = {"ours": "kept the fork's", "theirs": "took upstream's", "merge": "merged three-way"}
_WAYS = {
    "by-hand": "resolved by hand",
    "requirements": "merged requirement by requirement, the higher version winning",
    "union": "merged as the union of both sides",
    "upstreams": "taken from upstream, to be regenerated",
}


def present_plan(plan: Plan) -> Report:
    upgrade, edits, old = plan.upgrade, plan.edits, plan.upgrade.old
    report = Report(lines=[f"Base: {old.base} -> {upgrade.new}", describe_history(plan)])
    if plan.result:
        report.lines.append(f"Divergence: {describe_counts(plan.result.counts, upgrade.config)}.")
    report.data = add_upstream_changes(report, plan)
    rows = [Row(entry.label, f"{old.places.ledger}:{entry.line}") for entry in plan.stale_entries]
    title = _title(
        plan,
        "Entries that went stale (`fork ledger prune` removes them)",
        "Entries that would go stale",
    )
    report.add_section(title, rows)
    title = _title(plan, "Declared deleted", "Would be declared deleted")
    report.add_section(title, [Row(str(each)) for each in edits.declared_deleted])
    rows = [Row(path, _DECISIONS[way]) for path, way in edits.decisions.items()]
    report.add_section("Owned files that upstream changed", rows)
    _add_merges(report, plan)
    add_carried(report, plan)
    version = placeholders(upgrade.config, upgrade.new)["version"]
    title = _title(
        plan, f"Version strings now at {version}", f"Version strings that would become {version}"
    )
    report.add_section(title, list(map(Row, edits.rewritten)))
    _add_patches(report, plan)
    add_pins(report, plan)
    rows = [
        Row(entry.label, entry.lifetime, [due.evidence]) for entry, due in edits.due_entries.items()
    ]
    report.add_section("Entries that are due (end them, then `fork ledger remove PATH`)", rows)
    add_waivers(report, plan)
    title = _title(plan, "Regenerated", "Would be regenerated")
    report.add_section(title, list(map(_regenerated_row, plan.regenerated)))
    report.data |= {
        "stale_entries": list(map(entry_json, plan.stale_entries)),
        "declared_deleted": list(map(str, edits.declared_deleted)),
        "own": [{"path": path, "decision": way} for path, way in edits.decisions.items()],
        "versions_rewritten": edits.rewritten,
        "due_entries": [entry_json(e) | verdict_json(due) for e, due in edits.due_entries.items()],
        "regenerated": [each.command for each in plan.regenerated],
    }
    return report


def _title(plan: Plan, done: str, foreseen: str) -> str:
    return foreseen if plan.options.dry_run else done


def summarise(plan: Plan) -> list[list[str]]:
    """The paragraphs of the commit message."""
    report = present_plan(plan)
    blocks = [report.lines]
    for section in report.sections:
        blocks.append(lines := [f"{section.title}:"])
        for row in section.rows[:MAX_ROWS_IN_MESSAGE]:
            lines += [f"- {row.subject}  {row.text}".rstrip(), *(f"  {note}" for note in row.notes)]
        if (hidden := len(section.rows) - MAX_ROWS_IN_MESSAGE) > 0:
            lines.append(f"- and {count(hidden, 'other')}")
    return blocks


def describe_history(plan: Plan) -> str:
    assert plan.upstream
    changed, history = (
        f"Upstream changed {count(plan.upstream.files, 'file')}",
        plan.upstream.history,
    )
    if history.commits is None:
        return f"{changed}; its history is not all here."
    old, new = plan.upgrade.old.base.name, plan.upgrade.new.name
    relation = "is an ancestor" if history.is_ancestor else "is not an ancestor"
    return f"{changed} in {count(history.commits, 'commit')}. {old} {relation} of {new}."


def add_upstream_changes(report: Report, plan: Plan, *, is_review: bool = False) -> Json:
    """Returns their JSON."""
    assert plan.upstream
    files, history, watched, workflows = plan.upstream
    old, new = plan.upgrade.old.base, plan.upgrade.new
    rows = []
    for path, triggers, is_deleted, powers, hides_others in watched:
        notes = [f"runs on: {'; '.join(triggers)}"] if triggers else []
        notes += [_HIDES] * hides_others
        letting_in = [f"to let it in: `fork ledger restore {shell_path(path)}`"] * is_deleted
        text = "; ".join(notes + ["deleted by the ledger"] * is_deleted)
        rights = describe_powers(None, powers._replace(triggers=[])) if powers else []
        rows.append(Row(path, text, [*rights, *letting_in] if is_review else ()))
    title = "New upstream files under watch (sync's --drop PATH keeps one out)"
    changed = [Row(each.path, notes=describe_powers(each.before, each.after)) for each in workflows]
    for heading, listed in (title, rows), ("Upstream changed when or how these run", changed):
        if listed:
            report.sections.append(Section(heading, listed, None if is_review else 40, is_review))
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


def _add_dropped(report: Report, dropped: list["Dropped"], old: str, new: str) -> None:
    from fork.criteria.history.dropped import MAX_SHOWN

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


def _group(dropped: "Dropped") -> str:
    if dropped.kind not in (None, "code"):
        return str(dropped.kind)
    if dropped.verdict is None:
        return "not looked into"
    return "code that it lacks" if dropped.leads else "code that it may have"


def add_carried(report: Report, plan: Plan) -> None:
    rows, records = [], []
    for source, target, files in plan.edits.carried:
        if files is None:
            rows.append(Row(target, "exists already, and was left as it is"))
        else:
            rows.append(Row(target, f"{count(files, 'file')} from {source}"))
            records.append({"from": source, "to": target, "files": files})
    title = _title(plan, "Carried forward", "Would be carried forward")
    report.add_section(title, rows)
    report.data["carried"] = records


def add_pins(report: Report, plan: Plan) -> None:
    retired, kept, records = list[Row](), list[Row](), []
    held_back = set(map(normalised, plan.options.keep_pins))
    for pin, assessment, is_retired, endings in plan.edits.pins:
        text = describe_assessment(assessment)
        text += "; held back by --keep-pin" if normalised(pin.name) in held_back else ""
        subject = describe_retirement(pin) if is_retired else pin.spec
        notes = [assessment.evidence, *(f"{x.how} in {x.path}: {x.reason}" for x in endings)]
        (retired if is_retired else kept).append(Row(subject, text, notes))
        record = pin_json(pin) | verdict_json(assessment) | {"retired": is_retired}
        records.append(record | endings_json(endings))
    title = _title(plan, "Pins retired", "Pins that would retire")
    report.add_section(title, retired, limit=None)
    title = _title(plan, "Pins kept", "Pins that would stay")
    report.add_section(title, kept)
    report.data["pins"] = records


def add_waivers(report: Report, plan: Plan) -> None:
    report.add_section("Waived", [Row(name, each.message) for name, each in plan.preflight.waived])
    report.data["waived"] = plan.preflight.waived_rules


def _add_merges(report: Report, plan: Plan) -> None:
    edits = plan.edits
    settled, former = edits.settled_files, {new: was for was, new in edits.merged.renamed.items()}
    conflict = edits.merged.settlement.conflict
    troubled = {*(each.path for each in settled), *(conflict.paths if conflict else ())}
    clean = [path for path in edits.merged.merged if path not in troubled]
    rows = [Row(path, f"was {former[path]}" if path in former else "") for path in clean]
    title = _title(
        plan,
        "Edited files that upstream changed too, merged cleanly",
        "Edited files that would merge cleanly",
    )
    report.add_section(title, rows, 10)
    rows = [Row(each.path, describe_settled(each), each.choices) for each in settled]
    title = _title(
        plan, "Conflicts, and how they were settled", "Conflicts, and how they would be settled"
    )
    report.add_section(title, rows, limit=None)
    further = [
        (path, change, each.resolution)
        for settlement in edits.settlements
        for each in settlement.further
        for path, change in each.changes.items()
    ]
    rows = [Row(path, f"{change.verb} in {short(by.commit)}") for path, change, by in further]
    report.add_section("Also changed while resolving", rows, 40)
    rows = [Row(each.entry.label, _describe_update(each)) for each in edits.entries]
    title = _title(plan, "Ledger entries that the sync changes", "Ledger entries that would change")
    report.add_section(title, rows, 40)
    report.data["edits"] = {
        "merged": clean,
        "renamed": [{"from": was, "to": new} for was, new in edits.merged.renamed.items()],
        "conflicts": conflict.paths if conflict else [],
    }
    report.data["settled"] = [
        {"path": x.path, "how": x.way, "resolution": x.resolution and x.resolution.commit}
        | {"choices": list(x.choices)}
        for x in settled
    ]
    report.data["entry_updates"] = [
        entry_json(each.entry)
        | {"removed": not each.stays, "reason": each.reason}
        | {"successors": [successor.label for successor in each.successors]}
        for each in edits.entries
    ]


def describe_settled(file: SettledFile) -> str:
    if file.resolution and file.way == "reused":
        return f"reused the resolution {short(file.resolution.commit)} by {file.resolution.author}"
    return _WAYS[file.way]


def _describe_update(update: EntryUpdate) -> str:
    successors = ", ".join(each.label for each in update.successors[:5])
    successors += f" and {len(update.successors) - 5:,} more" * (len(update.successors) > 5)
    fate = f"joined by {successors}" if update.stays else f"now {successors}"
    return f"{fate if successors else 'removed'}: {update.reason}"


def _add_patches(report: Report, plan: Plan) -> None:
    patches, rows, records = plan.edits.patches, {}, []
    diffs = labelled_diffs(plan.upgrade.old.repo, *(each.given_up or {} for each in patches))
    for each, diff in zip(patches, diffs, strict=True):
        text = f"{each.fate}: {each.reason}" if each.reason else each.fate
        rows[each.patch] = Row(each.patch.name, text, diff=diff)
        record = {"name": each.patch.name, "outcome": each.fate, "reason": each.reason}
        conflicts = each.conflict.paths if each.conflict else []
        records.append({**record, "conflicts": conflicts, "dropped_change": diff or None})
    fates = Counter(each.fate for each in patches)
    tally = ", ".join(f"{number} {fate}" for fate, number in fates.items())
    title = _title(plan, f"Patches ({tally})", f"Patches as they would be ({tally})")
    ordered = [rows[each.patch] for each in sorted(patches, key=lambda each: each.fate == "kept")]
    report.add_section(
        title, ordered, None if plan.options.dry_run else max(20, len(rows) - fates["kept"])
    )
    report.data["patches"] = records


def _regenerated_row(each: "Regenerated") -> Row:
    if each.files is None:
        return Row(each.command, "would run; a dry run runs no command")
    return Row(each.command, f"changed {count(each.files, 'file')}")


def commit_message(plan: Plan, summary: list[list[str]], tree: str) -> str:
    """`summary` is paragraphs of lines."""
    new, name = plan.upgrade.new, plan.upgrade.config.places.name
    trailers = [
        *(f"Own-Decision: {way} {path}" for path, way in plan.edits.decisions.items()),
        *(f"Retired-Pin: {each.pin.name}" for each in plan.edits.pins if each.is_retired),
        *(f"Waived: {waiver}" for waiver in plan.preflight.waivers),
        # By these two, undo knows that the commit was not amended, or squashed with other work.
        f"Fork-Parent: {plan.upgrade.old.commit}",
        f"Fork-Tree: {tree}",
        *[f"Upstream-Name: {name}"] * bool(name),
        *[f"Upstream-Tag: {new.tag}"] * bool(new.tag),
        *[f"Upstream-Branch: {new.branch}"] * bool(new.branch),
        f"Upstream-Commit: {new.commit}",
    ]
    summary = [list(map(without_references, block)) for block in summary]
    blocks = [[f"Sync {f'{name} ' if name else ''}with upstream {new.label}"], *summary, trailers]
    return "\n\n".join("\n".join(map(_inert, block)) for block in blocks if block) + "\n"


def _inert(line: str) -> str:
    # A forge acts on a commit's text: upstream's "Fixes #12" would close the fork's own issue,
    # and its "[skip ci]" would skip the fork's check.
    line = re.sub(r"(?<=\w)#(?=[0-9])", " #", printable(redact(line)))
    line = re.sub(r"#(?=[0-9])", "PR ", line)
    return re.sub(r"(?i)\[((?:skip|no) (?:ci|actions)|(?:ci|actions) skip)\]", r"(\1)", line)
