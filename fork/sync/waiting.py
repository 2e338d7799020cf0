"""A sync that waits on a conflict: its stored state, from the stop to the end."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fork.findings import BadInput, Finding, Refused, Rule
from fork.git import worktrees
from fork.git.refs import update_refs
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.git.workfiles import store_state
from fork.paths import Places
from fork.plan import SyncOptions
from fork.rerere.conflicts import Conflict
from fork.rerere.replay import Resolutions
from fork.rerere.resolutions import RESOLVED, forget_resolutions
from fork.trailers import CONFLICT_STATE

if TYPE_CHECKING:
    from fork.sync.steps import Plan

KEPT = "refs/fork/kept/"  # resolutions that no sync took


@dataclass
class Waiting:
    options: SyncOptions
    checkout: str  # where the sync was started
    branch: str | None  # what was checked out there
    resolutions: dict[str, str | None]  # as `Resolutions.commits`
    name: str
    key: str
    paths: list[str]
    worktree: str
    ours: str  # the commit that the worktree started from
    untouched: str  # the tree of its files as they were handed over
    taken: str = ""  # the tree that the last --continue took from it
    landing: str = ""  # the sync's commit, from just before the branch moves to it
    landing_branch: str = ""
    unused: list[str] = dataclasses.field(default_factory=list)  # resolutions that it lacks
    upstream: str = ""  # its name
    is_patch: bool = True
    preimage: str = ""  # the files as handed over, with the conflicts as a resolution stores them
    fingerprints: dict[str, str] = dataclasses.field(default_factory=dict)


def load(repo: Repository) -> Waiting | None:
    file = repo.state_dir / CONFLICT_STATE
    try:
        stored = json.loads(file.read_bytes())
        # Version 0.1.0 stored "choices", and edits under keys that no conflict has now.
        resolutions = {
            key: repo.ref(RESOLVED) if isinstance(commit, dict) else commit
            for key, commit in stored["resolutions"].items()
        }
        options = SyncOptions(**stored.pop("choices", None) or stored["options"])
        state = Waiting(**stored | {"options": options, "resolutions": resolutions})
    except FileNotFoundError:
        return None
    except (ValueError, TypeError, KeyError, AttributeError):
        hint = "Remove it and sync again. `git worktree list` shows where the conflict was."
        raise BadInput(Rule.BAD_STATE, "is damaged", hint, str(file)) from None
    here = repo.state_dir / "worktrees" / Path(state.worktree).name
    if here.is_dir() and not Path(state.worktree).exists():  # the clone has moved
        worktrees.repair(repo, here)
        state.worktree = str(here)
        state.checkout = state.checkout if Path(state.checkout).exists() else repo.folder
        save(repo, state)
    return state


def save(repo: Repository, state: Waiting) -> None:
    store_state(repo.state_dir / CONFLICT_STATE, vars(state) | {"options": state.options._asdict()})


def park(plan: "Plan", conflict: Conflict, resolutions: Resolutions) -> Finding:
    from fork.sync.conflict_worktree import hand_over

    repo, new = plan.upgrade.old.repo, plan.upgrade.new
    folder, ours, preimage = hand_over(plan.upgrade, conflict)
    with worktrees.known_untouched(repo, folder):
        untouched = worktrees.files_as_tree(repo, folder)
    state = Waiting(
        plan.options._replace(tag=new.tag or new.commit),
        repo.folder,
        repo.branch(),
        resolutions.commits,
        conflict.name,
        conflict.key,
        conflict.paths,
        str(folder),
        ours,
        untouched,
        upstream=plan.upgrade.config.places.name,
        is_patch=conflict.is_patch,
        preimage=preimage,
        fingerprints={path: each.fingerprint for path, each in conflict.preimages.items()},
    )
    save(repo, state)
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
    from fork.sync.conflict_worktree import take_resolution

    starts_at_head = (state.options.rev or "HEAD").startswith(("HEAD", "@"))
    if starts_at_head and repo.branch() != state.branch:
        hint = f"Switch back to {state.branch}, or give up with `fork sync --abort`."
        raise Refused(Rule.SYNC_WAITING, f"the waiting sync started on {state.branch}", hint)
    if skip:
        state.resolutions[state.key], state.taken = None, ""
        if state.is_patch:
            forget_resolutions(repo, state.name, state.fingerprints)
    else:
        # Earlier versions of the tool stored neither, and knew a conflict by its key alone.
        preimage = Tree(repo, state.preimage or state.untouched)
        fingerprints = state.fingerprints or dict.fromkeys(state.paths, state.key)
        state.resolutions[state.key], state.taken = take_resolution(
            Path(state.worktree),
            state.name,
            Tree.of(repo, state.ours),
            preimage,
            fingerprints,
            places.ledger,
        )
    if state.is_patch or not skip:  # the plan refuses to skip edits, and says what else to do
        save(repo, state)


def with_further(options: SyncOptions, further: SyncOptions) -> SyncOptions:
    """A later decision on an `own` file replaces an earlier one."""
    decided = {typed for words in further.decisions.values() for typed in words}
    merged: dict[str, Any] = {}
    for name, value in further._asdict().items():
        present = getattr(options, name)
        if name in further.decisions:
            present = [typed for typed in present if typed not in decided]
        merged[name] = [*present, *value] if isinstance(value, tuple) else value or present
    return SyncOptions(**merged)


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
    (repo.state_dir / CONFLICT_STATE).unlink(missing_ok=True)
    return findings


def give_up(repo: Repository, state: Waiting) -> list[Finding]:
    return finish(repo, state, [commit for commit in state.resolutions.values() if commit])


def clear_for_a_new_sync(repo: Repository) -> list[Finding]:
    """A conflict that nobody has worked on stands in no one's way."""
    state = load(repo)
    if state is None:
        return []
    if has_landed(repo, state):
        return finish(repo, state, state.unused)
    if state.resolutions or repo.folder == state.worktree or close(repo, state, []):
        raise still_waiting(state)
    return finish(repo, state, [])
