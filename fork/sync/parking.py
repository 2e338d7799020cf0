"""Hands a conflict to a person, takes their answer, and clears the place away."""

from dataclasses import replace
from pathlib import Path

from fork.findings import Finding, Refused, Rule
from fork.git import worktrees
from fork.git.refs import try_to_delete
from fork.git.repository import Repository
from fork.paths import Places
from fork.plan import Plan
from fork.rerere.conflicts import OWN_FILES
from fork.rerere.resolutions import forget_resolutions
from fork.sync import in_place
from fork.sync.blame import explain_conflicts
from fork.sync.conflict_worktree import HELD, drop_backups, keep, prepare, take_resolution
from fork.sync.waiting import Waiting, has_landed, still_waiting
from fork.wording import shell_word


def park(plan: Plan, previous: Waiting | None) -> tuple[Waiting, list[Finding]]:
    """At the plan's first conflict. A stop in place takes over from one that was in place too."""
    upgrade, conflict, options = plan.upgrade, plan.conflict, plan.options
    assert conflict
    repo, new, handed = upgrade.old.repo, upgrade.new, prepare(plan)
    state = Waiting(
        options=options._replace(tag=new.tag or new.commit),
        checkout=repo.folder,
        branch=previous.branch if previous and previous.is_in_place else repo.branch(),
        resolutions=plan.resolutions.commits,
        name=conflict.name,
        key=conflict.key,
        paths=conflict.paths,
        worktree=repo.folder,
        ours=handed.ours,
        theirs=handed.theirs,
        shown=handed.shown.oid,
        untouched=handed.shown.oid,
        upstream=upgrade.config.places.name,
        is_patch=conflict.kind != "edits",
        preimage=handed.preimage,
        fingerprints={path: each.fingerprint for path, each in conflict.preimages.items()},
        conflicts=explain_conflicts(plan, [conflict]),
        can_be_in_place=upgrade.config.layout.holds_upstream and not options.branch,
    )
    if (previous and previous.is_in_place) or (options.in_place and state.can_be_in_place):
        unmerged = {path: list(stages) for path, stages in conflict.merge.unmerged.items()}
        state = replace(state, start=upgrade.old.commit or "", unmerged=unmerged)
        return state, in_place.enter(repo, state, previous)
    folder = worktrees.add(repo, "conflict", handed.ours)
    worktrees.show_conflict(handed.shown, folder, conflict.merge.unmerged)
    worktrees.begin_merge(repo, folder, handed.theirs)
    with worktrees.known_untouched(repo, folder):
        state.worktree, state.untouched = str(folder), worktrees.files_as_tree(repo, folder)
    state.save(repo)
    if options.in_place and not options.branch:
        message = "it is not in place, since this branch holds none of upstream's files"
        return state, [Rule.SYNC_WAITING.note(message)]
    return state, []


def answer(repo: Repository, state: Waiting, places: Places, *, skip: bool) -> None:
    """Stores the resolution. The worktree stays until a sync has taken it."""
    starts_at_head = (state.options.rev or "HEAD").startswith(("HEAD", "@"))
    if state.is_in_place:
        in_place.require_conflict(repo, state)
    elif starts_at_head and repo.branch() != state.branch:
        hint = f"Switch back to {state.branch}, or give up with `fork sync --abort`."
        raise Refused(Rule.SYNC_WAITING, f"the waiting sync started on {state.branch}", hint)
    if skip and not state.is_patch:
        raise _cannot_skip(state.name)
    if skip:
        state.resolutions[state.key], state.taken = None, ""
        forget_resolutions(repo, state.name, state.fingerprints)
    else:
        state.resolutions[state.key], state.taken = take_resolution(repo, state, places)
    state.save(repo)


def _cannot_skip(name: str) -> Refused:
    if name == OWN_FILES:
        message = "--skip would replace the fork's files whole, under the name of a merge"
        hint = "Run `fork sync --abort`, and sync again with --theirs or --ours."
        return Refused(Rule.OWN_CONFLICT, message, hint)
    hint = (
        "To take upstream's version of a file, run `git checkout --ours -- PATH` at the stop, "
        "`git add` it, and `fork sync --continue`."
    )
    return Refused(
        Rule.EDIT_CONFLICT, "--skip is for a patch or a commit, and this would drop edits", hint
    )


def close(repo: Repository, state: Waiting, unused: list[str]) -> list[Finding]:
    """Removes the worktree, unless it holds more than what a sync has taken from it."""
    if state.is_in_place:
        return in_place.leave(repo, state)
    folder = Path(state.worktree)
    is_current = worktrees.holds_current_folder(folder)
    drop_backups(repo, state)
    if state.taken and state.resolutions.get(state.key) not in unused:
        kept = worktrees.remove_unless_worked_in(repo, folder, state.taken, None)
    else:
        kept = worktrees.remove_unless_worked_in(repo, folder, state.untouched, state.ours)
        message = "holds a resolution that no sync took, so it was kept"
        kept = [each._replace(message=message) for each in kept] if state.taken else kept
    if is_current and not kept:
        message = "your current folder was in the conflict's worktree, which is removed"
        return [Rule.FOLDER_REMOVED.warning(message, f"Go back: cd {shell_word(state.checkout)}")]
    return kept


def finish(repo: Repository, state: Waiting, unused: list[str]) -> list[Finding]:
    """Forgets the sync, and keeps and names what it did not take."""
    findings = close(repo, state, unused)
    findings += [
        keep(repo, x, "a resolution of yours is in no sync") for x in dict.fromkeys(unused)
    ]
    state.forget(repo)
    try_to_delete(repo, HELD)
    return findings


def give_up(repo: Repository, state: Waiting) -> list[Finding]:
    return finish(repo, state, [commit for commit in state.resolutions.values() if commit])


def clear_for_a_new_sync(repo: Repository) -> list[Finding]:
    """A conflict that nobody has worked on stands in no one's way."""
    state = Waiting.load(repo)
    if state is None:
        return []
    if state.is_in_place:
        in_place.require_its_checkout(repo, state)
        in_place.finish_moving(repo, state)
    if has_landed(repo, state):
        return finish(repo, state, state.unused)
    if state.is_in_place and in_place.has_left(repo, state):
        return give_up(repo, state)
    if state.resolutions or state.is_at(repo) or close(repo, state, []):
        raise still_waiting(state)
    return finish(repo, state, [])
