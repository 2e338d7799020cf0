"""How the ledger, the pins and the fork's own files differ between two states of a fork."""

import re

from fork.core.subject import Subject
from fork.criteria.judge import Judge, verdict_label
from fork.git.diffs import line_counts
from fork.model.criteria import spell
from fork.model.findings import Finding
from fork.model.ledger import Entry
from fork.model.paths import LEDGER, PATCHES, PINS, Change
from fork.model.pins import Pin
from fork.model.report import Report, Row
from fork.model.series import PATCH_SUFFIXES
from fork.model.wording import count, excerpt
from fork.pins.check import pins_in

MAX_NAMED_PATHS = 5

_PLACEHOLDER = re.compile(
    r"(?i)\W*(?:(?:todo|tbd|fixme|xxx|wip|placeholder)\b.*|n/?a|none|why|reason|rationale|\w?)\W*"
)


def entry_changes(before: Subject | None, after: Subject) -> Report:
    was = {entry.label: entry for entry in before.ledger.entries} if before else {}
    now = {entry.label: entry for entry in after.ledger.entries}
    gone = [entry for label, entry in was.items() if label not in now]
    covered_before = (
        {(e.kind, path) for e, paths in before.covered.items() for path in paths}
        if before
        else set()
    )
    changes: list[tuple[Entry, str, list[str]]] = []
    for label, entry in now.items():
        fresh = sorted(
            path for path in after.covered[entry] if (entry.kind, path) not in covered_before
        )
        if label in was:
            verb = _how_edited(was[label], entry)
            # An entry that stays may still take in more of upstream's files. New files of the
            # fork's own are listed with the others.
            if verb or (fresh and entry.kind != "add"):
                changes.append((entry, verb or "covers more", fresh))
        elif narrower := [
            old for old in gone if before and _is_widened(old, before.covered[old], entry)
        ]:
            gone = [old for old in gone if old not in narrower]
            permanence = (
                " and made permanent"
                if not entry.until and any(old.until for old in narrower)
                else ""
            )
            changes.append(
                (
                    entry,
                    f"widened{permanence} from "
                    f"{', '.join(str(old.pattern) for old in narrower[:3])}",
                    fresh,
                )
            )
        else:
            changes.append((entry, "added", fresh))
    changes += [(entry, "removed", []) for entry in gone]

    records = [
        entry.as_json() | {"change": verb, "newly_covers": paths} for entry, verb, paths in changes
    ]
    report = Report(data={"entries": records})
    rows = [
        Row(entry.label, f"{verb} ({entry.lifetime}): {entry.rationale}", _naming(entry, paths))
        for entry, verb, paths in changes
    ]
    report.add_section("Ledger", rows, limit=200)
    return report


def _how_edited(old: Entry, new: Entry) -> str:
    if old.until != new.until:
        return f"{'changed' if new.until else 'made permanent'}, was {old.lifetime}"
    return "reworded" if old.rationale != new.rationale else ""


def _is_widened(old: Entry, covered: list[str], new: Entry) -> bool:
    if old.kind != new.kind or new.pattern.is_literal:
        return False
    # A wildcard in the old pattern is taken as a name that only a wildcard can match.
    sample = old.pattern.prefix + old.pattern.glob.replace("**", "\0/\0").replace("*", "\0")
    return all(map(new.pattern.matches, [sample, *covered]))


def _naming(entry: Entry, paths: list[str]) -> list[str]:
    if not paths or entry.pattern.is_literal:
        return []
    more = f" and {len(paths) - MAX_NAMED_PATHS:,} more" if len(paths) > MAX_NAMED_PATHS else ""
    return [f"newly covers {count(len(paths), 'path')}: {', '.join(paths[:MAX_NAMED_PATHS])}{more}"]


def pin_changes(before: Subject | None, after: Subject) -> Report:
    was = {pin.name: pin for pin in pins_in(before.fork.tree)} if before else {}
    now = {pin.name: pin for pin in pins_in(after.fork.tree)}
    changed = [
        name
        for name in was | now
        if name not in was or name not in now or was[name][:-1] != now[name][:-1]
    ]
    judge, pins = Judge(after.upstream, after.base), was | now
    judge.prepare(pins[name].until for name in changed)
    report, rows, records = Report(), [], []
    for pin in (pins[name] for name in changed):
        judgement = judge.judge(pin.until)
        label = verdict_label(pin.until, judgement)
        verb = "added" if pin.name not in was else "changed" if pin.name in now else "retired"
        notes = [f"until {spell(pin.until)}, which is {label}: {judgement.evidence}"]
        notes += [_former(was[pin.name])] if verb == "changed" else []
        rows.append(Row(pin.spec, f"{verb}: {pin.reason}", notes))
        records.append(pin.as_json() | {"change": verb} | judgement._asdict())
        if verb == "retired" and label in ("unmet", "unknown"):
            message = f"the pin {pin.spec} is gone, though {spell(pin.until)} is {label}"
            report.findings.append(Finding("retired-early", "warning", message, "Ask why.", PINS))
    report.add_section("Pins", rows, limit=200)
    report.data["pins"] = records
    return report


def _former(pin: Pin) -> str:
    return f"was {pin.spec} in {', '.join(map(str, pin.files))}, until {spell(pin.until)}"


def file_changes(before: Subject | None, after: Subject) -> Report:
    was = before.owned if before else {}
    changes = {
        path: change
        # Replacements of upstream's files first, where a long list is cut.
        for path in sorted(was | after.owned, key=lambda path: (path not in after.shipped, path))
        if (
            change := Change(
                was.get(path) or after.tag_tree.get(path),
                after.owned.get(path) or after.fork.tree.get(path),
            )
        ).old
        != change.new
        and was.get(path) != after.owned.get(path)
        and not (path.startswith(PATCHES + "/") and path.endswith(PATCH_SUFFIXES))
    }
    sizes = line_counts(after.repo, changes)
    report = Report(
        data={"files": [{"path": path, "change": change.verb} for path, change in changes.items()]}
    )
    report.add_section(
        "Fork-owned files",
        [Row(path, f"{change.verb}, {sizes[path]}") for path, change in changes.items()],
        50,
    )
    return report


def placeholder_rationales(subject: Subject) -> list[Finding]:
    reasons = [
        (LEDGER, entry.line, entry.label, entry.rationale) for entry in subject.ledger.entries
    ]
    reasons += [(PINS, pin.line, pin.spec, pin.reason) for pin in pins_in(subject.fork.tree)]
    hint = "Say why the fork needs it."
    return [
        Finding(
            "placeholder-rationale",
            "warning",
            f"the rationale of `{name}` is a placeholder: {excerpt(text)}",
            hint,
            path,
            line,
        )
        for path, line, name, text in reasons
        if _PLACEHOLDER.fullmatch(text[:200])
    ]
