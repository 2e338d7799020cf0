"""How the ledger, the pins and the fork's own files differ between two states of a fork."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fork.core.fork import Fork
from fork.criteria.judge import Judge, describe_verdict, verdict_label
from fork.git.diffs import line_counts
from fork.model.criteria import spell
from fork.model.findings import Finding, Rule
from fork.model.ledger import ADD, Entry
from fork.model.paths import LEDGER, PATCHES, PINS, Change, Changes
from fork.model.pins import Pin
from fork.model.report import Report, Row
from fork.model.series import PATCH_SUFFIXES
from fork.model.wording import count, excerpt
from fork.pins.check import pins_in

MAX_ROWS = 200
MAX_FILE_ROWS = 50
MAX_NAMED_PATHS = 5

Coverage = dict[Entry, list[str]]

_PLACEHOLDER = re.compile(
    r"(?i)\W*(?:(?:todo|tbd|fixme|xxx|wip|placeholder)\b.*|n/?a|none|why|reason|rationale|\w?)\W*"
)


class EntryChange(NamedTuple):
    entry: Entry
    verb: str
    newly_covers: list[str]


def entry_changes(before: Fork | None, after: Fork) -> Report:
    report, rows, records = Report(), [], []
    for entry, verb, paths in _changed_entries(before.covered if before else {}, after.covered):
        text = f"{verb} ({entry.lifetime}): {entry.rationale}"
        rows.append(Row(entry.label, text, _naming(entry, paths)))
        records.append(entry.as_json() | {"change": verb, "newly_covers": paths})
    report.add_section("Ledger", rows, MAX_ROWS)
    report.data["entries"] = records
    return report


def _changed_entries(before: Coverage, after: Coverage) -> Iterator[EntryChange]:
    was, labels = {entry.label: entry for entry in before}, {entry.label for entry in after}
    gone = [entry for entry in before if entry.label not in labels]
    known = {(entry.kind, path) for entry, paths in before.items() for path in paths}
    for entry, paths in after.items():
        fresh = sorted(path for path in paths if (entry.kind, path) not in known)
        if entry.label in was:
            # An entry that stays may still take in more of upstream's files. New files of the
            # fork's own are listed with the others.
            verb = _how_edited(was[entry.label], entry)
            if verb or (fresh and entry.kind != ADD):
                yield EntryChange(entry, verb or "covers more", fresh)
        elif narrower := [old for old in gone if _is_widened(old, before[old], entry)]:
            gone = [old for old in gone if old not in narrower]
            yield EntryChange(entry, _how_widened(narrower, entry), fresh)
        else:
            yield EntryChange(entry, "added", fresh)
    yield from (EntryChange(entry, "removed", []) for entry in gone)


def _how_widened(narrower: list[Entry], entry: Entry) -> str:
    is_now_permanent = not entry.until and any(old.until for old in narrower)
    verb = "widened and made permanent" if is_now_permanent else "widened"
    return f"{verb} from {', '.join(str(old.pattern) for old in narrower[:3])}"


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


def pin_changes(before: Fork | None, after: Fork) -> Report:
    was = {pin.name: pin for pin in pins_in(before.tree)} if before else {}
    now = {pin.name: pin for pin in pins_in(after.tree)}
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
        notes = [describe_verdict(pin.until, judgement)]
        notes += [_former(was[pin.name])] if verb == "changed" else []
        rows.append(Row(pin.spec, f"{verb}: {pin.reason}", notes))
        records.append(pin.as_json() | {"change": verb} | judgement._asdict())
        if verb == "retired" and label in ("unmet", "unknown"):
            message = f"the pin {pin.spec} is gone, though {spell(pin.until)} is {label}"
            report.findings.append(Rule.RETIRED_EARLY.warning(message, "Ask why.", PINS))
    report.add_section("Pins", rows, MAX_ROWS)
    report.data["pins"] = records
    return report


def _former(pin: Pin) -> str:
    return f"was {pin.spec} in {', '.join(map(str, pin.files))}, until {spell(pin.until)}"


def file_changes(before: Fork | None, after: Fork) -> Report:
    was = before.owned if before else {}
    changes: Changes = {}
    # Replacements of upstream's files first, where a long list is cut.
    for path in sorted(was | after.owned, key=lambda path: (path not in after.shipped, path)):
        is_patch = path.startswith(PATCHES + "/") and path.endswith(PATCH_SUFFIXES)
        if is_patch or was.get(path) == after.owned.get(path):
            continue
        # A file that the fork begins or ceases to own is compared with upstream's.
        change = Change(was.get(path) or after.view.get(path), after.tree.get(path))
        if change.old != change.new:
            changes[path] = change
    [sizes] = line_counts(after.repo, changes)
    report = Report(data={"files": [{"path": p, "change": c.verb} for p, c in changes.items()]})
    rows = [Row(path, f"{change.verb}, {sizes[path]}") for path, change in changes.items()]
    report.add_section("Fork-owned files", rows, MAX_FILE_ROWS)
    return report


def placeholder_rationales(fork: Fork) -> Iterator[Finding]:
    reasons = [(LEDGER, e.line, e.label, e.rationale) for e in fork.ledger.entries]
    reasons += [(PINS, pin.line, pin.spec, pin.reason) for pin in pins_in(fork.tree)]
    hint = "Say why the fork needs it."
    for path, line, name, text in reasons:
        if _PLACEHOLDER.fullmatch(text[:200]):
            message = f"the rationale of `{name}` is a placeholder: {excerpt(text)}"
            yield Rule.PLACEHOLDER_RATIONALE.warning(message, hint, path, line)
