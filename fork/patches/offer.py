"""`fork patches offer`: one of the fork's changes as a commit on upstream's tip."""

import re
from time import monotonic
from typing import NamedTuple

from fork.commands import Command
from fork.findings import BadInput, Finding, Refused, Rule
from fork.git.building import edit_tree, store_files
from fork.git.diffs import line_edits
from fork.git.merging import merge_trees
from fork.git.refs import update_refs
from fork.git.trees import EditedTree, Tree, changes_between
from fork.parsing.diff import split_bytes
from fork.patches import PatchRule
from fork.patches.format.patch import Patch
from fork.patches.stack import Stack, commit_message
from fork.paths import Change, Changes, Edits, Item, encode
from fork.tree import Fork
from fork.upstream.view import MAX_SECONDS, rewritten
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
    tip, spelling = history.tip(onto), _Spelling(fork)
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

    def __init__(self, fork: Fork) -> None:
        self._fork, self._tree = fork, fork.upstream.tree(fork.base)
        self._origins = fork.upstream.view_at(fork.base.commit).origins
        self._deadline = monotonic() + MAX_SECONDS
        self.doubts: list[Finding] = []

    def upstreams(self, files: Edits) -> Edits:
        fork, found = self._fork, Edits()
        for path, item in files.items():
            if (theirs := self._origins.get(path) or fork.places.take.upstream(path)) is None:
                raise BadInput(
                    Rule.BAD_USAGE, "is in no place of upstream's", "Leave it out.", path
                )
            is_rewritten = any(rule.covers(path) for rule in fork.config.rewrites)
            if item and item.is_file and is_rewritten:
                text = self._unwritten(path, item, self._tree.read(theirs) or b"")
                item = store_files(fork.repo, {path: item}, {path: text})[path]
            found[theirs] = item
        return found

    def _unwritten(self, path: str, item: Item, original: bytes) -> bytes:
        """Upstream's own lines where the fork has left them alone."""
        repo, shown = self._fork.repo, self._fork.view.get(path)
        content = repo.objects.read(item.oid)
        if item == shown or b"\0" in content:
            return original if item == shown else content
        lines, theirs = split_bytes(content), split_bytes(original)
        if len(theirs) != (len(split_bytes(repo.objects.read(shown.oid))) if shown else 0):
            message = "a `rewrite` rule adds or removes lines here, so it cannot be taken back"
            raise Refused(PatchRule.PATCH_CONFLICT, message, "Make that commit by hand.", path)
        for old, new in reversed(line_edits(repo, [Change(shown, item)])[0]):
            theirs[old.start : old.stop] = (
                self._line(path, x) for x in lines[new.start : new.stop]
            )
        return b"".join(theirs)

    def _line(self, path: str, line: bytes) -> bytes:
        """A rule is taken back only where it gives the fork's line again."""
        config, theirs = self._fork.config, line
        rules = [rule for rule in reversed(config.rewrites) if rule.covers(path)]
        for rule in (each for each in rules if each.replace and not each.is_regex):
            theirs = theirs.replace(encode(rule.replace), encode(rule.find))
        if rewritten(config, path, theirs, self._deadline)[0] != line:
            theirs = line
        if any(each.is_regex for each in rules) and path not in (x.path for x in self.doubts):
            message = "a `regex` rule cannot be taken back, so new lines keep the fork's spelling"
            self.doubts.append(PatchRule.PATCH_BEFORE_REWRITE.warning(message, "Read them.", path))
        return theirs
