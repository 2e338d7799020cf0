"""Turns a name into a base, and decides what vouches for it.

A pull request can edit the lock, so the lock alone proves nothing.
"""

from typing import NamedTuple

from fork.findings import ForkError, Refused, Rule, errors_in
from fork.git.network import ProgressLine
from fork.lock import Base
from fork.tree import Fork, ForkTree
from fork.upstream.confirm import (
    Resolved,
    ask_for_tag,
    confirm_old_tag,
    confirm_tag,
    describe_move,
    lock_mismatch,
)
from fork.upstream.history import Upstream
from fork.upstream.tag_names import is_commit_id
from fork.wording import shell_word, short

LATEST = "latest"


class BaseOptions(NamedTuple):
    """How a command was asked to reach upstream."""

    url: str | None = None  # overrides the config
    tag: str | None = None  # overrides the lock
    ask_again: bool = False
    progress: ProgressLine | None = None
    branch: str | None = None  # overrides the config
    branch_error: ForkError | None = None  # why that could not be read; a tag does not need it


def resolve(upstream: Upstream, name: str, *, ask: bool = False) -> Resolved:
    """By what was fetched from this URL before; or, with `ask` or without that, by upstream."""
    if name == LATEST:  # with no base to go by
        from fork.upstream.order import latest_of_all

        name = upstream.branch or latest_of_all(upstream) or name
    if name == upstream.branch:
        from fork.upstream.confirm import tip_as_base

        return Resolved(tip_as_base(upstream, name), "upstream")
    known = upstream.fetched(name)
    if known and (upstream.repo.offline or not ask):
        return Resolved(Base(name, known), "fetched-ref")
    if is_commit_id(name) and name not in upstream.advertised:
        from fork.upstream.confirm import find_base

        return Resolved(find_base(upstream, name), "upstream")
    return ask_for_tag(upstream, name)


def resolve_after(upstream: Upstream, old: Base, name: str, *, ask: bool = False) -> Resolved:
    """A name that a maintainer gives, which may be `latest`, for the fork that stands on `old`."""
    if name == LATEST:
        from fork.upstream.order import latest_release

        name = upstream.branch or latest_release(upstream, old)
    resolved = resolve(upstream, name, ask=ask) if name else Resolved(old, "upstream")
    new = resolved.base
    if new.tag:
        return resolved
    if new.commit == old.commit and (old.tag or not upstream.branch):
        return resolved._replace(base=old)
    return resolved._replace(
        base=new._replace(last_tag="" if upstream.branch else old.last_release)
    )


def open_fork(files: ForkTree, how: BaseOptions) -> Fork:
    """For commands that build on the base, and have nothing to say if it is in doubt."""
    fork, resolved = resolve_lock(files, how)
    if errors := errors_in(resolved.findings):
        raise Refused.of(errors)
    return fork


def resolve_lock(files: ForkTree, how: BaseOptions) -> tuple[Fork, Resolved]:
    url = how.url or files.config.url
    if url is None:  # with --tag and no config, it is the `upstream` remote's, and may be empty
        url = files.repo.settings.get("remote.upstream.url", "") if how.tag else files.url()
    upstream = Upstream(files.repo, url, files.config, how.progress)
    tag, path = how.tag or files.locked_base().tag, files.places.lock
    lock = files.lock if files.lock and files.lock.tag == tag else None
    # A URL from the command line is the one to be trusted, whatever was fetched before.
    ask = how.ask_again or how.url is not None
    if lock and not tag:
        from fork.upstream.confirm import confirm_commit

        if how.branch_error:
            raise how.branch_error
        branch = how.branch or upstream.branch
        resolved = Resolved(lock, confirm_commit(upstream, lock, branch, ask=ask))
    else:
        resolved = confirm_tag(upstream, tag, lock, ask=ask)
    base, findings = resolved.base, []
    if files.lock and not lock:
        message = f"names {files.lock.name}, but the check was asked for {tag}"
        hint = f"Leave out --tag, or run `fork sync {shell_word(tag)}`."
        findings.append(Rule.LOCK_MISMATCH.warning(message, hint, path))
    if resolved.witness == "lock":
        message = f"nothing here confirms that upstream's {tag} is {short(base.commit)}"
        message = message if tag else f"nothing here confirms that {base.name} is upstream's"
        findings.append(
            Rule.LOCK_UNVERIFIED.warning(message, "Run it once without --offline.", path)
        )
    if resolved.moved_from:
        hint = "The lock follows the move." if lock == base else "Ask upstream why it moved."
        findings.append(Rule.TAG_MOVED.warning(describe_move(upstream, resolved), hint))
        if lock == base:
            upstream.accept_move(tag)
    if lock and lock != base:
        hint = (
            "If the lock was edited, restore it. If upstream moved the tag, `fork check --fetch` "
            f"asks again, and `fork sync {shell_word(tag)} --accept-moved-tag` follows the move."
        )
        findings.append(lock_mismatch(upstream, lock, base, hint))
    return Fork(files, base, upstream), resolved._replace(findings=findings)


def resolve_for_sync(
    upstream: Upstream, old: Base, name: str, *, may_go_back: bool, may_follow: bool, dry_run: bool
) -> Resolved:
    """The new base, once upstream has confirmed both. `may_follow` accepts a move or rewrite."""
    from fork.upstream.order import is_downgrade, likely_latest

    findings = []
    if not old.tag:
        from fork.upstream.confirm import confirm_old_commit

        findings = confirm_old_commit(upstream, old, may_follow=may_follow)
    # One fetch for both tags. The old one's history is needed to say what the sync drops.
    likely = likely_latest(upstream, old) if name == LATEST else name
    upstream.fetch({old.tag, likely} & upstream.advertised.keys(), history=True)
    new = resolve_after(upstream, old, name, ask=True)
    tag = new.base.tag
    upstream.fetch_history(new.base)
    findings += confirm_old_tag(upstream, old, new.base, may_follow=may_follow) if old.tag else []
    is_vetted = tag and (tag == old.tag or name == LATEST)
    if not (may_go_back or is_vetted) and is_downgrade(upstream, old, new.base):
        if name == LATEST and not old.branch:  # the fork is ahead of the branch
            return Resolved(old, "upstream", findings=findings)
        flags = "--accept-rewrite " * bool(findings and old.branch) + "--allow-downgrade"
        hint = f"If you mean it: fork sync {shell_word(name)} {flags}"
        message = f"{new.base.name} is older than the base, {old.name}"
        raise Refused(Rule.SYNC_DOWNGRADE, message, hint)
    if new.moved_from and new.base != old:
        if not may_follow:
            hint = f"Find out why. To follow it: fork sync {shell_word(tag)} --accept-moved-tag"
            raise Refused(Rule.TAG_MOVED, describe_move(upstream, new), hint)
        findings.append(Rule.TAG_MOVED.warning(describe_move(upstream, new)))
    if new.moved_from and not dry_run:
        upstream.accept_move(tag)
    return new._replace(findings=findings)
