from fork.model.criteria import Assessment
from fork.model.findings import Finding, Status, status_of
from fork.model.lock import Base
from fork.model.wording import count, shell_word, short
from fork.output.report import Report, Row
from fork.patches.backport import Backport
from fork.patches.edit import Editing
from fork.patches.fuzz import FuzzedHunk
from fork.patches.listing import ListedSeries
from fork.patches.writing import SeriesEdit
from fork.present.schema import base_json, describe_assessment, fields, verdict_json


def present_series(at: Base, series: ListedSeries) -> Report:
    rows, records = [], []
    for patch, assessment in series.patches.items():
        notes = [patch.title] if patch.title != patch.name else []
        notes += [assessment.evidence] if assessment.until.is_temporary else []
        text = f"{count(len(patch.paths), 'file')}, {describe_assessment(assessment)}"
        rows.append(Row(patch.name, text, notes))
        until = {"until": list(map(str, assessment.until))}
        records.append(fields(patch, "name title paths") | until | verdict_json(assessment))
    report = Report(f"{count(len(rows), 'patch', 'patches')}, judged at {at}")
    report.headline += "; the rest of the series cannot be read" if series.problems else ""
    report.findings = series.problems + series.findings
    report.status = Status.BAD_INPUT if series.problems else status_of(series.findings)
    report.add_section("Series", rows, limit=None)
    report.add_section("Left alone, since they are to other code", list(map(Row, series.others)))
    report.data = {"at": base_json(at), "patches": records}
    return report


def present_added_file(edit: SeriesEdit, fuzzed: list[FuzzedHunk]) -> Report:
    report = _saved(f"Added {edit.name}", edit)
    rows = [Row(f"{x.path}:{x.line}", f"hunk {x.hunk}, with fuzz {x.fuzz}") for x in fuzzed]
    report.add_section("Placed with fuzz, and stored exact; look at each", rows, limit=None)
    report.data["fuzzed"] = [fields(each, "path line hunk fuzz") for each in fuzzed]
    return report


def present_backport(backport: Backport) -> Report:
    commit, name = short(backport.commit), backport.edit.name
    headline = f"Backported {commit} as {name}"
    report = _saved(headline if name else f"Backported {commit}; it needs no patch", backport.edit)
    report.add_section("Left out, since the ledger deletes them", list(map(Row, backport.left_out)))
    return report


def present_capture(edit: SeriesEdit, paths: list[str], *, is_applied: bool) -> Report:
    verb = "Recorded" if is_applied else "Moved"
    report = _saved(f"{verb} the edits to {count(len(paths), 'file')} in {edit.name}", edit)
    report.data["paths"] = paths
    return report


def present_refresh(edit: SeriesEdit) -> Report:
    if not edit.is_staged:
        return _saved("The series explains the tree already", edit)
    return _saved("Rewrote the series so that it explains the tree", edit)


def present_drop(edit: SeriesEdit, assessment: Assessment | None) -> Report:
    report = _saved(f"Dropped {edit.name}", edit)
    report.lines += [assessment.evidence] if assessment else []
    return report


def present_dropped_paths(edit: SeriesEdit, paths: list[str]) -> Report:
    return _saved(f"Took {count(len(paths), 'file')} out of {edit.name}", edit)


def present_editing(base: Base, start: str, editing: Editing, patches: int | None) -> Report:
    headline, folder = "The series is already open for editing", editing.worktree
    if patches is not None:
        headline = f"Opened {count(patches, 'patch', 'patches')} as commits on {base}"
    report = Report(headline, lines=[f"Worktree: {folder}"], data={"worktree": folder})
    report.next_steps = [
        f"`cd {shell_word(folder)}`, and commit, amend or `git rebase -i {start[:12]}`",
        "`fork patches export` writes the commits back; `fork patches edit --abort` gives up",
    ]
    return report


def present_closed_editing(findings: list[Finding]) -> Report:
    return Report("Closed the editing worktree; the series is as it was", findings=findings)


def present_written_back(edit: SeriesEdit, patches: int) -> Report:
    headline = f"Wrote {count(patches, 'patch', 'patches')} back"
    return _saved(headline if edit.is_staged else f"{headline}: nothing changed", edit)


def _saved(headline: str, edit: SeriesEdit) -> Report:
    return add_series_edit(Report(headline), edit)


def add_series_edit(report: Report, edit: SeriesEdit) -> Report:
    report.findings += edit.findings
    fates = {
        name: change.verb if change.new else "removed" for name, change in edit.patches.items()
    }
    report.add_section("Patches", [Row(name, fate) for name, fate in fates.items()])
    report.add_section("Files updated in the work tree", list(map(Row, edit.files)))
    report.data["patches"] = [{"name": name, "outcome": fate} for name, fate in fates.items()]
    report.next_steps += (
        ["it is staged: `fork check --staged`, then commit"] if edit.is_staged else []
    )
    return report
