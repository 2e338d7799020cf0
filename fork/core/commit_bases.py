"""What vouches for a base that is no tag."""

from fork.core.newer import rewritten
from fork.core.resolved import Witness
from fork.core.tag_bases import fetch_unconfirmed
from fork.core.upstream import ONLINE, Upstream
from fork.core.vouching import unreached, vouch
from fork.model.errors import CannotTell, Refused
from fork.model.findings import Finding, Rule
from fork.model.lock import Base


def confirm_commit(upstream: Upstream, lock: Base, followed: str | None, *, ask: bool) -> Witness:
    """Beside upstream's tags, only the branch that is `followed` may vouch for it, if one is."""
    branch = followed or lock.branch
    repo, is_known = upstream.repo, upstream.is_vouched(lock.commit, branch)
    if is_known and (repo.offline or not ask):
        return "fetched-ref"
    if repo.offline:
        if upstream.local_ancestry.times([lock.commit]):
            return "lock"
        message = f"the base, {lock.name}, has not been fetched"
        raise CannotTell(Rule.TAG_NOT_FETCHED, message, ONLINE)
    # The branch of an urgent fix is often merged, and then deleted.
    if vouch(upstream, lock.commit, branch, or_default=not followed):
        return "upstream"
    upstream.forget_vouched(lock.commit)
    message = f"names {lock.name}, which {unreached(branch)} reaches"
    hint = (
        "If the lock was edited, restore it. If upstream rewrote its history, "
        "`fork sync latest --accept-rewrite` follows that."
    )
    if followed and followed not in upstream.branches:
        hint = f"Upstream has no branch {followed}. If it was renamed, correct upstream.branch."
    raise Refused(Rule.LOCK_MISMATCH, message, hint, upstream.places.lock)


def tip_as_base(upstream: Upstream, branch: str) -> Base:
    upstream.fetch_branches([branch])
    tip = upstream.tip(branch)
    upstream.remember_vouched(tip, branch)
    return Base("", tip, branch)


def confirm_old_commit(upstream: Upstream, old: Base, *, may_follow: bool) -> list[Finding]:
    repo, branch = upstream.repo, old.branch or upstream.branch or ""
    if branch in upstream.branches:
        upstream.fetch_branches([branch])
        if upstream.local_ancestry.reaches(upstream.tip(branch), old.commit):
            return []
    trusted = upstream.branch or old.branch
    if repo.offline:
        if upstream.is_vouched(old.commit, trusted):
            return []
        message = f"the base, {old.name}, has not been fetched, so the lock cannot be confirmed"
        raise CannotTell(Rule.TAG_NOT_FETCHED, message, ONLINE)
    # A branch that is followed must not lose the base in silence, even where a tag has it.
    if old.branch != upstream.branch and vouch(
        upstream, old.commit, trusted, or_default=not upstream.branch
    ):
        upstream.fetch_history(old)
        return []
    if not may_follow:
        raise rewritten(upstream, old)
    fetch_unconfirmed(upstream, old)
    message = f"went by the lock's word that {old.name} was upstream's"
    return [Rule.BRANCH_REWRITTEN.warning(message)]
