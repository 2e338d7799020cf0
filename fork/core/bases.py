"""Finds the commit to compare with. A pull request can edit the lock, so it proves nothing."""

from typing import Literal, NamedTuple

from fork.core.fork import Fork
from fork.core.fork_tree import ForkTree
from fork.core.upstream import TAGS, Upstream, not_fetched, require_tag_name, unknown_tag
from fork.git.network import ProgressLine
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.model.errors import CannotTell, Refused
from fork.model.findings import Finding, Rule, errors_in
from fork.model.lock import Base
from fork.model.paths import LOCK
from fork.model.wording import count, shell_word, short

Witness = Literal["upstream", "fetched-ref", "local-tag", "lock"]


class BaseOptions(NamedTuple):
    """How a command was asked to reach upstream."""

    url: str | None = None  # overrides the config
    tag: str | None = None  # overrides the lock
    ask_again: bool = False
    progress: ProgressLine | None = None


class VerifiedBase(NamedTuple):
    base: Base
    witness: Witness
    findings: list[Finding]

    def describe(self) -> str:
        return {
            "upstream": "Upstream confirmed the tag just now.",
            "fetched-ref": f"Relied on {TAGS}{self.base.tag}, as fetched from upstream earlier.",
            "local-tag": f"Relied on the local tag {self.base.tag}; upstream was not asked.",
            "lock": "Relied on the lock alone; upstream was not asked.",
        }[self.witness]


def upstream_of(fork: ForkTree, how: BaseOptions) -> Upstream:
    """With --tag and no config, the URL is the `upstream` remote's, and may be empty."""
    url = how.url or fork.config.url
    if url is None:
        url = fork.repo.settings.get("remote.upstream.url", "") if how.tag else fork.url()
    return Upstream(fork.repo, url, fork.config.releases, how.progress)


def open_fork(fork: ForkTree, how: BaseOptions) -> Fork:
    """For commands that build on the base, and have nothing to say if it is in doubt."""
    upstream = upstream_of(fork, how)
    verified = verify_base(fork, upstream, how)
    if errors := errors_in(verified.findings):
        raise Refused.of(errors)
    return Fork(fork, verified.base, upstream)


def verify_base(fork: ForkTree, upstream: Upstream, how: BaseOptions) -> VerifiedBase:
    tag = how.tag or fork.locked_base().tag
    require_tag_name(tag)
    lock = fork.lock if fork.lock and fork.lock.tag == tag else None
    findings = []
    if fork.lock and not lock:
        message = f"names {fork.lock.tag}, but the check was asked for {tag}"
        hint = f"Leave out --tag, or run `fork sync {shell_word(tag)}`."
        findings.append(Rule.LOCK_MISMATCH.warning(message, hint, LOCK))

    known = upstream.fetched(tag)
    can_ask = bool(upstream.url) and not fork.repo.offline
    # A URL from the command line is the one to be trusted, whatever was fetched before.
    must_ask = how.ask_again or how.url is not None or upstream.came_from_elsewhere(tag)
    witness: Witness
    if can_ask and (must_ask or not known):
        commit, witness = _ask_upstream(upstream, tag, lock, findings), "upstream"
    elif known and upstream.url:
        commit, witness = known, "fetched-ref"
    elif fork.config.url is None and (local := _local_tag(fork.repo, tag)):
        commit, witness = local, "local-tag"
    elif not upstream.url:
        local_tags = [name.removeprefix("refs/tags/") for name in fork.repo.refs("refs/tags/")]
        raise _no_local_tag(tag, local_tags, upstream)
    elif lock and fork.repo.find_commit(lock.commit) == lock.commit:
        commit, witness = lock.commit, "lock"
        message = f"nothing here confirms that upstream's {tag} is {short(commit)}"
        findings.append(
            Rule.LOCK_UNVERIFIED.warning(message, "Run it once without --offline.", LOCK)
        )
    else:
        raise not_fetched(tag)

    if lock and lock.commit != commit:
        findings.append(lock_mismatch(fork.repo, lock, commit))
    return VerifiedBase(Base(tag, commit), witness, findings)


def lock_mismatch(repo: Repository, lock: Base, commit: str) -> Finding:
    message = (
        f"says that {lock.tag} is {short(lock.commit)}, but upstream's tag is {short(commit)}; "
        + describe_move(repo, lock.commit, commit)
    )
    hint = (
        "If the lock was edited, restore it. If upstream moved the tag, `fork check --fetch` "
        f"asks again, and `fork sync {shell_word(lock.tag)} --accept-moved-tag` follows the move."
    )
    return Rule.LOCK_MISMATCH.error(message, hint, LOCK)


def describe_move(repo: Repository, old: str, new: str) -> str:
    if repo.find_commit(old) != old:
        return f"{short(old)} is no commit here, so the trees cannot be compared"
    differing = Tree.of(repo, old).changes_to(Tree.of(repo, new))
    if not differing:
        return "the tree is the same"
    return (
        f"the tree changed in {count(len(differing), 'path')} (git diff {short(old)} {short(new)})"
    )


def _ask_upstream(upstream: Upstream, tag: str, lock: Base | None, findings: list[Finding]) -> str:
    if lock and tag not in upstream.advertised:
        hint = "Check upstream's URL. If upstream withdrew the tag, sync to another release."
        raise Refused(Rule.LOCK_MISMATCH, f"names {tag}, which upstream does not have", hint, LOCK)
    before = upstream.fetched(upstream.name(tag))
    commit = upstream.fetch_current(tag)
    if before and before != commit:
        move = describe_move(upstream.repo, before, commit)
        message = f"upstream moved {tag} from {short(before)} to {short(commit)}; {move}"
        is_followed = lock is not None and lock.commit == commit
        hint = "The lock follows the move." if is_followed else "Ask upstream why it moved."
        findings.append(Rule.TAG_MOVED.warning(message, hint))
        if is_followed:
            upstream.accept_move(tag)
    return commit


def _local_tag(repo: Repository, tag: str) -> str | None:
    oid = repo.ref(f"refs/tags/{tag}")
    return repo.find_commit(oid) if oid else None


def _no_local_tag(tag: str, local_tags: list[str], upstream: Upstream) -> CannotTell:
    guess = unknown_tag(tag, local_tags, upstream.releases).findings[0].hint if local_tags else ""
    hint = f"Say where upstream is: git remote add upstream URL. {guess}".strip()
    return CannotTell(
        Rule.TAG_NOT_FETCHED, f"there is no local tag {tag}, and no upstream to ask", hint
    )
