"""Takes into a sync what people changed in a conflict's worktree, beside the conflicting files."""

from collections.abc import Iterator, Sequence

from fork.check.mismatches import class_for
from fork.config import Config, parse_config
from fork.equation import Owner
from fork.findings import Finding, Rule
from fork.git.trees import EditedTree, read_file
from fork.ledger.format import OWN
from fork.parsing.yaml_nodes import MAX_BYTES
from fork.paths import Change, Edits
from fork.patterns import Pattern
from fork.plan import Step, Upgrade
from fork.rerere.replay import FurtherChanges, Resolutions, Settlement, edits_for
from fork.sync.edits import MergedFiles
from fork.sync.entries import EntryUpdate, declare_resolved

_TAKING_BACK = "take the change back there, `git add` that, and `fork sync --continue`"


def apply_resolutions(
    upgrade: Upgrade,
    settlements: Sequence[Settlement],
    merged: MergedFiles,
    resolutions: Resolutions,
) -> Step[list[EntryUpdate]] | None:
    """In the order in which they were made, so that each finds what its worktree showed.

    None: one does not fit, and is now marked so."""
    findings, updates = list[Finding](), list[EntryUpdate]()
    for settlement in settlements:
        further = {each.resolution.commit: each for each in settlement.further}
        made = {
            x.resolution.commit: x.resolution for x in reversed(settlement.files) if x.resolution
        }
        for commit, resolution in made.items():
            is_own, step = resolutions.is_own(resolution), Step(upgrade, True)
            if commit in further:
                step = _apply(upgrade, further[commit], is_own=is_own)
            # Only this sync's own resolution has a worktree in which a fault can be corrected.
            if not step.result or (step.findings and not is_own):
                resolutions.unfit.add(commit)
                return None
            paths = [each.path for each in settlement.files if each.resolution is resolution]
            results = {path: merged.resolved[path] for path in paths if path in merged.resolved}
            upgrade, declared, *_ = declare_resolved(step.upgrade, results, merged.origins)
            findings, updates = [*findings, *step.findings], updates + declared
    return Step(upgrade, updates, findings)


def _apply(upgrade: Upgrade, further: FurtherChanges, *, is_own: bool) -> Step[bool]:
    """Its result is whether they merge with the fork's files as those are now."""
    ledger, current = upgrade.config.places.ledger, upgrade.build.edits()
    tree = EditedTree(upgrade.build.view, current)
    # Code that the resolution moved away may have been deleted since, and must not come back.
    is_overtaken = any(tree.get(path) == each.new for path, each in further.changes.items())
    if (is_overtaken and not is_own) or (edits := edits_for(further.changes, tree)) is None:
        return Step(upgrade, False)
    if edits.get(ledger):
        upgrade = upgrade.with_files({ledger: edits[ledger]})
        # A new `own` glob would otherwise drop the files that it matches.
        build = upgrade.build
        upgrade = upgrade.with_files(tree.at(p for p in build.shipped if build.kind_of(p) == OWN))
    if findings := list(_forbidden(upgrade, edits)):
        return Step(upgrade, True, findings)
    places = upgrade.config.places
    if item := edits.get(places.config):
        content = read_file(upgrade.old.repo, places.config, item, MAX_BYTES)
        config = parse_config(content, places)
        if _source_of(config) != _source_of(upgrade.config):
            message = "changes where upstream's files come from, which a waiting sync cannot follow"
            hint = f"Make that change after the sync: {_TAKING_BACK}."
            return Step(
                upgrade, True, [Rule.RESOLUTION_UNDECLARED.error(message, hint, places.config)]
            )
        upgrade = upgrade._replace(config=config)
    build = upgrade.build
    owned = {
        path: item if item != build.view.get(path) or build.kind_of(path) == OWN else None
        for path, item in edits.items()
    }
    return Step(upgrade.with_files(owned), True)


def _source_of(config: Config) -> tuple[object, ...]:
    places = config.places
    parts, rules = list(map(str, places.take.parts)), list(map(str, config.rewrites))
    return config.url, config.layout, parts, rules, places.submodule, places.patches


def _forbidden(upgrade: Upgrade, edits: Edits) -> Iterator[Finding]:
    build, places = upgrade.build, upgrade.config.places
    for path, item in edits.items():
        if path == places.lock or (path in (places.ledger, places.config) and item is None):
            message, hint = "was changed in the conflict's worktree, but the sync needs it", ""
        elif build.owner(path) is Owner.PATCH:
            message = "was changed in the conflict's worktree, but it is a patch's"
            hint = "Make that change after the sync: "
        elif not build.permits(path, item):
            message = "was changed in the conflict's worktree, but the ledger does not allow that"
            line = f"{class_for(Change(build.view.get(path), item))} {Pattern(path)} permanent WHY"
            hint = (
                f"Give the ledger there the line `{line}` (`fork ledger declare --reason WHY` "
                "works there) and `git add` it; or "
            )
        else:
            continue
        hint = f"{hint}{_TAKING_BACK}."
        yield Rule.RESOLUTION_UNDECLARED.error(message, hint[0].upper() + hint[1:], path)
