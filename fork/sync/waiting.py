"""A sync that waits on a conflict: its stored state, and the worktree where people resolve it."""

import dataclasses
import json
import re
from dataclasses import dataclass
from pathlib import Path

from fork.core.conflicts import Conflict, Resolutions
from fork.core.draft import Choices, Draft
from fork.core.interruption import CONFLICT_STATE
from fork.git import worktrees
from fork.git.building import edit_tree
from fork.git.merging import scratch_commit
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.model.errors import BadInput, Refused
from fork.model.findings import Finding
from fork.model.paths import Edits, Item
from fork.model.wording import shell_word

ANSWERS = "refs/fork/resolved"  # keeps people's resolutions from garbage collection

_MARKER = re.compile(rb"^(?:<{7}|>{7}) ", re.MULTILINE)


@dataclass
class Waiting:
    choices: Choices
    checkout: str  # where the sync was started
    branch: str | None  # what was checked out there
    resolutions: Resolutions
    name: str
    key: str
    paths: list[str]
    worktree: str
    ours: str  # the commit that the worktree started from
    untouched: str  # the tree of its files as they were handed over
    taken: str = ""  # the tree that the last --continue took from it


def load(repo: Repository) -> Waiting | None:
    file = repo.state_dir / CONFLICT_STATE
    try:
        stored = json.loads(file.read_bytes())
        resolutions = {
            key: edits and {path: item and Item(*item) for path, item in edits.items()}
            for key, edits in stored["resolutions"].items()
        }
        return Waiting(
            **stored | {"choices": Choices(**stored["choices"]), "resolutions": resolutions}
        )
    except FileNotFoundError:
        return None
    except (ValueError, TypeError, KeyError, AttributeError):
        hint = "Remove it and sync again. `git worktree list` shows where the conflict was."
        raise BadInput("bad-state", "is damaged", hint, str(file)) from None


def park(draft: Draft, conflict: Conflict) -> Finding:
    repo, old = draft.repo, draft.old
    base = scratch_commit(edit_tree(old.tag_tree, conflict.base), [old.base.commit], "Before")
    theirs = scratch_commit(edit_tree(old.tag_tree, conflict.theirs), [base], conflict.name)
    ours = scratch_commit(
        edit_tree(draft.tag_tree, conflict.ours), [draft.new.commit], "The series so far"
    )
    folder = worktrees.add(repo, "conflict", ours)
    worktrees.pick(repo, folder, theirs)
    state = Waiting(
        dataclasses.replace(draft.choices, tag=draft.new.tag),
        repo.git.folder,
        repo.branch(),
        draft.resolutions,
        conflict.name,
        conflict.key,
        conflict.paths,
        str(folder),
        ours,
        worktrees.files_as_tree(repo, folder),
    )
    _save(repo, state)
    return still_waiting(state).findings[0]


def still_waiting(state: Waiting) -> Refused:
    hint = (
        "Resolve it there and `git add` the files. Then run `fork sync --continue`. "
        "`--skip` drops the change, and `--abort` gives up."
    )
    return Refused("sync-waiting", f"the conflict in {state.name} waits in {state.worktree}", hint)


def answer(repo: Repository, state: Waiting, further: Choices, *, skip: bool) -> None:
    """Stores the resolution and the further choices. The worktree stays until they are accepted."""
    if not state.choices.rev and repo.branch() != state.branch:
        hint = f"Switch back to {state.branch}, or give up with `fork sync --abort`."
        raise Refused("sync-waiting", f"the waiting sync started on {state.branch}", hint)
    for name, value in vars(further).items():
        present = getattr(state.choices, name)
        setattr(
            state.choices, name, present + value if isinstance(value, list) else present or value
        )
    state.resolutions[state.key] = None if skip else _resolution(repo, state)
    state.taken = "" if skip else repo.git_in(Path(state.worktree)).text("write-tree")
    _save(repo, state)


def close(repo: Repository, state: Waiting) -> list[Finding]:
    """Removes the worktree, unless it holds more than what was taken from it."""
    folder, head = Path(state.worktree), None if state.taken else state.ours
    return worktrees.remove_unless_worked_in(repo, folder, state.taken or state.untouched, head)


def clear_for_a_new_sync(repo: Repository) -> None:
    """A conflict that nobody has worked on stands in no one's way."""
    if state := load(repo):
        if state.resolutions or repo.git.folder == state.worktree or close(repo, state):
            raise still_waiting(state)
        forget(repo)


def give_up(repo: Repository, state: Waiting) -> list[Finding]:
    findings = close(repo, dataclasses.replace(state, taken=""))
    if answers := repo.ref(ANSWERS):
        message = (
            f"the conflicts that you had resolved are in commit {answers[:12]} and its parents"
        )
        findings.append(
            Finding(
                "work-kept", "warning", message, f"To keep them: git branch NAME {answers[:12]}"
            )
        )
    forget(repo)
    return findings


def forget(repo: Repository) -> None:
    (repo.state_dir / CONFLICT_STATE).unlink(missing_ok=True)
    repo.git.attempt("update-ref", "-d", ANSWERS)


def _resolution(repo: Repository, state: Waiting) -> Edits:
    folder = Path(state.worktree)
    if not folder.is_dir():
        raise Refused("sync-waiting", "is gone", "Start over: fork sync --abort", state.worktree)
    hint = f"In {shell_word(state.worktree)}, finish the file and `git add` it, or remove it."
    findings = [
        Finding("conflict-unresolved", "error", "is unmerged, unstaged or untracked", hint, path)
        for path in worktrees.unstaged_paths(repo, folder)
    ]
    if findings:
        raise Refused.of(findings)
    tree = Tree(repo, repo.git_in(folder).text("write-tree"))
    changes = Tree.of(repo, state.ours).changes_to(tree)
    for path, (old, new) in changes.items():
        before, after = (
            len(_MARKER.findall(repo.objects.read(i.oid))) if i and i.is_file else 0
            for i in (old, new)
        )
        if path in state.paths and after > before:
            raise Refused("conflict-unresolved", "still holds conflict markers", hint, path)
    earlier = repo.ref(ANSWERS)
    kept = scratch_commit(tree, [state.ours, *filter(None, [earlier])], f"Resolve {state.name}")
    repo.git.run("update-ref", ANSWERS, kept)
    return {path: change.new for path, change in changes.items()}


def _save(repo: Repository, state: Waiting) -> None:
    aside = repo.state_dir / f"{CONFLICT_STATE}.new"
    aside.write_text(json.dumps(dataclasses.asdict(state)))
    aside.replace(repo.state_dir / CONFLICT_STATE)
