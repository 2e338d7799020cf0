"""Turns a name into a base, and decides what vouches for it.

A pull request can edit the lock, so the lock alone proves nothing.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from fork.core.commit_bases import confirm_commit, tip_as_base
from fork.core.fork import Fork
from fork.core.fork_tree import ForkTree
from fork.core.newer import is_downgrade, likely_latest, newer_than, rewritten
from fork.core.upstream import ONLINE, Upstream
from fork.core.vouching import find_base, is_commit_id, vouch
from fork.git.network import ProgressLine, Unreachable
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.model.errors import BadInput, CannotTell, ForkError, Refused
from fork.model.findings import Finding, Rule, errors_in
from fork.model.lock import Base, Witness
from fork.model.tag_names import is_ref_name
from fork.model.wording import count, excerpt, nearest, shell_word, short

LATEST = "latest"


class Resolved(NamedTuple):
    base: Base
    witness: Witness
    moved_from: str | None = None  # the commit that upstream's tag named when it was fetched
    findings: Sequence[Finding] = ()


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
        releases = upstream.releases.family("", upstream.advertised).releases
        name = upstream.branch or (releases[-1].tag if releases else name)
    known = upstream.fetched(name)
    if known and (upstream.repo.offline or not ask):
        return Resolved(Base(name, known), "fetched-ref")
    if name == upstream.branch:
        return Resolved(tip_as_base(upstream, name), "upstream")
    if is_commit_id(name) and name not in upstream.advertised:
        return Resolved(find_base(upstream, name), "upstream")
    return _resolve_tag(upstream, name)


def resolve_after(upstream: Upstream, old: Base, name: str, *, ask: bool = False) -> Resolved:
    """A name that a maintainer gives, which may be `latest`, for the fork that stands on `old`."""
    if name == LATEST:
        name = upstream.branch or _latest_release(upstream, old)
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
        if how.branch_error:
            raise how.branch_error
        branch = how.branch or upstream.branch
        resolved = Resolved(lock, confirm_commit(upstream, lock, branch, ask=ask))
    else:
        resolved = _best_witness(upstream, tag, lock, ask=ask)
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
        findings.append(Rule.TAG_MOVED.warning(_describe_move(upstream, resolved), hint))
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
    """The new base, once upstream has confirmed both. `may_follow` accepts a tag that moved."""
    findings = [] if old.tag else _confirm_old_commit(upstream, old, may_follow=may_follow)
    # One fetch for both tags. The old one's history is needed to say what the sync drops.
    likely = likely_latest(upstream, old) if name == LATEST else name
    upstream.fetch({old.tag, likely} & upstream.advertised.keys(), history=True)
    new = resolve_after(upstream, old, name, ask=True)
    tag = new.base.tag
    upstream.fetch_history(new.base)
    findings += _confirm_old(upstream, old, new.base, may_follow=may_follow) if old.tag else []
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
            raise Refused(Rule.TAG_MOVED, _describe_move(upstream, new), hint)
        findings.append(Rule.TAG_MOVED.warning(_describe_move(upstream, new)))
    if new.moved_from and not dry_run:
        upstream.accept_move(tag)
    return new._replace(findings=findings)


def _latest_release(upstream: Upstream, old: Base) -> str:
    if not upstream.releases.family(old.last_release, upstream.advertised).releases:
        message = "upstream has no tag that reads as a final release, so none is the latest"
        hint = (
            f'Set upstream.tags in {upstream.places.config} to a pattern such as "v*", or name the '
            "tag, or set upstream.branch."
        )
        raise BadInput(Rule.UNKNOWN_TAG, message, hint)
    return next(reversed(newer_than(upstream, old)), old.tag)


def _resolve_tag(upstream: Upstream, name: str) -> Resolved:
    _require_tag_name(name)
    if name in upstream.advertised:
        before, commit = upstream.fetched(name), upstream.fetch_current(name)
        return Resolved(Base(name, commit), "upstream", before if before != commit else None)
    if upstream.repo.offline:
        message = f"upstream's tag {name} has not been fetched"
        raise CannotTell(Rule.TAG_NOT_FETCHED, message, ONLINE)
    hint = _nearest_tags(upstream, name, list(upstream.advertised)) or "Check upstream's URL."
    if name in upstream.branches:
        hint = "That is a branch. Name one of its commits, or set upstream.branch in the config."
    raise BadInput(Rule.UNKNOWN_TAG, f"upstream has no tag {name}", hint)


def _best_witness(upstream: Upstream, tag: str, lock: Base | None, *, ask: bool) -> Resolved:
    _require_tag_name(tag)
    repo, known = upstream.repo, upstream.fetched(tag)
    if upstream.url and (known or not repo.offline):
        if lock and (ask or not known) and tag not in upstream.advertised:
            hint = "Check upstream's URL. If upstream withdrew the tag, sync to another release."
            raise _withdrawn(upstream, lock, hint)
        is_settled = known and (repo.offline or not ask)
        return resolve(upstream, tag) if is_settled else _resolve_tag(upstream, tag)
    has_no_config = upstream.config.url is None
    if has_no_config and (local := repo.find_commit(repo.ref(f"refs/tags/{tag}") or "")):
        return Resolved(Base(tag, local), "local-tag")
    if not upstream.url:
        tags = [name.removeprefix("refs/tags/") for name in repo.refs("refs/tags/")]
        hint = "Say where upstream is: git remote add upstream URL. "
        hint += _nearest_tags(upstream, tag, tags)
        message = f"there is no local tag {tag}, and no upstream to ask"
        raise CannotTell(Rule.TAG_NOT_FETCHED, message, hint.strip())
    if lock and repo.find_commit(lock.commit) == lock.commit:
        return Resolved(lock, "lock")
    return _resolve_tag(upstream, tag)  # which says that it was not fetched


def _confirm_old(upstream: Upstream, old: Base, new: Base, *, may_follow: bool) -> list[Finding]:
    """A forged lock could pass the fork's own work off as upstream's, and a sync would drop it."""
    repo, fetched = upstream.repo, upstream.fetched(old.tag)
    current = resolve(upstream, old.tag, ask=True).base if old.tag in upstream.advertised else None
    if current == old or (fetched == old.commit and new.tag == old.tag):
        return []
    if fetched == old.commit:
        message = f"upstream has {'moved' if current else 'withdrawn'} the old base, {old.name}"
        return [Rule.TAG_MOVED.warning(message, "The sync goes by the tag as it was fetched.")]
    if repo.offline and not fetched:
        message = f"the base, {old.name}, has not been fetched, so the lock cannot be confirmed"
        raise CannotTell(Rule.TAG_NOT_FETCHED, message, ONLINE)
    if not may_follow:
        hint = (
            f"If the lock was edited, restore it. If upstream moved or withdrew {old.name}, add "
            "--accept-moved-tag to go by the lock's word."
        )
        if current:
            raise Refused.of([lock_mismatch(upstream, old, current, hint)])
        raise _withdrawn(upstream, old, hint)
    _require_commit(upstream, old)
    message = f"went by the lock's word that {old.name} was {short(old.commit)}"
    return [Rule.TAG_MOVED.warning(message)]


def _confirm_old_commit(upstream: Upstream, old: Base, *, may_follow: bool) -> list[Finding]:
    repo, branch = upstream.repo, old.branch or upstream.branch or ""
    if branch in upstream.branches:
        upstream.fetch_branches([branch])
        if upstream.local_ancestry.reaches(upstream.tip(branch), old.commit):
            return []
    if repo.offline:
        if upstream.is_vouched(old.commit, upstream.branch or branch):
            return []
        message = f"the base, {old.name}, has not been fetched, so the lock cannot be confirmed"
        raise CannotTell(Rule.TAG_NOT_FETCHED, message, ONLINE)
    # A branch that is followed must not lose the base in silence, even where a tag has it.
    if old.branch != upstream.branch and vouch(
        upstream, old.commit, upstream.branch or branch, or_default=not upstream.branch
    ):
        upstream.fetch_history(old)
        return []
    if not may_follow:
        raise rewritten(upstream, old)
    _require_commit(upstream, old)
    message = f"went by the lock's word that {old.name} was upstream's"
    return [Rule.BRANCH_REWRITTEN.warning(message)]


def _require_commit(upstream: Upstream, old: Base) -> None:
    repo = upstream.repo
    if not repo.has_locally(old.commit):
        with suppress(Unreachable):
            upstream.fetch_refs([old.commit])
    if repo.find_commit(old.commit) != old.commit:
        message = f"names {short(old.commit)}, which is neither here nor to be had from upstream"
        hint = "Sync in a clone that has it. Without it, the fork's own work cannot be told apart."
        raise CannotTell(Rule.MISSING_OBJECT, message, hint, upstream.places.lock)


def _require_tag_name(name: str) -> None:
    if not is_ref_name(name):
        hint = "Name one of upstream's tags, such as v1.2.0."
        raise BadInput(Rule.UNKNOWN_TAG, f"{excerpt(name)} cannot be a tag's name", hint)


def _nearest_tags(upstream: Upstream, name: str, tags: list[str]) -> str:
    guesses = nearest(name, tags, most=3, cutoff=0.5) or [
        each.tag for each in upstream.releases.family(name, tags).releases[-3:]
    ]
    return f"The nearest are: {', '.join(guesses)}." if guesses else ""


def _withdrawn(upstream: Upstream, lock: Base, hint: str) -> Refused:
    message = f"names {lock.name}, which upstream does not have"
    return Refused(Rule.LOCK_MISMATCH, message, hint, upstream.places.lock)


def lock_mismatch(upstream: Upstream, lock: Base, actual: Base, hint: str) -> Finding:
    message = (
        f"says that {lock.name} is {short(lock.commit)}, but upstream's tag is "
        f"{short(actual.commit)}; {_compare_trees(upstream.repo, lock.commit, actual.commit)}"
    )
    return Rule.LOCK_MISMATCH.error(message, hint, upstream.places.lock)


def _describe_move(upstream: Upstream, resolved: Resolved) -> str:
    old, new = resolved.moved_from or "", resolved.base.commit
    effect = _compare_trees(upstream.repo, old, new)
    return f"upstream moved {resolved.base.name} from {short(old)} to {short(new)}; {effect}"


def _compare_trees(repo: Repository, old: str, new: str) -> str:
    if repo.find_commit(old) != old:
        return f"{short(old)} is no commit here, so the trees cannot be compared"
    if differing := len(Tree.of(repo, old).changes_to(Tree.of(repo, new))):
        return (
            f"the tree changed in {count(differing, 'path')} (git diff {short(old)} {short(new)})"
        )
    return "the tree is the same"
