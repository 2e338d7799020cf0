"""Work that a command left unfinished: a sync cut short, or a worktree that waits for a person."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from fork.commands import Command
from fork.findings import BadInput, Finding, Rule
from fork.git import worktrees
from fork.git.repository import Repository
from fork.git.workfiles import store_state
from fork.trailers import synced_name, trailer

PENDING = "refs/fork/pending/"  # a sync's marker, while it moves a branch's files
CONFLICT_STATE = "conflict.json"


@dataclass(kw_only=True)
class Parked:
    """The stored state of a conflict, or of a series that is open for editing."""

    FILE: ClassVar[str]

    checkout: str  # where the command was started
    worktree: str
    upstream: str = ""  # its name
    git_dir: str = ""  # only where `worktree` is a checkout of the user's own: by `git_dir_name`

    @property
    def is_in_place(self) -> bool:
        return bool(self.git_dir)

    def is_at(self, repo: Repository) -> bool:
        return _is_at(repo, self.git_dir, self.worktree)

    @classmethod
    def load(cls, repo: Repository) -> Self | None:
        file, stored = repo.state_dir / cls.FILE, {}
        try:
            stored = dict(json.loads(file.read_bytes()))
            state = cls.from_json(stored)
        except FileNotFoundError:
            return None
        except (ValueError, TypeError, KeyError):
            place = stored.get("worktree") or "the worktree that `git worktree list` shows"
            message = "is damaged, or from a version of the tool that this one cannot go on from"
            hint = f"Any work of yours is kept in {place}. Remove this file, and start again."
            raise BadInput(Rule.BAD_STATE, message, hint, str(file)) from None
        here = repo.state_dir / "worktrees" / Path(state.worktree).name
        if state.is_in_place and state.is_at(repo):  # the clone may have been moved, or copied
            state.worktree = state.checkout = repo.folder
        elif here.is_dir() and not Path(state.worktree).exists():  # the clone has moved
            worktrees.repair(repo, here)
            state.worktree = str(here)
            state.checkout = state.checkout if Path(state.checkout).exists() else repo.folder
            state.save(repo)
        return state

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**stored)

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    def save(self, repo: Repository) -> None:
        store_state(repo.state_dir / self.FILE, self.to_json())

    def forget(self, repo: Repository) -> None:
        (repo.state_dir / self.FILE).unlink(missing_ok=True)


def git_dir_name(repo: Repository) -> str:
    """Which of the repository's checkouts this is, wherever it may be moved."""
    return os.path.relpath(repo.git_dir, repo.common_dir)


def _is_at(repo: Repository, git_dir: str, worktree: str) -> bool:
    return git_dir == git_dir_name(repo) if git_dir else repo.folder == worktree


def recovery_hint(repo: Repository, marker: str) -> str:
    command = sync_command(repo.commit(marker).message)
    return f"Run `{command}` to finish it, or `fork sync --abort` to restore the old state."


def unfinished_work(repo: Repository) -> list[Finding]:
    findings = []
    markers = repo.refs(PENDING)
    current = repo.branch() if markers else None
    for name, marker in markers.items():
        branch = name.removeprefix(PENDING)
        is_mixed = branch == current and repo.find_commit("HEAD") != marker
        message = f"a sync of {branch} was interrupted, or is running now"
        message += "; the work tree may mix two releases" if is_mixed else ""
        hint = recovery_hint(repo, marker)
        findings.append(
            Finding(Rule.SYNC_INTERRUPTED, "error" if is_mixed else "warning", message, hint)
        )
    return findings + _waiting_sync(repo)


def _waiting_sync(repo: Repository) -> list[Finding]:
    """An error in the conflict's own checkout, whose HEAD is no state of the fork."""
    if not (file := repo.state_dir / CONFLICT_STATE).exists():
        return []
    place, is_here = "; `git worktree list` shows where", False
    with suppress(ValueError, TypeError, KeyError):
        stored = dict(json.loads(file.read_bytes()))
        place = f" in {stored['worktree']}"
        is_here = _is_at(repo, stored.get("git_dir", ""), stored["worktree"]) and not repo.branch()
    if is_here:
        hint = "`fork status` describes it, and `fork sync --abort` gives up."
        return [Rule.SYNC_WAITING.error("this checkout holds the conflict of a sync", hint)]
    hint = f"Resolve and `git add` the files{place}, and run `fork sync --continue`; or `--abort`."
    return [Rule.SYNC_WAITING.warning(f"a sync waits on a conflict{place}", hint)]


def sync_command(message: str) -> str:
    """The one that makes the sync with this commit message."""
    upstream = trailer(message, "Upstream-Name") or ""
    return str(Command("sync", synced_name(message) or "TAG", upstream=upstream))
