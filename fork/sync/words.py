"""A sync's plan in words: for the terminal, and for its commit."""

from collections.abc import Iterator

from fork.check.words import describe_counts
from fork.output.json import entry_json
from fork.output.report import Report, Row, Section
from fork.plan import EntryUpdate, Listing, Plan
from fork.rerere.replay import ResolvedFile
from fork.trailers import FORK_PARENT, FORK_STACK, WAIVED, Trailer, without_commands
from fork.urls import without_logins
from fork.wording import count, printable, short

MAX_ROWS_IN_MESSAGE = 100

_WAYS = {
    "by-hand": "resolved by hand",
    "requirements": "merged requirement by requirement, the higher version winning",
    "union": "merged as the union of both sides",
    "upstreams": "taken from upstream, to be regenerated",
}


def present_plan(plan: Plan) -> Report:
    upgrade = plan.upgrade
    report = Report(lines=[f"Base: {upgrade.old.base} -> {upgrade.new}"])
    if plan.moved:
        report.lines.append(f"The tree had moved to {upgrade.new.label} already, by plain git.")
    plan.describe(report, "sync")
    if plan.result:
        report.lines.append(f"The fork then {describe_counts(plan.result.counts)}.")
    report.data.setdefault("carry", None)
    for listing in (_resolved_files(plan), _other_changes(plan), _entry_updates(plan)):
        listing.show(report, plan)
    add_waivers(report, plan)
    return report


def _resolved_files(plan: Plan) -> Listing:
    rows = [Row(each.path, describe_resolved(each), each.choices) for each in plan.resolved_files]
    records = [
        {"path": x.path, "how": x.way, "resolution": x.resolution and x.resolution.commit}
        | {"choices": list(x.choices)}
        for x in plan.resolved_files
    ]
    forecast = "Conflicts, and how they would be settled"
    return Listing(
        "Conflicts, and how they were settled", rows, {"settled": records}, forecast, None
    )


def _other_changes(plan: Plan) -> Listing:
    rows = [
        Row(path, f"{change.verb} in {short(resolution.commit)}")
        for stop in plan.stops
        for resolution, changes in stop.others
        for path, change in changes.items()
    ]
    return Listing("Also changed while resolving", rows, limit=40)


def _entry_updates(plan: Plan) -> Listing:
    rows = [Row(each.entry.label, _describe_update(each)) for each in plan.entry_updates]
    records = [
        entry_json(each.entry)
        | {"removed": not each.stays, "reason": each.reason}
        | {"successors": [successor.label for successor in each.successors]}
        for each in plan.entry_updates
    ]
    title, forecast = "Ledger entries that the sync changes", "Ledger entries that would change"
    return Listing(title, rows, {"entry_updates": records}, forecast, limit=40)


def add_waivers(report: Report, plan: Plan) -> None:
    report.add_section("Waived", [Row(name, each.message) for name, each in plan.waived])
    report.data["waived"] = sorted({each.waiver.partition(":")[0] for each in plan.waived})


def describe_resolved(file: ResolvedFile) -> str:
    if file.resolution and file.way == "reused":
        return f"reused the resolution {short(file.resolution.commit)} by {file.resolution.author}"
    return _WAYS[file.way]


def _describe_update(update: EntryUpdate) -> str:
    successors = ", ".join(each.label for each in update.successors[:5])
    successors += f" and {len(update.successors) - 5:,} more" * (len(update.successors) > 5)
    fate = f"joined by {successors}" if update.stays else f"now {successors}"
    return f"{fate if successors else 'removed'}: {update.reason}"


def commit_message(plan: Plan, tree: str, parent: str) -> str:
    new, name, report = plan.upgrade.new, plan.upgrade.config.places.name, present_plan(plan)
    trailers = [
        *plan.trailers,
        *(Trailer(WAIVED, waiver) for waiver in sorted({each.waiver for each in plan.waived})),
        # By these, undo knows that the commit was not amended, or squashed with other work.
        Trailer(FORK_PARENT, plan.upgrade.old.commit or ""),
        Trailer(FORK_STACK, parent if plan.stack else ""),
        Trailer("Fork-Tree", tree),
        Trailer("Upstream-Name", name),
        Trailer("Upstream-Tag", new.tag),
        Trailer("Upstream-Branch", new.branch),
        Trailer("Upstream-Commit", new.commit),
    ]
    blocks = [
        [f"Sync {f'{name} ' if name else ''}with upstream {new.label}"],
        list(map(printable, report.lines)),
        *([f"{printable(x.title)}:", *map(without_commands, _rows(x))] for x in report.sections),
        [str(each) for each in trailers if each.value],
    ]
    return without_logins("\n\n".join(map("\n".join, blocks)) + "\n")


def _rows(section: Section) -> Iterator[str]:
    for row in section.rows[:MAX_ROWS_IN_MESSAGE]:
        yield f"- {row.subject}  {row.text}".rstrip()
        yield from (f"  {note}" for note in row.notes)
    if (hidden := len(section.rows) - MAX_ROWS_IN_MESSAGE) > 0:
        yield f"- and {count(hidden, 'other')}"
