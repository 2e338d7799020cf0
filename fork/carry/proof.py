"""Proves a move of the base from four trees: the old base and build, and the new ones.

It knows nothing of how the new build was made, but for the trailers that record decisions.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from fork.capabilities import hooks
from fork.carry.trees import File, Move, judge_move
from fork.carry.verdicts import Dropped, Explanation, Fate, Fault, Verdict, worded
from fork.equation import Build
from fork.findings import Finding, Rule
from fork.git.diffs import line_edits
from fork.git.log import files_of_commits
from fork.git.trees import MAX_CHANGES, EditedTree
from fork.ledger.format import OWN
from fork.manifests import is_checksum_file, is_lock_file
from fork.paths import Change, Edits, decode, is_commit_id, parents
from fork.plan import Upgrade
from fork.trailers import DROPPED_COMMIT, OWN_DECISION, Trailer
from fork.waivers import PATCH_REPEATS_UPSTREAM, REGENERATE_UNDOES_EDIT
from fork.wording import count, printable

_RULES = {
    "fork": (Rule.EDIT_LOST, "the fork's change is undone"),
    "upstream": (Rule.UPSTREAM_REVERTED, "upstream's change is undone"),
    "twice": (Rule.EDIT_REPEATS_UPSTREAM, "both sides added the same lines"),
}


class Carried(NamedTuple):
    fates: Counter[Fate]  # of the fork's changes
    findings: list[Finding]
    dropped: list[tuple[str, Dropped]]  # by path


def prove_carry(
    upgrade: Upgrade,
    old_patched: Edits,
    trailers: Sequence[Trailer],
    *,
    has_regenerated: bool = True,
) -> Carried:
    """`old_patched` is what the old series does to the old base."""
    old, new, config = upgrade.old.build(old_patched), upgrade.build, upgrade.config
    decisions = {
        printable(path): way
        for key, value in trailers
        if key == OWN_DECISION
        for way, _, path in [value.partition(" ")]
    }

    def is_covered(path: str) -> bool:
        if config.is_regenerated(path):
            return has_regenerated
        if old.kind_of(path) != OWN or decisions.get(printable(path)) == "merge":
            return True
        # The fork replaces such a file whole, so it need not follow upstream's.
        return printable(path) not in decisions and old.owned.get(path) != new.owned.get(path)

    before, after = (_in_upstreams_files(build, old, new) for build in (old, new))
    paths = {p for p in {*before, *after} if is_covered(p) and not is_checksum_file(p)}
    if not paths:
        return Carried(Counter(), [], [])
    changes = {p: Change(old.view.get(p), before[p]) for p in sorted(paths & before.keys())}
    beside = {
        path: Change(old.laid_over.get(path), item)
        for path, item in new.laid_over.items()
        if path not in paths and item != old.laid_over.get(path, new.view.get(path))
        if not (config.places.is_declaration(path) or config.is_regenerated(path))
    }
    move = Move(
        old.view,
        changes,
        new.view,
        EditedTree(new.view, new.edits()),
        paths & after.keys(),
        beside,
        _explanations(upgrade, trailers),
        {path for path in paths if config.is_regenerated(path) and new.kind_of(path) == OWN},
    )
    return _gathered(upgrade, judge_move(move))


def undone_by_commands(
    upgrade: Upgrade, merged: Build, paths: Collection[str], trailers: Sequence[Trailer]
) -> list[Finding]:
    """A `regenerate` command is no resolver, so it may not undo what one chose in a conflict."""
    view, result = merged.view, EditedTree(merged.view, upgrade.build.edits())
    chosen = EditedTree(view, merged.edits()).at(paths)
    changes = {p: Change(view.get(p), item) for p, item in chosen.items() if item != view.get(p)}
    move = Move(view, changes, view, result, (), {}, _explanations(upgrade, trailers))
    return _gathered(upgrade, judge_move(move)).findings


def _in_upstreams_files(build: Build, old: Build, new: Build) -> Edits:
    """How it differs from its base: by the series, and in the files that either base has."""
    owned = {p: x for p, x in build.laid_over.items() if old.view.get(p) or new.view.get(p)}
    return {p: x for p, x in {**build.patched, **owned}.items() if x != build.view.get(p)}


def _explanations(upgrade: Upgrade, trailers: Sequence[Trailer]) -> dict[str, Explanation]:
    found: dict[str, Explanation] = {}
    explainers = [_explain_dropped_commits, *hooks("explain", upgrade.old.uses)]
    for each in (each for explain in explainers for each in explain(upgrade, trailers)):
        found[each.path] = found[each.path].plus(each) if each.path in found else each
    return found


def _explain_dropped_commits(
    upgrade: Upgrade, trailers: Sequence[Trailer]
) -> Iterator[Explanation]:
    repo, edited = upgrade.old.repo, upgrade.old.edited
    named = (
        repo.find_commit(x) for key, x in trailers if key == DROPPED_COMMIT and is_commit_id(x)
    )
    dropped = set(filter(None, named))
    found = files_of_commits(repo, dropped, MAX_CHANGES).values() if dropped else ()
    changes = [
        (path, Change(*(item if item and item.is_file else None for item in change)))
        for each in found
        for path, change in each.items()
        if path in edited or (path in upgrade.old.owned and upgrade.build.view.get(path))
    ]
    for (path, change), edits in zip(
        changes, line_edits(repo, [x for _, x in changes]), strict=True
    ):
        was, now = (repo.objects.read(x.oid).split(b"\n") if x else [] for x in change)
        added = worded(now[number] for each in edits for number in each.new)
        removed = worded(was[number] for each in edits for number in each.old)
        yield Explanation(path, added, removed, covers_entry=True)


def _gathered(upgrade: Upgrade, verdicts: Mapping[File, Verdict]) -> Carried:
    carried = Carried(Counter(), [], [])
    for file, verdict in verdicts.items():
        is_regenerated = upgrade.config.is_regenerated(file.path)
        if is_regenerated:
            verdict.fates[Fate.ADAPTED] += verdict.fates.pop(Fate.RESOLVED, 0)
        else:
            carried.dropped.extend((file.path, each) for each in verdict.dropped)
        carried.fates.update(+verdict.fates)
        entry = upgrade.build.ruling(file.path)
        # Upstream's changes to these follow from its manifests, and the fork has its own.
        is_derived = is_regenerated and (
            is_lock_file(file.path)
            or not file.upstream
            or bool(entry and entry.kind == OWN and not entry.pattern.is_literal)
        )
        for kind in ["fork"] if is_derived else _RULES:
            if faults := [each for each in verdict.faults if each.kind == kind]:
                carried.findings.append(_finding(upgrade, file, faults))
    return carried


def _finding(upgrade: Upgrade, file: File, faults: list[Fault]) -> Finding:
    first, path, alias = faults[0], file.path, ""
    rule, words = _RULES[first.kind]
    more = f", and {count(len(faults) - 1, 'more place')}" if len(faults) > 1 else ""
    hint = "Put that change back."
    if rule is Rule.EDIT_REPEATS_UPSTREAM:
        hint = "If it is the same change, remove the fork's copy."
        if file.former in upgrade.old.patched_paths:
            alias = PATCH_REPEATS_UPSTREAM
            hint = (
                "If it is the same change, remove the patch's copy, or drop the patch with --skip."
            )
    elif upgrade.config.is_regenerated(path):
        alias = REGENERATE_UNDOES_EDIT if rule is Rule.EDIT_LOST else ""
        hint = "Have its `regenerate` command make that change, or leave it alone."
        if upgrade.build.kind_of(path) == OWN and rule is Rule.EDIT_LOST:
            hint = "Have its `regenerate` command make that change, or declare the file `edit`."
    detail = "\n".join(line for each in faults for line in _shown(each))
    finding = rule.error(f"{words}: {first.words}{more}", hint, path, first.line, detail)
    folders = [f"{folder}/" for folder in parents(path)]
    return finding.named(*dict.fromkeys([path, file.former, *folders]))._replace(alias=alias)


def _shown(fault: Fault) -> Iterator[str]:
    def signed(sign: str, lines: Iterable[bytes]) -> list[str]:
        return [sign + decode(line).rstrip("\r\n") for line in lines]

    if fault.gone or fault.present:
        yield f"@@ line {fault.line}" if fault.line else "@@"
        yield from signed("-", fault.gone) + signed("+", fault.present)
