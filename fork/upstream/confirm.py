"""A base, and what vouches for it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from fork.findings import BadInput, CannotTell, Finding, Refused, Rule
from fork.git.log import commits_starting
from fork.git.network import FetchRefused, Unreachable
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.lock import Base
from fork.upstream.history import ONLINE, Upstream
from fork.upstream.order import rewritten
from fork.upstream.tag_names import is_ref_name
from fork.wording import count, excerpt, nearest, short

Witness = Literal["upstream", "fetched-ref", "local-tag", "lock"]

# Most forks are a few days behind, so a little of the branch is usually proof enough.
_DEPTHS = (50, 1000, None)


class Resolved(NamedTuple):
    base: Base
    witness: Witness
    moved_from: str | None = None  # the commit that upstream's tag named when it was fetched
    findings: Sequence[Finding] = ()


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


def vouch(upstream: Upstream, commit: str, branch: str, *, or_default: bool = False) -> bool:
    """Asks upstream whether this branch, or any tag, reaches the commit. If so, it is then here."""
    witness = branch if _branch_reaches(upstream, branch, commit) else ""
    if or_default and not witness and upstream.default_branch != branch:
        default = upstream.default_branch
        witness = default if _branch_reaches(upstream, default, commit) else ""
    if not (witness or _a_tag_reaches(upstream, commit)):
        return False
    if not upstream.repo.has_locally(commit):
        _fetch(upstream, commit, witness)
    upstream.remember_vouched(commit, branch)
    return True


def find_base(upstream: Upstream, typed: str) -> Base:
    """The commit that a maintainer names, with its history, and the branch that reaches it."""
    repo, prefix = upstream.repo, typed.lower()

    def reached_from(*tips: str) -> str | None:
        ancestry = upstream.local_ancestry
        here = ancestry.times([prefix]) if len(prefix) in (40, 64) else None
        found = commits_starting(repo, prefix) if here is None else list(here)
        found = [commit for commit in found if ancestry.any_reaches(tips, commit)]
        if len(found) > 1:
            message = f"several of upstream's commits begin with {typed}"
            raise BadInput(Rule.UNKNOWN_REVISION, message, "Give more of the id.")
        return found[0] if found else None

    first = upstream.branch or upstream.default_branch
    rounds = [[first] if first in upstream.branches else []]
    rounds += [] if upstream.branch else [sorted(upstream.branches.keys() - {first})]
    for branches in filter(None, rounds):
        upstream.fetch_branches(branches)
        if commit := reached_from(*(upstream.branches[name] for name in branches)):
            reaches = upstream.local_ancestry.reaches
            branch = next(name for name in branches if reaches(upstream.branches[name], commit))
            upstream.remember_vouched(commit, branch)
            return Base("", commit, branch)
    upstream.fetch(upstream.advertised, history=True)
    if commit := reached_from(*upstream.advertised.values()):
        upstream.remember_vouched(commit, upstream.branch or "")
        tags = upstream.advertised.items()
        tag = next(tag for tag, tip in tags if upstream.local_ancestry.reaches(tip, commit))
        return Base("", commit, in_tag=tag)
    if repo.offline:
        message = f"nothing that was fetched from upstream reaches {typed}"
        raise CannotTell(Rule.TAG_NOT_FETCHED, message, ONLINE)
    hint = "Check the id. To carry a change that upstream has not merged: fork patches add COMMIT"
    raise Refused(Rule.BASE_NOT_UPSTREAM, f"{unreached(upstream.branch)} reaches {typed}", hint)


def unreached(branch: str | None) -> str:
    if branch:
        return f"neither upstream's {branch} nor any of its tags"
    return "no branch or tag of upstream's"


def _branch_reaches(upstream: Upstream, branch: str, commit: str) -> bool:
    if branch not in upstream.branches:
        return False
    if upstream.tip(branch) == commit or upstream.local_ancestry.reaches(
        upstream.tip(branch), commit
    ):
        return True
    graph = upstream.graph
    for depth in _DEPTHS if upstream.repo.is_shallow or upstream.repo.is_partial else [None]:
        graph.fetch([f"refs/heads/{branch}"], depth)
        if graph.ancestry.reaches(f"refs/heads/{branch}", commit):
            return True
        if not graph.is_cut_off:
            break
    return False


def _a_tag_reaches(upstream: Upstream, commit: str) -> bool:
    tips = set(upstream.advertised.values())
    if upstream.local_ancestry.any_reaches(tips, commit):
        return True
    return bool(tips) and upstream.ancestry(tags=upstream.advertised).any_reaches(tips, commit)


def _fetch(upstream: Upstream, commit: str, branch: str) -> None:
    with suppress(FetchRefused):  # not every server gives out a commit by its id
        return upstream.fetch_refs([commit], 1 if upstream.repo.is_shallow else None)
    if branch:
        return upstream.fetch_branches([branch])
    return upstream.fetch(upstream.advertised, history=True)
