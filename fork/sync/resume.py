"""`fork sync`, `--continue`, `--skip` and `--abort`: what to do, given what is unfinished."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Literal, NamedTuple

from fork.checkout import guards
from fork.checkout.switch import recover
from fork.findings import CannotTell, Finding, ForkError, Refused, Rule, Status, status_of
from fork.git.repository import Repository
from fork.patches import PatchRule
from fork.paths import is_commit_id
from fork.plan import Plan, SyncOptions
from fork.rerere.replay import Resolutions
from fork.rerere.resolutions import join_fetched
from fork.sync import waiting
from fork.sync.sync import Attempted, Session, UpToDate, sync
from fork.trailers import synced_name, trailer
from fork.unfinished import PENDING, recovery_hint
from fork.upstream.protocol import LATEST

_PARKED = "The sync waits on a conflict; the branch, the index and your files are as they were"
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


class PlanRefused(Refused):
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
        kept = [] if options.dry_run else waiting.clear_for_a_new_sync(repo)
        resolutions = Resolutions(repo, may_reuse=not options.no_reuse)
        result = sync(session, options, resolutions)
        result.findings.extend(kept)
        if isinstance(result, Attempted) and not (options.dry_run or result.commit):
            _park(result)
            raise _refusal(result)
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
        if waiting.has_landed(repo, state):
            return _landed_already(repo, state)
        waiting.answer(repo, state, session.places, skip=skip)
        return _go_on(session._replace(repo=repo), state, later)


def abort_sync(here: Repository) -> Ended:
    with _unfinished(here) as (repo, pending, state):
        if pending:
            return _recover(repo, pending, finish=False)
        if state is None:
            raise _nothing_unfinished()
        if waiting.has_landed(repo, state):
            return _landed_already(repo, state)
        return Ended("given-up", state.options.tag, waiting.give_up(repo, state))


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
        result.findings.extend(waiting.finish(repo, state, unused))
        return result
    # The worktree must stay where its resolution is to be corrected.
    is_faulty = any(finding.rule in _FAULTS_OF_A_RESOLUTION for finding in result.findings)
    if not is_faulty and _park(result):
        result.findings.extend(waiting.close(repo, state, unused))
        raise _refusal(result)
    # The plan has accepted the flags. Those that may be why it was refused must not wedge it.
    state.options = options._replace(drop=stored.drop, branch=stored.branch, rev=stored.rev)
    state.save(repo)
    if not is_faulty:
        hint = "Mend that, in a commit or in the worktree, and run `fork sync --continue`."
        result.findings.append(Rule.SYNC_WAITING.note(f"the sync waits in {state.worktree}", hint))
    if later.drop or later.branch or later.rev:
        message = "--drop, --branch and --rev are not stored from a refused --continue"
        result.findings.append(Rule.SYNC_WAITING.note(message, "Give them again."))
    raise _refusal(result)


def _park(result: Attempted) -> bool:
    conflict = None if result.is_checkout_dirty else result.plan.conflict
    if conflict:
        result.findings.append(waiting.park(result.plan, conflict))
    return conflict is not None


def _refusal(result: Attempted) -> ForkError:
    findings = result.findings
    is_parked = any(each.rule is Rule.SYNC_WAITING and each.is_error for each in findings)
    headline = _PARKED if is_parked else guards.NOTHING_CHANGED
    if status_of(findings) is not Status.NO:
        return CannotTell.of(findings, headline)
    refusal = PlanRefused.of(findings, headline)
    refusal.plan = result.plan
    return refusal


@contextmanager
def _unfinished(
    here: Repository,
) -> Iterator[tuple[Repository, Pending | None, waiting.Waiting | None]]:
    """People go on from inside the conflict's worktree as often as from their own checkout."""
    with guards.exclusive(here):
        state = waiting.Waiting.load(here)
        if state and here.folder == state.worktree:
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
        findings = waiting.finish(repo, state, state.unused)
    return Ended("finished" if finish else "had-finished", tag, findings, *pending)


def _landed_already(repo: Repository, state: waiting.Waiting) -> Ended:
    findings = waiting.finish(repo, state, state.unused)
    return Ended("had-finished", state.options.tag, findings, state.landing_branch, state.landing)


def _nothing_unfinished() -> Refused:
    message = "no sync is waiting on a conflict, and none was interrupted here"
    return Refused(Rule.NOTHING_TO_CONTINUE, message, "`fork status` shows where the fork stands.")
