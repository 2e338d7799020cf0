"""An upstream that is a git repository.

A forge serves any stranger's commit by its id, through upstream's URL. So a commit is upstream's
only if one of its branches or tags reaches it.
"""

from contextlib import suppress

from fork.commands import Command
from fork.findings import BadInput, CannotTell, Refused, Rule
from fork.git.log import commits_starting
from fork.git.network import FetchRefused
from fork.lock import Base
from fork.paths import is_commit_id, is_ref_name
from fork.upstream import order
from fork.upstream.history import ONLINE, History, unreached
from fork.upstream.protocol import LATEST, Resolved, Upstream, Witness
from fork.wording import excerpt, nearest

# Most forks are a few days behind, so a little of the branch is usually proof enough.
_DEPTHS = (50, 1000, None)


class GitUpstream(Upstream):
    def newer_than(self, base: Base) -> list[str]:
        return order.newer_than(self.history, base)

    def releases(self) -> list[str]:
        return [
            name.tag for name in self.config.releases.family("", self.history.advertised).releases
        ]

    def known_newer_than(self, base: Base) -> list[str]:
        return order.known_newer_than(self.history, base)

    def older_than(self, base: Base) -> list[str]:
        return order.older_than(self.history, base)

    def accept_move(self, base: Base) -> None:
        self.history.accept_move(base.tag)

    def fetch_with_history(self, old: Base, name: str) -> None:
        likely = order.likely_latest(self.history, old) if name == LATEST else name
        self.history.fetch({old.tag, likely} & self.history.advertised.keys(), with_past=True)

    def fetch_history(self, *bases: Base) -> None:
        self.history.fetch_history(*bases)

    def is_downgrade(self, old: Base, new: Base) -> bool:
        return order.is_downgrade(self.history, old, new)

    def resolve(
        self, name: str, after: Base | None = None, *, ask: bool = False, any_branch: bool = False
    ) -> Resolved:
        history, followed = self.history, self.config.branch
        if name == LATEST and after:
            if not (name := followed or order.latest_release(history, after)):
                return Resolved(after, "upstream")
        elif name == LATEST:
            name = followed or order.latest_of_all(history) or name
        if name == followed or (
            any_branch and name not in history.advertised and name in history.branches
        ):
            history.fetch_branches([name])
            new = Base("", history.tip(name), name)
            history.remember_reached(new.commit, name)
        elif (known := history.fetched(name)) and (self.repo.offline or not ask):
            return Resolved(Base(name, known), "fetched-ref")
        elif is_commit_id(name) and name not in history.advertised:
            new = _find_commit(history, name)
        else:
            return ask_for_tag(history, name)
        if after and new.commit == after.commit and (after.tag or not followed):
            new = after
        elif after and not followed:
            new = new._replace(last_tag=after.last_release)
        return Resolved(new, "upstream")

    def confirm(
        self, lock: Base, *, ask: bool, branch: str | None = None, by_tags: bool = True
    ) -> Resolved:
        if lock.tag:
            return _confirm_tag(self.history, lock, ask=ask)
        followed = branch or self.config.branch
        return Resolved(
            lock, _confirm_commit(self.history, lock, followed, ask=ask, by_tags=by_tags)
        )


def _confirm_tag(history: History, lock: Base, *, ask: bool) -> Resolved:
    """A lock with no commit is a tag from the command line."""
    repo, tag = history.repo, lock.tag
    _require_tag_name(tag)
    known = history.fetched(tag)
    if history.url and (known or not repo.offline):
        if known and (repo.offline or not ask):
            return Resolved(Base(tag, known), "fetched-ref")
        if lock.commit and tag not in history.advertised:
            return Resolved(lock, "denied", Base(tag, known) if known else None)
        return ask_for_tag(history, tag)
    has_no_config = history.config.url is None
    if has_no_config and (local := repo.find_commit(repo.ref(f"refs/tags/{tag}") or "")):
        return Resolved(Base(tag, local), "local-tag")
    if not history.url:
        tags = [name.removeprefix("refs/tags/") for name in repo.refs("refs/tags/")]
        hint = "Say where upstream is: git remote add upstream URL. "
        hint += _nearest_tags(history, tag, tags)
        message = f"there is no local tag {tag}, and no upstream to ask"
        raise CannotTell(Rule.TAG_NOT_FETCHED, message, hint.strip())
    if lock.commit and repo.find_commit(lock.commit) == lock.commit:
        return Resolved(lock, "lock")
    return ask_for_tag(history, tag)  # which says that it was not fetched


def _confirm_commit(
    history: History, lock: Base, followed: str | None, *, ask: bool, by_tags: bool
) -> Witness:
    repo, commit, branch = history.repo, lock.commit, followed or lock.branch
    if history.was_reached(commit, branch) and (repo.offline or not ask):
        return "fetched-ref"
    if repo.offline:
        if history.local_ancestry.times([commit]):
            return "lock"
        raise CannotTell(
            Rule.TAG_NOT_FETCHED, f"the base, {lock.name}, has not been fetched", ONLINE
        )
    witness = branch if _branch_reaches(history, branch, commit) else ""
    # The branch of an urgent fix is often merged, and then deleted.
    if not (witness or followed) and (default := history.default_branch) != branch:
        witness = default if _branch_reaches(history, default, commit) else ""
    if not (witness or (by_tags and _a_tag_reaches(history, commit))):
        if by_tags:
            history.forget_reached(commit)
        return "denied"
    if not repo.has_locally(commit):
        _fetch(history, commit, witness)
    history.remember_reached(commit, branch)
    return "upstream"


def ask_for_tag(history: History, name: str) -> Resolved:
    _require_tag_name(name)
    if name in history.advertised:
        before, commit = history.fetched(name), history.fetch_current(name)
        moved_from = Base(name, before) if before and before != commit else None
        return Resolved(Base(name, commit), "upstream", moved_from)
    if history.repo.offline:
        message = f"upstream's tag {name} has not been fetched"
        raise CannotTell(Rule.TAG_NOT_FETCHED, message, ONLINE)
    hint = _nearest_tags(history, name, list(history.advertised)) or "Check upstream's URL."
    if name in history.branches:
        hint = "That is a branch. Name one of its commits, set upstream.branch, or add --dry-run."
    raise BadInput(Rule.UNKNOWN_TAG, f"upstream has no tag {name}", hint)


def _find_commit(history: History, typed: str) -> Base:
    """The commit that a maintainer names, with its history, and the branch that reaches it."""
    repo, prefix = history.repo, typed.lower()

    def reached_from(*tips: str) -> str | None:
        ancestry = history.local_ancestry
        here = ancestry.times([prefix]) if len(prefix) in (40, 64) else None
        found = commits_starting(repo, prefix) if here is None else list(here)
        found = [commit for commit in found if ancestry.any_reaches(tips, commit)]
        if len(found) > 1:
            message = f"several of upstream's commits begin with {typed}"
            raise BadInput(Rule.UNKNOWN_REVISION, message, "Give more of the id.")
        return found[0] if found else None

    first = history.branch or history.default_branch
    rounds = [[first] if first in history.branches else []]
    rounds += [] if history.branch else [sorted(history.branches.keys() - {first})]
    for branches in filter(None, rounds):
        history.fetch_branches(branches)
        if commit := reached_from(*(history.branches[name] for name in branches)):
            reaches = history.local_ancestry.reaches
            branch = next(name for name in branches if reaches(history.branches[name], commit))
            history.remember_reached(commit, branch)
            return Base("", commit, branch)
    history.fetch(history.advertised, with_past=True)
    if commit := reached_from(*history.advertised.values()):
        history.remember_reached(commit, history.branch or "")
        tags = history.advertised.items()
        tag = next(tag for tag, tip in tags if history.local_ancestry.reaches(tip, commit))
        return Base("", commit, in_tag=tag)
    if repo.offline:
        message = f"nothing that was fetched from upstream reaches {typed}"
        raise CannotTell(Rule.TAG_NOT_FETCHED, message, ONLINE)
    hint = (
        "Check the id. To carry a change that upstream has not merged: "
        f"{Command('patches add COMMIT')}"
    )
    raise Refused(Rule.BASE_NOT_UPSTREAM, f"{unreached(history.branch)} reaches {typed}", hint)


def _branch_reaches(history: History, branch: str, commit: str) -> bool:
    if branch not in history.branches:
        return False
    if history.tip(branch) == commit or history.local_ancestry.reaches(history.tip(branch), commit):
        return True
    graph = history.graph
    for depth in _DEPTHS if history.repo.is_shallow or history.repo.is_partial else [None]:
        graph.fetch([f"refs/heads/{branch}"], depth)
        if graph.ancestry.reaches(f"refs/heads/{branch}", commit):
            return True
        if not graph.is_cut_off:
            break
    return False


def _a_tag_reaches(history: History, commit: str) -> bool:
    tips = set(history.advertised.values())
    if history.local_ancestry.any_reaches(tips, commit):
        return True
    return bool(tips) and history.ancestry(tags=history.advertised).any_reaches(tips, commit)


def _fetch(history: History, commit: str, branch: str) -> None:
    with suppress(FetchRefused):  # not every server gives out a commit by its id
        return history.fetch_refs([commit], 1 if history.repo.is_shallow else None)
    if branch:
        return history.fetch_branches([branch])
    return history.fetch(history.advertised, with_past=True)


def _require_tag_name(name: str) -> None:
    if not is_ref_name(name):
        hint = "Name one of upstream's tags, such as v1.2.0."
        raise BadInput(Rule.UNKNOWN_TAG, f"{excerpt(name)} cannot be a tag's name", hint)


def _nearest_tags(history: History, name: str, tags: list[str]) -> str:
    guesses = nearest(name, [*tags, "latest"], most=3, cutoff=0.5) or [
        each.tag for each in history.releases.family(name, tags).releases[-3:]
    ]
    return f"The nearest are: {', '.join(guesses)}." if guesses else ""
