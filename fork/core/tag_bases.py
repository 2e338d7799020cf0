"""What vouches for a base that is a tag."""

from contextlib import suppress

from fork.core.resolved import Resolved
from fork.core.upstream import ONLINE, Upstream
from fork.git.network import Unreachable
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.model.errors import BadInput, CannotTell, Refused
from fork.model.findings import Finding, Rule
from fork.model.lock import Base
from fork.model.tag_names import is_ref_name
from fork.model.wording import count, excerpt, nearest, short


def ask_for_tag(upstream: Upstream, name: str) -> Resolved:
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


def confirm_tag(upstream: Upstream, tag: str, lock: Base | None, *, ask: bool) -> Resolved:
    _require_tag_name(tag)
    repo, known = upstream.repo, upstream.fetched(tag)
    if upstream.url and (known or not repo.offline):
        if lock and (ask or not known) and tag not in upstream.advertised:
            hint = "Check upstream's URL. If upstream withdrew the tag, sync to another release."
            raise _withdrawn(upstream, lock, hint)
        if known and (repo.offline or not ask):
            return Resolved(Base(tag, known), "fetched-ref")
        return ask_for_tag(upstream, tag)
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
    return ask_for_tag(upstream, tag)  # which says that it was not fetched


def confirm_old_tag(upstream: Upstream, old: Base, new: Base, *, may_follow: bool) -> list[Finding]:
    """A forged lock could pass the fork's own work off as upstream's, and a sync would drop it."""
    repo, fetched = upstream.repo, upstream.fetched(old.tag)
    current = ask_for_tag(upstream, old.tag).base if old.tag in upstream.advertised else None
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
    fetch_unconfirmed(upstream, old)
    message = f"went by the lock's word that {old.name} was {short(old.commit)}"
    return [Rule.TAG_MOVED.warning(message)]


def lock_mismatch(upstream: Upstream, lock: Base, actual: Base, hint: str) -> Finding:
    message = (
        f"says that {lock.name} is {short(lock.commit)}, but upstream's tag is "
        f"{short(actual.commit)}; {_compare_trees(upstream.repo, lock.commit, actual.commit)}"
    )
    return Rule.LOCK_MISMATCH.error(message, hint, upstream.places.lock)


def describe_move(upstream: Upstream, resolved: Resolved) -> str:
    old, new = resolved.moved_from or "", resolved.base.commit
    effect = _compare_trees(upstream.repo, old, new)
    return f"upstream moved {resolved.base.name} from {short(old)} to {short(new)}; {effect}"


def _require_tag_name(name: str) -> None:
    if not is_ref_name(name):
        hint = "Name one of upstream's tags, such as v1.2.0."
        raise BadInput(Rule.UNKNOWN_TAG, f"{excerpt(name)} cannot be a tag's name", hint)


def _nearest_tags(upstream: Upstream, name: str, tags: list[str]) -> str:
    guesses = nearest(name, [*tags, "latest"], most=3, cutoff=0.5) or [
        each.tag for each in upstream.releases.family(name, tags).releases[-3:]
    ]
    return f"The nearest are: {', '.join(guesses)}." if guesses else ""


def _withdrawn(upstream: Upstream, lock: Base, hint: str) -> Refused:
    message = f"names {lock.name}, which upstream does not have"
    return Refused(Rule.LOCK_MISMATCH, message, hint, upstream.places.lock)


def _compare_trees(repo: Repository, old: str, new: str) -> str:
    if repo.find_commit(old) != old:
        return f"{short(old)} is no commit here, so the trees cannot be compared"
    if differing := len(Tree.of(repo, old).changes_to(Tree.of(repo, new))):
        return (
            f"the tree changed in {count(differing, 'path')} (git diff {short(old)} {short(new)})"
        )
    return "the tree is the same"


def fetch_unconfirmed(upstream: Upstream, old: Base) -> None:
    repo = upstream.repo
    if not repo.has_locally(old.commit):
        with suppress(Unreachable):
            upstream.fetch_refs([old.commit])
    if repo.find_commit(old.commit) != old.commit:
        message = f"names {short(old.commit)}, which is neither here nor to be had from upstream"
        hint = "Sync in a clone that has it. Without it, the fork's own work cannot be told apart."
        raise CannotTell(Rule.MISSING_OBJECT, message, hint, upstream.places.lock)
