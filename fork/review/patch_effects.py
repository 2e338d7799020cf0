"""How the series differs between two states of a fork, by what each patch does to the code."""

from fork.core.fork import Fork
from fork.criteria.judge import Judge, describe_verdict
from fork.git.diffs import labelled_diffs
from fork.model.errors import ForkError
from fork.model.patch import Patch
from fork.model.paths import Changes
from fork.model.report import Report, Row
from fork.patches.applier import Applier
from fork.patches.applying import changes_between
from fork.patches.check import series_of
from fork.patches.rebase import Rebase, states_along


def patch_changes(before: Fork | None, after: Fork) -> Report:
    old_series, new_series = series_of(before) if before else None, series_of(after)
    was = {patch.name: patch for patch in old_series.patches} if old_series else {}
    now = {patch.name: patch for patch in new_series.patches}
    criteria = (old_series.criteria if old_series else {}) | new_series.criteria
    changed = [
        n
        for n in was | now
        if n not in was
        or n not in now
        or (was[n].content, was[n].strip) != (now[n].content, now[n].strip)
    ]
    judge = Judge(after.upstream, after.base)
    judge.prepare(criteria[name] for name in changed)
    effects = (
        _effects(before, after, list(was.values()), list(now.values()), changed) if changed else {}
    )
    rows, records = [], []
    for name in changed:
        verb = "added" if name not in was else "changed" if name in now else "dropped"
        effect, judgement = effects.get(name), judge.judge(criteria[name])
        if verb == "changed" and effect == {}:
            verb = "refreshed, with the same effect"
        notes = [describe_verdict(criteria[name], judgement)] if criteria[name] else []
        [diff] = labelled_diffs(after.repo, effect or {})
        rows.append(Row(name, f"{verb}: {(was | now)[name].title}", notes, diff))
        records.append(
            {"name": name, "change": verb.partition(",")[0], "effect": diff} | judgement._asdict()
        )
    report = Report(data={"patches": records})
    report.add_section("Patches, with the change in their effect", rows, limit=200)
    return report


def _effects(
    before: Fork | None, after: Fork, old: list[Patch], new: list[Patch], names: list[str]
) -> dict[str, Changes]:
    """From what the old form of each patch would do in its new place, to what the new form does."""
    applier = Applier(after.repo)
    try:
        states = states_along(applier, after.view, new)
        rebase = Rebase(old, before.view, after.view) if before else None
    except ForkError:  # the check says which patch does not apply
        return {}
    applier.flush()
    position = {patch.name: number for number, patch in enumerate(old)}
    effects = {}
    for patch, start, end in zip(new, states, states[1:], strict=False):
        if patch.name in names:
            # Where the old form conflicts, it gives no edits, and the whole new effect shows.
            edits = (
                rebase.carry(position[patch.name], start)[1]
                if rebase and patch.name in position
                else {}
            )
            effects[patch.name] = changes_between(start.plus(edits), end)
    if rebase:
        rebase.applier.flush()
    return effects
