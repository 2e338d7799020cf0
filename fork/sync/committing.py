"""A sync between two confirmed bases: plan it, commit the tree, and land the commit."""

from fork.checkout import guards
from fork.checkout.switch import Branch, Checkout, moved_submodules, work_in_submodules
from fork.findings import errors_in
from fork.git.lfs import uses_lfs
from fork.lock import Base
from fork.plan import SyncOptions, Upgrade
from fork.rerere.replay import Resolutions
from fork.sync.attempt import BeforeLanding, Session
from fork.sync.large_files import LargeFilesFetched, fetch_large_files
from fork.sync.results import Attempted, UpToDate
from fork.sync.steps import Plan, Stage, plan_sync, require_alignment
from fork.sync.upstream_changes import merge_leaks
from fork.sync.words import commit_message
from fork.tree import Fork


def plan_and_commit(
    session: Session,
    options: SyncOptions,
    resolutions: Resolutions,
    fork: Fork,
    new: Base,
    destination: Checkout | Branch | None,
    before_landing: BeforeLanding | None,
) -> Attempted | UpToDate:
    repo = session.repo
    if new == fork.base and not options.drop:
        require_alignment(fork)
        return UpToDate(fork.base, new, [])
    if destination and (fork.config.regenerate or options.probes) and not options.dry_run:
        guards.refuse(destination.objections())  # commands are slow, so refuse before them
    upgrade = Upgrade.of(fork, new)
    has_lfs = uses_lfs(upgrade.build.view, upgrade.upstream_changes)
    plan = plan_sync(upgrade, options, Stage.ALL, session.progress, resolutions)
    objections = destination.objections() if destination else []
    findings = list(plan.findings)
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
            is_upstreams=has_lfs and fork.layout.is_laid_over,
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
    parents = [destination.head, *[new.commit] * is_merge(plan)]
    commit = repo.write_commit(tree.oid, parents, message)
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
