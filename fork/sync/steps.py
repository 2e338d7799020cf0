"""The one plan of a sync, which `sync`, `preflight`, `review` and `status` all read."""

from collections.abc import Collection, Mapping, Sequence
from enum import Flag, auto
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from fork.check.mismatches import case_collisions, shadowing
from fork.check.places import trespasses
from fork.check.proof import Counts, prove
from fork.criteria.judge import Judge
from fork.equation import coverage
from fork.findings import Finding, Refused, Rule, errors_in
from fork.git.trees import Tree
from fork.ledger.format import Entry
from fork.lifetime import Assessment
from fork.lock import format_lock
from fork.patches.check import series_of
from fork.paths import GITLINK, Changes, Edits, Item
from fork.patterns import Pattern
from fork.plan import Decision, Prober, Step, SyncOptions, Upgrade
from fork.rerere.conflicts import Conflict
from fork.rerere.replay import Resolutions, SettledFile, Settlement, notes_on_reuse
from fork.sync.edits import MergedFiles, decide_own_files, merge_forks_files
from fork.sync.entries import (
    NOT_YET_READ,
    EntryUpdate,
    absorb_adds,
    declare_drops,
    due_entries,
    entries_gone_stale,
    folder_clashes,
    remove_ended_edits,
    returning_files,
)
from fork.sync.preflight import OF_THE_VIEW, Preflight, run_preflight, waiving
from fork.sync.upstream_changes import (
    UpstreamChanges,
    read_history,
    upstream_changes,
    watched_to_drop,
)
from fork.sync.worktree_changes import apply_resolutions
from fork.tree import Fork, ForkTree
from fork.versions.sync import Carried, carry_folders
from fork.wording import SILENT, Progress

if TYPE_CHECKING:
    from fork.patches.rebase import RebasedPatch
    from fork.pins.sync import JudgedPin
    from fork.regenerate.run import Regenerated

T = TypeVar("T")


class Stage(Flag):
    """A reader of the plan pays only for the stages that it shows."""

    EDIT = auto()  # the fork's files follow the new base; a review finds that done
    PREFLIGHT = auto()
    COMPARE = auto()  # what upstream did in between
    BUILD = auto()  # from an aligned fork to a proved tree
    ALL = EDIT | PREFLIGHT | COMPARE | BUILD


class PlannedEdits(NamedTuple):
    """What becomes of the fork's files."""

    declared_deleted: Sequence[Pattern] = ()
    decisions: Mapping[str, Decision] = {}
    carried: Sequence[Carried] = ()
    rewritten: Sequence[str] = ()
    patches: Sequence["RebasedPatch"] = ()
    pins: Sequence["JudgedPin"] = ()
    due_entries: Mapping[Entry, Assessment] = {}
    merged: MergedFiles = MergedFiles()
    entries: Sequence[EntryUpdate] = ()

    @property
    def settlements(self) -> list[Settlement]:
        of_patches = (each.settlement for each in self.patches if each.settlement)
        return [self.merged.settlement, *of_patches]

    @property
    def settled_files(self) -> list[SettledFile]:
        return [file for settlement in self.settlements for file in settlement.files]


class Built(NamedTuple):
    tree: Tree
    counts: Counts
    changes: Changes  # to it, from the fork's tree


class Plan(NamedTuple):
    upgrade: Upgrade  # with every edit
    options: SyncOptions
    findings: Sequence[Finding]  # any error refuses the sync
    conflict: Conflict | None
    edits: PlannedEdits
    preflight: Preflight
    regenerated: Sequence["Regenerated"]
    upstream: UpstreamChanges | None
    stale_entries: Sequence[Entry]
    result: Built | None  # None: refused before it was built


def plan_sync(
    upgrade: Upgrade,
    options: SyncOptions,
    stages: Stage = Stage.ALL,
    progress: Progress = SILENT,
    resolutions: Resolutions | None = None,
) -> Plan:
    """Changes no branch, index or file. Cheap steps come first; those that run a command, last."""
    start, old, new = upgrade, upgrade.old, upgrade.new
    resolutions = resolutions or Resolutions(old.repo)
    findings: list[Finding] = []
    conflict, preflight, result, changes = None, Preflight(), None, None
    regenerated: list[Regenerated] = []

    def take(step: Step[T]) -> T:
        nonlocal upgrade, conflict
        upgrade, conflict = step.upgrade, conflict or step.conflict
        findings.extend(step.findings)
        return step.result

    def unless_waived(found: Sequence[Finding]) -> list[Finding]:
        nonlocal preflight
        standing, waived = waiving(found, options.waive)
        preflight = preflight._replace(waived=[*preflight.waived, *waived])
        return standing

    def probing() -> Prober | None:
        if not options.probes or options.dry_run or errors_in(findings):
            return None
        from fork.gate.run import prober

        return prober(old.config, progress)

    def relock(unlocked: Upgrade, paths: Collection[str]) -> Upgrade | None:
        from fork.regenerate.run import with_regenerated

        return with_regenerated(unlocked, paths, progress)

    def edit_files() -> PlannedEdits:
        judge = Judge(old.upstream, new)
        deleted = take(declare_drops(upgrade, options.drop))
        unread = watched_to_drop(upgrade) if options.drop_watched else []
        deleted += take(declare_drops(upgrade, unread, NOT_YET_READ))
        absorbed = take(absorb_adds(upgrade))
        decisions = take(decide_own_files(upgrade, options.decisions))
        to_merge = [path for path, way in decisions.items() if way == "merge"]
        merged = take(merge_forks_files(upgrade, to_merge, resolutions))
        if merged.renamed:
            from fork.pins.sync import follow_renamed_files

            take(follow_renamed_files(upgrade, merged.renamed))
        take(_move_lock(upgrade))
        edits = PlannedEdits(deleted, decisions, take(carry_folders(upgrade)), merged=merged)
        if upgrade.config.release.values:
            from fork.versions.sync import rewrite_versions

            edits = edits._replace(rewritten=take(rewrite_versions(upgrade)))
        if series_of(old).patches:
            from fork.patches.sync import rebase_series

            patches = take(rebase_series(upgrade, judge, resolutions, probing()))
            edits = edits._replace(patches=patches)
        if options.keep_pins or upgrade.config.places.pins in upgrade.build.owned:
            from fork.pins.sync import retire_due_pins

            pins = take(retire_due_pins(upgrade, judge, options.keep_pins, probing(), relock))
            edits = edits._replace(pins=pins)
        entries = [*absorbed, *merged.entries]
        return edits._replace(due_entries=due_entries(upgrade, judge), entries=entries)

    def edit_files_as_resolved() -> PlannedEdits:
        """A worktree shows the files after all steps, so what was changed there comes last."""
        nonlocal upgrade, conflict
        edits = edit_files()
        step = apply_resolutions(upgrade, edits.settlements, edits.merged, resolutions)
        if step is None:
            upgrade, conflict, findings[:] = start, None, []
            return edit_files_as_resolved()
        if step.upgrade is not upgrade:  # those changes may have made room, or taken it
            earlier = _without_room(upgrade)
            findings[:] = [each for each in findings if each not in earlier]
            findings.extend(_without_room(step.upgrade))
        declared = take(step)
        return edits._replace(entries=[*edits.entries, *declared])

    if Stage.BUILD in stages:
        require_alignment(old)
    edits = edit_files_as_resolved() if Stage.EDIT in stages else PlannedEdits()
    if Stage.PREFLIGHT in stages:
        is_made = Stage.EDIT not in stages
        preflight = run_preflight(
            upgrade, options.waive, options.host, edits.carried, is_advisory=is_made
        )
        findings += preflight.findings
        if any(each.rule is Rule.TAKE_MISSING for each in errors_in(preflight.findings)):
            # Every file is gone from the view, so its conflicts are none to resolve.
            conflict, findings[:] = None, preflight.findings
    if Stage.BUILD in stages:
        for number, rule in enumerate(upgrade.config.regenerate, 1):
            if options.dry_run or not errors_in(findings):
                from fork.regenerate.run import regenerate

                step = regenerate(upgrade, rule, number, None if options.dry_run else progress)
                regenerated.append(take(step._replace(findings=unless_waived(step.findings))))
        has_run = regenerated and not (options.dry_run or errors_in(findings))
        if has_run and upgrade.config.release.values:
            from fork.versions.stale import stale_hashes

            findings += unless_waived(stale_hashes(upgrade, upgrade.config.is_regenerated))
        if has_run and (retired := [each.pin for each in edits.pins if each.is_retired]):
            from fork.pins.retiring import locked_after_regenerating

            findings += locked_after_regenerating(retired, upgrade.build, upgrade.config)
        if options.allow_downgrade and not conflict:
            from fork.sync.downgrade import work_left_behind

            findings += unless_waived(work_left_behind(upgrade))
        if not conflict:  # its resolution may need the entries
            edits = edits._replace(entries=[*edits.entries, *take(remove_ended_edits(upgrade))])
        result = None if errors_in(findings) else take(_build(upgrade))
    if Stage.COMPARE in stages:
        if upgrade.config.release.values:
            from fork.versions.mentions import old_mentions

            findings[:0] = old_mentions(upgrade)
        findings[:0] = returning_files(upgrade)
        changes = upstream_changes(upgrade, read_history(old, new))
    findings += notes_on_reuse(edits.settlements)
    stale = entries_gone_stale(upgrade)
    return Plan(
        upgrade,
        options,
        tuple(findings),
        conflict,
        edits,
        preflight,
        regenerated,
        changes,
        stale,
        result,
    )


def require_alignment(fork: Fork) -> None:
    """A sync drops whatever is undeclared."""
    if errors := errors_in(prove(fork).findings):
        headline = f"Refused: the fork is not aligned with {fork.base}, and a sync could drop work"
        raise Refused.of(errors, headline)


def _move_lock(upgrade: Upgrade) -> Step[None]:
    places = upgrade.config.places
    lock = format_lock(upgrade.new, places, upgrade.read(places.lock))
    gitlinks: Edits = dict.fromkeys(upgrade.old.submodules, Item(GITLINK, upgrade.new.commit))
    moved = upgrade.with_contents({places.lock: lock}).with_files(gitlinks)
    return Step(moved, None, _without_room(upgrade))


def _without_room(upgrade: Upgrade) -> list[Finding]:
    """The fork's paths that the new base has no room for."""
    build, places = upgrade.build, upgrade.config.places
    covered = coverage(build.ledger, build.shipped, {})
    findings = shadowing(covered, build.shipped, upgrade.new.name, places)
    return [*findings, *folder_clashes(upgrade)]


def _build(upgrade: Upgrade) -> Step[Built]:
    """The new tree, and any way in which it is not what was meant."""
    old, build, findings = upgrade.old, upgrade.build, []
    tree = build.branch_tree(with_series=upgrade.config.patches_applied)
    changes = old.tree.changes_to(tree)
    fork = Fork(ForkTree.of(tree, old.places), upgrade.new, old.upstream)
    proof = prove(fork)
    # The checker would not miss a fork-owned file: the ledger permits it, but does not require it.
    for path, item in build.owned.items():
        change = fork.changes.get(path)
        if (change.new if change else tree.get(path)) != item:
            message = "would be lost: git cannot hold it in the new tree"
            hint = "Rename it, commit, and run this again."
            findings.append(Rule.PATH_CLASH.error(message, hint, path))
    if proof.patched != build.patched and not errors_in(proof.findings):
        message = "the rebased series does not give the files that the merge gave"
        hint = "A hunk fits in two places. Give it more context, commit, and sync again."
        findings.append(Rule.PATCH_DOES_NOT_APPLY.error(message, hint))
    warnings = [f for f in proof.findings if f.rule in (Rule.CASE_COLLISION, Rule.OWN_NOT_UPSTREAM)]
    arrived = [path for path in upgrade.arrivals if not build.ledger.deletes(path)]
    before, after = (
        (old.tree, tree) if upgrade.config.layout.holds_upstream else (old.view, build.view)
    )
    warnings += case_collisions(before, after, arrived)
    findings += trespasses(old, tree)
    errors = [each for each in errors_in(proof.findings) if each.rule not in OF_THE_VIEW]
    findings += errors + list(dict.fromkeys(warnings))
    return Step(upgrade, Built(tree, proof.counts, changes), findings)
