"""Settles which two commits a sync goes between, and holds both against upstream."""

from contextlib import suppress

from fork.core.bases import describe_move, lock_mismatch
from fork.core.draft import SyncOptions
from fork.core.fork_tree import ForkTree
from fork.core.upstream import LATEST, Upstream
from fork.git.network import Unreachable
from fork.model.errors import CannotTell, Refused
from fork.model.findings import Finding, Rule
from fork.model.lock import Base
from fork.model.paths import LOCK
from fork.model.wording import shell_word, short


def settle_bases(
    fork: ForkTree, upstream: Upstream, options: SyncOptions
) -> tuple[Base, Base, list[Finding]]:
    old, tag = fork.locked_base(), upstream.name(options.tag)
    if upstream.releases.is_older(tag, old.tag) and not options.allow_downgrade:
        if options.tag != LATEST:
            hint = f"If you mean it: fork sync {shell_word(tag)} --allow-downgrade"
            raise Refused(Rule.SYNC_DOWNGRADE, f"{tag} is older than the base, {old.tag}", hint)
        tag = old.tag  # the fork is on a candidate for a later release
    elif options.tag == LATEST and upstream.releases.version(tag) == upstream.releases.version(
        old.tag
    ):
        tag = old.tag
    if tag not in upstream.advertised:
        tag = upstream.name(options.tag if options.tag != LATEST else tag)

    # One fetch for both. The old tag's history is needed to say what the sync drops.
    upstream.fetch({old.tag, tag} & upstream.advertised.keys(), history=True)
    findings = _confirm_old(upstream, old, options, is_target=tag == old.tag)
    before, commit = upstream.fetched(tag), upstream.fetch_current(tag)
    if before and before != commit:
        if Base(tag, commit) != old:
            findings.append(_moved(upstream, tag, before, commit, options))
        if not options.dry_run:
            upstream.accept_move(tag)
    return old, Base(tag, commit), findings


def _confirm_old(
    upstream: Upstream, old: Base, options: SyncOptions, is_target: bool
) -> list[Finding]:
    """A forged lock could pass the fork's own work off as upstream's, and a sync would drop it."""
    repo, fetched, current = (
        upstream.repo,
        upstream.fetched(old.tag),
        upstream.advertised.get(old.tag),
    )
    if current == old.commit:
        upstream.fetch_current(old.tag)
        return []
    if fetched == old.commit:
        if is_target:
            return []
        message = f"upstream has {'moved' if current else 'withdrawn'} the old base, {old.tag}"
        return [Rule.TAG_MOVED.warning(message, "The sync goes by the tag as it was fetched.")]
    if repo.offline and not fetched:
        message = f"the base, {old.tag}, has not been fetched, so the lock cannot be confirmed"
        raise CannotTell(Rule.TAG_NOT_FETCHED, message, "Run the command without --offline.")
    hint = (
        f"If the lock was edited, restore it. If upstream moved or withdrew {old.tag}, add "
        "--accept-moved-tag to go by the lock's word."
    )
    if not options.accept_moved_tag:
        if current:
            raise Refused.of(
                [lock_mismatch(repo, old, upstream.fetch_current(old.tag))._replace(hint=hint)]
            )
        raise Refused(
            Rule.LOCK_MISMATCH, f"names {old.tag}, which upstream does not have", hint, LOCK
        )
    if not repo.has_locally(old.commit):
        with suppress(Unreachable):
            upstream.fetch_refs([old.commit])
    if repo.find_commit(old.commit) != old.commit:
        message = f"names {short(old.commit)}, which is neither here nor to be had from upstream"
        hint = "Sync in a clone that has it. Without it, the fork's own work cannot be told apart."
        raise CannotTell(Rule.MISSING_OBJECT, message, hint, LOCK)
    message = f"went by the lock's word that {old.tag} was {short(old.commit)}"
    return [Rule.TAG_MOVED.warning(message)]


def _moved(upstream: Upstream, tag: str, before: str, commit: str, options: SyncOptions) -> Finding:
    move = describe_move(upstream.repo, before, commit)
    message = f"upstream moved {tag} from {short(before)} to {short(commit)}; {move}"
    if not options.accept_moved_tag:
        hint = f"Find out why. To follow it: fork sync {shell_word(tag)} --accept-moved-tag"
        raise Refused(Rule.TAG_MOVED, message, hint)
    return Rule.TAG_MOVED.warning(message)
