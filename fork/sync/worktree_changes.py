"""Takes into a sync what people changed in a conflict's worktree, beside the conflicting files."""

from collections.abc import Iterator

from fork.check.mismatches import class_for
from fork.commands import Command
from fork.config import Config, parse_config
from fork.equation import Owner
from fork.findings import Finding, Rule
from fork.git.trees import EditedTree, read_file
from fork.ledger.format import OWN
from fork.parsing.yaml_nodes import MAX_BYTES
from fork.patches.rebase import conflict_in_patch, describe_conflict
from fork.paths import Change, Edits
from fork.patterns import Pattern
from fork.plan import Plan, Upgrade
from fork.rerere.replay import OtherChanges, Stop, edits_for, notes_on_reuse
from fork.sync.edits import conflicts_in_files
from fork.sync.entries import declare_resolved
from fork.sync.replay import conflict_in_commit

_TAKING_BACK = "take the change back there, `git add` that, and `fork sync --continue`"


def take_worktree_changes(plan: Plan) -> None:
    """A worktree shows the fork after all steps, so what was changed there comes last.

    It goes in the order in which it was made, so that each change finds what its worktree showed.
    """
    for number, stop in enumerate(plan.stops):
        others = {each.resolution.commit: each for each in stop.others}
        made = {x.resolution.commit: x.resolution for x in reversed(stop.files) if x.resolution}
        unfit = set()
        for commit, resolution in made.items():
            if commit in others and not _take(plan, others[commit]):
                unfit.add(commit)
                continue
            paths = [x.path for x in stop.files if x.resolution is resolution]
            edits = stop.merge.edits if stop.met.kind == "edits" else {}
            declare_resolved(plan, {p: edits[p] for p in paths if p in edits and p in plan.origins})
        if unfit:
            plan.resolutions.unfit |= unfit
            plan.stops[number] = _reopened(plan, stop)
        if plan.stops[number].conflict:
            break  # its worktree must not show what was changed at later stops
    plan.report(notes_on_reuse(plan.stops))


def _take(plan: Plan, others: OtherChanges) -> bool:
    """False: the resolution does not fit, and a person must look at its conflict again."""
    is_own = plan.resolutions.is_own(others.resolution)
    upgrade, faults = _apply(plan.upgrade, others, is_own=is_own)
    # Only the latest resolution still has a worktree, in which a fault can be corrected.
    if upgrade is None or (faults and others.resolution.commit != plan.resolutions.latest):
        return False
    plan.upgrade = upgrade
    plan.report(faults)
    return True


def _reopened(plan: Plan, stop: Stop) -> Stop:
    """The conflict, with its unfit resolution as a draft."""
    draft = plan.resolver.resolve(stop.met)
    assert draft, "it was not skipped before"
    left = stop.conflict.paths if stop.conflict else []
    if stop.met.kind == "edits":
        plan.report(x for x in conflicts_in_files(plan.upgrade.build, draft) if x.path not in left)
    elif not left and stop.met.kind == "commit":
        plan.report([conflict_in_commit(draft, describe_conflict(draft))])
    elif not left:
        path = f"{plan.upgrade.config.places.patches}/{stop.met.name}"
        plan.report([conflict_in_patch(path, describe_conflict(draft), draft)])
    return draft


def _apply(
    upgrade: Upgrade, others: OtherChanges, *, is_own: bool
) -> tuple[Upgrade | None, list[Finding]]:
    """None if they do not merge with the fork's files as those are now."""
    ledger, current = upgrade.config.places.ledger, upgrade.build.edits()
    tree = EditedTree(upgrade.build.view, current)
    # Code that the resolution moved away may have been deleted since, and must not come back.
    is_overtaken = any(tree.get(path) == each.new for path, each in others.changes.items())
    if (is_overtaken and not is_own) or (edits := edits_for(others.changes, tree)) is None:
        return None, []
    if edits.get(ledger):
        upgrade = upgrade.with_files({ledger: edits[ledger]})
        # A new `own` glob would otherwise drop the files that it matches.
        build = upgrade.build
        upgrade = upgrade.with_files(tree.at(p for p in build.shipped if build.kind_of(p) == OWN))
    if findings := list(_forbidden(upgrade, edits)):
        return upgrade, findings
    places = upgrade.config.places
    if item := edits.get(places.config):
        content = read_file(upgrade.old.repo, places.config, item, MAX_BYTES)
        config = parse_config(content, places)
        if _source_of(config) != _source_of(upgrade.config):
            message = "changes where upstream's files come from, which a waiting sync cannot follow"
            hint = f"Make that change after the sync: {_TAKING_BACK}."
            return upgrade, [Rule.RESOLUTION_UNDECLARED.error(message, hint, places.config)]
        upgrade = upgrade._replace(config=config)
    build = upgrade.build
    owned = {
        path: item if item != build.view.get(path) or build.kind_of(path) == OWN else None
        for path, item in edits.items()
    }
    return upgrade.with_files(owned), []


def _source_of(config: Config) -> tuple[object, ...]:
    places = config.places
    parts, rules = list(map(str, places.take.parts)), list(map(str, config.rewrites))
    return config.url, config.archive, config.layout, parts, rules, places.submodule, places.patches


def _forbidden(upgrade: Upgrade, edits: Edits) -> Iterator[Finding]:
    build, places = upgrade.build, upgrade.config.places
    for path, item in edits.items():
        if path == places.lock or (path in (places.ledger, places.config) and item is None):
            message, hint = "was changed while resolving, but the sync needs it", ""
        elif build.owner(path) is Owner.PATCH:
            message = "was changed while resolving, but it is a patch's"
            hint = "Make that change after the sync: "
        elif not build.permits(path, item):
            message = "was changed while resolving, but the ledger does not allow that"
            line = f"{class_for(Change(build.view.get(path), item))} {Pattern(path)} permanent WHY"
            hint = (
                f"Give the ledger there the line `{line}` "
                f"(`{Command('ledger declare --reason WHY')}` "
                "works there) and `git add` it; or "
            )
        else:
            continue
        hint = f"{hint}{_TAKING_BACK}."
        yield Rule.RESOLUTION_UNDECLARED.error(message, hint[0].upper() + hint[1:], path)
