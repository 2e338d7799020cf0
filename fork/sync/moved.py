"""Finishes a move that somebody made with plain git: by a merge, a rebase or a squash.

The sync starts from that tree with upstream's files put back, and the edits as they now stand.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from fork.carry.verdicts import worded
from fork.check.mismatches import class_for
from fork.check.proof import prove_equation
from fork.equation import mismatches
from fork.findings import Finding, ForkError, Rule, errors_in
from fork.git.building import edit_tree, write_blobs
from fork.git.diffs import renames
from fork.git.log import commits, earlier_tips
from fork.git.merging import Merge, Stages, merge_commits, merge_files, split_conflicts
from fork.git.repository import Repository
from fork.git.trees import EditedTree, Tree
from fork.ledger.format import DEL, EDIT, OWN
from fork.merge import Pick
from fork.parsing.diff import split_bytes
from fork.patches import PatchRule
from fork.patches.check import check_series
from fork.paths import Change, Edits, Item
from fork.patterns import Pattern
from fork.plan import Moved, Plan, Upgrade
from fork.rerere.conflicts import EDITS
from fork.tree import Fork, ForkTree
from fork.wording import shell_path

MAX_COMMITS_BACK = 500


class _GitsMerge:
    """What `git merge` makes of the new release and a commit on the old one."""

    def __init__(self, upgrade: Upgrade, commit: str | None) -> None:
        self._repo, config = upgrade.old.repo, upgrade.config
        is_plain = commit and config.can_be_a_stack
        merge = (is_plain and merge_commits(self._repo, upgrade.new.commit, commit or "")) or Merge(
            {}
        )
        self._merge, self._view = merge, upgrade.build.view
        texts = {
            path: merge.unmerged[path] for path in merge.unmerged if merge.is_over_content(path)
        }
        self._marked = merge_files(self._repo, texts, long_markers=True).edits

    def leaked(self, path: str) -> Item | None:
        """With the new release's side of each conflict."""
        if item := self._marked.get(path):
            (start, *after), regions = split_conflicts(self._repo.objects.read(item.oid))
            text = start + b"".join(x.ours + rest for x, rest in zip(regions, after, strict=True))
            return Item(item.mode, write_blobs(self._repo, [text])[0])
        is_clean = path in self._merge.edits and path not in self._merge.unmerged
        return self._merge.edits[path] if is_clean else self._view.get(path)

    def may_give(self, path: str, item: Item | None) -> bool:
        """Where it conflicts, by any choice among the lines of the two sides."""
        if item in (self.leaked(path), *self._merge.unmerged.get(path, ())[1:]):
            return True
        marked = self._marked.get(path)
        return bool(
            marked and item and item.mode == marked.mode and _is_a_choice(self._repo, marked, item)
        )


def _is_a_choice(repo: Repository, marked: Item, result: Item) -> bool:
    (start, *after), regions = split_conflicts(repo.objects.read(marked.oid))
    rest = repo.objects.read(result.oid)
    if not rest.startswith(start):
        return False
    rest = rest.removeprefix(start)
    for number, (region, following) in enumerate(zip(regions, after, strict=True), 1):
        end = len(rest) - len(following) if number == len(regions) else rest.find(following)
        chosen = worded(split_bytes(rest[:end]))
        if end < 0 or not rest.startswith(following, end):
            return False
        if not chosen <= worded(split_bytes(region.ours + region.theirs)):
            return False
        rest = rest[end + len(following) :]
    return True


def before_the_move(upgrade: Upgrade) -> tuple[Fork, Moved]:
    """Also returns the fork to sync, which is aligned with the old base."""
    fork, view = upgrade.old, upgrade.build.view
    before = _last_aligned(upgrade)
    releases = _GitsMerge(upgrade, fork.base.commit)
    actual = _GitsMerge(upgrade, before.commit if before else None)
    applied = check_series(fork).patched if fork.config.patches_applied else {}
    found = mismatches(
        fork.build(applied).edits(), fork.changes, fork.shipped | fork.view.items_at(applied)
    )
    restored: Edits = {each.path: each.expected for each in found}
    # The fork's own changes are in its merge too, and those must be carried, not explained away.
    odd = {
        path: item
        for path, _, expected, item in found
        if item != view.get(path) and not releases.may_give(path, item)
        if not (
            item
            and expected == fork.view.get(path)
            and fork.view.get(path)
            and actual.may_give(path, item)
        )
    }
    # No merge leaves these as they were, so someone has taken the release's change back.
    stayed = {
        path: item
        for path in upgrade.upstream_changes.keys() - restored.keys() - fork.owned.keys()
        if (item := fork.tree.get(path)) != view.get(path) and not releases.may_give(path, item)
        if upgrade.build.kind_of(path) not in (DEL, OWN) and not fork.ledger.deletes(path)
    }
    gone = {
        path: item
        for path, item in fork.shipped.items()
        if fork.ledger.kind_of(path, shipped=True) == EDIT and path not in applied
        if not (view.get(path) or fork.tree.get(path))
    }
    arrived = {path: item for path, item in upgrade.arrivals.items() if odd.get(path)}
    renamed = renames(fork.repo, gone, arrived)
    restored |= {was: odd[now] for was, now in renamed.items()}
    edited = {
        **fork.edited,
        **{
            p: odd.pop(p)
            for p in arrived
            if p in renamed.values() or upgrade.build.kind_of(p) == EDIT
        },
    }
    for path, item in stayed.items():
        is_edit = item and path not in fork.patched_paths and upgrade.build.kind_of(path) == EDIT
        if item and is_edit and view.get(path):
            edited[path] = item
        elif path not in renamed.values():
            odd[path] = item
    starts = {p: releases.leaked(p) if view.get(p) else fork.view.get(p) for p in edited}
    changes = {p: Change(starts[p], item) for p, item in edited.items() if item != starts[p]}
    pick = Pick(EDITS, EditedTree(view, {}).plus(starts), changes, "edits")
    stages = {p: Stages(releases.leaked(p), view.get(p), item) for p, item in odd.items()}
    unleaked = merge_files(
        fork.repo, {p: x for p, x in stages.items() if x.base != x.ours and all(x)}
    )
    odd |= {p: item for p, item in unleaked.edits.items() if p not in unleaked.unmerged}
    return _with_files(fork, restored), Moved(pick, odd, before)


def without_edits(fork: Fork) -> Fork:
    """For a proof of upstream's side alone."""
    return _with_files(fork, {path: fork.shipped[path] for path in fork.edited})


def _with_files(fork: Fork, edits: Edits) -> Fork:
    files = ForkTree.of(edit_tree(fork.tree, edits), fork.places, fork.commit)
    return Fork(files, fork.base, fork.upstream)


def _last_aligned(upgrade: Upgrade) -> Fork | None:
    """Down the branch's history, and then in its reflog, where a rebase leaves it."""
    fork, repo = upgrade.old, upgrade.old.repo
    head, build = fork.commit or "HEAD", fork.build({})
    # This one file tells the commits from before the move from those after it.
    witness = next(
        path
        for path, change in fork.changes.items()
        if upgrade.upstream_changes.get(path) == change
        if not build.permits(path, change.new) and path not in fork.patched_paths
    )
    history = commits(
        repo, "--first-parent", f"-{MAX_COMMITS_BACK}", head, f"^{upgrade.new.commit}"
    )
    for commit in chain(history, earlier_tips(repo, head, MAX_COMMITS_BACK)):
        with suppress(ForkError):
            tree = Tree.of(repo, commit)
            if tree.get(witness) == fork.view.get(witness) and tree.get(fork.places.lock):
                files = ForkTree.of(tree, fork.places, commit)
                earlier = Fork(files, fork.base, fork.upstream)
                if files.lock == fork.lock and not errors_in(prove_equation(earlier).findings):
                    return earlier
    return None


def undeclared_work(plan: Plan, moved: Moved) -> Iterator[Finding]:
    """What the sync would drop of the tree, unless a conflict leaves the series undecided."""
    old, new, config, build, *_ = plan.upgrade
    result = EditedTree(build.view, build.edits(with_series=config.patches_applied))
    for path, item in moved.unexplained.items():
        if item == result.get(path) or (plan.conflict and path in old.patched_paths):
            continue
        message = f"is as neither {old.base.name} nor {new.name} has it, and nothing declares that"
        if item == old.view.get(path):
            message = f"lacks the change that {new.name} makes to it, and nothing declares that"
        change = Change(build.view.get(path), item)
        restoring = f"git --literal-pathspecs checkout {build.view.oid[:12]} -- {shell_path(path)}"
        way = f"restore it with `{restoring}`" if change.old else "remove it"
        line = f"{class_for(change)} {Pattern(path)} permanent WHY"
        hint = f"Give the ledger the line `{line}`, or {way}."
        rule = {"added": Rule.UNDECLARED_ADD, "deleted": Rule.UNDECLARED_DELETE}.get(
            change.verb, Rule.MODIFIED_UPSTREAM
        )
        if path in build.patched_paths:
            hint = f"Set that edit aside, and capture it in a patch after the sync: {way}."
            yield PatchRule.STRAY_EDIT.error(message, f"{hint} Commit, and sync again.", path)
        else:
            yield rule.error(message, f"{hint} Commit, and sync again.", path)
