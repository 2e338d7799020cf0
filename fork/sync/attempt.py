"""One attempt at a sync: settle the bases, plan, commit, and land the commit."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from fork.core.bases import resolve_for_sync
from fork.core.fork import Fork
from fork.core.fork_tree import ForkTree
from fork.core.progress import Progress
from fork.core.settling import Resolutions
from fork.core.upgrade import Upgrade
from fork.core.upstream import Upstream
from fork.git.background import Background
from fork.git.filters import uses_lfs
from fork.git.repository import Repository
from fork.model.findings import Finding, errors_in
from fork.model.lock import Base
from fork.model.paths import Places
from fork.sync import guards
from fork.sync.destination import Branch, Checkout
from fork.sync.large_files import LargeFilesFetched, LfsServer, fetch_large_files
from fork.sync.message import commit_message
from fork.sync.plan import Plan, Stage, SyncOptions, plan_sync, require_alignment
from fork.sync.switch import moved_submodules, work_in_submodules
from fork.sync.upstream_changes import merge_leaks


class Session(NamedTuple):
    """What a sync needs from the command that runs it."""

    repo: Repository
    places: Places
    progress: Progress
    summarise: Callable[[Plan], list[list[str]]]  # for the commit message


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
    commit: str | None = None  # None: refused, or a dry run
    merge_leaks: Sequence[str] = ()
    submodules: Sequence[str] = ()  # that need updating
    lfs: LfsServer | None = None


def attempt(
    session: Session,
    options: SyncOptions,
    resolutions: Resolutions,
    before_landing: Callable[[Plan, str, str], None] | None = None,
) -> Attempted | UpToDate:
    """Returns the plan's errors, and does not raise them. The callback gets branch and commit."""
    repo, head = session.repo, session.repo.resolve(options.rev or "HEAD")
    with ExitStack() as stack:
        destination: Checkout | Branch | None = None  # None: a dry run from some revision
        if options.branch:
            destination = Branch(repo, head, options.branch)
        elif not (options.dry_run and (options.rev or repo.top is None)):
            destination = Checkout(repo, head, dry_run=options.dry_run)
            stack.callback(destination.wait)
        fork, new, findings = _settle_bases(session, head, options)
        if new == fork.base and not options.drop:
            require_alignment(fork)
            return UpToDate(fork.base, new, findings)
        if destination and (fork.config.regenerate or options.probes) and not options.dry_run:
            guards.refuse(destination.objections())  # commands are slow, so refuse before them
        upgrade = Upgrade.of(fork, new)
        has_lfs = Background(lambda: uses_lfs(upgrade.source.view, upgrade.upstream_changes))
        plan = plan_sync(upgrade, options, Stage.ALL, session.progress, resolutions)
        objections = destination.objections() if destination else []
    findings += plan.findings
    tree = plan.result.tree if plan.result else None
    changes = plan.result.changes if plan.result and isinstance(destination, Checkout) else {}
    if tree and isinstance(destination, Branch) and destination.holds(tree):
        return UpToDate(fork.base, new, findings, options.branch, destination.tip)
    findings += objections
    is_checkout, large = isinstance(destination, Checkout), LargeFilesFetched()
    if tree and not errors_in(findings):
        large = fetch_large_files(
            plan.upgrade,
            tree,
            session.progress,
            is_upstreams=has_lfs.result() and not fork.config.is_external,
            checks_out=is_checkout,
        )
        findings += large.findings
    branch = destination.branch if destination else None
    result = Attempted(plan, findings, branch, is_checkout, is_checkout and bool(objections))
    if options.dry_run:
        if tree and isinstance(destination, Checkout) and not errors_in(findings):
            findings += destination.rehearse(tree, changes)
        return result._replace(merge_leaks=merge_leaks(plan.upgrade))
    if tree is None or destination is None or errors_in(findings):
        return result
    if tree.oid == fork.tree.oid:
        return UpToDate(fork.base, new, findings)

    message = commit_message(plan, session.summarise(plan), tree.oid)
    commit = repo.write_commit(tree.oid, [head, *[new.commit] * is_merge(plan)], message)
    if before_landing:
        before_landing(plan, destination.branch, commit)
    destination.land(commit, changes, f"fork sync {new.name}", large.flags)
    findings += work_in_submodules(repo, changes)
    return result._replace(commit=commit, submodules=moved_submodules(changes), lfs=large.server)


def is_merge(plan: Plan) -> bool:
    """Whether the sync's commit brings upstream's history."""
    upgrade = plan.upgrade
    return not (
        plan.options.squash
        or not upgrade.config.shares_history
        or (
            upgrade.new.commit == upgrade.old.base.commit
            and upgrade.new.tag == upgrade.old.base.tag
        )
    )


def _settle_bases(
    session: Session, head: str, options: SyncOptions
) -> tuple[Fork, Base, list[Finding]]:
    files = ForkTree.at(session.repo, session.places, head)
    upstream = Upstream(session.repo, files.url(), files.config, session.progress.transient)
    resolved = resolve_for_sync(
        upstream,
        files.locked_base(),
        options.tag,
        may_go_back=options.allow_downgrade,
        may_follow=options.accept_moved_tag,
        dry_run=options.dry_run,
    )
    return Fork(files, files.locked_base(), upstream), resolved.base, list(resolved.findings)
