"""The stored state of a sync that waits on a conflict."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from fork.findings import Refused, Rule
from fork.git.repository import Repository
from fork.plan import Plan, SyncOptions
from fork.unfinished import CONFLICT_STATE, Parked


class Moving(NamedTuple):
    """The user's own checkout on its way into a conflict, or out of it."""

    source: str  # trees
    target: str
    restaged: list[str]  # where the index was not `source` yet
    head: str  # the commit that HEAD goes to


@dataclass(kw_only=True)
class Waiting(Parked):
    FILE = CONFLICT_STATE

    options: SyncOptions
    branch: str | None  # what was checked out
    resolutions: dict[str, str | None]  # as `Resolutions.commits`
    name: str
    key: str
    paths: list[str]
    is_patch: bool  # or a commit, so that it can be skipped
    ours: str  # the commit that the worktree started from
    untouched: str  # the tree of its files as they were handed over
    preimage: str  # the same, with the conflicts as a resolution stores them
    fingerprints: dict[str, str]
    taken: str = ""  # the tree that the last --continue took from it
    landing: str = ""  # the sync's commit, from just before the branch moves to it
    landing_branch: str = ""
    unused: list[str] = field(default_factory=list)  # resolutions that it lacks
    theirs: str = ""  # MERGE_HEAD there
    shown: str = ""  # the tree that was checked out
    conflicts: list[dict[str, Any]] = field(default_factory=list)  # as the JSON has them
    can_be_in_place: bool = False
    # Only where `worktree` is the user's own checkout:
    start: str = ""  # the commit that it was on
    unmerged: dict[str, list[Any]] = field(default_factory=dict)  # the stages to show
    untracked: list[str] = field(default_factory=list)  # the files that were, at the stop
    unstaged: list[str] = field(default_factory=list)  # those of them that someone had added
    moving: Moving | None = None

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        options, moving = SyncOptions(**stored["options"]), stored.get("moving")
        return super().from_json(
            stored | {"options": options, "moving": moving and Moving(*moving)}
        )

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"options": self.options._asdict()}


def still_waiting(state: Waiting) -> Refused:
    skipping = "`--skip` drops that change, and " if state.is_patch else ""
    place = "this checkout" if state.is_in_place else state.worktree
    hint = (
        f"Resolve it {'here' if state.is_in_place else 'there'} and `git add` the files; git's "
        "`--ours` is upstream's side, and `--theirs` the fork's. Then run `fork sync --continue`. "
        f"{skipping}`--abort` gives up."
    )
    if state.can_be_in_place and not state.is_in_place:
        hint += " To resolve it in your own checkout instead, give up and sync with `--in-place`."
    return Refused(Rule.SYNC_WAITING, f"the conflict in {state.name} waits in {place}", hint)


def with_later_flags(options: SyncOptions, later: SyncOptions) -> SyncOptions:
    """A later decision on an `own` file replaces an earlier one."""
    decided = {typed for words in later.decisions.values() for typed in words}
    merged: dict[str, Any] = {}
    for name, value in later._asdict().items():
        present = getattr(options, name)
        if name in later.decisions:
            present = [typed for typed in present if typed not in decided]
        merged[name] = [*present, *value] if isinstance(value, tuple) else value or present
    return SyncOptions(**merged)


def note_landing(plan: Plan, state: Waiting, branch: str, commit: str) -> None:
    state.landing_branch, state.landing = branch, commit
    state.unused = plan.resolutions.unused(plan.resolved_files)
    state.save(plan.upgrade.old.repo)


def has_landed(repo: Repository, state: Waiting) -> bool:
    """True where a kill came between moving the branch and forgetting the state."""
    tip = repo.ref(f"refs/heads/{state.landing_branch}") if state.landing else None
    return tip is not None and repo.is_ancestor(state.landing, tip)
