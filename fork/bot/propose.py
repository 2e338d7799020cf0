"""`fork propose`. It keeps no state of its own, so a run that failed can simply be repeated."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from fork.bot import issues as description
from fork.bot.approval import Held, held_changes
from fork.bot.forge import Forge, NoIssues, Request
from fork.bot.issues import (
    SETTLED,
    Fate,
    IssueKept,
    Mark,
    close_issue,
    closing_remarks,
    declined_issue,
    keep_issue,
)
from fork.bot.pushing import (
    copy_large_files,
    is_a_stack,
    is_older,
    is_plain_sync,
    is_the_bots_own,
    locked_commit,
    upstream_of,
    work_at_stake,
)
from fork.commands import Command
from fork.criteria.history.messages import subject
from fork.findings import BadInput, CannotTell, Finding, Refused, Rule
from fork.git.remote import Remote
from fork.git.repository import Commit, Repository
from fork.paths import Places
from fork.sync.outcome import BranchOutcome, digest, load_outcome
from fork.trailers import synced_name
from fork.wording import excerpt, shell_word

# The review as Markdown: of a base and a head, under some remarks, in so many bytes.
Reviewer = Callable[[str, str, list[str], int], str]


class Rejected(NamedTuple):
    name: str  # of what it syncs to
    findings: list[Finding]
    approval: str | None


class Rebased(NamedTuple):
    name: str  # of what it syncs to
    branch: str  # that was pushed for it
    base: str


Stop = BranchOutcome | Held | Rejected | Rebased  # why a sync gets an issue, and no pull request
# A headline and Markdown, for a stop of that branch.
Explainer = Callable[[Stop, str], tuple[str, str]]


@dataclass
class Proposed:
    branch: str
    base: str
    commit: str | None  # the branch's tip on the remote
    is_pushed: bool = False
    request: Request | None = None
    fate: Fate | None = None
    issue: IssueKept | None = None
    stop: Stop | None = None
    headline: str = ""  # of the stop
    unreported: str = ""  # its text, where no issue could hold it
    findings: list[Finding] = field(default_factory=list)


class _Draft(NamedTuple):
    tip: Commit
    mark: Mark
    review: str


def local_state(repo: Repository, branch: str, *, insist: bool) -> Commit | BranchOutcome:
    """The branch's tip here, or else what the sync that was to make it came to."""
    tip, outcome = repo.ref(f"refs/heads/{branch}"), load_outcome(repo, branch)
    if outcome and outcome.tip == tip and not (tip and insist):
        if tip and outcome.cause:
            message = f"the last sync for {branch} was refused, so it still holds older work"
            hint = "Rename or delete that branch, and sync again. To propose it as it is: --insist"
            raise Refused(Rule.SYNC_REFUSED, message, hint)
        if not tip or repo.is_ancestor(tip, outcome.start):
            return outcome
    if tip:
        return repo.commit(tip)
    hint = f"Make it with `{Command('sync latest --branch', branch)}`."
    raise BadInput(Rule.UNKNOWN_REVISION, f"there is no branch {excerpt(branch)} here", hint)


class Proposer:
    def __init__(
        self,
        remote: Remote,
        second: Remote | None,  # where the branch goes, if not to `remote`
        forge: Forge,
        branch: str,
        base: str | None,
        reviewer: Reviewer,
        explainer: Explainer,
    ) -> None:
        self._repo, self._remote, self._forge = remote.repo, second or remote, forge
        self._review, self._explain, self._has_secrets = reviewer, explainer, second is None
        base = _base_of(remote, branch, base)
        self.base_tip, self._key = remote.fetch("base", base), digest(base, branch)
        is_there = f"refs/heads/{branch}" in self._remote.refs(f"refs/heads/{branch}")
        tip = self._remote.fetch("branch", branch) if is_there else None
        self._result = Proposed(branch, base, tip)
        self._open = self._open_request()

    def propose(self, new: Commit, *, insist: bool, approval: str | None) -> Proposed:
        result, places = self._result, upstream_of(new)
        if self._base_has(new):
            return self._wind_up(places)
        if is_a_stack(new):
            return self._push_stack(new, insist=insist, approval=approval)
        synced = places if synced_name(new.message) else None
        topic = self._topic(new, synced)
        if not insist and (declined := self._declined(topic)):
            self._refresh(places)
            result.request, result.fate = declined, "declined"
            result.issue = close_issue(self._forge, self._key)
            return result
        tip, remarks = self._tip_to_be(new, insist=insist)
        if tip.oid != result.commit and self._has_secrets:
            held = held_changes(self._repo, self.base_tip, tip, result.commit, approval)
            if held:
                self._refresh(places)
                return self._stopped(held, digest(held.approval))
        # Before the push, so that a fork which cannot be reviewed leaves the remote as it was.
        draft = self._draft(tip, synced, remarks)
        if tip.oid != result.commit and (rejected := self._push(tip, result.branch, approval)):
            return self._stopped(rejected, digest(topic, rejected.findings[0].message))
        self._publish(draft)
        result.issue = close_issue(self._forge, self._key)
        return result

    def _push(self, tip: Commit, branch: str, approval: str | None) -> Rejected | None:
        result = self._result
        try:
            result.findings += copy_large_files(self._remote, self.base_tip, tip.oid, result.commit)
            self._remote.push(tip.oid, branch, result.commit)
        except CannotTell as error:
            result.findings += error.findings
            return Rejected(synced_name(tip.message) or branch, error.findings, approval)
        result.commit, result.is_pushed = tip.oid, True
        return None

    def _push_stack(self, new: Commit, *, insist: bool, approval: str | None) -> Proposed:
        """To a branch of the release's own. The issue has the review."""
        repo, result, name = self._repo, self._result, synced_name(new.message) or ""
        branch = result.branch if name in result.branch else f"{result.branch}-{name}"
        mark = Mark(self._key, digest(self._topic(new, upstream_of(new)), "stack"))
        is_there = f"refs/heads/{branch}" in self._remote.refs(f"refs/heads/{branch}")
        result.commit = self._remote.fetch("branch", branch) if is_there else None
        if not insist and (declined := declined_issue(self._forge, mark)):
            result.stop = Rebased(name, branch, result.base)
            result.headline, result.issue = self._explain(result.stop, result.branch)[0], declined
            return result
        old = repo.commit(result.commit) if result.commit else None
        if old and old.oid != new.oid:
            if (old.tree, old.predecessor) == (new.tree, new.predecessor):
                new = old
            elif work := work_at_stake(repo, old, new, self.base_tip, insist=insist):
                message = f"{branch} on {self._remote.name} has {work}, so it was left alone"
                hint = "To have it made afresh, rename or delete it."
                result.findings.append(Rule.BRANCH_HAS_WORK.warning(message, hint))
                new = old
        is_new = new.oid != result.commit
        if (
            is_new
            and self._has_secrets
            and (held := held_changes(repo, self.base_tip, new, result.commit, approval))
        ):
            return self._stopped(held, digest(held.approval))
        review = self._review(self.base_tip, new.oid, [], description.room_in("") - 2000)
        if is_new and (rejected := self._push(new, branch, approval)):
            return self._stopped(rejected, digest(mark.topic, rejected.findings[0].message))
        return self._stopped(Rebased(name, branch, result.base), mark.topic, f"\n{review}")

    def report(self, outcome: BranchOutcome) -> Proposed:
        result, places = self._result, Places(outcome.upstream)
        if not self._repo.is_ancestor(outcome.start, self.base_tip):
            message = f"the last sync for {result.branch} did not start from {result.base}"
            raise BadInput(Rule.BAD_USAGE, message, "Name its branch with --base, or sync again.")
        if not outcome.cause:
            return self._wind_up(places)
        self._refresh(places)
        # Someone may have got past the refusal since, by hand or with a waiver.
        tips = [self.base_tip, *([result.commit] if self._open and result.commit else [])]
        was, *now = (locked_commit(self._repo, each, places) for each in (outcome.start, *tips))
        if (outcome.target != was and outcome.target in now) or self._declined(outcome.target):
            result.issue = close_issue(self._forge, self._key)
            return result
        return self._stopped(outcome, outcome.cause)

    def _stopped(self, stop: Stop, cause: str, more: str = "") -> Proposed:
        result = self._result
        result.stop, (result.headline, text) = stop, self._explain(stop, result.branch)
        title = f"{result.headline} ({result.branch})"
        try:
            result.issue = keep_issue(self._forge, Mark(self._key, cause), title, text + more)
        except NoIssues as error:
            hint = "With issues on, and a token that may write them, one is kept instead."
            message = f"{title}, and no issue can say so: {error}"
            rule = Rule.SYNC_HELD if isinstance(stop, Held) else Rule.SYNC_REFUSED
            result.unreported = text + more
            result.findings += (
                [] if isinstance(stop, Rejected | Rebased) else [rule.error(message, hint)]
            )
        return result

    def _open_request(self) -> Request | None:
        result = self._result
        requests = list(self._forge.requests_from(result.branch, "open"))
        if other := next((each for each in requests if each.base != result.base), None):
            message = f"pull request {other.number} proposes {result.branch} to {other.base}"
            hint = f"Give --base {shell_word(other.base)}, or use another branch."
            raise Refused(Rule.BRANCH_HAS_WORK, message, hint)
        return requests[0] if requests else None

    @cached_property
    def _last_closed(self) -> Request | None:
        closed = self._forge.requests_from(self._result.branch, "closed")
        return next((each for each in closed if each.base == self._result.base), None)

    def _base_has(self, new: Commit) -> bool:
        """As a squash or a rebase leaves it, too. Or the base has gone past it since."""
        if self._repo.is_ancestor(new.oid, self.base_tip):
            return True
        if not is_plain_sync(self._repo, new, self.base_tip):
            return False
        commits = (new.predecessor, new.oid, self.base_tip)
        start, target, now = (locked_commit(self._repo, x, upstream_of(new)) for x in commits)
        if now in (None, start):
            return False
        base = self._repo.commit(self.base_tip)
        return target == now or is_older(self._repo, new, base, self.base_tip)

    def _declined(self, topic: str) -> Request | None:
        """The request for this very thing, if a person closed it and none is open for it."""
        if self._open and (mark := description.mark_in(self._open.body)) and mark.topic == topic:
            return None
        if (closed := self._last_closed) is None or closed.is_merged:
            return None
        mark = description.mark_in(closed.body)
        return closed if mark and mark.topic == topic else None

    def _topic(self, commit: Commit, places: Places | None) -> str:
        """A sync is the same proposal for as long as it is to the same commit of upstream's."""
        return (places and locked_commit(self._repo, commit.oid, places)) or commit.tree

    def _tip_to_be(self, new: Commit, *, insist: bool) -> tuple[Commit, list[str]]:
        """And a remark for the request, where the remote's branch is left as it is."""
        repo, result = self._repo, self._result
        old = repo.commit(result.commit) if result.commit else None
        if old is None or repo.is_ancestor(old.oid, new.oid) or self._is_merged(old):
            return new, []
        is_same = (old.tree, len(old.parents)) == (new.tree, len(new.parents))
        if is_same or repo.is_ancestor(new.oid, old.oid):
            return old, []
        if not (work := work_at_stake(repo, old, new, self.base_tip, insist=insist)):
            return new, []
        message = f"{result.branch} on {self._remote.name} has {work}"
        if not self._open:
            hint = "Open a pull request for it, or rename or delete it. Then run this again."
            raise Refused(Rule.BRANCH_HAS_WORK, f"{message}, and no open pull request", hint)
        hint = "Merge its pull request. Or delete the branch, and propose again with --insist."
        result.findings += [Rule.BRANCH_HAS_WORK.warning(f"{message}, so it was left alone", hint)]
        places, name = upstream_of(new), synced_name(new.message)
        if (
            not name
            or self._topic(old, places) == self._topic(new, places)
            or is_older(repo, new, old, self.base_tip)
        ):
            return old, []
        return old, [f"A sync to {name} waits, since this branch has {work}. {hint}"]

    def _is_merged(self, old: Commit) -> bool:
        if self._repo.is_ancestor(old.oid, self.base_tip):
            return True
        closed = self._last_closed
        return bool(closed and closed.is_merged and self._forge.head_when_merged(closed) == old.oid)

    def _draft(self, tip: Commit, places: Places | None, remarks: list[str]) -> _Draft:
        closing = closing_remarks(self._repo, self._forge, self.base_tip, tip.oid, self._key)
        room = description.room_in(self._open.body if self._open else "")
        review = self._review(self.base_tip, tip.oid, closing + remarks, room)
        return _Draft(tip, Mark(self._key, self._topic(tip, places)), review)

    def _publish(self, draft: _Draft) -> None:
        # Again, since someone may have written in it while the review and the push took their time.
        result, request = self._result, self._open and self._open_request()
        if self._open and request is None:
            message = f"pull request {self._open.number} was closed just now"
            raise CannotTell(Rule.FORGE_FAILED, message, "Run this again.")
        own_title = subject(draft.tip.message)[:250] or result.branch
        body = description.with_part(request.body if request else "", draft.mark, draft.review)
        if request is None:
            result.request = self._forge.open_request(result.branch, result.base, own_title, body)
            result.fate = "opened"
            return
        title = request.title
        if synced_name(draft.tip.message):
            title = description.with_subject(title, own_title)
        is_current = title == request.title and description.is_same_text(body, request.body)
        if not is_current:
            self._forge.edit_request(request, title=title, body=body)
        result.request = request
        result.fate = "current" if is_current and not result.is_pushed else "updated"

    def _refresh(self, places: Places) -> None:
        """An earlier run may have pushed, and then failed to say so."""
        if self._open and self._result.commit:
            tip = self._repo.commit(self._result.commit)
            locks = {locked_commit(self._repo, each, places) for each in (tip.oid, self.base_tip)}
            self._publish(self._draft(tip, places if len(locks) > 1 else None, []))

    def _wind_up(self, places: Places) -> Proposed:
        """There is nothing to sync, so an untouched request that the base has overtaken goes."""
        repo, result, request = self._repo, self._result, self._open
        old = repo.commit(result.commit) if result.commit else None
        is_overtaken = (
            old
            and is_the_bots_own(repo, old, self.base_tip)
            and locked_commit(repo, self.base_tip, places)
            not in (None, locked_commit(repo, old.predecessor, places))
        )
        if request and is_overtaken:
            text = "The base branch was synced in another way.\n"
            body = description.with_part(request.body, Mark(self._key, SETTLED), text)
            self._forge.edit_request(request, state="closed", body=body)
            result.request, result.fate = request, "closed"
        else:
            self._refresh(places)
        result.issue = close_issue(self._forge, self._key)
        return result


def _base_of(remote: Remote, branch: str, typed: str | None) -> str:
    """By default the base is the branch that is checked out, or else the remote's default one."""
    here = remote.repo.branch()
    base = remote.repo.branch_named(typed) if typed else here if here != branch else None
    if not base or f"refs/heads/{base}" not in remote.refs(f"refs/heads/{base}"):
        base = None if typed else remote.default_branch()
    if base is None or base == branch:
        hint = f"Name another branch that {remote.name} has, with --base."
        raise BadInput(Rule.BAD_USAGE, f"there is no base to propose {branch} to", hint)
    return base
