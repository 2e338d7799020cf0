"""Work that a command left unfinished: a sync cut short, or a worktree that waits for a person."""

import json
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
        if here.is_dir() and not Path(state.worktree).exists():  # the clone has moved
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
    if (repo.state_dir / CONFLICT_STATE).exists():
        folders = list((repo.state_dir / "worktrees").glob("conflict-*"))
        place = f" in {folders[0]}" if len(folders) == 1 else "; `git worktree list` shows where"
        hint = "Resolve it there and run `fork sync --continue`, or give up with `--abort`."
        findings.append(Rule.SYNC_WAITING.warning(f"a sync waits on a conflict{place}", hint))
    return findings


def sync_command(message: str) -> str:
    """The one that makes the sync with this commit message."""
    upstream = trailer(message, "Upstream-Name") or ""
    return str(Command("sync", synced_name(message) or "TAG", upstream=upstream))
