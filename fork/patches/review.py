"""How the series differs between two states of a fork, by what each patch does to the code.

Each patch is merged from its old place into its new one. Whatever the build then has beyond that
merge is the patch's doing, whether or not its file changed.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from fork.criteria.judge import Judge
from fork.findings import ForkError
from fork.git.diffs import labelled_diffs
from fork.git.trees import EditedTree, changes_between
from fork.lifetime import Assessment, Lifetime
from fork.output.json import describe_lifetime, describe_verdict, verdict_json
from fork.output.report import MAX_FILE_ROWS, MAX_ROWS, Concern, Report, Row, Section, Weight
from fork.patches.apply import Applier, Blocks
from fork.patches.check import series_of
from fork.patches.format.patch import Patch
from fork.patches.rebase import Rebase, states_along
from fork.paths import Changes
from fork.plan import PullRequest
from fork.tree import Fork
from fork.wording import count, some_of

# refreshed: its file changed, and not its effect. moved: the reverse. ambiguous: nothing shows that
# it still changes the same code.
Kind = Literal["added", "changed", "refreshed", "moved", "ambiguous", "dropped"]


_ASTRAY = ("moved", "ambiguous")
_PATCH_VERBS = {
    "refreshed": "refreshed, with the same effect",
    "moved": "is unchanged, but now lands on other code",
    "ambiguous": "may now land on other code, so see where it does",
}


class PatchChange(NamedTuple):
    patch: Patch
    verb: Kind
    assessment: Assessment
    effect: str  # the change in what it does, as a diff
    paths: list[str]  # of that
    earlier: Lifetime | None  # its lifetime, if that was another


class _Effect(NamedTuple):
    patch: Patch
    verb: Kind
    changes: Changes


def review_patches(request: PullRequest, report: Report) -> Concern | None:
    changes = _changes(request.before, request.after, request.judge)
    _add_patches(report, changes)
    astray = sum(each.verb in _ASTRAY for each in changes)
    words = f"{count(astray, 'patch', 'patches')} may land on other code"
    return Concern(Weight.CODE, words) if astray else None


def _changes(before: Fork | None, after: Fork, judge: Judge) -> list[PatchChange]:
    old, new = series_of(before) if before else None, series_of(after)
    criteria = (old.criteria if old else {}) | new.criteria
    earlier = {name: x for name, x in old.criteria.items() if x != criteria[name]} if old else {}
    effects = list(_effects(before, after, old.patches if old else [], new.patches))
    judge.prepare(criteria[each.patch.name] for each in effects)
    diffs = labelled_diffs(after.repo, *(each.changes for each in effects))
    return [
        PatchChange(
            patch,
            verb,
            judge.judge(criteria[patch.name]),
            diff,
            list(changes),
            earlier.get(patch.name),
        )
        for (patch, verb, changes), diff in zip(effects, diffs, strict=True)
    ]


def _effects(
    before: Fork | None, after: Fork, old: list[Patch], new: list[Patch]
) -> Iterator[_Effect]:
    is_same_view = before is not None and before.view.oid == after.view.oid
    if is_same_view and list(map(_reading, old)) == list(map(_reading, new)):
        return
    applier, states, rebase = Applier(after.repo), None, None
    with suppress(ForkError):  # the check says which patch does not apply
        states = states_along(applier, after.view, new)
    with suppress(ForkError):  # the request may be the one that mends the series
        rebase = Rebase(old, before.view, after.view) if before else None
    position = {patch.name: number for number, patch in enumerate(old)}
    common = set(map(_reading, old)) & set(map(_reading, new))
    disturbed = {path for x in (*old, *new) if _reading(x) not in common for path in x.paths}
    for step, patch in enumerate(new):
        number = position.pop(patch.name, None)
        is_same_file = number is not None and _reading(old[number]) == _reading(patch)
        verb: Kind = "added" if number is None else "changed"
        if states and rebase and number is not None:
            yield from _carried(rebase, number, patch, states[step], states[step + 1])
        elif states:
            whole = changes_between(states[step], states[step + 1], patch.paths)
            if not (is_same_file and is_same_view and disturbed.isdisjoint(patch.paths)):
                yield _Effect(patch, "ambiguous" if is_same_file else verb, whole)
        elif not is_same_file:
            yield _Effect(patch, verb, {})
    for number in position.values():
        undone = rebase.undoing(number, states[-1]) if rebase and states else {}
        yield _Effect(old[number], "dropped", undone)


def _carried(
    rebase: Rebase, number: int, patch: Patch, start: EditedTree, end: EditedTree
) -> Iterator[_Effect]:
    is_same_file = _reading(rebase.patches[number]) == _reading(patch)
    then = rebase.picks[number].base
    if is_same_file and then.at(patch.paths) == start.at(patch.paths):
        return
    edits, _, conflicts = rebase.loop.merge(rebase.picks[number], start)
    beyond = changes_between(start.plus(edits), end, sorted({*edits, *patch.paths}))
    whole = changes_between(start, end, patch.paths)
    if beyond and not is_same_file:
        yield _Effect(patch, "changed", beyond)
    elif beyond:
        yield _Effect(patch, "ambiguous" if conflicts else "moved", beyond)
    elif _has_new_look_alike(rebase.applier, patch, then, start):
        yield _Effect(patch, "ambiguous", whole)
    elif not is_same_file:
        yield _Effect(patch, "refreshed", {})


def _has_new_look_alike(applier: Applier, patch: Patch, then: EditedTree, now: EditedTree) -> bool:
    """Between two copies of the same code, even a merge can only guess."""
    for file in patch.files:
        was, has = (state.get(file.old) if file.old else None for state in (then, now))
        if was and has and was != has and was.is_file and has.is_file:
            texts = [Blocks(applier.read(item)) for item in (was, has)]
            for hunk in (each for each in file.hunks if each.before):
                earlier, later = (text.count(hunk.before) for text in texts)
                if later > max(earlier, 1):
                    return True
    return False


def _reading(patch: Patch) -> tuple[str, bytes, int, bytes]:
    """The same text may mean another change under another `take` or `rewrite`."""
    return patch.name, patch.content, patch.strip, patch.body


def _add_patches(report: Report, changes: list[PatchChange]) -> None:
    rows, records = [], []
    for patch, verb, assessment, effect, paths, earlier in changes:
        text = _PATCH_VERBS.get(verb, verb)
        notes = describe_verdict(assessment)
        notes += [f"its lifetime was: {describe_lifetime(earlier)}"] if earlier else []
        notes += ["compared with the automatic merge, which conflicts"] * ("\n-<<<<<<< " in effect)
        notes += [f"in {some_of(paths, MAX_FILE_ROWS)}"] if len(paths) > 1 else []
        rows.append(Row(patch.name, f"{text}: {patch.title}", notes, effect))
        records.append(
            {"name": patch.name, "change": verb, "effect": effect} | verdict_json(assessment)
        )
    astray = [row for row, x in zip(rows, changes, strict=True) if x.verb in _ASTRAY]
    others = [row for row in rows if row not in astray]
    sections = [
        Section("Patches that may have moved", astray, None, is_urgent=True, has_whole_diffs=True),
        Section("Patches, with the change in their effect", others, MAX_ROWS, has_whole_diffs=True),
    ]
    report.sections += [each for each in sections if each.rows]
    report.data["patches"] = records
