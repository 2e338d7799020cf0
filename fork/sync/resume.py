"""`fork sync`, `--continue`, `--skip` and `--abort`: what to do, given what is unfinished."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Literal, NamedTuple

from fork.checkout import guards
from fork.checkout.switch import recover
from fork.findings import CannotTell, Finding, ForkError, Refused, Rule, Status, status_of
from fork.git.repository import Repository
from fork.output.report import Report, Stopped
from fork.patches import PatchRule
from fork.paths import is_commit_id
from fork.plan import Plan, SyncOptions, Upgrade
from fork.rerere.replay import Resolutions
from fork.rerere.resolutions import join_fetched
from fork.sync import in_place, parking, waiting
from fork.sync.blame import add_conflicts, explain_conflicts
from fork.sync.carry import can_be_mended_at_the_stop, reopening
from fork.sync.steps import edit_files
from fork.sync.sync import Attempted, Session, UpToDate, sync
from fork.trailers import synced_name, trailer
from fork.unfinished import PENDING, recovery_hint
from fork.upstream.protocol import LATEST
from fork.wording import shell_word

_PARKED = "The sync waits on a conflict; the branch, the index and your files are as they were"
_IN_PLACE = "The sync waits on a conflict in this checkout; HEAD is detached until it ends"
_FAULTS_OF_A_RESOLUTION = (PatchRule.PATCH_OVERLAPS_LEDGER, Rule.RESOLUTION_UNDECLARED)


class Ended(NamedTuple):
    """The end of a sync that was interrupted, or waited on a conflict."""

    how: Literal["finished", "had-finished", "taken-back", "given-up"]
    name: str  # of its base
    findings: list[Finding]
    branch: str | None = None
    commit: str | None = None


class Pending(NamedTuple):
    branch: str
    marker: str


class PlanRefused(Stopped):
    plan: Plan


SyncResult = Attempted | UpToDate | Ended


def start_sync(session: Session, options: SyncOptions) -> SyncResult:
    repo = session.repo
    with guards.exclusive(repo):
        if not options.branch and (pending := _pending(repo)):
            tag = synced_name(repo.commit(pending.marker).message)
            commit = trailer(repo.commit(pending.marker).message, "Upstream-Commit") or ""
            is_same = options.tag == tag or (
                is_commit_id(options.tag) and commit.startswith(options.tag)
            )
            name = trailer(repo.commit(pending.marker).message, "Upstream-Name") or ""
            is_same = is_same and name == session.places.name
            is_done = repo.resolve("HEAD") == pending.marker
            if options.dry_run or not (is_done or is_same or not tag or options.tag == LATEST):
                message = f"a sync to {tag} was interrupted"
                raise Refused(Rule.SYNC_INTERRUPTED, message, recovery_hint(repo, pending.marker))
            finished = _recover(repo, pending, finish=True)
            if is_same:
                return finished
            session.progress.step(f"Finished the interrupted sync of {pending.branch} to {tag}")
        if not options.dry_run:
            join_fetched(repo)
        kept = [] if options.dry_run else parking.clear_for_a_new_sync(repo)
        resolutions = Resolutions(repo, may_reuse=not options.no_reuse)
        result = sync(session, options, resolutions)
        result.findings.extend(kept)
        if isinstance(result, Attempted) and not (options.dry_run or result.commit):
            raise _refusal(result, _park(result, None))
        return result


def continue_sync(session: Session, later: SyncOptions, *, skip: bool) -> SyncResult:
    with _unfinished(session.repo) as (repo, pending, state):
        if pending and skip and state is None:
            message = "a sync was interrupted, and has no patch to skip"
            raise Refused(Rule.SYNC_INTERRUPTED, message, recovery_hint(repo, pending.marker))
        if pending and not skip:
            return _recover(repo, pending, finish=True)
        if state is None:
            raise _nothing_unfinished()
        moving = state.moving
        in_place.finish_moving(repo, state)
        if waiting.has_landed(repo, state):
            return _landed_already(repo, state)
        if moving and moving.head != state.ours:  # an --abort was cut short
            return Ended("given-up", state.options.tag, parking.give_up(repo, state))
        if moving and not in_place.has_left(repo, state):  # nobody has seen the conflict yet
            raise _stopped(waiting.still_waiting(state).findings, state)
        parking.answer(repo, state, session.places, skip=skip)
        return _go_on(session._replace(repo=repo), state, later)


def abort_sync(here: Repository) -> Ended:
    with _unfinished(here) as (repo, pending, state):
        if pending:
            return _recover(repo, pending, finish=False)
        if state is None:
            raise _nothing_unfinished()
        in_place.finish_moving(repo, state, gives_up=True)
        if waiting.has_landed(repo, state):
            return _landed_already(repo, state)
        return Ended("given-up", state.options.tag, parking.give_up(repo, state))


def _go_on(session: Session, state: waiting.Waiting, later: SyncOptions) -> SyncResult:
    repo, stored, options = (
        session.repo,
        state.options,
        waiting.with_later_flags(state.options, later),
    )
    resolutions = Resolutions(
        repo, state.resolutions, not options.no_reuse, state.resolutions[state.key]
    )

    result = sync(session, options, resolutions, state)
    settled = result.plan.resolved_files if isinstance(result, Attempted) else []
    unused = resolutions.unused(settled)
    if isinstance(result, UpToDate) or result.commit:
        result.findings.extend(parking.finish(repo, state, unused))
        return result
    # The worktree must stay where its resolution is to be corrected.
    is_faulty = any(finding.rule in _FAULTS_OF_A_RESOLUTION for finding in result.findings)
    stays = is_faulty or can_be_mended_at_the_stop(result.plan)
    if not stays and (parked := _park(result, state)):
        result.findings.extend([] if state.is_in_place else parking.close(repo, state, unused))
        raise _refusal(result, parked)
    # The plan has accepted the flags. Those that may be why it was refused must not wedge it.
    state.options = options._replace(drop=stored.drop, branch=stored.branch, rev=stored.rev)
    state.save(repo)
    if not is_faulty:
        way = "there, `git add` the files" if stays or state.is_in_place else "there or in a commit"
        hint = f"Mend that {way}, and run `fork sync --continue`."
        result.findings.append(Rule.SYNC_WAITING.note(f"the sync waits in {state.worktree}", hint))
    if later.drop or later.branch or later.rev:
        message = "--drop, --branch and --rev are not stored from a refused --continue"
        result.findings.append(Rule.SYNC_WAITING.note(message, "Give them again."))
    raise _refusal(result, None, state)


def _park(result: Attempted, previous: waiting.Waiting | None) -> waiting.Waiting | None:
    """On the plan's first conflict, or else where the second proof's findings can be mended."""
    plan = result.plan
    if not plan.conflict and (resolutions := reopening(plan)):
        plan = Plan(
            Upgrade.of(plan.upgrade.old, plan.upgrade.new),
            plan.options,
            resolutions,
            moved=plan.moved,
        )
        edit_files(plan)
    if result.is_checkout_dirty or not plan.conflict:
        return None
    state, findings = parking.park(plan, previous)
    result.findings.extend([*findings, *waiting.still_waiting(state).findings])
    return state


def _refusal(
    result: Attempted, parked: waiting.Waiting | None, still: waiting.Waiting | None = None
) -> ForkError:
    """The sync is newly `parked`, or `still` waits where it did."""
    findings, plan = result.findings, result.plan
    if status_of(findings) is not Status.NO:
        return CannotTell.of(findings, guards.NOTHING_CHANGED)
    if parked:
        refusal = _stopped(findings, parked)
    else:
        refusal = PlanRefused.of(findings, guards.NOTHING_CHANGED)
        refusal.details = Report(data={"worktree": still.worktree if still else None})
        left = [plan.conflict] if plan.conflict and not still else []
        add_conflicts(refusal.details, explain_conflicts(plan, left))
    refusal.plan = plan
    return refusal


def _stopped(findings: list[Finding], state: waiting.Waiting) -> PlanRefused:
    refusal = PlanRefused.of(findings, _IN_PLACE if state.is_in_place else _PARKED)
    refusal.details = present_waiting(state)
    return refusal


def present_waiting(state: waiting.Waiting) -> Report:
    report = Report(data={"worktree": state.worktree})
    add_conflicts(report, state.conflicts)
    place = "" if state.is_in_place else f"in {shell_word(state.worktree)}, "
    report.next_steps = [f"{place}resolve and `git add` the files; then `fork sync --continue`"]
    return report


@contextmanager
def _unfinished(
    here: Repository,
) -> Iterator[tuple[Repository, Pending | None, waiting.Waiting | None]]:
    """People go on from inside the conflict's worktree as often as from their own checkout."""
    with guards.exclusive(here):
        state = waiting.Waiting.load(here)
        if state and state.is_in_place:
            in_place.require_its_checkout(here, state)
        if state and not state.is_in_place and state.is_at(here):
            with closing(Repository(state.checkout, offline=here.offline)) as repo:
                yield repo, _pending(repo), state
        else:
            yield here, _pending(here), state


def _pending(repo: Repository) -> Pending | None:
    """The checked-out branch's marker, if it has one."""
    markers = repo.refs(PENDING) if repo.top else {}
    branch = repo.branch() if markers else None
    marker = markers.get(f"{PENDING}{branch}")
    return Pending(branch, marker) if branch and marker else None


def _recover(repo: Repository, pending: Pending, *, finish: bool) -> Ended:
    guards.movable_branch(repo)
    tag = synced_name(repo.commit(pending.marker).message) or ""
    if not recover(repo, pending.branch, pending.marker, finish=finish):
        return Ended("taken-back", tag, [], pending.branch)
    state, findings = waiting.Waiting.load(repo), []
    if state and waiting.has_landed(repo, state):
        findings = parking.finish(repo, state, state.unused)
    return Ended("finished" if finish else "had-finished", tag, findings, *pending)


def _landed_already(repo: Repository, state: waiting.Waiting) -> Ended:
    findings = parking.finish(repo, state, state.unused)
    return Ended("had-finished", state.options.tag, findings, state.landing_branch, state.landing)


def _nothing_unfinished() -> Refused:
    message = "no sync is waiting on a conflict, and none was interrupted here"
    return Refused(Rule.NOTHING_TO_CONTINUE, message, "`fork status` shows where the fork stands.")
