"""One attempt at a sync: check the fork, plan, build, verify, commit, and land the commit."""

from fork.check.check import describe_counts
from fork.check.proof import prove
from fork.core.draft import Draft, SyncOptions
from fork.core.fork import Fork
from fork.core.fork_tree import ForkTree
from fork.core.progress import Progress
from fork.core.upstream import Upstream
from fork.gate.criterion import prober
from fork.git.background import Background
from fork.git.filters import uses_lfs
from fork.model.errors import Refused
from fork.model.findings import Status, errors_in, status_of
from fork.model.report import Report
from fork.model.wording import count, shell_word, short
from fork.sync import guards, summary
from fork.sync.bases import settle_bases
from fork.sync.destination import Branch, Checkout
from fork.sync.large_files import Fetched, fetch_large_files, publishing_steps
from fork.sync.plan import STEPS, build_candidate
from fork.sync.upstream_changes import describe_move, read_history

Destination = Checkout | Branch | None  # None: a dry run from some revision


def start_draft(fork: ForkTree, options: SyncOptions, progress: Progress) -> Draft:
    upstream = Upstream(fork.repo, fork.url(), fork.config.releases, progress.transient)
    old, new, findings = settle_bases(fork, upstream, options)
    draft = Draft(Fork(fork, old, upstream), new, options, progress)
    draft.report.findings += findings
    if options.probes and not options.dry_run:
        draft.prober = prober(fork.config, progress)
    return draft


def attempt(draft: Draft, target: Destination) -> Report:
    """Returns a report with errors rather than raising them, so that a dry run can show it."""
    history = Background(lambda: read_history(draft.repo, draft.old.base, draft.new))
    _require_alignment(draft.old)
    if draft.new == draft.old.base and not draft.options.drop:
        return _already(draft, f"Already on {draft.new}: nothing to do")
    if draft.config.regenerate or draft.prober:  # commands are slow, so refuse before them
        guards.refuse(target.objections() if target and not draft.options.dry_run else [])
    changed = draft.upstream_changes
    has_lfs = Background(lambda: uses_lfs(draft.view, changed))
    for step in STEPS:
        step(draft)
    built = None if draft.is_refused else build_candidate(draft)
    report = describe_move(draft, history.result())
    report.lines.insert(0, f"Base: {draft.old.base} -> {draft.new}")
    report.include(summary.entries_gone_stale(draft))
    report.findings += summary.returning_files(draft)
    report.include(draft.report)
    report.data |= {"dry_run": draft.options.dry_run, "changed": False, "commit": None}
    report.data["branch"] = target.branch if target else None

    if built and isinstance(target, Branch) and target.holds(built[0].tree):
        return _already(draft, f"{target.branch} already has this sync to {draft.new}", target.tip)
    if built:
        report.lines.append(f"Divergence: {describe_counts(built[1].counts)}.")
    report.findings += target.objections() if target else []
    large = Fetched([])
    if built and not errors_in(report.findings):
        checks_out = isinstance(target, Checkout)
        large = fetch_large_files(
            draft, built[0].tree, is_upstreams=has_lfs.result(), checks_out=checks_out
        )
        report.findings += large.findings
    if draft.options.dry_run:
        return _forecast(draft, target, built[0] if built else None, report)
    if built is None or target is None or errors_in(report.findings):
        report.headline, report.status = guards.NOTHING_CHANGED, status_of(report.findings)
        return report
    return _land(draft, target, built[0], report, large)


def _require_alignment(fork: Fork) -> None:
    """A sync drops whatever is undeclared."""
    if errors := errors_in(prove(fork).findings):
        headline = f"Refused: the fork is not aligned with {fork.base}, and a sync could drop work"
        raise Refused.of(errors, headline)


def _already(draft: Draft, headline: str, commit: str | None = None) -> Report:
    data: dict[str, object] = {"old": draft.old.base.as_json(), "new": draft.new.as_json()}
    data |= {"dry_run": draft.options.dry_run, "changed": False, "commit": commit}
    data["branch"] = draft.options.branch if commit else None
    return Report(headline, findings=draft.report.findings, data=data)


def _forecast(draft: Draft, target: Destination, candidate: Fork | None, report: Report) -> Report:
    report.include(summary.merge_leaks(draft))
    if candidate and isinstance(target, Checkout) and not errors_in(report.findings):
        changes = draft.old.tree.changes_to(candidate.tree)
        report.findings += target.rehearse(candidate.tree, changes)
    report.status = status_of(report.findings)
    if report.status is Status.OK:
        report.headline = f"Dry run: the sync to {draft.new} would succeed"
        report.next_steps.append("run the same command without --dry-run")
    else:
        errors = count(len(errors_in(report.findings)), "error")
        report.headline = f"Dry run: the sync to {draft.new} would stop on {errors}"
    return report


def _land(
    draft: Draft, target: Checkout | Branch, candidate: Fork, report: Report, large: Fetched
) -> Report:
    tree, parents = candidate.tree, [target.head]
    if not (draft.options.squash or draft.config.is_overlay or draft.new == draft.old.base):
        parents.append(draft.new.commit)
    if tree.oid == draft.old.tree.oid:
        return _already(draft, f"Already on {draft.new}: nothing to do")
    commit = draft.repo.write_commit(
        tree.oid, parents, summary.commit_message(draft, report, tree.oid)
    )
    if draft.before_landing:
        draft.before_landing(target.branch, commit)
    reason = f"fork sync {draft.new.tag}"
    if large.is_used:
        report.next_steps += publishing_steps(
            draft, tree, target.branch, with_history=len(parents) > 1
        )
    if isinstance(target, Checkout):
        changes = draft.old.tree.changes_to(tree)
        target.land(commit, changes, reason, large.flags)
        report.include(summary.submodules_to_update(changes))
        report.next_steps.append("test it and push; `fork undo` takes it back")
    else:
        target.land(commit, reason)
        name = shell_word(target.branch)
        report.next_steps.append(f"fork review {short(target.head)} {name}, then push {name}")
    report.headline = f"Synced {target.branch} to {draft.new} in commit {short(commit)}"
    report.data |= {"changed": True, "commit": commit}
    return report
