"""`fork patches add` for a commit of the fork's own."""

from fork.core.settling import edits_for
from fork.git.merging import merge_trees
from fork.git.repository import Commit
from fork.git.trees import EditedTree
from fork.model.errors import Refused
from fork.model.findings import Rule
from fork.model.patch import Patch
from fork.model.paths import Change
from fork.model.wording import short
from fork.patches.applying import changes_between
from fork.patches.backport import Backport, header_for, there_already
from fork.patches.check import overlaps
from fork.patches.porting import OwnCommit
from fork.patches.rebase import Rebase
from fork.patches.stack import Stack
from fork.patches.writing import until_line


def add_own_commit(
    stack: Stack, commit: Commit, own: OwnCommit, name: str | None, until: str | None
) -> Backport:
    """What it does to the ledger's paths goes straight to the files, and the rest to a patch."""
    fork, top = stack.fork, stack.states[-1]
    skipped = [path for path, item in own.edits.items() if item and fork.ledger.deletes(path)]
    theirs = own.before.plus({p: item for p, item in own.edits.items() if p not in skipped})
    ours = EditedTree(fork.view, fork.source(top.edits).edits())
    merged = merge_trees(own.before, ours, theirs)
    beside = edits_for(own.beside, EditedTree(fork.tree, {}))
    if merged.conflicts or beside is None:
        paths = merged.conflicting_paths or list(own.beside)
        message = f"{short(commit.oid)} conflicts in {', '.join(paths)}"
        hint = (
            "Make that change by hand: in the file, or in `fork patches edit` if it is a patch's."
        )
        if fork.config.patches_applied:
            picking = f"`git cherry-pick -x {short(commit.oid)}`"
            hint = f"Run {picking}, resolve those files, and run `fork patches refresh`."
        raise Refused(Rule.PATCH_CONFLICT, message, hint)
    if not merged.edits and beside == EditedTree(fork.tree, {}).at(beside):
        raise there_already(fork, commit.oid)
    direct = {p: item for p, item in merged.edits.items() if own.is_the_ledgers(fork, p)}
    after = top.plus({path: item for path, item in merged.edits.items() if path not in direct})
    changes = stack.following(after.edits)
    # An overlay has no file for a path that it deletes.
    was = fork.tree.get if fork.config.is_overlay else ours.get
    changes |= {path: Change(was(path), item) for path, item in direct.items()}
    changes |= {path: Change(fork.tree.get(path), item) for path, item in beside.items()}
    patches, amended = (
        stack.patches,
        stack.series.named(own.patches[0].name) if own.patches else None,
    )
    if dropped := {patch.name: "" for patch in patches if patch.name in own.dropped}:
        rebased = Rebase(patches, fork.view, fork.view).run(dropped, {}, None)
        if not rebased.conflict:
            patches, top = rebased.patches, EditedTree(fork.view, rebased.patched)
    if after == top:
        name = ""
    elif amended and len(own.patches) == 1 and not (own.new_patches or dropped or name):
        step = changes_between(top, after)
        patches, name = stack.amended(amended, step, until=until_line(until)), amended.name
    else:
        patches = [*patches, _patch_of_own_commit(stack, commit, own, name, until, top, after)]
        name = patches[-1].name
    if clashes := [finding for patch in patches for finding in overlaps(own.source, patch)]:
        raise Refused.of(clashes)
    edit = stack.save(name, patches, changes, also=own.ledger, source=own.source)
    return Backport(commit.oid, edit, skipped)


def _patch_of_own_commit(
    stack: Stack,
    commit: Commit,
    own: OwnCommit,
    name: str | None,
    until: str | None,
    top: EditedTree,
    after: EditedTree,
) -> Patch:
    """Upstream will never have this commit, so the criteria are those of the patches in it."""
    fork, title = stack.fork, commit.message.partition("\n")[0]
    if len(own.patches) == 1 and own.new_patches:
        [model] = own.patches
        is_free = all(patch.name != model.name for patch in stack.patches)
        name = stack.unused_name(name or (model.name if is_free else stack.free_name(title)))
        patch = stack.new_patch(name, model.header, top, after)
        return patch.with_until(until_line(until))
    criteria = dict.fromkeys(each for p in own.patches for each in p.criteria(fork.upstream.url))
    header = header_for(fork, commit, until or ",".join(map(str, criteria)))
    name = stack.unused_name(name or stack.free_name(title))
    return stack.new_patch(name, header, top, after)
