"""Merges the fork's edits, and the `own` files that it was told to merge, all at one stop."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from fork.equation import Build
from fork.findings import BadInput, Finding, Rule
from fork.git.diffs import renames, unified_diffs
from fork.git.merging import Merge
from fork.git.trees import EditedTree
from fork.ledger.edit import typed_pattern
from fork.ledger.format import EDIT, OWN, Entry
from fork.merge import MergeLoop, Pick
from fork.output.report import Report, Row
from fork.paths import Change, Changes, sides
from fork.patterns import Pattern
from fork.plan import Decision, Listing, Plan, Upgrade
from fork.rerere.conflicts import EDITS
from fork.rerere.replay import Stop
from fork.rerere.resolver import Resolver
from fork.sync.entries import follow_renames
from fork.trailers import OWN_DECISION, Trailer
from fork.tree import Fork
from fork.wording import shell_path

ALL = "all"
MAX_DIFFS = 50
_DECISIONS = {"ours": "kept the fork's", "theirs": "took upstream's", "merge": "merged three-way"}


class MergedFiles(NamedTuple):
    merge: Merge  # a file that still conflicts holds markers
    paths: set[str]  # where the edits stood, or landed
    stop: Stop | None


def edits_of(fork: Fork) -> Pick:
    edited = {path: Change(fork.shipped[path], item) for path, item in fork.edited.items()}
    return Pick(EDITS, EditedTree(fork.view, {}), edited, "edits")


def merge_edits(
    old: Fork, edits: Pick, resolver: Resolver, own_paths: Sequence[str]
) -> MergedFiles:
    build, edited = resolver.build, edits.changes
    own = {path: Change(old.view.get(path), build.owned.get(path)) for path in own_paths}
    pick = edits._replace(base=edits.base.plus(sides(own)[0]), own_files=own)
    [picked] = MergeLoop([pick], build.view).run(resolver)
    stop = picked.stop
    landed = {*stop.met.merge.edits, *stop.met.paths} if stop else set(picked.edits)
    merge = stop.merge if stop else Merge(picked.edits)
    return MergedFiles(merge, edited.keys() | (landed - own.keys()), stop)


def merge_forks_files(plan: Plan) -> None:
    own_paths = _decide_own_files(plan)
    old, view = plan.upgrade.old, plan.upgrade.build.view
    edits = plan.moved.edits if plan.moved else edits_of(old)
    if plan.stack:  # its commits have made the edits
        edits = edits._replace(changes={})
    merge, paths, stop = merge_edits(old, edits, plan.resolver, own_paths)
    result, conflicted = EditedTree(view, merge.edits), set(stop.met.paths if stop else ())
    edited = {path: item for path, item in result.at(paths).items() if item != view.get(path)}
    if not plan.stack:
        plan.upgrade = plan.upgrade.with_files(dict.fromkeys(old.edited) | edited)
        follow_edits(plan, paths, conflicted)
    plan.upgrade = plan.upgrade.with_files(result.at(own_paths))
    former = {new: was for was, new in plan.renamed.items()}
    plan.origins = {p: _entry_for(old, former.get(p, p)) for p in conflicted & edited.keys()}
    if stop:
        plan.stops.append(stop)
        plan.report(conflicts_in_files(plan.upgrade.build, stop))

    clean = [
        p for p in sorted(edited.keys() - conflicted) if view.get(p) not in (None, old.view.get(p))
    ]
    plan.show(_CleanMerges(clean, former))


def follow_edits(plan: Plan, paths: set[str], conflicted: Collection[str] = ()) -> None:
    """The ledger follows the edited files, which now stand at some of these paths."""
    plan.renamed = _new_names(plan.upgrade, paths)
    follow_renames(plan, plan.renamed)
    owned = plan.upgrade.build.owned
    plan.report(_displaced(plan.upgrade, {p for p in paths if p in owned or p in conflicted}))


class _CleanMerges(NamedTuple):
    paths: list[str]  # edited files that upstream changed too, by their new names
    former_names: dict[str, str]

    def show(self, report: Report, plan: Plan) -> None:
        paths, former = self
        rows = [Row(path, f"was {former[path]}" if path in former else "") for path in paths]
        left = [each.conflict for each in plan.stops if each.conflict and each.met.kind != "patch"]
        json = {
            "merged": paths,
            "renamed": [{"from": was, "to": new} for new, was in former.items()],
            "conflicts": [path for conflict in left for path in conflict.paths],
        }
        title = "Edited files that upstream changed too, merged cleanly"
        forecast = "Edited files that would merge cleanly"
        Listing(title, rows, {"edits": json}, forecast, limit=10).show(report, plan)


def conflicts_in_files(build: Build, stop: Stop) -> Iterator[Finding]:
    notices = defaultdict[str, list[str]](list)
    for each in stop.merge.conflicts:
        for path in set(each.paths) if each.kind != "CONFLICT (contents)" else ():
            notices[path].append(each.message)
    for path in stop.conflict.paths if stop.conflict else ():
        detail = "\n".join(notices[path])
        if build.kind_of(path) == OWN:
            message = "does not merge cleanly with upstream's change"
            hint = "Resolve it, or sync again with --ours or --theirs."
            yield Rule.OWN_CONFLICT.error(message, hint, path, detail=detail)
        else:
            hint = "Edit the file where the sync stops, and keep what both sides meant."
            message = "the fork's edits do not merge with upstream's"
            yield Rule.EDIT_CONFLICT.error(message, hint, path, detail=detail)


def _new_names(upgrade: Upgrade, paths: set[str]) -> dict[str, str]:
    """The merge has decided where each edit lands. This only says which came from where."""
    old, view = upgrade.old, upgrade.build.view
    arrived = view.items_at(sorted(paths - old.edited.keys()))
    gone = {path: old.shipped[path] for path in old.edited if view.get(path) is None}
    paired = renames(old.repo, gone, arrived)
    unpaired = sorted(gone.keys() - paired.keys()), sorted(arrived.keys() - set(paired.values()))
    return paired | dict(zip(*unpaired, strict=False))


def _entry_for(old: Fork, path: str) -> Entry:
    """Where a file meets a folder, git sets it aside as NAME~fork."""
    nearest = next((p for p in (path, path.rpartition("~")[0]) if p in old.edited), min(old.edited))
    entry = old.ledger.ruling(nearest, shipped=True)
    assert entry, "an edited file has an entry"
    return entry


def _displaced(upgrade: Upgrade, paths: set[str]) -> Iterator[Finding]:
    build = upgrade.build
    for path in sorted(paths):
        if path in build.shipped and (entry := build.ruling(path)) and entry.kind != EDIT:
            message = f"would get the fork's edits, but '{entry.label}' decides this path"
            way = f"Add the line `edit {Pattern(path)} permanent WHY`"
            way = "Remove that entry" if entry.pattern.is_literal else way
            hint = f"{way}, or take the edits back. Commit, and sync again."
            yield Rule.EDIT_DISPLACED.error(message, hint, path)


def _decide_own_files(plan: Plan) -> list[str]:
    """Returns those that are to be merged."""
    upgrade, changed = plan.upgrade, _changed_upstream(plan.upgrade)
    if plan.moved and (before := plan.moved.before):  # then git has merged those that differ
        changed = {
            p: x for p, x in changed.items() if before.owned.get(p) == upgrade.old.owned.get(p)
        }
    decisions, findings = _decisions(plan.options.decisions, changed)
    undecided = {path: change for path, change in changed.items() if path not in decisions}
    [diffs] = unified_diffs(upgrade.old.repo, dict(list(undecided.items())[:MAX_DIFFS]))
    for path, change in undecided.items():
        word = shell_path(path)
        message = f"upstream {change.verb} this file, which the fork replaces with its own"
        flags = f"--ours {word}, --theirs {word} or --merge {word}"
        hint = f"Sync again, or --continue, with {flags}; `all` names all."
        findings.append(Rule.OWN_CHANGED.error(message, hint, path, detail=diffs.get(path, "")))

    taken = {path: changed[path].new for path, way in decisions.items() if way == "theirs"}
    plan.upgrade = upgrade.with_files(taken)
    plan.report(findings)
    plan.trailers += [Trailer(OWN_DECISION, f"{way} {path}") for path, way in decisions.items()]
    rows = [Row(path, _DECISIONS[way]) for path, way in decisions.items()]
    json = {"own": [{"path": path, "decision": way} for path, way in decisions.items()]}
    plan.show(Listing("Owned files that upstream changed", rows, json))
    return [path for path, way in decisions.items() if way == "merge"]


def _changed_upstream(upgrade: Upgrade) -> Changes:
    build = upgrade.build
    if not build.ledger.has(OWN):
        return {}
    return {
        path: change
        for path, change in upgrade.upstream_changes.items()
        if (entry := build.ledger.ruling(path, shipped=True))
        and entry.kind == OWN
        and not upgrade.config.is_regenerated(path)
        and build.owned.get(path) != change.new
    }


def _decisions(
    typed: Mapping[Decision, Sequence[str]], changed: Changes
) -> tuple[dict[str, Decision], list[Finding]]:
    """By path. A path's own name beats a pattern, which beats `all`."""
    votes: dict[str, dict[int, set[Decision]]] = {}
    decisions, findings = {}, []
    for way, word in ((each, word) for each in typed for word in typed[each]):
        if word in changed:
            rank, paths = 0, [word]
        elif word == ALL:
            rank, paths = 2, list(changed)
        else:
            rank, paths = 1, list(filter(typed_pattern(word).matches, changed))
        if not paths and word != ALL:
            message = f"--{way} {word} matches no `own` file that upstream changed"
            findings.append(Rule.OWN_CHANGED.warning(message))
        for path in paths:
            votes.setdefault(path, {}).setdefault(rank, set()).add(way)
    for path, ranked in sorted(votes.items()):
        decisions[path], *others = sorted(ranked[min(ranked)])
        if others:
            message = f"is named by both --{decisions[path]} and --{others[0]}"
            raise BadInput(Rule.BAD_USAGE, message, "Decide it one way.", path)
    return decisions, findings
