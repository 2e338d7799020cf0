"""Merges the fork's edits, and the `own` files that it was told to merge, all at one stop."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from fork.findings import BadInput, Finding, Refused, Rule
from fork.git.diffs import renames, unified_diffs
from fork.git.merging import Merge, merge_trees
from fork.git.trees import EditedTree
from fork.ledger.edit import typed_pattern
from fork.ledger.format import EDIT, OWN, Entry
from fork.manifests import is_lock_file
from fork.paths import Change, Changes, Item
from fork.patterns import Pattern
from fork.plan import Decision, Step, Upgrade
from fork.rerere.conflicts import Conflict
from fork.rerere.replay import Resolutions, SettledFile, Settlement, settle_by_rule
from fork.sync.entries import EntryUpdate, follow_renames
from fork.wording import shell_path

ALL = "all"
MAX_DIFFS = 50


class MergedFiles(NamedTuple):
    settlement: Settlement = Settlement(Merge({}))
    merged: Sequence[str] = ()  # edited files that upstream changed too, by their new names
    renamed: Mapping[str, str] = {}
    entries: Sequence[EntryUpdate] = ()
    resolved: Mapping[
        str, Item | None
    ] = {}  # the edited files that conflicted, as they were settled
    origins: Mapping[str, Entry] = {}  # the entry of the edit that led to each


class AutomaticMerge(NamedTuple):
    """What a sync makes of the fork's files with no person's help."""

    settlement: Settlement
    paths: set[str]  # where the edits stood, or landed
    conflicting: list[str]  # before any rule settled them


def merge_automatically(upgrade: Upgrade, own_paths: Sequence[str] = ()) -> AutomaticMerge:
    """The old base is the merge base, so that no hunk of its release branch comes along."""
    from fork.patches.apply import Applier
    from fork.patches.picking import Picker
    from fork.rerere.go import with_broken_holds

    old = upgrade.old
    base, ours = EditedTree(old.view, {}), EditedTree(upgrade.build.view, {})
    changes = {path: Change(old.shipped[path], item) for path, item in old.edited.items()}
    merge = Picker(Applier(old.repo)).pick(base, changes, ours) if changes else Merge({})
    merge = with_broken_holds(merge, changes, ours)
    paths = {*changes, *merge.edits, *merge.conflicting_paths}
    theirs = base.plus(
        {**old.edited, **{path: upgrade.build.owned.get(path) for path in own_paths}}
    )
    name = "the fork's edits" if merge.conflicts else "the fork's own files"
    if own_paths:
        own = {path: Change(base.get(path), theirs.get(path)) for path in own_paths}
        merged = merge_trees(base, ours, theirs, only=own_paths)
        merge = merge.joined(with_broken_holds(merged, own, ours))
    if not merge.conflicts:
        return AutomaticMerge(Settlement(merge), paths, [])
    conflict = Conflict.of(
        name, (base, ours, theirs), [*changes, *own_paths], merge, is_patch=False
    )
    settlement = _leave_to_regenerate(upgrade, settle_by_rule(conflict))
    return AutomaticMerge(settlement, paths, conflict.paths)


def _leave_to_regenerate(upgrade: Upgrade, so_far: Settlement) -> Settlement:
    """A lock file that conflicts, and that a command makes anew, starts from upstream's."""
    if (conflict := so_far.conflict) is None:
        return so_far
    locks = [p for p in conflict.paths if is_lock_file(p) and upgrade.config.is_regenerated(p)]
    merge = conflict.merge.settling(conflict.ours.at(locks))
    files = [*so_far.files, *(SettledFile(path, "upstreams") for path in locks)]
    return Settlement(merge, replace(conflict, merge=merge) if merge.conflicts else None, files)


def merge_forks_files(
    upgrade: Upgrade, own_paths: Sequence[str], resolutions: Resolutions
) -> Step[MergedFiles]:
    old, view = upgrade.old, upgrade.build.view
    if not (old.edited or own_paths):
        return Step(upgrade, MergedFiles())
    automatic = merge_automatically(upgrade, own_paths)
    if (conflict := automatic.settlement.conflict) and resolutions.skips(conflict):
        raise _cannot_skip(conflict, own_paths)
    settlement = resolutions.settle(automatic.settlement)
    result = EditedTree(view, settlement.merge.edits)
    renamed = _new_names(upgrade, automatic.paths)
    upgrade, entries, *_ = follow_renames(upgrade, renamed)

    edited = {p: item for p, item in result.at(automatic.paths).items() if item != view.get(p)}
    upgrade = upgrade.with_files(dict.fromkeys(automatic.paths & old.edited.keys()))
    upgrade = upgrade.with_files(edited | result.at(own_paths))
    landed = automatic.paths & {*edited, *automatic.conflicting}
    findings = [*_displaced(upgrade, landed), *_conflicts(settlement, own_paths)]
    former = {new: was for was, new in renamed.items()}
    resolved = {path: edited[path] for path in automatic.conflicting if path in edited}
    origins = {path: _entry_for(upgrade, former.get(path, path)) for path in resolved}
    merged = [p for p in sorted(edited) if view.get(p) != old.view.get(p) and view.get(p)]
    files = MergedFiles(settlement, merged, renamed, entries, resolved, origins)
    return Step(upgrade, files, findings, settlement.conflict)


def _new_names(upgrade: Upgrade, paths: set[str]) -> dict[str, str]:
    """The merge has decided where each edit lands. This only says which came from where."""
    old, view = upgrade.old, upgrade.build.view
    arrived = view.items_at(sorted(paths - old.edited.keys()))
    gone = {path: old.shipped[path] for path in old.edited if view.get(path) is None}
    paired = renames(old.repo, gone, arrived)
    unpaired = sorted(gone.keys() - paired.keys()), sorted(arrived.keys() - set(paired.values()))
    return paired | dict(zip(*unpaired, strict=False))


def _entry_for(upgrade: Upgrade, path: str) -> Entry:
    """Where a file meets a folder, git sets it aside as NAME~fork."""
    old = upgrade.old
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


def _conflicts(settlement: Settlement, own_paths: Sequence[str]) -> Iterator[Finding]:
    for path in settlement.conflict.paths if settlement.conflict else ():
        notices = [each for each in settlement.merge.conflicts if path in each.paths]
        detail = "\n".join(x.message for x in notices if x.kind != "CONFLICT (contents)")
        if path in own_paths:
            message = "does not merge cleanly with upstream's change"
            hint = "Resolve it, or sync again with --ours or --theirs."
            yield Rule.OWN_CONFLICT.error(message, hint, path, detail=detail)
            continue
        hint = "A sync stops once for all of these, in a worktree that holds the whole fork."
        message = "the fork's edits do not merge with upstream's"
        yield Rule.EDIT_CONFLICT.error(message, hint, path, detail=detail)


def _cannot_skip(conflict: Conflict, own_paths: Sequence[str]) -> Refused:
    if set(conflict.paths) <= set(own_paths):
        message = "--skip would replace the fork's files whole, under the name of a merge"
        hint = "Run `fork sync --abort`, and sync again with --theirs or --ours."
        return Refused(Rule.OWN_CONFLICT, message, hint)
    hint = (
        "To take upstream's version of a file, run `git checkout --ours -- PATH` in the worktree, "
        "`git add` it, and `fork sync --continue`."
    )
    return Refused(Rule.EDIT_CONFLICT, "--skip is for a patch, and this would drop edits", hint)


def decide_own_files(
    upgrade: Upgrade, typed: Mapping[Decision, Sequence[str]]
) -> Step[dict[str, Decision]]:
    """The files to merge are left to the step that merges the edits."""
    changed = _changed_upstream(upgrade)
    decisions, findings = _decisions(typed, changed)
    undecided = {path: change for path, change in changed.items() if path not in decisions}
    [diffs] = unified_diffs(upgrade.old.repo, dict(list(undecided.items())[:MAX_DIFFS]))
    for path, change in undecided.items():
        word = shell_path(path)
        message = f"upstream {change.verb} this file, which the fork replaces with its own"
        hint = f"Sync again with --ours {word}, --theirs {word} or --merge {word}; `all` names all."
        findings.append(Rule.OWN_CHANGED.error(message, hint, path, detail=diffs.get(path, "")))

    taken = {path: changed[path].new for path, way in decisions.items() if way == "theirs"}
    return Step(upgrade.with_files(taken), decisions, findings)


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
