"""`fork patches offer`: one of the fork's changes as a commit on upstream's tip."""

import re
from typing import NamedTuple

from fork.commands import Command
from fork.findings import BadInput, Finding, Refused, Rule
from fork.git.building import edit_tree
from fork.git.merging import merge_trees
from fork.git.refs import update_refs
from fork.git.trees import EditedTree, Tree, changes_between
from fork.patches import PatchRule
from fork.patches.format.patch import Patch
from fork.patches.rewriting import Rewriting
from fork.patches.stack import Stack, commit_message
from fork.paths import Change, Changes, Edits
from fork.tree import Fork
from fork.wording import did_you_mean, excerpt, shell_word

# What says when the fork lets go of a change is nothing for upstream to read.
_OF_THE_FORK = re.compile(r"(?m)^(?:Until|Pull-Request): .*\n?|\AUPSTREAM:? *(?:\d+|<\w+>): *")


class Offered(NamedTuple):
    patch: Patch | None  # None: it is an edited file
    name: str
    branch: str
    commit: str
    onto: str  # upstream's branch
    findings: list[Finding]


def offer(fork: Fork, typed: str, branch: str) -> Offered:
    repo, stack, history = fork.repo, Stack(fork), fork.upstream.history
    branch, path = repo.branch_named(branch), typed.removeprefix("./")
    patch, changes, message = _change_named(stack, path)
    name = patch.name if patch else path
    # Offline, upstream's default branch is not known.
    onto = history.branch or history.default_branch or min(history.branches, default="main")
    history.fetch_branches([onto])
    tip, spelling = history.tip(onto), _Spelling(stack)
    before, after = (
        spelling.upstreams({p: x[side] for p, x in changes.items()}) for side in (0, 1)
    )
    base, ours = EditedTree(fork.upstream.tree(fork.base), {}), Tree.of(repo, tip)
    merge = merge_trees(base.plus(before), EditedTree(ours, {}), base.plus(after))
    if merge.conflicts:
        message = f"{name} conflicts with upstream's {onto} in {', '.join(merge.conflicting_paths)}"
        hint = (
            f"If it builds on another patch, offer that first. Else `{Command('sync', onto)} "
            "--dry-run` names the commits in its way; sync to them, and offer it again."
        )
        raise Refused(PatchRule.PATCH_CONFLICT, message, hint)
    if not merge.edits:
        raise Refused(
            PatchRule.PATCH_EMPTY,
            f"upstream's {onto} has {name} already",
            "There is nothing to offer.",
        )
    tree, ref = edit_tree(ours, merge.edits), f"refs/heads/{branch}"
    if present := repo.ref(ref):
        if repo.commit(present)[1:3] != (tree.oid, (tip,)):
            hint = f"Pick another name, or delete it first: git branch -D {shell_word(branch)}"
            raise Refused(Rule.BRANCH_EXISTS, f"{branch} exists, with other commits", hint)
        return Offered(patch, name, branch, present, onto, spelling.doubts)
    env = {}
    for author in patch.authors[:1] if patch else ():
        env = {"GIT_AUTHOR_NAME": author.name, "GIT_AUTHOR_EMAIL": author.email}
        env |= {"GIT_AUTHOR_DATE": author.git_date} if author.git_date else {}
    commit = repo.write_commit(tree.oid, [tip], _OF_THE_FORK.sub("", message).strip() + "\n", env)
    update_refs(repo, f"create {ref} {commit}", reason="fork patches offer")
    return Offered(patch, name, branch, commit, onto, spelling.doubts)


def _change_named(stack: Stack, typed: str) -> tuple[Patch | None, Changes, str]:
    """With its commit's message."""
    fork = stack.fork
    if typed in fork.owned and typed in fork.shipped and fork.owned[typed] != fork.shipped[typed]:
        entry = fork.ledger.ruling(typed, shipped=True)
        changes = {typed: Change(fork.shipped[typed], fork.owned[typed])}
        return None, changes, entry.rationale if entry else typed
    if not (patch := stack.series.named(typed)):
        known = [*(each.name for each in stack.patches), *fork.edited]
        hint = f"{did_you_mean(typed, known)}`{Command('patches')}` lists the patches."
        raise BadInput(
            PatchRule.UNKNOWN_PATCH, f"{excerpt(typed)} is no patch, and no edited file", hint
        )
    place = stack.patches.index(patch)
    return (
        patch,
        changes_between(stack.states[place], stack.states[place + 1]),
        commit_message(patch),
    )


class _Spelling:
    """Leads the view's files back through `rewrite` and `take`."""

    def __init__(self, stack: Stack) -> None:
        self._fork, self._rewriting = stack.fork, Rewriting.of(stack.fork, stack.patches)
        self._origins = self._fork.upstream.view_at(self._fork.base.commit).origins
        self.doubts: list[Finding] = []

    def upstreams(self, files: Edits) -> Edits:
        fork, rewriting, found = self._fork, self._rewriting, Edits()
        for path, item in files.items():
            if (theirs := self._origins.get(path) or fork.places.take.upstream(path)) is None:
                raise BadInput(
                    Rule.BAD_USAGE, "is in no place of upstream's", "Leave it out.", path
                )
            shown = fork.view.get(path)
            found[theirs] = rewriting.taken_back(path, rewriting.original.get(path), shown, item)
            has_regex = any(x.is_regex and x.covers(path) for x in fork.config.rewrites)
            if has_regex and item not in (None, shown) and all(x.path != path for x in self.doubts):
                message = (
                    "a `regex` rule cannot be taken back, so new lines keep the fork's spelling"
                )
                self.doubts.append(
                    PatchRule.PATCH_BEFORE_REWRITE.warning(message, "Read them.", path)
                )
        return found
