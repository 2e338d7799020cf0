"""`fork patches edit` and `export`: the series as commits in a worktree, and back."""

import re
from dataclasses import dataclass
from pathlib import Path

from fork.commands import Command
from fork.findings import Finding, Refused, Rule
from fork.git import log, worktrees
from fork.git.repository import Repository
from fork.git.trees import EditedTree, Tree, changes_between
from fork.patches import PatchRule
from fork.patches.format.patch import Patch, as_header
from fork.patches.stack import PATCH_TRAILER, SeriesEdit, Stack, commit_series, message_of
from fork.paths import Places, sides
from fork.tree import Fork
from fork.unfinished import Parked

_TRAILER = re.compile(rf"^{PATCH_TRAILER}: (\S+)$", re.MULTILINE)


@dataclass(kw_only=True)
class Editing(Parked):
    FILE = "editing.json"

    tip: str  # the series as it was opened


def open_editing(repo: Repository) -> Editing | None:
    editing = Editing.load(repo)
    return editing if editing and Path(editing.worktree, ".git").exists() else None


def edit(fork: Fork, folder: Path | None) -> tuple[Editing, int | None]:
    """Also returns how many patches it opened, or None if they were open already."""
    repo = fork.repo
    if editing := open_editing(repo):
        _require_same_upstream(fork, editing)
        return editing, None
    stack = Stack(fork)
    tip = commit_series(stack)
    worktree = worktrees.add(repo, "patches", tip, folder).resolve()
    editing = Editing(
        checkout=str(repo.work_tree()), worktree=str(worktree), upstream=fork.places.name, tip=tip
    )
    editing.save(repo)
    return editing, len(stack.patches)


def abort_editing(repo: Repository) -> list[Finding]:
    editing = _require_editing(repo)
    return _close(repo, editing, editing.tip, is_taken=False)


def write_back(fork: Fork) -> tuple[SeriesEdit, int]:
    """Also returns how many patches the series now has."""
    repo, editing, stack = fork.repo, _require_editing(fork.repo), Stack(fork)
    _require_same_upstream(fork, editing)
    folder = Path(editing.worktree)
    if _steps(fork, commit_series(stack)) != _steps(fork, editing.tip):
        message = "the series or the base has changed since the worktree was opened"
        hint = (
            f"`{Command('patches edit --abort')}` keeps that worktree's work; edit again, and "
            "cherry-pick it."
        )
        raise Refused(PatchRule.SERIES_CHANGED, message, hint)
    tip = worktrees.head_of(repo, folder)
    if not worktrees.is_all_committed(repo, folder) or worktrees.is_rebasing(repo, folder):
        message = "has uncommitted work, or a rebase in progress"
        hint = (
            "Commit or finish it there first. If `git status` shows nothing, `git ls-files -v` "
            "marks the files that assume-unchanged (h) or skip-worktree (S) hides."
        )
        raise Refused(Rule.UNCOMMITTED_CHANGES, message, hint, editing.worktree)

    start = fork.upstream.view_commit(fork.base)
    commits = log.commits(repo, "--reverse", f"{start}..{tip}")
    named = {name for oid in commits for name in _TRAILER.findall(repo.commit(oid).message)}
    states, patches = [stack.states[0]], list[Patch]()
    for parent, oid in zip([start, *commits], commits, strict=False):
        commit = repo.commit(oid)
        if commit.parents != (parent,):
            hint = f"Straighten it there: git rebase {start[:12]}"
            raise Refused(
                PatchRule.SERIES_CHANGED,
                f"is not one line of commits on {fork.base.name}",
                hint,
                editing.worktree,
            )
        _, edits = sides(Tree.of(repo, parent).changes_to(Tree(repo, commit.tree)))
        if edits:
            states.append(states[-1].plus(edits))
            patches.append(_patch_for(stack, commit.message, patches, named, *states[-2:]))
    if not commits and tip != start:
        raise Refused(
            PatchRule.SERIES_CHANGED,
            f"is behind {fork.base.name}",
            "Reset it to the series.",
            editing.worktree,
        )
    patches = stack.fitted(patches, states)
    saved = stack.save("", patches, stack.following(states[-1].edits))
    saved.findings.extend(_close(repo, editing, tip, is_taken=True))
    return saved, len(patches)


def _steps(fork: Fork, tip: str) -> list[tuple[str, list[str]]]:
    """Each commit's tree and patch. The ids also follow how titles and authors are read."""
    start = fork.upstream.view_commit(fork.base)
    commits = map(fork.repo.commit, log.commits(fork.repo, f"{start}..{tip}"))
    return [(commit.tree, _TRAILER.findall(commit.message)) for commit in commits]


def _patch_for(
    stack: Stack,
    message: str,
    earlier: list[Patch],
    named: set[str],
    before: EditedTree,
    after: EditedTree,
) -> Patch:
    """`named` are the patches that some commit's trailer names."""
    taken = [patch.name for patch in earlier]
    known = {patch.name: patch for patch in stack.patches if patch.name not in taken}
    sources = [known[name] for name in _TRAILER.findall(message) if name in known]
    if not sources:  # `commit --amend -m` drops the trailer, but the files give the patch away
        paths = changes_between(before, after).keys()
        sources = [p for p in known.values() if p.name not in named and set(p.paths) == paths][:1]
    text = _TRAILER.sub("", message).strip()
    if not sources:
        name = stack.free_name(text.partition("\n")[0], taken)
        return stack.new_patch(name, as_header(text), before, after)
    # The header stays. A new wording, and the headers of what was squashed in, go to its end.
    known_lines = {line.strip() for each in sources for line in message_of(each).split("\n")} - {""}
    text = "\n".join(line for line in text.split("\n") if line.strip() not in known_lines)
    text = re.sub(r"\n{3,}", "\n\n", text).strip()
    note = "\n\n".join([text, *(source.header_text for source in sources[1:])]).strip()
    return sources[0].with_note(note) if note else sources[0]


def _require_same_upstream(fork: Fork, editing: Editing) -> None:
    if editing.upstream != fork.places.name:
        label = Places(editing.upstream).label
        export = Command("patches export", upstream=label)
        hint = f"Finish that first, with `{export}` or `patches edit --abort`."
        raise Refused(PatchRule.SERIES_CHANGED, f"the series of {label} is open for editing", hint)


def _require_editing(repo: Repository) -> Editing:
    if editing := open_editing(repo):
        return editing
    hint = (
        f"Open it with `{Command('patches edit')}`. For the patched source, use "
        f"`{Command('export DIR')}`."
    )
    raise Refused(Rule.NOTHING_TO_CONTINUE, "the series is not open for editing", hint)


def _close(repo: Repository, editing: Editing, tip: str, *, is_taken: bool) -> list[Finding]:
    findings = worktrees.remove_unless_worked_in(
        repo, Path(editing.worktree), repo.commit(tip).tree, None if is_taken else tip
    )
    editing.forget(repo)
    return findings
