"""A sync that waits on a conflict: its stored state, from the stop to the end."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from fork.findings import Finding, Refused, Rule
from fork.git import worktrees
from fork.git.refs import update_refs
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.paths import Places
from fork.plan import Plan, SyncOptions
from fork.rerere.conflicts import OWN_FILES, Conflict
from fork.rerere.resolutions import forget_resolutions
from fork.sync.conflict_worktree import hand_over, take_resolution
from fork.unfinished import CONFLICT_STATE, Parked

KEPT = "refs/fork/kept/"  # resolutions that no sync took


@dataclass(kw_only=True)
class Waiting(Parked):
    FILE = CONFLICT_STATE

    options: SyncOptions
    branch: str | None  # what was checked out
    resolutions: dict[str, str | None]  # as `Resolutions.commits`
    name: str
    key: str
    paths: list[str]
    is_patch: bool
    ours: str  # the commit that the worktree started from
    untouched: str  # the tree of its files as they were handed over
    preimage: str  # the same, with the conflicts as a resolution stores them
    fingerprints: dict[str, str]
    taken: str = ""  # the tree that the last --continue took from it
    landing: str = ""  # the sync's commit, from just before the branch moves to it
    landing_branch: str = ""
    unused: list[str] = field(default_factory=list)  # resolutions that it lacks

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return super().from_json(stored | {"options": SyncOptions(**stored["options"])})

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"options": self.options._asdict()}


def park(plan: Plan, conflict: Conflict) -> Finding:
    repo, new = plan.upgrade.old.repo, plan.upgrade.new
    folder, ours, preimage = hand_over(plan.upgrade, conflict)
    with worktrees.known_untouched(repo, folder):
        untouched = worktrees.files_as_tree(repo, folder)
    state = Waiting(
        options=plan.options._replace(tag=new.tag or new.commit),
        checkout=repo.folder,
        branch=repo.branch(),
        resolutions=plan.resolutions.commits,
        name=conflict.name,
        key=conflict.key,
        paths=conflict.paths,
        worktree=str(folder),
        ours=ours,
        untouched=untouched,
        upstream=plan.upgrade.config.places.name,
        is_patch=conflict.is_patch,
        preimage=preimage,
        fingerprints={path: each.fingerprint for path, each in conflict.preimages.items()},
    )
    state.save(repo)
    return still_waiting(state).findings[0]


def still_waiting(state: Waiting) -> Refused:
    skipping = "`--skip` drops the patch, and " if state.is_patch else ""
    hint = (
        "Resolve it there and `git add` the files. Then run `fork sync --continue`. "
        f"{skipping}`--abort` gives up."
    )
    return Refused(
        Rule.SYNC_WAITING, f"the conflict in {state.name} waits in {state.worktree}", hint
    )


def answer(repo: Repository, state: Waiting, places: Places, *, skip: bool) -> None:
    """Stores the resolution. The worktree stays until a sync has taken it."""
    starts_at_head = (state.options.rev or "HEAD").startswith(("HEAD", "@"))
    if starts_at_head and repo.branch() != state.branch:
        hint = f"Switch back to {state.branch}, or give up with `fork sync --abort`."
        raise Refused(Rule.SYNC_WAITING, f"the waiting sync started on {state.branch}", hint)
    if skip and not state.is_patch:
        raise _cannot_skip(state.name)
    if skip:
        state.resolutions[state.key], state.taken = None, ""
        forget_resolutions(repo, state.name, state.fingerprints)
    else:
        state.resolutions[state.key], state.taken = take_resolution(
            Path(state.worktree),
            state.name,
            Tree.of(repo, state.ours),
            Tree(repo, state.preimage),
            state.fingerprints,
            places.ledger,
        )
    state.save(repo)


def _cannot_skip(name: str) -> Refused:
    if name == OWN_FILES:
        message = "--skip would replace the fork's files whole, under the name of a merge"
        hint = "Run `fork sync --abort`, and sync again with --theirs or --ours."
        return Refused(Rule.OWN_CONFLICT, message, hint)
    hint = (
        "To take upstream's version of a file, run `git checkout --ours -- PATH` in the worktree, "
        "`git add` it, and `fork sync --continue`."
    )
    return Refused(Rule.EDIT_CONFLICT, "--skip is for a patch, and this would drop edits", hint)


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


def close(repo: Repository, state: Waiting, unused: list[str]) -> list[Finding]:
    """Removes the worktree, unless it holds more than what a sync has taken from it."""
    folder = Path(state.worktree)
    if state.taken and state.resolutions.get(state.key) not in unused:
        return worktrees.remove_unless_worked_in(repo, folder, state.taken, None)
    kept = worktrees.remove_unless_worked_in(repo, folder, state.untouched, state.ours)
    message = "holds a resolution that no sync took, so it was kept"
    return [each._replace(message=message) for each in kept] if state.taken else kept


def finish(repo: Repository, state: Waiting, unused: list[str]) -> list[Finding]:
    """Forgets the sync, and keeps and names what it did not take."""
    findings = close(repo, state, unused)
    for commit in dict.fromkeys(unused):
        ref = KEPT + commit[:12]
        update_refs(repo, f"update {ref} {commit}")
        message = f"a resolution of yours is in no sync, and was kept as {ref}"
        hint = f"See it with `git show --first-parent {ref}`. To let it go: git update-ref -d {ref}"
        findings.append(Rule.WORK_KEPT.warning(message, hint))
    state.forget(repo)
    return findings


def give_up(repo: Repository, state: Waiting) -> list[Finding]:
    return finish(repo, state, [commit for commit in state.resolutions.values() if commit])


def clear_for_a_new_sync(repo: Repository) -> list[Finding]:
    """A conflict that nobody has worked on stands in no one's way."""
    state = Waiting.load(repo)
    if state is None:
        return []
    if has_landed(repo, state):
        return finish(repo, state, state.unused)
    if state.resolutions or repo.folder == state.worktree or close(repo, state, []):
        raise still_waiting(state)
    return finish(repo, state, [])
