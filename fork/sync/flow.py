"""`fork sync`, `--continue`, `--skip` and `--abort`: what to do, given what is unfinished."""

from contextlib import AbstractContextManager, ExitStack, closing, nullcontext

from fork.core.conflicts import Resolutions
from fork.core.draft import Choices
from fork.core.interruption import PENDING, recovery_hint, synced_tag
from fork.core.snapshot import Snapshot
from fork.core.upstream import LATEST
from fork.core.voice import Voice
from fork.git.repository import Repository
from fork.model.errors import CannotTell, ForkError, Refused
from fork.model.findings import Status
from fork.model.report import Report
from fork.model.wording import short
from fork.sync import guards, waiting
from fork.sync.recovery import recover
from fork.sync.run import Target, attempt, start_draft
from fork.sync.target import Branch, Checkout


def sync(repo: Repository, choices: Choices, voice: Voice) -> Report:
    with guards.exclusive(repo):
        if not choices.branch and (pending := _pending(repo)):
            tag = synced_tag(repo.commit(pending[1]).message)
            is_done = repo.resolve("HEAD") == pending[1]
            if choices.dry_run or not (is_done or choices.tag in (LATEST, tag or choices.tag)):
                message = f"a sync to {tag} was interrupted"
                raise Refused("sync-interrupted", message, recovery_hint(repo, pending[1]))
            finished = _recover(repo, *pending, finish=True)
            if choices.tag == tag:
                return finished
            voice.step(finished.headline)
        if not choices.dry_run:
            waiting.clear_for_a_new_sync(repo)
        return _attempt(repo, choices, voice, {})


def resume(here: Repository, further: Choices, voice: Voice, *, skip: bool) -> Report:
    with guards.exclusive(here), _where_it_started(here) as repo:
        if not skip and (pending := _pending(repo)):
            return _recover(repo, *pending, finish=True)
        state = waiting.load(repo)
        if state is None:
            raise _nothing_unfinished()
        waiting.answer(repo, state, further, skip=skip)
        try:
            report = _attempt(repo, state.choices, voice, state.resolutions)
        except ForkError as error:
            if (now := waiting.load(repo)) and now.worktree != state.worktree:  # the next conflict
                error.findings += waiting.close(repo, state)
            raise
        report.findings += waiting.close(repo, state)
        waiting.forget(repo)
        return report


def abort(here: Repository) -> Report:
    with guards.exclusive(here), _where_it_started(here) as repo:
        if pending := _pending(repo):
            return _recover(repo, *pending, finish=False)
        state = waiting.load(repo)
        if state is None:
            raise _nothing_unfinished()
        headline = f"Gave up the sync to {state.choices.tag}; the fork is as it was"
        return Report(headline, findings=waiting.give_up(repo, state), data={"changed": False})


def _attempt(repo: Repository, choices: Choices, voice: Voice, resolutions: Resolutions) -> Report:
    head = repo.resolve(choices.rev or "HEAD")
    with ExitStack() as stack:
        target: Target = None
        if choices.branch:
            target = Branch(repo, head, choices.branch)
        elif not (choices.dry_run and (choices.rev or repo.top is None)):
            target = Checkout(repo, head, dry_run=choices.dry_run)
            stack.callback(target.wait)
        draft = start_draft(Snapshot.at(repo, head), choices, voice)
        report = attempt(draft, target, resolutions)
    if choices.dry_run or report.status is Status.OK:
        return report
    if draft.conflict and not (isinstance(target, Checkout) and target.objections()):
        report.findings.append(waiting.park(draft, draft.conflict))
    error = Refused if report.status is Status.NO else CannotTell
    raise error.of(report.findings, report.headline)


def _where_it_started(here: Repository) -> AbstractContextManager[Repository]:
    """People go on from inside the conflict's worktree as often as from their own checkout."""
    state = waiting.load(here)
    if state and here.git.folder == state.worktree:
        return closing(Repository(state.checkout, offline=here.offline))
    return nullcontext(here)


def _pending(repo: Repository) -> tuple[str, str] | None:
    """The checked-out branch and its marker, if it has one."""
    markers = repo.refs(PENDING) if repo.top else {}
    branch = repo.branch() if markers else None
    return (branch, markers[PENDING + branch]) if branch and PENDING + branch in markers else None


def _recover(repo: Repository, branch: str, marker: str, *, finish: bool) -> Report:
    guards.movable_branch(repo)
    tag = synced_tag(repo.commit(marker).message)
    is_synced = recover(repo, branch, marker, finish=finish)
    report = Report(
        data={"changed": is_synced, "branch": branch, "commit": marker if is_synced else None}
    )
    if is_synced and (state := waiting.load(repo)) and state.key in state.resolutions:
        report.findings += waiting.close(repo, state)
        waiting.forget(repo)
    if not is_synced:
        report.headline = f"Gave up the interrupted sync to {tag}; {branch} is as it was"
    elif finish:
        report.headline = (
            f"Finished the interrupted sync of {branch} to {tag}, commit {short(marker)}"
        )
    else:
        report.headline = f"The sync of {branch} to {tag} had already finished"
        report.next_steps.append("`fork undo` takes it back")
    return report


def _nothing_unfinished() -> Refused:
    message = "no sync is waiting on a conflict, and none was interrupted here"
    return Refused("nothing-to-continue", message, "`fork status` shows where the fork stands.")
