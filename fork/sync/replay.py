"""`history: rebase`: replays the fork's commits on the new base, and writes them anew."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fork.config import NO_STACK
from fork.findings import BadInput, Finding, Rule
from fork.git.copying import copy_commits
from fork.git.diffs import labelled_diffs
from fork.git.log import commits
from fork.git.trees import EditedTree, changes_between
from fork.ledger.format import ADD, DEL, EDIT, Entry
from fork.lifetime import FOR_GOOD, FOR_ONE_RELEASE, Lifetime
from fork.merge import MergeLoop, Pick, Picked
from fork.output.report import Report, Row
from fork.patches import PatchRule
from fork.patches.format.criteria import criteria_in
from fork.patches.rebase import describe_conflict
from fork.patches.superseded import leftovers
from fork.paths import Change, Changes, Edits, sides
from fork.patterns import Pattern
from fork.plan import Listing, Plan, Replay, Replayed
from fork.rerere.replay import Stop, edits_for
from fork.sync.edits import follow_edits
from fork.sync.entries import absorb_adds, declare_resolved
from fork.sync.stack import Step, stack_of
from fork.trailers import DROPPED_COMMIT, Trailer
from fork.wording import printable, short, some_of


class _Fate(NamedTuple):
    step: Step
    outcome: str  # kept, resolved, dropped, conflicting or waiting
    reason: str = ""
    given_up: Changes | None = None  # for upstream's own form of it


def replay_stack(plan: Plan) -> None:
    old, new = plan.upgrade.old, plan.upgrade.new
    if not old.config.can_be_a_stack:
        raise BadInput(Rule.BAD_USAGE, NO_STACK, "Leave out --rebase.")
    steps, build = stack_of(old), old.build({})
    paths = {p for step in steps for p in step.changes if build.is_replayed(p, old.places)}
    moves = old.moved_copies(plan.upgrade.upstream_changes).items()
    paths |= {was for was, now in moves if any({was, now} <= x.changes.keys() for x in steps)}
    picks = [
        Pick(
            _name(x),
            x.before,
            {p: c for p, c in x.changes.items() if p in paths},
            "commit",
            x.commit.oid,
        )
        for x in steps
    ]
    criteria = [_criteria(plan, step) for step in steps]
    plan.judge.prepare(criteria)
    not_upstreams = set(
        commits(old.repo, old.commit or "HEAD", f"^{old.base.commit}", f"^{new.commit}")
    )
    unwanted = {}
    for step, until in zip(steps, criteria, strict=True):
        if step.commit.oid not in not_upstreams:
            unwanted[_name(step)] = "it is upstream's own commit, which the new tag has"
        elif until == FOR_ONE_RELEASE:
            unwanted[_name(step)] = f"it is marked {until}"

    loop = MergeLoop(picks, plan.upgrade.build.view)
    done = loop.run(plan.resolver, without=unwanted)
    fates = [_fate(plan, *each, unwanted) for each in zip(steps, done, criteria, strict=True)]
    fates = list(_with_dependents_waiting(loop, fates, done))
    plan.picks += picks
    kept = []
    for fate, picked in zip(fates, done, strict=True):
        is_settled = picked.stop and not picked.stop.conflict
        if picked.stop and (is_settled or fate.outcome == "conflicting"):
            plan.stops.append(picked.stop)
        if picked.stop and fate.outcome == "conflicting":
            plan.report([conflict_in_commit(picked.stop, fate.reason)])
        if fate.outcome == "dropped" and not is_settled:
            plan.trailers.append(Trailer(DROPPED_COMMIT, fate.step.commit.oid))
        if fate.outcome != "dropped" and not fate.step.is_sync:
            merged = changes_between(picked.onto, picked.onto.plus(picked.edits), picked.edits)
            others = {p: change for p, change in fate.step.changes.items() if p not in paths}
            kept.append(Replayed(fate.step.commit.oid, merged, others))
    end = done[-1].onto.plus(done[-1].edits).edits if done else {}
    plan.stack = Replay(kept, paths | end.keys())
    _take_result(plan, steps, paths, end)
    plan.show(_Fates([each for each in fates if not each.step.is_sync]))


def _name(step: Step) -> str:
    return f"{short(step.commit.oid)} {_subject(step)[:100]}".rstrip()


def _subject(step: Step) -> str:
    return step.commit.message.partition("\n")[0]


def _criteria(plan: Plan, step: Step) -> Lifetime:
    url = plan.upgrade.old.upstream.url.public
    try:
        return Lifetime() if step.is_sync else criteria_in(step.commit.message, url, _name(step), 1)
    except BadInput as error:  # unlike a patch's header, an old commit's message cannot be mended
        cause = error.findings[0]
        plan.report(
            [cause.rule.warning(f"{_name(step)} counts as having no criterion: {cause.message}")]
        )
        return Lifetime()


def _fate(
    plan: Plan, step: Step, picked: Picked, until: Lifetime, unwanted: dict[str, str]
) -> _Fate:
    """By the same proofs as a patch's."""
    pick, stop, places = picked.pick, picked.stop, plan.upgrade.config.places
    if picked.is_skipped:
        reason = unwanted.get(pick.name, "skipped")
        # Entries for edits and adds go with their files.
        left = sorted(step.changes.keys() - pick.changes.keys() - {places.ledger})
        if left and (until == FOR_ONE_RELEASE or pick.name not in unwanted):
            message = f"{pick.name} is dropped, but its change to {some_of(left)} stays"
            hint = "The ledger or a patch decides those. Remove that entry or patch yourself."
            plan.report([Rule.WORK_KEPT.warning(message, hint)])
        return _Fate(step, "dropped", reason)
    if picked.amended_by:
        reason = f"its change is in the new tag, as {picked.amended_by.name} amends it"
        return _Fate(step, "dropped", reason)
    assessment = plan.judge.judge(until)
    evidence = f"{until} is met: {assessment.evidence}"
    if stop and stop.conflict:
        reason = describe_conflict(stop)
        if assessment.is_due:
            fix = plan.judge.named_change(until)
            if not (doubt := leftovers(pick.base, pick.changes, picked.onto, fix).doubt):
                return _Fate(step, "dropped", evidence, pick.changes)
            reason += f"; {evidence}; but {doubt}"
        return _Fate(step, "conflicting", reason)
    # Its lines in the ledger go with it, but any other file of its own keeps it.
    build = plan.upgrade.old.build({}) if not picked.edits else None
    code = [path for path in step.changes if not places.is_declaration(path)]
    if build and code and all(build.is_replayed(path, places) for path in code):
        return _Fate(
            step, "dropped", "resolved to nothing" if stop else "its change is in the new tag"
        )
    if assessment.is_due:
        message = f"{pick.name} was kept, since it still changes the new tag; yet {evidence}"
        hint = "If upstream fixed it in another way or place, drop it with `git rebase -i`."
        plan.report([PatchRule.WITNESSES_DISAGREE.warning(message, hint)])
    return _Fate(step, "resolved" if stop else "kept")


def _with_dependents_waiting(
    loop: MergeLoop, fates: list[_Fate], done: list[Picked]
) -> Iterator[_Fate]:
    """A commit that conflicts is left out, so those that build on it only seem to conflict."""
    left_out: Edits = {}
    for fate, picked in zip(fates, done, strict=True):
        if fate.outcome == "conflicting":
            merge = loop.merge(picked.pick, picked.onto.plus(left_out))
            if not merge.conflicts and not left_out.keys().isdisjoint(picked.pick.changes):
                fate = _Fate(fate.step, "waiting", "it builds on a commit that conflicts")
            left_out |= merge.edits | picked.pick.result.at(merge.conflicting_paths)
        yield fate


def conflict_in_commit(stop: Stop, reason: str) -> Finding:
    hint = "A sync stops once for each commit that conflicts."
    detail = "\n".join(notice.message for notice in stop.merge.conflicts)
    return Rule.COMMIT_CONFLICT.error(f"{stop.met.name}: {reason}", hint, detail=detail)


def _take_result(plan: Plan, steps: Sequence[Step], paths: set[str], end: Edits) -> None:
    """The fork's files become those at the end of the stack, and the ledger follows."""
    build = plan.upgrade.build
    # The replay has merged a file that both sides added, so the fork's is an edit of upstream's.
    shared = {p: x for p, x in build.shipped.items() if p in paths and build.kind_of(p) == ADD}
    plan.upgrade = plan.upgrade.with_files({**shared})
    absorb_adds(plan)
    plan.upgrade = plan.upgrade.with_files(dict.fromkeys(paths) | end)
    if plan.conflict:
        return
    follow_edits(plan, {p for p in {*plan.upgrade.old.edited, *end} if build.view.get(p)})
    subjects = {path: _subject(step) for step in steps for path in step.changes}
    for path in (path for path, item in end.items() if not plan.upgrade.build.permits(path, item)):
        why = printable(subjects.get(path, "")).strip() or "changed while resolving"
        plan.origins[path] = Entry(EDIT, Pattern(path), FOR_GOOD, why)
    declare_resolved(plan, {path: end[path] for path in plan.origins})


class _Fates(NamedTuple):
    fates: list[_Fate]

    def show(self, report: Report, plan: Plan) -> None:
        diffs = labelled_diffs(plan.upgrade.old.repo, *(each.given_up or {} for each in self.fates))
        rows, records = [], []
        for (step, outcome, reason, _), diff in zip(self.fates, diffs, strict=True):
            notes = [reason] if reason else []
            if outcome != "kept":
                rows.append(
                    Row(short(step.commit.oid), f"{outcome}: {_subject(step)}", notes, diff)
                )
            record = {"commit": step.commit.oid, "subject": _subject(step), "outcome": outcome}
            records.append(record | {"reason": reason})
        tally = ", ".join(f"{n:,} {x}" for x, n in Counter(x.outcome for x in self.fates).items())
        report.lines.append(f"The fork's commits: {tally or 'none'}.")
        title, forecast = "Commits that changed or went", "Commits that would change or go"
        Listing(title, rows, {"commits": records}, forecast, None).show(report, plan)


def write_stack(plan: Plan, stack: Replay) -> str:
    """Returns the commit for the sync's own to go on. That has whatever these leave out."""
    state, copies = EditedTree(plan.upgrade.build.view, {}), []
    last = {path: each.commit for each in stack.commits for path in each.others}
    for each in stack.commits:
        changes = each.merged | dict(_untouched_by_upstream(plan, each.others))
        # An earlier sync's change to the same file stays out of it, unless the two conflict.
        edits = edits_for(changes, state) or sides(changes)[1]
        edits |= _decided_by_the_sync(plan, each, changes, last)
        copies.append((each.commit, {p: item for p, item in edits.items() if item != state.get(p)}))
        state = state.plus(edits)
    return copy_commits(plan.upgrade.old.repo, copies, plan.upgrade.new.commit)


def _untouched_by_upstream(plan: Plan, changes: Changes) -> Iterator[tuple[str, Change]]:
    return (pair for pair in changes.items() if pair[0] not in plan.upgrade.upstream_changes)


def _decided_by_the_sync(
    plan: Plan, commit: Replayed, done: Changes, last: dict[str, str]
) -> Edits:
    """A deleted, owned or patched file gets its new form in the last commit that touches it."""
    assert plan.result
    build, tree = plan.upgrade.build, plan.result.tree
    paths = [p for p in commit.others if p not in done and last[p] == commit.commit]
    rulings = (
        plan.upgrade.old.ledger.ruling(p, shipped=True)
        for p, x in commit.others.items()
        if not x.new
    )
    # So the commit that removes a folder also removes what upstream has added there since.
    if patterns := {entry.pattern for entry in rulings if entry and entry.kind == DEL}:
        paths += [
            p for p in plan.upgrade.arrivals if (x := build.ruling(p)) and x.pattern in patterns
        ]
    return {path: tree.get(path) for path in paths}
