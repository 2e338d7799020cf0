"""What the check and a sync make of upstream's word on the lock.

A pull request can edit the lock, so the lock alone proves nothing.
"""

from contextlib import suppress

from fork.commands import Command
from fork.findings import CannotTell, Finding, Refused, Rule
from fork.git.network import Unreachable
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.lock import Base
from fork.upstream.history import ONLINE, unreached
from fork.upstream.order import rewritten
from fork.upstream.protocol import LATEST, Resolved, Upstream
from fork.wording import count, short


def confirm_for_check(upstream: Upstream, lock: Base, *, ask: bool, branch: str | None) -> Resolved:
    resolved, findings = upstream.confirm(lock, ask=ask, branch=branch), []
    base, path = resolved.base, upstream.places.lock
    if resolved.witness == "denied" and lock.tag:
        hint = "Check upstream's URL. If upstream withdrew the tag, sync to another release."
        raise _withdrawn(upstream, lock, hint)
    if resolved.witness == "denied":
        raise _not_reached(upstream, lock, branch or upstream.config.branch)
    if resolved.witness == "lock":
        claim = f"upstream's {lock.tag} is {short(lock.commit)}"
        claim = claim if lock.tag else f"{lock.name} is upstream's"
        hint = "Run it once without --offline."
        findings.append(
            Rule.LOCK_UNVERIFIED.warning(f"nothing here confirms that {claim}", hint, path)
        )
    if resolved.moved_from:
        hint = "The lock follows the move." if lock == base else "Ask upstream why it moved."
        findings.append(Rule.TAG_MOVED.warning(_describe_move(upstream, resolved), hint))
        if lock == base:
            upstream.accept_move(lock)
    if lock.commit and lock != base:
        hint = (
            "If the lock was edited, restore it. If upstream moved the tag, `fork check --fetch` "
            f"asks again, and `{Command('sync', lock.tag)} --accept-moved-tag` follows "
            "the move."
        )
        findings.append(_lock_mismatch(upstream, lock, base, hint))
    return resolved._replace(findings=findings)


def confirm_for_sync(
    upstream: Upstream, old: Base, name: str, *, may_go_back: bool, may_follow: bool, dry_run: bool
) -> Resolved:
    """The new base, once upstream has confirmed both. `may_follow` accepts a move or rewrite."""
    upstream.fetch_with_history(old, name)  # the old one's says what the sync drops
    findings = [] if old.tag else _confirm_old_commit(upstream, old, may_follow=may_follow)
    new = upstream.resolve(name, old, ask=True, any_branch=dry_run)
    tag = new.base.tag
    upstream.fetch_history(new.base)
    findings += new.findings
    findings += _confirm_old_tag(upstream, old, new.base, may_follow=may_follow) if old.tag else []
    is_vetted = tag and (tag == old.tag or name == LATEST)
    if not (may_go_back or is_vetted) and upstream.is_downgrade(old, new.base):
        if name == LATEST and not old.branch:  # the fork is ahead of the branch
            return Resolved(old, "upstream", findings=findings)
        flags = "--accept-rewrite " * bool(findings and old.branch) + "--allow-downgrade"
        hint = f"If you mean it: {Command('sync', name)} {flags}"
        message = f"{new.base.name} is older than the base, {old.name}"
        raise Refused(Rule.SYNC_DOWNGRADE, message, hint)
    if new.moved_from and new.base != old:
        if not may_follow:
            hint = f"Find out why. To follow it: {Command('sync', tag)} --accept-moved-tag"
            raise Refused(Rule.TAG_MOVED, _describe_move(upstream, new), hint)
        findings.append(Rule.TAG_MOVED.warning(_describe_move(upstream, new)))
    if new.moved_from and not dry_run:
        upstream.accept_move(new.base)
    return new._replace(findings=findings)


def _confirm_old_tag(
    upstream: Upstream, old: Base, new: Base, *, may_follow: bool
) -> list[Finding]:
    """A forged lock could pass the fork's own work off as upstream's, and a sync would drop it."""
    now = _ask_about(upstream, old)
    is_withdrawn = now.witness == "denied"
    if now.base == old and not is_withdrawn:
        return []
    if now.moved_from == old:
        message = (
            f"upstream has {'withdrawn' if is_withdrawn else 'moved'} the old base, {old.name}"
        )
        hint = "The sync goes by the tag as it was fetched."
        return [] if new.tag == old.tag else [Rule.TAG_MOVED.warning(message, hint)]
    if not may_follow:
        hint = (
            f"If the lock was edited, restore it. If upstream moved or withdrew {old.name}, add "
            "--accept-moved-tag to go by the lock's word."
        )
        if is_withdrawn:
            raise _withdrawn(upstream, old, hint)
        raise Refused.of([_lock_mismatch(upstream, old, now.base, hint)])
    _fetch_unconfirmed(upstream, old)
    message = f"went by the lock's word that {old.name} was {short(old.commit)}"
    return [Rule.TAG_MOVED.warning(message)]


def _confirm_old_commit(upstream: Upstream, old: Base, *, may_follow: bool) -> list[Finding]:
    history, followed = upstream.history, upstream.config.branch
    if (branch := old.branch or followed or "") in history.branches:
        history.fetch_branches([branch])
        if history.local_ancestry.reaches(history.tip(branch), old.commit):
            return []
    # A branch that is followed must not lose the base in silence, even where a tag has it.
    if _ask_about(upstream, old, by_tags=old.branch != followed).witness != "denied":
        history.fetch_history(old)
        return []
    if not may_follow:
        raise rewritten(history, old)
    _fetch_unconfirmed(upstream, old)
    message = f"went by the lock's word that {old.name} was upstream's"
    return [Rule.BRANCH_REWRITTEN.warning(message)]


def _ask_about(upstream: Upstream, old: Base, *, by_tags: bool = True) -> Resolved:
    if (now := upstream.confirm(old, ask=True, by_tags=by_tags)).witness == "lock":
        message = f"the base, {old.name}, has not been fetched, so the lock cannot be confirmed"
        raise CannotTell(Rule.TAG_NOT_FETCHED, message, ONLINE)
    return now


def _withdrawn(upstream: Upstream, lock: Base, hint: str) -> Refused:
    message = f"names {lock.name}, which upstream does not have"
    return Refused(Rule.LOCK_MISMATCH, message, hint, upstream.places.lock)


def _not_reached(upstream: Upstream, lock: Base, followed: str | None) -> Refused:
    message = f"names {lock.name}, which {unreached(followed or lock.branch)} reaches"
    hint = (
        "If the lock was edited, restore it. If upstream rewrote its history, "
        f"`{Command('sync latest --accept-rewrite')}` follows that."
    )
    if followed and followed not in upstream.history.branches:
        hint = f"Upstream has no branch {followed}. If it was renamed, correct upstream.branch."
    return Refused(Rule.LOCK_MISMATCH, message, hint, upstream.places.lock)


def _lock_mismatch(upstream: Upstream, lock: Base, actual: Base, hint: str) -> Finding:
    message = (
        f"says that {lock.name} is {short(lock.commit)}, but upstream's tag is "
        f"{short(actual.commit)}; {_compare_trees(upstream.repo, lock.commit, actual.commit)}"
    )
    if lock.sha256 != actual.sha256:
        ours, theirs = (
            f"an archive with the SHA-256 {x.sha256[:12]}" if x.sha256 else "a tag of git"
            for x in (lock, actual)
        )
        effect = _compare_trees(upstream.repo, lock.commit, actual.commit)
        message = f"says that {lock.name} is {ours}, but upstream's is {theirs}; {effect}"
    return Rule.LOCK_MISMATCH.error(message, hint, upstream.places.lock)


def _describe_move(upstream: Upstream, resolved: Resolved) -> str:
    old, new = resolved.moved_from or resolved.base, resolved.base
    effect = _compare_trees(upstream.repo, old.commit, new.commit)
    if new.sha256:
        return f"upstream changed the archive of {new.name}; {effect}"
    return f"upstream moved {new.name} from {short(old.commit)} to {short(new.commit)}; {effect}"


def _compare_trees(repo: Repository, old: str, new: str) -> str:
    if repo.find_commit(old) != old:
        return f"{short(old)} is no commit here, so the trees cannot be compared"
    if differing := len(Tree.of(repo, old).changes_to(Tree.of(repo, new))):
        return (
            f"the tree changed in {count(differing, 'path')} (git diff {short(old)} {short(new)})"
        )
    return "the tree is the same"


def _fetch_unconfirmed(upstream: Upstream, old: Base) -> None:
    repo = upstream.repo
    if not (old.sha256 or repo.has_locally(old.commit)):
        with suppress(Unreachable):
            upstream.history.fetch_refs([old.commit])
    if repo.find_commit(old.commit) != old.commit:
        message = f"names {short(old.commit)}, which is neither here nor to be had from upstream"
        hint = "Sync in a clone that has it. Without it, the fork's own work cannot be told apart."
        raise CannotTell(Rule.MISSING_OBJECT, message, hint, upstream.places.lock)
