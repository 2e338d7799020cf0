"""Settles a patch's conflict, and tells a resolution's changes to the patch from the others."""

from contextlib import suppress
from dataclasses import replace

from fork.findings import BadInput
from fork.ledger.format import KEEP, parse_ledger
from fork.plan import Upgrade
from fork.rerere.conflicts import Conflict
from fork.rerere.replay import FurtherChanges, Resolutions, Settlement, edits_for, settle_by_rule


def settle_patch(
    upgrade: Upgrade, resolutions: Resolutions, conflict: Conflict
) -> Settlement | None:
    """Its `further` changes are then those to the ledger's paths. None: the patch is skipped."""
    if resolutions.skips(conflict):
        return None
    by_rule = settle_by_rule(conflict)
    while True:
        settlement = resolutions.settle(by_rule)
        edits, deferred = dict(settlement.merge.edits), []
        for further in settlement.further:
            forks = _forks_paths(upgrade, conflict, further)
            patchs = {p: change for p, change in further.changes.items() if p not in forks}
            if (more := edits_for(patchs, conflict.ours.plus(edits))) is None:
                resolutions.unfit.add(further.resolution.commit)
                break
            edits |= more
            rest = {path: further.changes[path] for path in sorted(forks)}
            deferred += [further._replace(changes=rest)] if rest else []
        else:
            merge = settlement.merge._replace(edits=edits)
            left = settlement.conflict and replace(settlement.conflict, merge=merge)
            return settlement._replace(merge=merge, conflict=left, further=deferred)


def _forks_paths(upgrade: Upgrade, conflict: Conflict, further: FurtherChanges) -> set[str]:
    ledger, places = upgrade.build.ledger, upgrade.config.places
    if further.resolution.after.get(places.ledger):  # as its worktree had it
        with suppress(BadInput):  # it is reported when the change is applied
            ledger = parse_ledger(further.resolution.after.read(places.ledger) or b"", places)
    patched = {*conflict.ours.edits, *conflict.merge.edits, *upgrade.old.patched_paths}
    found = set()
    for path in further.changes:
        entry = ledger.ruling(path, shipped=upgrade.build.view.get(path) is not None)
        if entry and entry.kind != KEEP and not (entry.yields_to_patches and path in patched):
            found.add(path)
    return found
