"""The worktree in which people resolve a sync's conflict: what goes in, and what comes out."""

from collections.abc import Mapping
from pathlib import Path

from fork.findings import Refused, Rule
from fork.git import worktrees
from fork.git.building import edit_tree
from fork.git.merging import scratch_commit
from fork.git.trees import Tree
from fork.paths import sides
from fork.plan import Upgrade
from fork.rerere.conflicts import Conflict, count_markers
from fork.rerere.resolutions import RESOLVED, store_resolution
from fork.wording import count, shell_word


def hand_over(upgrade: Upgrade, conflict: Conflict) -> tuple[Path, str, str]:
    """Checks out the whole fork on its new base, so that it can be built and tested.

    Returns the folder, the commit that it is on, and the tree that a resolution counts from."""
    repo, build, merge = upgrade.old.repo, upgrade.build, conflict.merge
    if conflict.is_patch:
        build = build._replace(patched=conflict.ours.edits)
    else:  # the later steps have worked on the files that merged
        merge = merge._replace(
            edits={p: merge.edits[p] for p in conflict.paths if p in merge.edits}
        )
    ours = edit_tree(build.view, build.edits() | conflict.ours.at(conflict.paths))
    preimages = {path: each.item for path, each in conflict.preimages.items()}
    preimage = edit_tree(ours, merge.edits | preimages)
    # As a parent, it is safe from garbage collection while the worktree is there.
    parents = [upgrade.new.commit, scratch_commit(preimage, [], "The conflict")]
    commit = scratch_commit(ours, parents, f"The fork on {upgrade.new.name}, less the conflict")
    folder = worktrees.add(repo, "conflict", commit)
    worktrees.show_conflict(ours, folder, merge)
    return folder, commit, preimage.oid


def take_resolution(
    folder: Path,
    name: str,
    ours: Tree,
    preimage: Tree,
    fingerprints: Mapping[str, str],
    ledger: str,
) -> tuple[str, str]:
    """Returns the resolution's commit, and the staged tree.

    Where some files are not done, it stores the others before it refuses."""
    repo = ours.repo
    if not folder.is_dir():
        raise Refused(Rule.SYNC_WAITING, "is gone", "Start over: fork sync --abort", str(folder))
    staged = worktrees.staged_in(repo, folder)
    problems = dict.fromkeys(
        worktrees.unstaged_paths(repo, folder), "is unmerged, unstaged or untracked"
    )
    for path in fingerprints:
        if count_markers(repo, staged.get(path)) > count_markers(repo, ours.get(path)):
            problems.setdefault(path, "still holds conflict markers")
    done = {path: key for path, key in fingerprints.items() if path not in problems}
    changes = {p: c for p, c in preimage.changes_to(staged).items() if p not in problems}
    before, after = sides(changes)
    # The ledger says whose each other change is: a patch's, or the fork's.
    whole = [*done, *[ledger] * bool(changes.keys() - done.keys())]
    before |= {path: preimage.get(path) for path in whole}
    after |= {path: staged.get(path) for path in whole}
    if not problems:
        return store_resolution(repo, name, done, {}, before, after), staged.oid

    hint = (
        f"In {shell_word(str(folder))}, finish the file and `git add` it, or remove it. If `git "
        "status` shows nothing, assume-unchanged or skip-worktree hides the edit."
    )
    findings = [Rule.CONFLICT_UNRESOLVED.error(text, hint, path) for path, text in problems.items()]
    # Unstaged work in another file may belong to those that are done, and would be missed.
    if done and problems.keys() <= fingerprints.keys():
        unfinished = {path: fingerprints[path] for path in problems}
        store_resolution(repo, name, done, unfinished, before, after)
        message = (
            f"the resolution of {count(len(done), 'file')} is stored, and nothing of the others"
        )
        hint = f"To hand the rest over to a colleague: git push origin {RESOLVED}"
        findings.append(Rule.SYNC_WAITING.note(message, hint))
    raise Refused.of(findings)
