"""Whether a change of upstream's is in effect in what a fork builds."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from fork.carry.verdicts import worded
from fork.criteria.history.contains import commits_of_request, contains, fetch_commit
from fork.criteria.history.landing import UpstreamsPullRefs
from fork.criteria.history.spans import Span, span_of_request
from fork.criteria.judge import Judge
from fork.findings import ForkError
from fork.git.picking import Picker
from fork.git.trees import EditedTree
from fork.lifetime import Criterion, Judgement, Lifetime
from fork.patches.check import series_of
from fork.paths import Changes, Item
from fork.tree import Fork
from fork.wording import short, some_of


def in_the_build(
    fork: Fork,
    built: EditedTree,
    changes: Sequence[str],
    only: Mapping[str, Collection[str]] | None = None,
) -> list[Judgement]:
    """Each is a commit or `pr:N`. History answers for the base, and lines for the rest.

    `only` has, by commit, the paths that must have its change, and then in no other form."""
    judge = Judge(fork.upstream, fork.base)
    named = [_criterion(fork, change) for change in changes]
    judge.prepare(Lifetime([each]) for each in named)
    answers = []
    for criterion in named:
        _, verdict, evidence = judge.judge(Lifetime([criterion]))
        at_base = Judgement(verdict, f"at {fork.base.name}: {evidence}")
        parts = [
            _Part(fork, built, span, (only or {}).get(span.end)) for span in _spans(fork, criterion)
        ]
        parts = [each for each in parts if each.changes]
        answers.append(_judged(fork, criterion, at_base, parts, may_be_adapted=only is None))
    return answers


def _criterion(fork: Fork, change: str) -> Criterion:
    if change.startswith("pr:"):
        return Criterion("pr", change.removeprefix("pr:"))
    return Criterion("commit", fetch_commit(fork.upstream, change) or change)


def _spans(fork: Fork, criterion: Criterion) -> list[Span]:
    repo, upstream = fork.repo, fork.upstream
    oids = [repo.find_commit(criterion.value)] if criterion.kind == "commit" else []
    if criterion.kind == "pr":
        tips = {fork.base.commit, *upstream.history.fetched_tips()}
        oids += commits_of_request(repo, criterion.value, tips, UpstreamsPullRefs(upstream))
        with suppress(ForkError):  # it may be open still
            if not oids and fork.build({}).edits():
                return [span_of_request(upstream, criterion.value, fork.base.commit)]
    commits = [repo.commit(oid) for oid in oids if oid]
    return [
        Span(short(x.oid), x.parents[0], x.oid)
        for x in commits
        if x.parents and repo.find_commit(x.parents[0])
    ]


class _Part:
    """One commit of the change, as far as it is to files that the fork takes from upstream."""

    def __init__(
        self, fork: Fork, built: EditedTree, span: Span, only: Collection[str] | None
    ) -> None:
        before, after = (fork.upstream.view_at(oid).tree for oid in (span.start, span.end))
        whole = before.changes_to(after)
        if only is not None:
            whole = {p: whole[p] for p in fork.upstream.in_the_view(span.end, only) if p in whole}
        copies = fork.moved_copies(whole)
        self.changes: Changes = {
            p: x for p, x in whole.items() if p in copies or not fork.ledger.deletes(p)
        }
        # A file that the fork has moved counts under upstream's name for it.
        self.built = built.plus({was: fork.owned[now] for was, now in copies.items()})
        self._fork, self._before = fork, EditedTree(before, {})

    def is_in(self, tree: EditedTree) -> bool:
        """Git's merge of it changes nothing, as for a patch that upstream has absorbed."""
        merge = Picker().pick(self._before, self.changes, tree)
        return not (merge.edits or merge.conflicts)

    def echoes(self) -> tuple[list[str], list[str]]:
        """The files in which the fork makes some of its change; and those where it undoes some."""
        making, undoing = [], []
        for path, (old, new) in self.changes.items():
            if path in self.built.edits:
                gain = self._gain(old, new)
                own = self._gain(self._fork.view.get(path), self.built.get(path))
                agreement = [gain[line] * times for line, times in own.items()]
                making += [path] * any(each > 0 for each in agreement)
                undoing += [path] * any(each < 0 for each in agreement)
        return making, undoing

    def _gain(self, old: Item | None, new: Item | None) -> Counter[bytes]:
        read = self._fork.repo.objects.read
        was, now = (worded(read(x.oid).split(b"\n") if x and x.is_file else []) for x in (old, new))
        now.subtract(was)
        return now


def _judged(
    fork: Fork,
    criterion: Criterion,
    at_base: Judgement,
    parts: list[_Part],
    *,
    may_be_adapted: bool,
) -> Judgement:
    paths = sorted({path for part in parts for path in part.changes})
    making, undoing = ([path for part in parts for path in part.echoes()[n]] for n in (0, 1))
    view = EditedTree(fork.view, {})
    if at_base.verdict == "met":
        is_gone = (
            parts
            and not all(part.is_in(part.built) for part in parts)
            and all(x.is_in(view) for x in parts)
        )
        if undoing:
            undone = f"{at_base.evidence}; but the fork undoes lines of it in {some_of(undoing)}"
            return Judgement("unmet" if is_gone else "unknown", undone)
        return at_base
    if parts and all(x.is_in(x.built) for x in parts) and not all(x.is_in(view) for x in parts):
        patches = [x.name for x in series_of(fork).patches if set(x.paths) & set(making or paths)]
        by = some_of(patches) if patches else f"its changes to {some_of(making or paths)}"
        return Judgement(
            "met", f"{fork.base.name} lacks it, but the fork's build has all of it, by {by}"
        )
    # A backport that had to be adapted is known by its trailer or its title, and by its own lines.
    if may_be_adapted and making and fork.commit and fork.config.can_be_a_stack and not undoing:
        change = criterion.value if criterion.kind == "commit" else str(criterion)
        tips, refs = fork.upstream.history.fetched_tips(), UpstreamsPullRefs(fork.upstream)
        [in_history] = contains(fork.repo, fork.commit, [change], tips, refs)
        if in_history.verdict == "met":
            return in_history
    if making:
        part = f"the fork has part of it, or another form, in {some_of(making)}"
        return Judgement("unknown", f"{at_base.evidence}; {part}", is_partly_there=True)
    return at_base
