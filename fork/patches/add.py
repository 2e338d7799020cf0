"""`fork patches add`."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from fork.commands import Command
from fork.criteria.history.contains import fetch_commit
from fork.criteria.history.spans import Span
from fork.equation import Build, Owner
from fork.findings import BadInput, CannotTell, Refused, Rule
from fork.git.log import authors_of_commits
from fork.git.merging import merge_trees, scratch_commit
from fork.git.repository import Commit
from fork.git.trees import EditedTree, Tree, changes_between
from fork.git.workfiles import FileEdits
from fork.layout import OVERLAY
from fork.ledger.format import EDIT, parse_ledger, with_entries, with_replacements
from fork.patches import PatchRule
from fork.patches.apply import DoesNotApply, apply_patches, try_patch
from fork.patches.check import overlaps
from fork.patches.format.folder import with_paths_read
from fork.patches.format.mail import decoded
from fork.patches.format.patch import MAX_BYTES, Patch, as_header, as_mail, without_until
from fork.patches.format.series import KnownFiles, read_series
from fork.patches.fuzz import FuzzedHunk, apply_with_fuzz
from fork.patches.rebase import Rebase
from fork.patches.rewriting import Rewriting
from fork.patches.stack import SeriesEdit, Stack, until_line
from fork.paths import Change, Changes, Edits, sides
from fork.patterns import Pattern
from fork.rerere.replay import edits_for
from fork.tree import Fork, ForkTree
from fork.wording import excerpt, short


class Backport(NamedTuple):
    label: str  # of what it is a backport
    edit: SeriesEdit
    left_out: list[str]  # since the ledger deletes them


def add_file(
    fork: Fork, file: Path, name: str | None, until: str | None
) -> tuple[SeriesEdit, list[FuzzedHunk]]:
    stack = Stack(fork)
    name = stack.unused_name(name or file.name)
    if file.stat().st_size > MAX_BYTES:
        message = f"is larger than the limit of {MAX_BYTES >> 10:,} KiB"
        raise BadInput(Rule.OVER_LIMIT, message, "Split it.", str(file))
    try:
        content = decoded(file.read_bytes(), is_stored=False)
        known = KnownFiles(fork.view, fork.places)
        known.made.update(stack.states[-1].edits)
        patch = Patch(name, content, fork.places, known.strip_for(content), exists=known)
        patch = with_paths_read(patch)
        patch.criteria(fork.upstream.url.public)
    except BadInput as error:
        raise BadInput.of(each._replace(path=str(file)) for each in error.findings) from None
    patch = patch.with_until(until_line(until))
    is_upstreams_text = fork.config.patch_before_rewrite
    if fork.config.rewrites and (is_upstreams_text or not try_patch(stack.states[-1], patch)):
        rewritten = Rewriting.of(fork).applied_to(patch)
        patch = rewritten if is_upstreams_text or try_patch(stack.states[-1], rewritten) else patch
    try:
        top, landings = apply_with_fuzz(stack.states[-1], patch)
    except DoesNotApply as failure:
        message = f"does not apply to {fork.base.name} with the series"
        hint = (
            f"Open the series with `{Command('patches edit')}`, apply it there by hand, and commit."
        )
        raise Refused(
            PatchRule.PATCH_DOES_NOT_APPLY, message, hint, str(file), detail=str(failure)
        ) from None
    if patch.strip != 1 and not stack.series.is_in_name_order:  # its line would need -p0
        patch = stack.new_patch(name, patch.header, stack.states[-1], top)
    elif (
        not (patch.is_as_written or is_upstreams_text) or try_patch(stack.states[-1], patch) is None
    ):
        if top == stack.states[-1]:
            raise Refused(
                PatchRule.PATCH_EMPTY, "changes nothing", "There is nothing to add.", str(file)
            )
        [patch] = stack.applier.refreshed({patch: changes_between(stack.states[-1], top)}).values()
    return stack.save(patch.name, [*stack.patches, patch], stack.following(top.edits)), landings


def add_commit(fork: Fork, revision: str, name: str | None, until: str | None) -> Backport:
    stack, repo = Stack(fork), fork.repo
    oid = repo.find_commit(revision) or fetch_commit(fork.upstream, revision)
    if oid is None:
        hint = "Give the path of a patch file, or the id of a commit: upstream's, or the fork's."
        raise BadInput(
            Rule.UNKNOWN_REVISION, f"{excerpt(revision)} is neither a file nor a commit", hint
        )
    commit = repo.commit(oid)
    if not commit.parents or not repo.find_commit(commit.parents[0]):
        message = f"the parent of {short(oid)} is not here, so its change is unknown"
        raise CannotTell(Rule.MISSING_OBJECT, message, "Fetch more history, and run this again.")
    if own := read_own_commit(fork, commit):
        return add_own_commit(stack, commit, own, name, until)
    top, span = stack.states[-1], Span(short(oid), commit.parents[0], oid)
    after, skipped = picked_onto(fork, top, span, lambda: pickable(fork, commit))
    title = commit.message.partition("\n")[0]
    header = header_for(fork, commit, until or f"commit:{oid}")
    patch = stack.new_patch(stack.unused_name(name or stack.free_name(title)), header, top, after)
    edit = stack.save(patch.name, [*stack.patches, patch], stack.following(after.edits))
    return Backport(short(oid), edit, skipped)


def picked_onto(
    fork: Fork,
    state: EditedTree,
    span: Span,
    picking: Callable[[], str],
    only: Collection[str] | None = None,
) -> tuple[EditedTree, list[str]]:
    """Also returns the paths that it left out, since the ledger deletes them.

    `only` are paths as the commits have them."""
    base, theirs = (EditedTree(fork.upstream.view_at(x).tree, {}) for x in (span.start, span.end))
    if base.tree.oid == theirs.tree.oid and not fork.places.take.is_whole:
        message = f"{span.label} changes nothing that is taken from upstream"
        raise Refused(PatchRule.PATCH_EMPTY, message, "There is nothing to add.")
    if only is not None:
        theirs = base.plus(theirs.at(fork.upstream.in_the_view(span.end, only)))
    merged = merge_trees(base, state, theirs)
    if merged.conflicts:
        message = f"{span.label} conflicts in {', '.join(merged.conflicting_paths)}"
        hint = (
            f"Run `{Command('patches edit')}`, and there `git cherry-pick {picking()}`; "
            f"then `{Command('patches export')}`."
        )
        raise Refused(PatchRule.PATCH_CONFLICT, message, hint)
    skipped = [path for path in merged.edits if fork.ledger.deletes(path)]
    after = state.plus({path: item for path, item in merged.edits.items() if path not in skipped})
    if after == state:
        raise there_already(fork, span.label)
    return after, skipped


def as_one_commit(fork: Fork, start: str, end: str, message: str) -> str:
    """Of what changes between them, as the view has it."""
    before, after = (fork.upstream.view_at(oid).tree for oid in (start, end))
    return scratch_commit(after, [scratch_commit(before, [], "Before")], message)[:12]


def pickable(fork: Fork, commit: Commit) -> str:
    """The arguments that pick this commit's change, as the view has it."""
    if fork.config.has_plain_view:
        return f"-x {short(commit.oid)}"
    message = f"{commit.message.strip()}\n\n(cherry picked from commit {commit.oid})"
    return as_one_commit(fork, commit.parents[0], commit.oid, message)


def header_for(fork: Fork, commit: Commit, until: str) -> bytes:
    authors = list(authors_of_commits(fork.repo, [commit.oid]).values())
    header = as_mail(without_until(commit.message), authors)
    return header + as_header(until_line(until)) if until else header


def there_already(fork: Fork, label: str) -> Refused:
    message = f"{fork.base.name} with the series already has the change of {label}"
    return Refused(PatchRule.PATCH_EMPTY, message, "There is nothing to add.")


class OwnCommit(NamedTuple):
    before: EditedTree  # the view, with the series applied
    edits: Edits  # to that, apart from the ledger and the patch files
    patches: list[Patch]  # that it adds or changes
    new_patches: list[Patch]
    dropped: set[str]  # the names of the patches that it removes
    ledger: FileEdits  # this branch's, with the entries that the commit adds
    build: Build  # this branch's, under that ledger
    beside: Changes  # to the repository's files, where those are no part of the build

    def is_the_ledgers(self, path: str) -> bool:
        return self.build.owner(path) is Owner.FORK


def read_own_commit(fork: Fork, commit: Commit) -> OwnCommit | None:
    """None for a commit that holds no fork, as upstream's do not."""
    repo, places = fork.repo, fork.places
    trees = Tree.of(repo, commit.parents[0]), Tree(repo, commit.tree)
    if trees[1].get(places.ledger) is None:
        return None
    if trees[0].get(places.ledger) is None or trees[0].get(places.lock) != trees[1].get(
        places.lock
    ):
        message = f"{short(commit.oid)} adopts the fork or moves its base, so it is no backport"
        raise BadInput(
            Rule.BAD_USAGE, message, f"Move this branch's base with `{Command('sync')}`."
        )
    old, new = (ForkTree.of(tree, places) for tree in trees)
    (before, old_patches), (after, patches) = _built(fork, old), _built(fork, new)
    changes = {
        path: change
        for path, change in trees[0].changes_to(trees[1]).items()
        if path != places.ledger and not path.startswith(places.patches + "/")
    }
    beside = {} if fork.layout.is_laid_over else changes
    paths = {*before.edits, *after.edits, *(changes.keys() - beside.keys())} - {places.ledger}
    paths = {path for path in paths if not path.startswith(places.patches + "/")}
    _, edits = sides(changes_between(before, after, sorted(paths)))
    was = {patch.name: patch.content for patch in old_patches}
    changed = [patch for patch in patches if was.get(patch.name) != patch.content]

    known = {entry.label for entry in (*old.ledger.entries, *fork.ledger.entries)}
    known |= {f"{EDIT} {Pattern(path)}" for path in fork.patched_paths}  # here it is a patch's
    entries = {entry.pattern: entry for entry in new.ledger.entries if entry.label not in known}
    content = present = fork.tree.read(places.ledger) or b""
    replaced = {e: [entries.pop(e.pattern)] for e in fork.ledger.entries if e.pattern in entries}
    content = with_replacements(content, replaced, places)
    content = with_entries(content, list(entries.values()), places) if entries else content
    build = fork.build({})._replace(ledger=parse_ledger(content, places))
    ledger: FileEdits = {places.ledger: content} if content != present else {}
    added, dropped = (
        [p for p in changed if p.name not in was],
        was.keys() - {p.name for p in patches},
    )
    build = build.with_patched_paths(path for patch in changed for path in patch.paths)
    return OwnCommit(before, edits, changed, added, dropped, ledger, build, beside)


def _built(fork: Fork, files: ForkTree) -> tuple[EditedTree, list[Patch]]:
    state = EditedTree(files.tree, {})
    patches = read_series(files.tree, files.places, fork.upstream.url.public, fork.view).patches
    if files.config.patch_before_rewrite:
        patches = list(map(Rewriting.of(fork).applied_to, patches))
    if not files.layout.holds_upstream:
        laid_over = dict(files.tree.walk()) if files.layout is OVERLAY else {}
        state = EditedTree(fork.upstream.view(files.locked_base()), {**laid_over})
    try:
        edits = {} if files.config.patches_applied else apply_patches(state, patches)
    except DoesNotApply as failure:
        message = "the series does not apply at that commit or its parent, so its change is unknown"
        hint = (
            "Name the commit that mends it, or take the patch file with "
            f"`{Command('patches add FILE')}`."
        )
        raise Refused(PatchRule.PATCH_DOES_NOT_APPLY, message, hint, detail=str(failure)) from None
    return state.plus(edits), patches


def add_own_commit(
    stack: Stack, commit: Commit, own: OwnCommit, name: str | None, until: str | None
) -> Backport:
    """What it does to the ledger's paths goes straight to the files, and the rest to a patch."""
    fork, top = stack.fork, stack.states[-1]
    skipped = [path for path, item in own.edits.items() if item and fork.ledger.deletes(path)]
    theirs = own.before.plus({p: item for p, item in own.edits.items() if p not in skipped})
    ours = EditedTree(fork.view, fork.build(top.edits).edits())
    merged = merge_trees(own.before, ours, theirs)
    beside = edits_for(own.beside, EditedTree(fork.tree, {}))
    if merged.conflicts or beside is None:
        paths = merged.conflicting_paths or list(own.beside)
        message = f"{short(commit.oid)} conflicts in {', '.join(paths)}"
        hint = (
            f"Make that change by hand: in the file, or in `{Command('patches edit')}` if it is a "
            "patch's."
        )
        if fork.config.patches_applied:
            picking = f"`git cherry-pick -x {short(commit.oid)}`"
            hint = f"Run {picking}, resolve those files, and run `{Command('patches refresh')}`."
        raise Refused(PatchRule.PATCH_CONFLICT, message, hint)
    if not merged.edits and beside == EditedTree(fork.tree, {}).at(beside):
        raise there_already(fork, short(commit.oid))
    direct = {p: item for p, item in merged.edits.items() if own.is_the_ledgers(p)}
    after = top.plus({path: item for path, item in merged.edits.items() if path not in direct})
    changes = stack.following(after.edits)
    # An overlay has no file for a path that it deletes.
    was = fork.tree.get if fork.layout is OVERLAY else ours.get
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
    if clashes := [finding for patch in patches for finding in overlaps(own.build, patch)]:
        raise Refused.of(clashes)
    edit = stack.save(name, patches, changes, also=own.ledger, build=own.build)
    return Backport(short(commit.oid), edit, skipped)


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
    criteria = dict.fromkeys(
        each for p in own.patches for each in p.criteria(fork.upstream.url.public)
    )
    header = header_for(fork, commit, until or ",".join(map(str, criteria)))
    name = stack.unused_name(name or stack.free_name(title))
    return stack.new_patch(name, header, top, after)
