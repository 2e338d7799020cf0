"""What vouches for a base that is no tag."""

from fork.core.upstream import ONLINE, Upstream
from fork.core.vouching import unreached, vouch
from fork.model.errors import CannotTell, Refused
from fork.model.findings import Rule
from fork.model.lock import Base, Witness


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
    raise Refused(Rule.LOCK_MISMATCH, message, hint, upstream.places.lock)


def tip_as_base(upstream: Upstream, branch: str) -> Base:
    upstream.fetch_branches([branch])
    tip = upstream.tip(branch)
    upstream.remember_vouched(tip, branch)
    return Base("", tip, branch)
