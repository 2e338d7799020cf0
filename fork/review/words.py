"""A review in words, with what outweighs "aligned" first."""

from collections.abc import Iterator

from fork.capabilities import empty_json, hooks
from fork.carry.proof import Carried
from fork.carry.words import add_carried, describe_carried
from fork.check.words import describe_counts, present_check
from fork.findings import Finding, ForkError, Rule, Status
from fork.output.json import entry_json, fields
from fork.output.report import MAX_FILE_ROWS, MAX_ROWS, Concern, Report, Row, Section, Weight
from fork.output.text import place_of
from fork.parsing.diff import LineCount
from fork.paths import Changes, Places
from fork.review.declarations import EditedFile, EditEffects, EntryChange
from fork.review.proof_inputs import ProofInputs, ViewEffect
from fork.review.review import Effects, Review
from fork.review.stack import add_stack
from fork.sync.upstream_words import add_upstream_changes, describe_history, describe_powers
from fork.sync.words import describe_resolved
from fork.urls import redact
from fork.wording import count, short, some_of


def present_review(review: Review, places: Places, *, strict: bool) -> Report:
    effects = review.effects
    if effects is None:
        report = Report("This upstream is removed", data={"aligned": None, "removed": True})
    elif isinstance(effects, ForkError):
        report = Report("The fork cannot be checked", effects.status, findings=effects.findings)
        report.data["aligned"] = False
    else:
        report = present_check(effects.checked, strict=strict)
    report.findings += review.findings
    report.errors_first = True
    rows = list(_proof_input_rows(review.proof_inputs, places))
    if effects is None:
        rows = [
            Row(places.folder, "is removed, so none of that upstream's files is proved any more")
        ]
    elif isinstance(effects, Effects) and effects.view:
        rows.insert(0, _view_row(effects.view))
    if rows:
        title = "Look first: changes to what the proof rests on"
        report.sections.append(Section(title, rows, None, is_urgent=True, has_whole_diffs=True))
    report.data["foundations"] = [{"subject": row.subject, "change": row.text} for row in rows]
    report.data |= {
        "merge_base": review.merge_base,
        "commit": review.head,
        "move": None,
        "carry": None,
    }
    if not isinstance(effects, Effects):
        return report
    report.data["view"] = effects.view and fields(effects.view, "unproved proved changed")

    if effects.carried:
        _add_proof_of_the_move(report, effects, effects.carried)
    concerns = _add_concerns(report, effects, review.findings)
    rows = [
        Row(path, notes=describe_powers(None, powers)) for path, powers in effects.let_in.items()
    ]
    if rows:
        title = "Workflows of upstream's that the ledger no longer deletes"
        report.sections.append(Section(title, rows, None, is_urgent=True))
    if effects.stack is not None:
        concerns += filter(None, [add_stack(report, effects.stack)])
    _add_edits(report, effects.edits)
    _add_entries(report, effects.entries)
    report.data |= empty_json("review")
    forks = [fork for fork in (effects.request.before, effects.request.after) if fork]
    for hook in hooks("review", lambda each: any(fork.uses(each) for fork in forks)):
        concerns += filter(None, [hook(effects.request, report)])
    if concerns:
        report.lead_with(min(concerns))
    rows = [Row(path, f"{change.verb}, {lines}") for path, change, lines in effects.files]
    report.add_section("Fork-owned files", rows, MAX_FILE_ROWS)
    report.data["files"] = [
        {"path": each.path, "change": each.change.verb} for each in effects.files
    ]
    base = effects.checked.fork.base
    if effects.move:
        report.data["move"] = add_upstream_changes(report, effects.move, is_review=True)
        line = f"The base moves from {effects.before} to {base}. {describe_history(effects.move)}"
        those = "Outside the edited files, those" if effects.checked.counts.edited else "Those"
        proved = f" {those} changes are proved to be upstream's own, and are left out here."
        report.lines.append(line + proved if effects.checked.is_aligned else line)
    elif effects.before:
        report.lines.append(f"The base stays at {base}.")
    else:
        start = short(review.merge_base)
        report.lines.append(
            f"{start} has no fork that can be read, so all of the divergence shows as new."
        )
    return report


def _add_proof_of_the_move(report: Report, effects: Effects, carried: Carried) -> None:
    report.findings += carried.findings
    add_carried(report, carried, is_urgent=True)
    base, words = effects.checked.fork.base, describe_carried(carried)
    if not effects.checked.is_aligned:
        return
    if carried.findings:
        files = count(len({each.path for each in carried.findings}), "file")
        report.lines[:0] = [
            f"{report.headline}.",
            *([f"Proved: {words}."] if words else []),
        ]
        report.headline = f"Changes are undone or doubled in {files} on the way to {base}"
        report.status = Status.NO
    elif words:
        report.lines.insert(0, f"The fork {describe_counts(effects.checked.counts)}.")
        report.headline = f"Aligned with {base}, and {words}"


def _view_row(effect: ViewEffect) -> Row:
    kinds = {
        "no longer proved": effect.unproved,
        "newly proved": effect.proved,
        "held to other content": effect.changed,
    }
    kinds = {words: paths for words, paths in kinds.items() if paths}
    text = "; ".join(f"{count(len(paths), 'path')} {words}" for words, paths in kinds.items())
    notes = [f"{words}: {some_of(paths)}" for words, paths in kinds.items()]
    return Row("upstream's files", text, notes, effect.diff)


def _proof_input_rows(inputs: ProofInputs, places: Places) -> Iterator[Row]:
    for name, values in inputs.settings.items():
        old, new = (redact(value or "") for value in values)
        was = f"was `{old}`" if old else "is new"
        if "`" in f"{old}{new}":  # no quotation could hold it
            yield Row(name, "changes so", diff=f"-{old}\n+{new}")
        else:
            yield Row(name, f"{was}; now `{new}`" if new else f"{was}; now removed")
    if inputs.relocked:
        before, after = inputs.relocked
        moved = f"was commit {short(before.commit)}; now {short(after.commit)}"
        yield Row(places.lock, f"{after.name} {moved}, under the same tag")
    for path, change in inputs.workflows.items():
        diff = inputs.workflow_diffs.get(path, "")
        yield Row(path, f"runs the tool, and is {change.verb}", diff=diff)


def _add_edits(report: Report, effects: EditEffects | None) -> None:
    report.data["edits"] = None
    if effects is None:
        return
    is_sync = effects.is_sync
    sizes = [
        (len(side), LineCount.total(side.values())) for side in (effects.before, effects.after)
    ]
    was, now = (f"{lines} in {count(files, 'file')}" for files, lines in sizes)
    change = f"stay at {now}" if was == now else f"go from {was} to {now}"
    if effects.before or effects.after:
        report.lines.append(f"The edits to upstream's files {change}.")
    rows = [Row(x.path, _describe_edit(x, is_sync), diff=x.diff) for x in effects.files]
    if is_sync:
        title = "Files that differ from the automatic merge"
        report.sections += [Section(title, rows, None, has_whole_diffs=True)] if rows else []
        report.lines += (
            [] if rows else ["Each merged file is exactly as the automatic merge has it."]
        )
        rows = [Row(x.path, describe_resolved(x), x.choices) for x in effects.settled]
        report.add_section("Conflicts that the automatic merge settles", rows, MAX_ROWS)
    else:
        report.add_section("Edited files", rows, MAX_ROWS)
    totals = [{"files": files} | fields(lines, "added removed") for files, lines in sizes]
    report.data["edits"] = {
        "before": totals[0],
        "after": totals[1],
        "files": [
            fields(each, "path conflicted diff") | fields(each.own_change, "added removed")
            for each in effects.files
        ],
    }


def _describe_edit(file: EditedFile, is_sync: bool) -> str:
    if is_sync:
        if file.conflicted:
            return (
                "conflicted, and was resolved so"
                if file.diff
                else "conflicted, and is as git left it"
            )
        return f"{file.own_change}, which no conflict called for"
    now = f"now differs from upstream by {file.after}" if file.after else "no longer an edited file"
    return f"{file.own_change}; {now}" + (f", and did by {file.before}" if file.before else "")


def _add_entries(report: Report, changes: list[EntryChange]) -> None:
    rows, records = [], []
    for change in changes:
        entry, paths, verb, notes = change.entry, change.newly_covers, _entry_verb(change), []
        if paths and not entry.pattern.is_literal:
            notes.append(f"newly covers {count(len(paths), 'path')}: {some_of(paths)}")
        rows.append(Row(entry.label, f"{verb} ({entry.lifetime}): {entry.rationale}", notes))
        records.append(entry_json(entry) | {"change": verb, "newly_covers": paths})
    report.add_section("Ledger", rows, MAX_ROWS)
    report.data["entries"] = records


def _entry_verb(change: EntryChange) -> str:
    entry, earlier = change.entry, change.earlier
    if not earlier:
        return "removed" if change.is_removed else "added"
    is_now_permanent = not entry.until.is_temporary and any(
        old.until.is_temporary for old in earlier
    )
    if (old := earlier[0]).label != entry.label:
        verb = "widened and made permanent" if is_now_permanent else "widened"
        return f"{verb} from {', '.join(str(each.pattern) for each in earlier[:3])}"
    if old.until != entry.until:
        return f"{'made permanent' if is_now_permanent else 'changed'}, was {old.lifetime}"
    return "reworded" if old.rationale != entry.rationale else "covers more"


def _add_concerns(report: Report, effects: Effects, findings: list[Finding]) -> list[Concern]:
    standing, waived = effects.preflight
    waived_rows = [_row(x, f"waived: {waiver}") for waiver, found in waived.items() for x in found]
    waived_rows += [Row(waiver, "see the sync's commit") for waiver in waived if not waived[waiver]]
    _add(report, "Errors of the preflight", [_row(each, each.rule) for each in standing])
    _add(report, "Errors that were waived", waived_rows)
    report.in_sections = [*standing, *(each for found in waived.values() for each in found)]
    report.data["waived"] = list(waived)

    report.sections += run_sections(effects.runs, effects.run_diffs)
    report.data["changed_runs"] = list(effects.runs)

    is_blind = any(each.rule is Rule.BASE_UNREADABLE for each in findings)
    concerns = [
        (standing, Weight.ERRORS, f"The preflight found {count(len(standing), 'error')}"),
        (
            waived_rows,
            Weight.WAIVED,
            f"{count(len(waived_rows), 'error was', 'errors were')} waived",
        ),
        (effects.is_downgrade, Weight.BASE, "The base goes back to an older one"),
        (is_blind, Weight.BASE, "There is no readable fork to compare with"),
        (effects.runs, Weight.CI, "What the forge runs has changed"),
    ]
    return [Concern(weight, words) for holds, weight, words in concerns if holds]


def run_sections(changes: Changes, diffs: dict[str, str]) -> list[Section]:
    rows = [
        Row(path, "is new here" if change.old is None else change.verb, diff=diffs.get(path, ""))
        for path, change in changes.items()
    ]
    title = "Workflows and local actions that change"
    return [Section(title, rows, None, is_urgent=True, has_whole_diffs=True)] if rows else []


def _row(finding: Finding, cause: str) -> Row:
    notes = [finding.hint] if finding.hint else []
    return Row(place_of(finding), f"{finding.message} ({cause})", notes, finding.detail)


def _add(report: Report, title: str, rows: list[Row]) -> None:
    report.sections += [Section(title, rows, None, is_urgent=True)] if rows else []
