"""The marker that a sync leaves while it moves files, and what a leftover one means."""

from fork.findings import Finding, Rule
from fork.git.repository import Repository
from fork.wording import shell_word

PENDING = "refs/fork/pending/"
CONFLICT_STATE = "conflict.json"


def synced_name(message: str) -> str | None:
    """The `Base.name` that a sync commit's trailers give."""
    # Backports have an Upstream-Commit too.
    commit = trailer(message, "Fork-Tree") and trailer(message, "Upstream-Commit")
    return trailer(message, "Upstream-Tag") or (commit[:12] if commit else None)


def trailer(message: str, name: str) -> str | None:
    return next(reversed(trailers(message, name)), None)


def trailers(message: str, name: str) -> list[str]:
    lines = (line.partition(": ") for line in message.split("\n"))
    return [value.strip() for key, _, value in lines if key == name]


def sync_command(message: str) -> str:
    """The one that makes the sync with this commit message."""
    name, tag = trailer(message, "Upstream-Name"), synced_name(message) or "TAG"
    return f"fork {f'-u {shell_word(name)} ' if name else ''}sync {shell_word(tag)}"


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
