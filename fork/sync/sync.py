"""`fork sync`, `--continue`, `--skip` and `--abort`: what to do, given what is unfinished."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext

from fork.core.conflicts import Resolutions
from fork.core.draft import Draft, SyncOptions
from fork.core.fork_tree import ForkTree
from fork.core.interruption import PENDING, recovery_hint, synced_tag
from fork.core.progress import Progress
from fork.core.upstream import LATEST
from fork.git.repository import Repository
from fork.model.errors import CannotTell, ForkError, Refused
from fork.model.findings import Finding, Rule, Status
from fork.model.report import Report
from fork.model.wording import short
from fork.sync import guards, waiting
from fork.sync.destination import Branch, Checkout
from fork.sync.recovery import recover
from fork.sync.run import Destination, attempt, start_draft


def sync(repo: Repository, options: SyncOptions, progress: Progress) -> Report:
    with guards.exclusive(repo):
        if not options.branch and (pending := _pending(repo)):
            tag = synced_tag(repo.commit(pending[1]).message)
            is_done = repo.resolve("HEAD") == pending[1]
            if options.dry_run or not (is_done or options.tag in (LATEST, tag or options.tag)):
                message = f"a sync to {tag} was interrupted"
                raise Refused(Rule.SYNC_INTERRUPTED, message, recovery_hint(repo, pending[1]))
            finished = _recover(repo, *pending, finish=True)
            if options.tag == tag:
                return finished
            progress.step(finished.headline)
        kept = [] if options.dry_run else waiting.clear_for_a_new_sync(repo)
        with _adding_to_errors(kept):
            report = _conclude(*_attempt(repo, options, progress, Resolutions()))
        report.findings += kept
        return report


def resume(here: Repository, further: SyncOptions, progress: Progress, *, skip: bool) -> Report:
    with guards.exclusive(here), _where_it_started(here) as repo:
        if not skip and (pending := _pending(repo)):
            return _recover(repo, *pending, finish=True)
        state = waiting.load(repo)
        if state is None:
            raise _nothing_unfinished()
        if waiting.has_landed(repo, state):
            return _landed_already(repo, state)
        waiting.answer(repo, state, skip=skip)
        return _go_on(repo, state, further, progress)


def abort(here: Repository) -> Report:
    with guards.exclusive(here), _where_it_started(here) as repo:
        if pending := _pending(repo):
            return _recover(repo, *pending, finish=False)
        state = waiting.load(repo)
        if state is None:
            raise _nothing_unfinished()
        if waiting.has_landed(repo, state):
            return _landed_already(repo, state)
        headline = f"Gave up the sync to {state.options.tag}; the fork is as it was"
        return Report(headline, findings=waiting.give_up(repo, state), data={"changed": False})


def _go_on(
    repo: Repository, state: waiting.Waiting, further: SyncOptions, progress: Progress
) -> Report:
    resolutions = Resolutions(state.resolutions)
    options = waiting.with_further(state.options, further)

    def note_landing(branch: str, commit: str) -> None:
        state.landing_branch, state.landing, state.unused = branch, commit, resolutions.unused
        waiting.save(repo, state)

    draft, target, report = _attempt(repo, options, progress, resolutions, note_landing)
    if report.status is Status.OK:
        report.findings += waiting.finish(repo, state, resolutions.unused)
        return report
    if any(finding.rule is Rule.PATCH_OVERLAPS_LEDGER for finding in report.findings):
        draft.conflict = None  # the worktree must stay, for the resolution to be corrected
    if _can_park(draft, target):
        try:
            return _conclude(draft, target, report)
        except ForkError as error:
            if (now := waiting.load(repo)) and now.worktree != state.worktree:
                error.findings += waiting.close(repo, state, resolutions.unused)
            raise
    # The plan has accepted the flags. Those that may be why it was refused must not wedge it.
    state.options = dataclasses.replace(
        options, drop=state.options.drop, branch=state.options.branch, rev=state.options.rev
    )
    waiting.save(repo, state)
    if state.options != options:
        message = "--drop, --branch and --rev are not stored from a refused --continue"
        report.findings.append(Rule.SYNC_WAITING.note(message, "Give them again."))
    return _conclude(draft, target, report)


def _attempt(
    repo: Repository,
    options: SyncOptions,
    progress: Progress,
    resolutions: Resolutions,
    before_landing: Callable[[str, str], None] | None = None,
) -> tuple[Draft, Destination, Report]:
    head = repo.resolve(options.rev or "HEAD")
    with ExitStack() as stack:
        target: Destination = None
        if options.branch:
            target = Branch(repo, head, options.branch)
        elif not (options.dry_run and (options.rev or repo.top is None)):
            target = Checkout(repo, head, dry_run=options.dry_run)
            stack.callback(target.wait)
        draft = start_draft(ForkTree.at(repo, head), options, progress)
        draft.resolutions, draft.before_landing = resolutions, before_landing
        return draft, target, attempt(draft, target)


def _conclude(draft: Draft, target: Destination, report: Report) -> Report:
    if draft.options.dry_run or report.status is Status.OK:
        return report
    if draft.conflict and _can_park(draft, target):
        report.findings.append(waiting.park(draft, draft.conflict))
    error = Refused if report.status is Status.NO else CannotTell
    raise error.of(report.findings, report.headline)


def _can_park(draft: Draft, target: Destination) -> bool:
    return bool(draft.conflict) and not (isinstance(target, Checkout) and target.objections())


@contextmanager
def _adding_to_errors(findings: list[Finding]) -> Iterator[None]:
    try:
        yield
    except ForkError as error:
        error.findings += findings
        raise


def _landed_already(repo: Repository, state: waiting.Waiting) -> Report:
    branch = state.landing_branch
    report = Report(
        f"The sync of {branch} to {state.options.tag} had already finished",
        findings=waiting.finish(repo, state, state.unused),
        data={"changed": True, "branch": branch, "commit": state.landing},
    )
    if branch == repo.branch():
        report.next_steps.append("`fork undo` takes it back")
    return report


def _where_it_started(here: Repository) -> AbstractContextManager[Repository]:
    """People go on from inside the conflict's worktree as often as from their own checkout."""
    state = waiting.load(here)
    if state and here.folder == state.worktree:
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
    if is_synced and (state := waiting.load(repo)) and waiting.has_landed(repo, state):
        report.findings += waiting.finish(repo, state, state.unused)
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
    return Refused(Rule.NOTHING_TO_CONTINUE, message, "`fork status` shows where the fork stands.")
