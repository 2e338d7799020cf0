"""What becomes of a conflict: it is skipped, or resolved by rule, or as a person did before."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from fork.config import Config
from fork.equation import Build, Owner
from fork.findings import BadInput
from fork.git.merging import ConflictNotice, Merge
from fork.ledger.format import parse_ledger
from fork.manifests import is_lock_file
from fork.paths import Item
from fork.rerere.conflicts import Conflict
from fork.rerere.go import merge_go_files
from fork.rerere.replay import Resolutions, ResolvedFile, Stop, edits_for
from fork.rerere.resolutions import Resolution

_REOPENED = "CONFLICT (reopened)"


class Resolver(NamedTuple):
    build: Build  # on the new base
    config: Config
    resolutions: Resolutions | None = None  # None: no person's work counts
    merged_before: Mapping[
        str, Item | None
    ] = {}  # patched files, as someone's `git merge` left them

    @property
    def may_reopen(self) -> bool:
        """Whether it needs to see the merges that are clean too."""
        return self.resolutions is not None and self.resolutions.may_reopen

    def resolve(self, conflict: Conflict) -> Stop | None:
        """None: a person skipped the change."""
        if self.resolutions and self.resolutions.skips(conflict):
            return None
        by_rule = self._leave_to_regenerate(_merge_go_files(Stop.at(conflict)))
        by_rule = self._take_as_merged_before(by_rule)
        if not self.resolutions:
            return by_rule
        if not by_rule.conflict and (paths := self.resolutions.reopened_in(conflict)):
            notice = ConflictNotice(_REOPENED, paths, "it merges, but the result needs mending")
            reopened = replace(conflict, merge=Merge(by_rule.merge.edits, {}, (notice,)))
            by_rule = Stop.at(reopened)._replace(files=by_rule.files)
        while True:  # each round rules out one resolution that does not fit
            stop = self.resolutions.replay(by_rule)
            taken = stop if conflict.kind == "edits" else self._take_into_pick(stop)
            if isinstance(taken, Stop):
                return taken
            self.resolutions.unfit.add(taken.commit)

    def _leave_to_regenerate(self, stop: Stop) -> Stop:
        """A lock file that conflicts, and that a command makes anew, starts from upstream's."""
        paths = stop.conflict.paths if stop.conflict and stop.met.kind != "patch" else []
        locks = [path for path in paths if is_lock_file(path) and self.config.is_regenerated(path)]
        if not locks:
            return stop
        merge = stop.merge.resolved_with(stop.met.ours.at(locks))
        return stop.with_merge(merge, [ResolvedFile(path, "upstreams") for path in locks])

    def _take_as_merged_before(self, stop: Stop) -> Stop:
        paths = stop.conflict.paths if stop.conflict and stop.met.kind == "patch" else []
        if not (
            known := {
                path: self.merged_before[path] for path in paths if path in self.merged_before
            }
        ):
            return stop
        return stop.with_merge(
            stop.merge.resolved_with(known), [ResolvedFile(x, "by-hand") for x in known]
        )

    def _take_into_pick(self, stop: Stop) -> Stop | Resolution:
        """With the other changes that are its own; or a resolution whose changes conflict."""
        edits, the_forks = dict(stop.merge.edits), []
        for others in stop.others:
            build = self._as_in_worktree(stop.met, others.resolution)
            forks = {p: x for p, x in others.changes.items() if self._stays_out(stop, build, p)}
            patchs = {p: x for p, x in others.changes.items() if p not in forks}
            if (more := edits_for(patchs, stop.met.ours.plus(edits))) is None:
                return others.resolution
            edits |= more
            the_forks += [others._replace(changes=forks)] if forks else []
        return stop.with_merge(stop.merge._replace(edits=edits))._replace(others=the_forks)

    def _stays_out(self, stop: Stop, build: Build, path: str) -> bool:
        if stop.met.kind == "patch":
            return build.owner(path) is Owner.FORK
        return not self.build.is_replayed(path, self.config.places)

    def _as_in_worktree(self, conflict: Conflict, resolution: Resolution) -> Build:
        build = self.build.with_patched_paths([*conflict.ours.edits, *conflict.merge.edits])
        places = self.config.places
        with suppress(BadInput):  # it is reported when the change is applied
            if (content := resolution.after.read(places.ledger)) is not None:
                return build._replace(ledger=parse_ledger(content, places))
        return build


def _merge_go_files(stop: Stop) -> Stop:
    merge, merged = merge_go_files(stop.met.ours.tree.repo, stop.merge)
    files = [
        ResolvedFile(path, "union" if path.endswith(".sum") else "requirements", choices=choices)
        for path, choices in merged.items()
    ]
    return stop.with_merge(merge, files)
