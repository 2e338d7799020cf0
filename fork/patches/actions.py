"""`fork patches list`, `add` and `drop`."""

from collections.abc import Sequence
from pathlib import Path

from fork.core.conflicts import Resolutions
from fork.core.draft import Prober
from fork.core.fork import Fork
from fork.criteria.judge import Judge, verdict_label
from fork.git.log import authors_of_commits
from fork.git.merging import merge_trees
from fork.git.trees import EditedTree, Tree
from fork.history.locating import fetch_commit
from fork.model.criteria import Judgement, has_probe, spell
from fork.model.errors import BadInput, CannotTell, Refused
from fork.model.findings import Rule, Status, status_of
from fork.model.lock import Base
from fork.model.patch import MAX_BYTES, Patch, as_header, as_mail, without_until
from fork.model.patterns import Pattern, matches_any
from fork.model.report import Report, Row
from fork.model.wording import count, excerpt, short
from fork.patches.applying import DoesNotApply, changes_between, try_patch
from fork.patches.fuzz import apply_with_fuzz
from fork.patches.rebase import Rebase
from fork.patches.series import read_what_parses
from fork.patches.stack import Stack, typed_name, until_line


def list_patches(fork: Fork, at: Base) -> Report:
    series, problems = read_what_parses(fork.tree, fork.upstream.url)
    judge = Judge(fork.upstream, at)
    judge.prepare(series.criteria.values())
    rows, records = [], []
    for patch in series.patches:
        criteria = series.criteria[patch.name]
        judgement = judge.judge(criteria)
        verdict = (
            f"until {spell(criteria)}: {verdict_label(criteria, judgement)}"
            if criteria
            else "no exit criterion"
        )
        notes = [patch.title] if patch.title != patch.name else []
        notes += [judgement.evidence] if criteria else []
        rows.append(Row(patch.name, f"{count(len(patch.paths), 'file')}, {verdict}", notes))
        records.append(
            {
                "name": patch.name,
                "title": patch.title,
                "paths": patch.paths,
                "until": list(map(str, criteria)),
            }
            | judgement._asdict()
        )
    report = Report(f"{count(len(rows), 'patch', 'patches')}, judged at {at}")
    report.headline += "; the rest of the series cannot be read" if problems else ""
    report.findings = problems + series.findings
    report.status = Status.BAD_INPUT if problems else status_of(series.findings)
    report.add_section("Series", rows, limit=None)
    report.data |= {"at": at.as_json(), "patches": records}
    return report


def add_file(fork: Fork, file: Path, name: str | None, until: str | None) -> Report:
    stack = Stack(fork)
    name = _unused(stack, typed_name(name or file.name))
    if file.stat().st_size > MAX_BYTES:
        message = f"is larger than the limit of {MAX_BYTES >> 10:,} KiB"
        raise BadInput(Rule.OVER_LIMIT, message, "Split it.", str(file))
    try:
        patch = Patch(name, file.read_bytes())
        patch.criteria(fork.upstream.url)
    except BadInput as error:
        raise BadInput.of(each._replace(path=str(file)) for each in error.findings) from None
    patch = patch.with_until(until_line(until))
    try:
        top, landings = apply_with_fuzz(stack.states[-1], patch)
    except DoesNotApply as failure:
        message = f"does not apply to {fork.base.tag} with the series"
        hint = "Open the series with `fork patches edit`, apply it there by hand, and commit."
        raise Refused(
            Rule.PATCH_DOES_NOT_APPLY, message, hint, str(file), detail=str(failure)
        ) from None
    if try_patch(stack.states[-1], patch) is None:
        if top == stack.states[-1]:
            raise Refused(
                Rule.PATCH_EMPTY, "changes nothing", "There is nothing to add.", str(file)
            )
        patch = patch.with_body(stack.applier.bodies([changes_between(stack.states[-1], top)])[0])
    report = stack.save(f"Added {patch.name}", [*stack.patches, patch], stack.following(top.edits))
    rows = [Row(f"{x.path}:{x.line}", f"hunk {x.hunk}, with fuzz {x.fuzz}") for x in landings]
    report.add_section("Placed with fuzz, and stored exact; look at each", rows, limit=None)
    report.data["fuzzed"] = [landing._asdict() for landing in landings]
    return report


def add_commit(fork: Fork, revision: str, name: str | None, until: str | None) -> Report:
    stack, repo = Stack(fork), fork.repo
    oid = repo.find_commit(revision) or fetch_commit(fork.upstream, revision)
    if oid is None:
        hint = "Give the path of a patch file, or the id of a commit that upstream has."
        raise BadInput(
            Rule.UNKNOWN_REVISION, f"{excerpt(revision)} is neither a file nor a commit", hint
        )
    commit = repo.commit(oid)
    if not commit.parents or not repo.find_commit(commit.parents[0]):
        message = f"the parent of {short(oid)} is not here, so its change is unknown"
        raise CannotTell(Rule.MISSING_OBJECT, message, "Fetch more history, and run this again.")
    base, theirs = (EditedTree(Tree.of(repo, each), {}) for each in (commit.parents[0], oid))
    merged = merge_trees(base, stack.states[-1], theirs)
    if merged.conflicts:
        message = f"{short(oid)} conflicts in {', '.join(merged.conflicting_paths)}"
        hint = (
            f"Run `fork patches edit`, and there `git cherry-pick -x {short(oid)}`; then `fork "
            "patches export`."
        )
        raise Refused(Rule.PATCH_CONFLICT, message, hint)
    edits = merged.edits
    skipped = [path for path in edits if fork.ledger.deletes(path)]
    after = stack.states[-1].plus(
        {path: item for path, item in edits.items() if path not in skipped}
    )
    if after == stack.states[-1]:
        message = f"{fork.base.tag} with the series already has the change of {short(oid)}"
        raise Refused(Rule.PATCH_EMPTY, message, "There is nothing to add.")
    title = commit.message.partition("\n")[0]
    description = without_until(commit.message)
    header = as_mail(description, list(authors_of_commits(repo, [oid]).values()))
    header += as_header(until_line(until or f"commit:{oid}"))
    patch = stack.new_patch(
        _unused(stack, typed_name(name or stack.free_name(title))), header, stack.states[-1], after
    )
    report = stack.save(
        f"Backported {short(oid)} as {patch.name}",
        [*stack.patches, patch],
        stack.following(after.edits),
    )
    report.add_section("Left out, since the ledger deletes them", [Row(path) for path in skipped])
    return report


def drop(fork: Fork, name: str, prober: Prober | None) -> Report:
    stack = Stack(fork)
    patch, tag = stack.series.require(name), fork.view
    rebased = Rebase(stack.patches, tag, tag).run({patch.name: ""}, {}, Resolutions())
    for outcome in rebased.outcomes:
        if outcome.conflict:
            message = f"builds on {patch.name}: without it, this {outcome.reason}"
            hint = "Drop this patch first, or rework the series with `fork patches edit`."
            raise Refused(Rule.PATCH_CONFLICT, message, hint, outcome.patch.path)
    criteria, evidence = stack.series.criteria[patch.name], []
    if prober and has_probe(criteria):

        def probe(probe_name: str) -> Judgement:
            return prober(probe_name, fork.source_tree(rebased.patched), fork.base)

        judgement = Judge(fork.upstream, fork.base).judge(criteria, probe)
        if judgement.verdict != "met":
            error = Refused if judgement.verdict == "unmet" else CannotTell
            message = f"was kept: {judgement.evidence}"
            raise error(
                Rule.CRITERION_NOT_MET,
                message,
                "Without --probes it is dropped unasked.",
                patch.path,
            )
        evidence.append(judgement.evidence)
    report = stack.save(f"Dropped {patch.name}", rebased.patches, stack.following(rebased.patched))
    report.lines += evidence
    return report


def drop_paths(fork: Fork, name: str, patterns: Sequence[Pattern]) -> Report:
    stack = Stack(fork)
    patch = stack.series.require(name)
    paths = [path for path in patch.paths if matches_any(patterns, path)]
    if not paths:
        hint = "`fork patches --format json` lists each patch's paths."
        raise BadInput(Rule.BAD_USAGE, "touches none of those paths", hint, patch.path)
    number = stack.patches.index(patch)
    undone = changes_between(stack.states[number + 1], stack.states[number])
    undoing = {path: change for path, change in undone.items() if path in paths}
    top = stack.with_change(stack.states[-1], undoing)
    headline = f"Took {count(len(paths), 'file')} out of {patch.name}"
    return stack.save(headline, stack.amended(patch, undoing), stack.following(top.edits))


def _unused(stack: Stack, name: str) -> str:
    if any(patch.name == name for patch in stack.patches):
        raise Refused(Rule.BAD_USAGE, f"the series already has {name}", "Pick another with --name.")
    return name
