"""`fork patches edit` and `export`: the series as commits in a worktree, and back."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from fork.core.subject import Subject
from fork.git import worktrees
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.model.errors import BadInput, Refused
from fork.model.findings import Finding
from fork.model.patch import Patch, as_header
from fork.model.paths import sides
from fork.model.report import Report
from fork.model.wording import count, shell_word
from fork.patches.applying import State
from fork.patches.exporting import PATCH_TRAILER, commit_message, commit_series
from fork.patches.stack import Stack

_STATE = "editing.json"
_TRAILER = re.compile(rf"^{PATCH_TRAILER}: (\S+)$", re.MULTILINE)


class Editing(NamedTuple):
    checkout: str
    worktree: str
    tip: str  # the series as it was opened


def open_editing(repo: Repository) -> Editing | None:
    file = repo.state_dir / _STATE
    try:
        editing = Editing(**json.loads(file.read_bytes()))
    except FileNotFoundError:
        return None
    except (ValueError, TypeError):
        raise BadInput("bad-state", "is damaged", "Remove it, and edit again.", str(file)) from None
    return editing if Path(editing.worktree, ".git").exists() else None


def edit(subject: Subject, folder: Path | None) -> Report:
    repo, editing = subject.repo, open_editing(subject.repo)
    headline = "The series is already open for editing"
    if editing is None:
        stack = Stack(subject)
        tip = commit_series(stack)
        editing = Editing(
            str(repo.work_tree()), str(worktrees.add(repo, "patches", tip, folder).resolve()), tip
        )
        repo.state_dir.mkdir(exist_ok=True)
        (repo.state_dir / _STATE).write_text(json.dumps(editing._asdict()))
        headline = (
            f"Opened {count(len(stack.patches), 'patch', 'patches')} as commits on {subject.base}"
        )
    report = Report(headline, data={"worktree": editing.worktree})
    report.lines.append(f"Worktree: {editing.worktree}")
    report.next_steps += [
        f"cd {shell_word(editing.worktree)}, and commit, amend or `git rebase -i "
        f"{subject.base.commit[:12]}`",
        "`fork patches export` writes the commits back; `fork patches edit --abort` gives up",
    ]
    return report


def abort(repo: Repository) -> Report:
    editing = _require_editing(repo)
    return Report(
        "Closed the editing worktree; the series is as it was",
        findings=_close(repo, editing, editing.tip),
    )


def write_back(subject: Subject) -> Report:
    repo, editing, stack = subject.repo, _require_editing(subject.repo), Stack(subject)
    folder, git = Path(editing.worktree), subject.repo.git_in(Path(editing.worktree))
    if commit_series(stack) != editing.tip:
        message = "the series or the base has changed since the worktree was opened"
        hint = (
            "`fork patches edit --abort` keeps that worktree's work; edit again, and "
            "cherry-pick it."
        )
        raise Refused("series-changed", message, hint)
    tip, git_dir = git.text("rev-parse", "HEAD", "--absolute-git-dir").split("\n")
    is_rebasing = any(
        Path(git_dir, name).exists() for name in ("rebase-merge", "rebase-apply", "sequencer")
    )
    if is_rebasing or worktrees.files_as_tree(repo, folder) != repo.commit(tip).tree:
        message = "has uncommitted work, or a rebase in progress"
        raise Refused(
            "uncommitted-changes", message, "Commit or finish it there first.", editing.worktree
        )

    commits = repo.git.text("rev-list", "--reverse", f"{subject.base.commit}..{tip}").split()
    states, patches = [stack.states[0]], list[Patch]()
    for parent, oid in zip([subject.base.commit, *commits], commits, strict=False):
        commit = repo.commit(oid)
        if commit.parents != (parent,):
            hint = f"Straighten it there: git rebase {subject.base.commit[:12]}"
            raise Refused(
                "series-changed",
                f"is not one line of commits on {subject.base.tag}",
                hint,
                editing.worktree,
            )
        _, edits = sides(Tree.of(repo, parent).changes_to(Tree(repo, commit.tree)))
        if edits:
            states.append(states[-1].plus(edits))
            patches.append(_patch_for(stack, commit.message, patches, *states[-2:]))
    if not commits and tip != subject.base.commit:
        raise Refused(
            "series-changed",
            f"is behind {subject.base.tag}",
            "Reset it to the series.",
            editing.worktree,
        )
    patches = stack.fitted(patches, states)
    report = stack.save(
        f"Wrote {count(len(patches), 'patch', 'patches')} back",
        patches,
        stack.following(states[-1].edits),
    )
    if not report.next_steps:
        report.headline += ": nothing changed"
    report.findings += _close(repo, editing, tip)
    return report


def _patch_for(
    stack: Stack, message: str, earlier: list[Patch], before: State, after: State
) -> Patch:
    taken = [patch.name for patch in earlier]
    known = {patch.name: patch for patch in stack.patches if patch.name not in taken}
    names = [name for name in _TRAILER.findall(message) if name in known]
    text = _TRAILER.sub("", message).strip()
    if not names:
        return stack.new_patch(
            stack.free_name(text.partition("\n")[0], taken), as_header(text), before, after
        )
    patch = known[names[0]]
    # The header stays. What a reworded or squashed message adds goes to its end.
    note = text.removeprefix(commit_message(patch).partition("\n")[0]).strip()
    return patch.with_note(note) if note else patch


def _require_editing(repo: Repository) -> Editing:
    if editing := open_editing(repo):
        return editing
    hint = "Open it with `fork patches edit`. For the patched source, use `fork export DIR`."
    raise Refused("nothing-to-continue", "the series is not open for editing", hint)


def _close(repo: Repository, editing: Editing, expendable: str) -> list[Finding]:
    findings = worktrees.remove_unless_worked_in(
        repo, Path(editing.worktree), repo.commit(expendable).tree
    )
    (repo.state_dir / _STATE).unlink()
    return findings
