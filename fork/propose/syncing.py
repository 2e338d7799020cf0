"""`sync --branch`, which leaves word for `fork propose` where it makes no commit."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from fork.core.upstream import TAGS
from fork.model.errors import Refused
from fork.model.findings import Finding, Rule
from fork.propose.outcomes import Outcome, file_for, forget_outcome, save_outcome
from fork.sync.attempt import Session
from fork.sync.options import SyncOptions
from fork.sync.sync import PlanRefused, SyncResult, sync

if TYPE_CHECKING:
    from fork.sync.plan import Plan

# It also gets the branch that the sync started on, and returns `Outcome.report`.
DescribeRefusal = Callable[[Refused, "Plan | None", SyncOptions, str | None], object]


def sync_for_a_proposal(
    session: Session, options: SyncOptions, describe: DescribeRefusal, folder: Path | None
) -> SyncResult:
    """With a `folder`, it hands the result over to another machine too."""
    repo, branch = session.repo, options.branch or ""
    tip = repo.ref(f"refs/heads/{branch.removeprefix('refs/heads/')}")
    outcome = Outcome(repo.resolve(options.rev or "HEAD"), session.places.name, tip)
    forget_outcome(repo, branch)
    if folder:  # if this sync fails, an earlier one must not pass for it
        file_for(branch, folder).unlink(missing_ok=True)

    def hand_over(outcome: Outcome) -> None:
        if folder:
            from fork.propose.handover import write_handover

            write_handover(repo, branch, outcome, folder)

    try:
        result = sync(session, options)
    except Refused as error:
        from fork.propose.description import digest

        plan = error.plan if isinstance(error, PlanRefused) else None
        report = describe(error, plan, options, None if options.rev else repo.branch())
        target = plan.upgrade.new.commit if plan else ""
        rules = sorted({each.rule for each in error.findings if _is_a_cause(each)})
        # Without a plan, the tags that the sync fetched show whether a release is new.
        releases = [target] if plan else sorted(repo.refs(session.places.refs + TAGS))
        outcome = outcome._replace(
            target=target,
            name=plan.upgrade.new.name if plan else options.tag,
            cause=digest(*releases, *rules),
            report=report,
        )
        save_outcome(repo, branch, outcome)
        hand_over(outcome._replace(tip=None))
        raise
    if result.commit is None:
        save_outcome(repo, branch, outcome)
    hand_over(outcome._replace(tip=result.commit))
    return result


def _is_a_cause(finding: Finding) -> bool:
    return finding.is_error and finding.rule is not Rule.SYNC_WAITING
