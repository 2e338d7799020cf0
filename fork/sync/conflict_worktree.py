"""The place where people resolve a sync's conflict: what goes in, and what comes out."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fork.findings import BadInput, Finding, Refused, Rule
from fork.git import worktrees
from fork.git.building import edit_tree
from fork.git.index import Index
from fork.git.lfs import as_checked_out
from fork.git.merging import marker_lines, scratch_commit, split_conflicts
from fork.git.refs import update_refs
from fork.git.repository import Repository
from fork.git.trees import EditedTree, Tree
from fork.ledger.format import parse_ledger
from fork.patches.check import series_of
from fork.paths import Edits, Item, Places, sides
from fork.plan import Plan
from fork.rerere.conflicts import count_markers
from fork.rerere.replay import edits_for
from fork.rerere.resolutions import RESOLVED, store_resolution
from fork.sync.waiting import Waiting
from fork.wording import count, printable, shell_word

HELD = "refs/fork/waiting"  # keeps what a waiting sync needs from garbage collection
KEPT = "refs/fork/kept/"  # work that no sync took


class Handed(NamedTuple):
    ours: str  # the commit to check out: the whole fork on its new base, less the conflict
    theirs: str  # for `git log --merge`
    shown: Tree  # with the conflict
    preimage: str  # the tree that a resolution counts from


def prepare(plan: Plan) -> Handed:
    """The plan's first conflict, in a tree that can be built and tested."""
    upgrade, stop = plan.upgrade, next(each for each in plan.stops if each.conflict)
    conflict = stop.conflict
    assert conflict
    old, build, edits = upgrade.old, upgrade.build, conflict.merge.edits
    theirs, so_far = old.commit or "", Edits()
    if conflict.kind == "commit" and plan.stack:  # the files are as the commits before it left them
        build = build.with_files(dict.fromkeys(plan.stack.paths))
        theirs, so_far = conflict.commit, conflict.ours.edits
    elif conflict.kind == "patch":
        build = build._replace(patched=conflict.ours.edits)
        if not old.config.patches_applied:  # no commit of the fork's has the patch's lines
            title = series_of(old).require(conflict.name).title
            patched = edit_tree(conflict.theirs.tree, conflict.theirs.edits)
            base = old.upstream.view_commit(old.base)
            theirs = scratch_commit(patched, [base], printable(f"{conflict.name}: {title}"))
    else:  # the later steps have worked on the files that merged
        edits = {path: edits[path] for path in conflict.paths if path in edits}
    ours = edit_tree(build.view, build.edits() | so_far | conflict.ours.at(conflict.paths))
    preimages = {path: each.item for path, each in conflict.preimages.items()}
    preimage = edit_tree(ours, edits | preimages)
    # A resolution that is shown again to be mended must come whole, since the next replaces it.
    for commit, each in {x.commit: x for x in stop.prefilled.values()}.items():
        if commit in plan.resolutions.rejected:
            edits = edits | (edits_for(each.other_changes(), EditedTree(ours, edits)) or {})
    # As a parent, it is safe from garbage collection while the worktree is there.
    parents = [old.upstream.view_commit(upgrade.new), scratch_commit(preimage, [], "The conflict")]
    commit = scratch_commit(ours, parents, f"The fork on {upgrade.new.name}, less the conflict")
    handed = Handed(commit, theirs, edit_tree(ours, edits), preimage.oid)
    hold(handed.shown, commit, theirs)
    return handed


def hold(tree: Tree, *commits: str) -> None:
    held = [*commits, *filter(None, [tree.repo.ref(HELD)])]
    update_refs(tree.repo, f"update {HELD} {scratch_commit(tree, held, 'A sync waits')}")


def keep(repo: Repository, commit: str, what: str) -> Finding:
    ref = KEPT + commit[:12]
    update_refs(repo, f"update {ref} {commit}")
    hint = f"See it with `git show --first-parent {ref}`. To let it go: git update-ref -d {ref}"
    return Rule.WORK_KEPT.warning(f"{what}, and was kept as {ref}", hint)


def bystanders(repo: Repository, state: Waiting) -> set[str]:
    """Files that are no part of a resolution, though `git add --all` takes them: a mergetool's
    backups, and those that were in the user's own checkout before."""
    shown = Tree(repo, state.preimage)
    return {p for p in (*(f"{x}.orig" for x in state.paths), *state.untracked) if not shown.get(p)}


def drop_backups(repo: Repository, state: Waiting) -> None:
    """Only those that hold the conflict as it was handed over, and so nothing of a person's."""
    for path in state.paths if state.shown else ():
        backup, item = Path(state.worktree, f"{path}.orig"), Tree(repo, state.shown).get(path)
        if item and item.is_file and backup.is_file() and not backup.is_symlink():
            forms = repo.objects.read(item.oid), as_checked_out(repo, path, item)
            if backup.read_bytes() in forms and not Tree(repo, state.taken or state.shown).get(
                f"{path}.orig"
            ):
                backup.unlink()


def unfinished_paths(repo: Repository, state: Waiting) -> list[str]:
    """In the user's own checkout, untracked files and hidden edits are their business."""
    paths = worktrees.unstaged_paths(repo, Path(state.worktree))
    if state.is_in_place:
        plain = {*Index(repo).unstaged(), *state.paths}
        return [path for path in paths if path in plain]
    return sorted(set(paths) - bystanders(repo, state))


def is_taken_back(repo: Repository, state: Waiting) -> bool:
    """As by `git merge --abort`, which leaves upstream's side as if someone had chosen it."""
    folder = Path(state.worktree)
    if not (state.theirs and worktrees.is_reset_to(repo, folder, state.ours)):
        return False
    is_plain = worktrees.staged_in(repo, folder).oid == repo.commit(state.ours).tree
    return is_plain and not unfinished_paths(repo, state)


def _undeclared(paths: list[str], staged: Tree, preimage: Tree, places: Places) -> list[str]:
    """A file that was declared at this stop is meant to be part of the resolution."""
    with suppress(BadInput):  # it is reported when the change is applied
        was, now = (parse_ledger(x.read(places.ledger) or b"", places) for x in (preimage, staged))
        return [
            p for p in paths if was.ruling(p, shipped=False) or not now.ruling(p, shipped=False)
        ]
    return paths


def take_resolution(repo: Repository, state: Waiting, places: Places) -> tuple[str, str]:
    """Returns the resolution's commit, and the staged tree.

    Where some files are not done, it stores the others before it refuses."""
    folder, name, fingerprints = Path(state.worktree), state.name, state.fingerprints
    if not folder.is_dir():
        raise Refused(Rule.SYNC_WAITING, "is gone", "Start over: fork sync --abort", str(folder))
    ours, preimage = Tree.of(repo, state.ours), Tree(repo, state.preimage)
    staged = worktrees.staged_in(repo, folder)
    swept_in = sorted(staged.items_at(bystanders(repo, state)))
    if swept_in := _undeclared(swept_in, staged, preimage, places):
        worktrees.unstage(repo, folder, swept_in)
        staged = worktrees.staged_in(repo, folder)
    state.unstaged = sorted({*state.unstaged, *swept_in} & {*state.untracked})
    state.untracked = [path for path in state.untracked if not staged.get(path)]
    if is_taken_back(repo, state):
        message = "git has taken the conflict back, and with it the fork's side"
        raise Refused(Rule.SYNC_WAITING, message, "Start over: fork sync --abort", str(folder))
    problems = dict.fromkeys(unfinished_paths(repo, state), "is unmerged, unstaged or untracked")
    for path in fingerprints:
        if _has_new_markers(repo, staged.get(path), ours.get(path), preimage.get(path)):
            problems.setdefault(path, "still holds conflict markers")
    done = {path: key for path, key in fingerprints.items() if path not in problems}
    changes = {p: c for p, c in preimage.changes_to(staged).items() if p not in problems}
    before, after = sides(changes)
    # The ledger says whose each other change is: a patch's, or the fork's.
    whole = [*done, *[places.ledger] * bool(changes.keys() - done.keys())]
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


def _has_new_markers(
    repo: Repository, staged: Item | None, upstream: Item | None, preimage: Item | None
) -> bool:
    """Beyond those that the two sides have of their own."""
    text = repo.objects.read(preimage.oid) if preimage and preimage.is_file else b""
    around, regions = split_conflicts(text)
    own = b"".join([*around, *(each.ours + each.theirs for each in regions)]) if regions else b""
    return count_markers(repo, staged) > max(len(marker_lines(own)), count_markers(repo, upstream))
