"""Resolves what it can of a conflict, by the resolutions that people gave."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from fork.findings import Finding, Rule
from fork.git.merging import Merge, Stages, merge_files
from fork.git.repository import Repository
from fork.git.trees import EditedTree
from fork.paths import Changes, Edits, Item, sides
from fork.rerere.conflicts import Conflict, count_markers
from fork.rerere.resolutions import Resolution, stored_resolutions
from fork.wording import count, short, some_of

Way = Literal["by-hand", "reused", "requirements", "union", "upstreams"]


class ResolvedFile(NamedTuple):
    path: str
    way: Way
    resolution: Resolution | None = None
    choices: Sequence[str] = ()


class OtherChanges(NamedTuple):
    """What a person changed in a conflict's worktree, beside the files that conflicted."""

    resolution: Resolution
    changes: Changes


class Stop(NamedTuple):
    """A conflict of the merge loop, and what was made of it."""

    met: Conflict  # as the loop met it
    merge: Merge  # with what is resolved
    files: Sequence[ResolvedFile] = ()
    others: Sequence[OtherChanges] = ()  # oldest first, and still to be applied
    prefilled: Mapping[str, Resolution] = {}  # still conflicting, for a person to confirm
    conflict: Conflict | None = None  # what is left

    @classmethod
    def at(cls, conflict: Conflict) -> "Stop":
        return cls(conflict, conflict.merge, conflict=conflict)

    def with_merge(self, merge: Merge, files: Sequence[ResolvedFile] = ()) -> "Stop":
        left = replace(self.met, merge=merge) if merge.conflicts else None
        return self._replace(merge=merge, conflict=left, files=[*self.files, *files])


@dataclass
class Resolutions:
    repo: Repository
    # This sync's own, by a conflict's key. None skips the change.
    commits: dict[str, str | None] = field(default_factory=dict)
    may_reuse: bool = True
    latest: str | None = None  # the one whose worktree is still there
    unfit: set[str] = field(default_factory=set)  # those whose other changes do not apply
    # For a finding of the second proof: the resolutions that led to it, and by a pick's name, the
    # files that merged without one.
    rejected: set[str] = field(default_factory=set)
    reopened: Mapping[str, list[str]] = field(default_factory=dict)

    @property
    def may_reopen(self) -> bool:
        return bool(self.reopened or self.commits or self._candidates)

    def reopened_in(self, merged: Conflict) -> list[str]:
        """The files of a clean merge that a person has mended, or is to mend."""
        mended = {
            path
            for resolution, standing in self._candidates
            for path in standing
            if resolution.fingerprints[path] == merged.key
        }
        return sorted(mended.union(self.reopened.get(merged.pick, ())))

    def skips(self, conflict: Conflict) -> bool:
        return conflict.key in self.commits and self.commits[conflict.key] is None

    def is_own(self, resolution: Resolution) -> bool:
        return resolution.commit in self.commits.values()

    def replay(self, so_far: Stop) -> Stop:
        if (conflict := so_far.conflict) is None:
            return so_far
        results: Edits = {}
        doubtful: Edits = {}
        prefilled: dict[str, Resolution] = {}
        files, others = list[ResolvedFile](), list[OtherChanges]()
        for age, (resolution, standing) in enumerate(self._candidates):
            waiting = standing.intersection(conflict.paths) - results.keys() - doubtful.keys()
            if not (replayed := dict(_replay(resolution, conflict, waiting))):
                continue
            changes = resolution.other_changes()
            # Code may have moved between its files, so it is reused whole, or is only a draft.
            is_whole = replayed.keys() == resolution.fingerprints.keys() and all(
                path in conflict.preimages and conflict.preimages[path].fingerprint == fingerprint
                for path, fingerprint in self._other_half(age).items()
            )
            taken = {each.resolution.commit for each in files if each.resolution}
            is_corrected = not self.is_own(resolution) and any(
                later.commit not in taken and later.corrects(resolution)
                for later, _ in self._candidates[:age]
            )
            is_unfit = resolution.commit in self.rejected or (
                changes and resolution.commit in self.unfit
            )
            if not is_whole or is_corrected or is_unfit:
                doubtful |= replayed
                prefilled |= dict.fromkeys(replayed, resolution)
                continue
            results |= replayed
            way: Way = "by-hand" if self.is_own(resolution) else "reused"
            files += [ResolvedFile(path, way, resolution) for path in replayed]
            others[:0] = [OtherChanges(resolution, changes)] if changes else []
        merge = conflict.merge.resolved_with(results)
        is_done = results.keys() == set(conflict.paths)
        merge = Merge(merge.edits) if is_done else merge._replace(edits=merge.edits | doubtful)
        return so_far.with_merge(merge, files)._replace(others=others, prefilled=prefilled)

    def unused(self, settled: Sequence[ResolvedFile]) -> list[str]:
        """This sync's own, of which it does not take every file."""
        taken = Counter(each.resolution.commit for each in settled if each.resolution)
        sizes = {
            x.resolution.commit: len(x.resolution.fingerprints) for x in settled if x.resolution
        }
        return [c for c in self.commits.values() if c and taken[c] < sizes.get(c, 1)]

    def _other_half(self, age: int) -> dict[str, str]:
        """The conflicts of a candidate's stop that were left to someone else, or done before."""
        (resolution, _), *earlier = self._candidates[age:]
        found = dict(resolution.unfinished)
        for half, standing in earlier:
            if half.unfinished.items() & resolution.fingerprints.items():
                found |= {path: half.fingerprints[path] for path in standing}
        return {} if self.is_own(resolution) else found

    @cached_property
    def _candidates(self) -> list[tuple[Resolution, set[str]]]:
        """Each with the paths for which no later answer to the same conflict has replaced it."""
        stored = [x for x in stored_resolutions(self.repo) if self.may_reuse or self.is_own(x)]
        found, answered = [], set[tuple[str, str]]()
        for each in sorted(stored, key=lambda each: not self.is_own(each)):
            found.append((each, {path for path, _ in each.fingerprints.items() - answered}))
            answered.update(each.fingerprints.items(), each.forgotten.items())
        return found


def edits_for(changes: Changes, onto: EditedTree) -> Edits | None:
    """Each change, merged into the file as it is now. None if any conflicts."""
    _, edits = sides(changes)
    moved_on = {
        path: Stages(old, onto.get(path), new)
        for path, (old, new) in changes.items()
        if onto.get(path) not in (old, new)
    }
    merge = merge_files(onto.tree.repo, moved_on)
    return None if merge.conflicts else edits | merge.edits


def _replay(
    resolution: Resolution, conflict: Conflict, waiting: set[str]
) -> Iterator[tuple[str, Item | None]]:
    """As `git rerere` does: where the same lines conflict, the rest of the file merges."""
    repo = resolution.after.repo
    for path in sorted(waiting & resolution.fingerprints.keys()):
        now = conflict.preimages[path]
        before, after = resolution.before.get(path), resolution.after.get(path)
        if resolution.fingerprints[path] == conflict.key:
            yield path, after
        elif resolution.fingerprints[path] != now.fingerprint:
            continue
        elif before == now.item or not now.has_lines:
            yield path, after
        else:
            merge = merge_files(repo, {path: Stages(before, now.item, after)})
            gains_markers = count_markers(repo, merge.edits[path]) > count_markers(repo, after)
            if not (merge.conflicts or gains_markers):
                yield path, merge.edits[path]


def notes_on_reuse(stops: Sequence[Stop]) -> Iterator[Finding]:
    hint = "To resolve it afresh, sync with --no-reuse."
    for stop in stops:
        reused = [each for each in stop.files if each.way == "reused"]
        for resolution in {
            x.resolution.commit: x.resolution for x in reused if x.resolution
        }.values():
            first, *rest = (each.path for each in reused if each.resolution is resolution)
            also = f", with {count(len(rest), 'other file')}"
            message = f"was resolved as {resolution.author} did before{also if rest else ''}"
            yield Rule.RESOLUTION_REUSED.note(message, hint, first)
        for path, resolution in stop.prefilled.items():
            message = "holds a draft from an earlier resolution, of which only part fits here"
            seeing = f"`git show {short(resolution.commit)}` shows all of it"
            if left_out := sorted(resolution.other_changes()):
                seeing += f", with its changes to {some_of(left_out)}, which the draft leaves out"
            yield Rule.RESOLUTION_REUSED.warning(
                message,
                f"{seeing}. See that no moved code is lost or doubled, and `git add` the file.",
                path,
            )
