"""Takes into a sync what people changed in a conflict's worktree, beside the conflicting files."""

from collections.abc import Iterator

from fork.core.settling import FurtherChanges, edits_for
from fork.core.upgrade import Step, Upgrade
from fork.git.trees import EditedTree
from fork.ledger.hints import class_for
from fork.model.findings import Finding, Rule
from fork.model.ledger import OWN
from fork.model.paths import Change, Edits
from fork.model.patterns import Pattern


def apply_further(upgrade: Upgrade, further: FurtherChanges) -> Step[bool]:
    """Its result is whether they merge with the fork's files as those are now."""
    ledger, current = upgrade.config.places.ledger, upgrade.source.edits()
    tree = EditedTree(upgrade.source.view, current)
    if (edits := edits_for(further.changes, tree)) is None:
        return Step(upgrade, False)
    if edits.get(ledger):
        upgrade = upgrade.with_files({ledger: edits[ledger]})
        # A new `own` glob would otherwise drop the files that it matches.
        source = upgrade.source
        upgrade = upgrade.with_files(tree.at(p for p in source.shipped if source.kind_of(p) == OWN))
    if findings := list(_forbidden(upgrade, edits)):
        return Step(upgrade, True, findings)
    source = upgrade.source
    owned = {
        path: item if item != source.view.get(path) or source.kind_of(path) == OWN else None
        for path, item in edits.items()
    }
    return Step(upgrade.with_files(owned), True)


def _forbidden(upgrade: Upgrade, edits: Edits) -> Iterator[Finding]:
    source, places = upgrade.source, upgrade.config.places
    taking_back = "take the change back there, `git add` that, and `fork sync --continue`"
    for path, item in edits.items():
        if path == places.lock or (path in (places.ledger, places.config) and item is None):
            message, hint = "was changed in the conflict's worktree, but the sync needs it", ""
        elif path in source.patched:
            message = "was changed in the conflict's worktree, but it is a patch's"
            hint = "Make that change after the sync: "
        elif not source.permits(path, item):
            message = "was changed in the conflict's worktree, but the ledger does not allow that"
            line = f"{class_for(Change(source.view.get(path), item))} {Pattern(path)} permanent WHY"
            hint = (
                f"Give the ledger there the line `{line}` (`fork ledger declare --reason WHY` "
                "works there) and `git add` it; or "
            )
        else:
            continue
        hint = f"{hint}{taking_back}."
        yield Rule.RESOLUTION_UNDECLARED.error(message, hint[0].upper() + hint[1:], path)
