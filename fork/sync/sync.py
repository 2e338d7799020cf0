"""A sync: confirm both bases, plan, commit the proved tree, and move the branch to it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from fork.check.moved import has_moved_to
from fork.checkout import guards
from fork.checkout.switch import Branch, Checkout, moved_submodules, work_in_submodules
from fork.findings import Finding, errors_in
from fork.git.lfs import uses_lfs
from fork.git.refs import update_refs
from fork.git.repository import Repository
from fork.lock import Base
from fork.paths import Places
from fork.plan import Plan, SyncOptions, Upgrade
from fork.regenerate import REGENERATE
from fork.rerere.replay import Resolutions
from fork.sync.in_place import InPlace
from fork.sync.large_files import LargeFilesFetched, fetch_large_files
from fork.sync.moved import before_the_move
from fork.sync.replay import write_stack
from fork.sync.steps import plan_sync, require_alignment
from fork.sync.upstream_changes import merge_leaks, read_history
from fork.sync.upstream_words import compare_bases
from fork.sync.waiting import Waiting, note_landing
from fork.sync.words import commit_message
from fork.tree import Fork, ForkTree
from fork.upstream.confirm import confirm_for_sync
from fork.upstream.forms import open_upstream
from fork.wording import Progress

REPLACED = "refs/fork/replaced/"  # the tips that a rebase took from their branch


class Session(NamedTuple):
    repo: Repository
    places: Places
    progress: Progress


class UpToDate(NamedTuple):
    old: Base
    new: Base
    findings: list[Finding]
    branch: str | None = None  # with --branch, when that holds this very sync already
    commit: str | None = None


class Attempted(NamedTuple):
    plan: Plan
    findings: list[Finding]  # the plan's, and what stands in its way here
    branch: str | None
    is_checkout: bool
    is_checkout_dirty: bool
    large_files: LargeFilesFetched
    commit: str | None = None  # None: refused, or a dry run
    merge_leaks: Sequence[str] = ()
    submodules: Sequence[str] = ()  # that need updating


def sync(
    session: Session, options: SyncOptions, resolutions: Resolutions, waiting: Waiting | None = None
) -> Attempted | UpToDate:
    """Returns the plan's errors, and does not raise them."""
    repo, in_place = session.repo, waiting if waiting and waiting.is_in_place else None
    head = repo.resolve(options.rev or (f"refs/heads/{in_place.branch}" if in_place else "HEAD"))
    destination = _destination(repo, head, options, in_place)
    fork, new, findings = _confirm_bases(session, head, options)
    if new == fork.base and not options.drop:
        require_alignment(fork)
        return UpToDate(fork.base, new, findings)
    if destination and (fork.config[REGENERATE] or options.probes) and not options.dry_run:
        guards.refuse(destination.objections())  # commands are slow, so refuse before them

    plan = Plan(Upgrade.of(fork, new), options, resolutions, session.progress)
    if has_moved_to(fork, new, plan.upgrade.upstream_changes):
        aligned, plan.moved = before_the_move(plan.upgrade)
        plan.upgrade = Upgrade.of(aligned, new)
    with ThreadPoolExecutor() as pool:  # these only wait for git, and take as long as the steps
        history = pool.submit(read_history, fork, new)
        objections = pool.submit(destination.objections if destination else list)
        has_lfs = pool.submit(uses_lfs, plan.upgrade.build.view, plan.upgrade.upstream_changes)
        plan_sync(plan)
        session.progress.transient("Reading upstream's history")
    compare_bases(plan, history.result())
    findings += plan.findings
    if plan.result and isinstance(destination, Branch) and destination.holds(plan.result.tree):
        return UpToDate(fork.base, new, findings, options.branch, destination.tip)
    attempted = _look_for_obstacles(
        plan, findings, destination, objections.result(), has_lfs.result()
    )
    if options.dry_run:
        return attempted._replace(merge_leaks=merge_leaks(plan.upgrade))
    if plan.result is None or destination is None or errors_in(findings):
        return attempted

    tree = plan.result.tree
    if tree.oid == fork.tree.oid:
        return UpToDate(fork.base, new, findings)
    parent = write_stack(plan, plan.stack) if plan.stack else head
    parents = [parent, new.commit] if is_merge(plan) else [parent]
    commit = repo.write_commit(tree.oid, parents, commit_message(plan, tree.oid, parent))
    if plan.stack and not options.branch:  # a reflog expires, and no branch may have them any more
        update_refs(repo, f"update {REPLACED}{head[:12]} {head}")
    if waiting:
        note_landing(plan, waiting, destination.branch, commit)
    changes = plan.result.changes if attempted.is_checkout else {}
    session.progress.transient("")  # hooks may write to the terminal
    destination.land(commit, changes, f"fork sync {new.name}", attempted.large_files.flags)
    findings += work_in_submodules(repo, changes)
    return attempted._replace(commit=commit, submodules=moved_submodules(changes))


def _destination(
    repo: Repository, head: str, options: SyncOptions, in_place: Waiting | None
) -> Checkout | Branch | None:
    if options.branch:
        return Branch(repo, head, options.branch)
    if in_place:
        return InPlace(repo, head, in_place)
    if options.dry_run and (options.rev or repo.top is None):
        return None
    return Checkout(repo, head, dry_run=options.dry_run)


def _confirm_bases(
    session: Session, head: str, options: SyncOptions
) -> tuple[Fork, Base, list[Finding]]:
    files = ForkTree.at(session.repo, session.places, head)
    upstream = open_upstream(session.repo, files.url(), files.config, session.progress.transient)
    resolved = confirm_for_sync(
        upstream,
        files.locked_base(),
        options.tag,
        may_go_back=options.allow_downgrade,
        may_follow=options.accept_moved_tag,
        dry_run=options.dry_run,
    )
    return Fork(files, files.locked_base(), upstream), resolved.base, list(resolved.findings)


def _look_for_obstacles(
    plan: Plan,
    findings: list[Finding],
    destination: Checkout | Branch | None,
    objections: list[Finding],
    has_lfs: bool,
) -> Attempted:
    """Adds to the findings what would keep the tree from landing."""
    upgrade, is_checkout = plan.upgrade, isinstance(destination, Checkout | InPlace)
    large_files = LargeFilesFetched()
    findings += objections
    if plan.result and not errors_in(findings):
        is_upstreams = has_lfs and upgrade.config.layout.is_laid_over
        large_files = fetch_large_files(
            upgrade,
            plan.result,
            plan.progress,
            is_upstreams=is_upstreams,
            checks_out=is_checkout,
        )
        findings += large_files.findings
        if plan.options.dry_run and isinstance(destination, Checkout) and not errors_in(findings):
            findings += destination.rehearse(plan.result.tree, plan.result.changes)
    branch = destination.branch if destination else None
    is_dirty = is_checkout and bool(objections)
    return Attempted(plan, findings, branch, is_checkout, is_dirty, large_files)


def is_merge(plan: Plan) -> bool:
    """Whether the sync's commit brings upstream's history."""
    old, new = plan.upgrade.old.base, plan.upgrade.new
    has_moved = (old.commit, old.tag) != (new.commit, new.tag)
    if plan.moved and plan.upgrade.old.repo.is_ancestor(
        new.commit, plan.upgrade.old.commit or "HEAD"
    ):
        return False
    return has_moved and plan.upgrade.config.shares_history and plan.history == "merge"
