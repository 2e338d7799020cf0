"""One attempt at a sync, as far as its two bases. `committing.py` does the rest."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from fork.checkout.switch import Branch, Checkout
from fork.findings import Finding
from fork.git.repository import Repository
from fork.lock import Base
from fork.paths import Places
from fork.plan import SyncOptions
from fork.rerere.replay import Resolutions
from fork.sync.results import Attempted, UpToDate
from fork.tree import Fork, ForkTree
from fork.upstream.confirm import confirm_for_sync
from fork.upstream.git_upstream import GitUpstream
from fork.wording import Progress

if TYPE_CHECKING:
    from fork.sync.steps import Plan

BeforeLanding = Callable[["Plan", str, str], None]  # it gets the branch and the commit too


class Session(NamedTuple):
    """What a sync needs from the command that runs it."""

    repo: Repository
    places: Places
    progress: Progress
    summarise: Callable[["Plan"], list[list[str]]]  # for the commit message


def attempt(
    session: Session,
    options: SyncOptions,
    resolutions: Resolutions,
    before_landing: BeforeLanding | None = None,
) -> Attempted | UpToDate:
    """Returns the plan's errors, and does not raise them."""
    repo, head = session.repo, session.repo.resolve(options.rev or "HEAD")
    if True:
        destination: Checkout | Branch | None = None  # None: a dry run from some revision
        if options.branch:
            destination = Branch(repo, head, options.branch)
        elif not (options.dry_run and (options.rev or repo.top is None)):
            destination = Checkout(repo, head, dry_run=options.dry_run)
        fork, new, findings = _settle_bases(session, head, options)
        # Only now, so that its many modules can load while git and upstream are asked.
        from fork.sync.committing import plan_and_commit

        result = plan_and_commit(
            session, options, resolutions, fork, new, destination, before_landing
        )
    result.findings[:0] = findings
    return result


def _settle_bases(
    session: Session, head: str, options: SyncOptions
) -> tuple[Fork, Base, list[Finding]]:
    files = ForkTree.at(session.repo, session.places, head)
    upstream = GitUpstream(session.repo, files.url(), files.config, session.progress.transient)
    resolved = confirm_for_sync(
        upstream,
        files.locked_base(),
        options.tag,
        may_go_back=options.allow_downgrade,
        may_follow=options.accept_moved_tag,
        dry_run=options.dry_run,
    )
    return Fork(files, files.locked_base(), upstream), resolved.base, list(resolved.findings)
