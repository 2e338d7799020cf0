"""`fork patches add ADVISORY`: the nearest release line's fix, as one patch."""

from functools import partial

from fork.advisories import AdvisoryRule
from fork.advisories.fixes import Fix
from fork.advisories.standing import Exposure, database_of
from fork.commands import Command
from fork.criteria.history.spans import Span
from fork.findings import BadInput, CannotTell, Refused
from fork.git.log import commits
from fork.git.trees import EditedTree
from fork.patches import PatchRule
from fork.patches.add import Backport, header_for, pickable, picked_onto
from fork.patches.format.patch import as_header
from fork.patches.stack import Stack
from fork.tree import Fork
from fork.wording import did_you_mean, excerpt, short


def add_advisory(
    fork: Fork, typed: str, name: str | None, until: str | None, database: str | None
) -> Backport:
    exposure = Exposure(fork.upstream, fork.base, database_of(fork, database))
    known = {x.upper(): each for each in exposure.advisories for x in each.names}
    if (advisory := known.get(typed.upper())) is None:
        if exposure.findings:
            raise CannotTell.of(exposure.findings)
        message = f"{exposure.package.name} has no advisory {excerpt(typed)}"
        hint = f"{did_you_mean(typed.upper(), known)}`{Command('advisories')}` lists them."
        raise BadInput(AdvisoryRule.UNKNOWN_ADVISORY, message, hint)
    standings = exposure.of(fork, [advisory.id])
    if not standings or standings[0].status == "fixed":
        message = f"the fork has the fix for {typed} already"
        message = message if standings else f"{typed} does not include {fork.base.name}"
        raise Refused(PatchRule.PATCH_EMPTY, message, "There is nothing to add.")
    stack, refusals = Stack(fork), []
    for fix in sorted(exposure.fixes.of(advisory, exposure.version), key=lambda x: bool(x.doubt)):
        order = commits(fork.repo, "--no-walk", "--reverse", *fix.commits)
        order.sort(key=lambda oid: sum(fork.repo.is_ancestor(x, oid) for x in fix.commits))
        try:
            after, skipped = _picked(exposure, stack, fix._replace(commits=order))
        except Refused as refusal:
            refusals.append(refusal)
            continue
        criteria = until or ",".join(f"commit:{oid}" for oid in order)
        header = header_for(fork, fork.repo.commit(order[0]), criteria)
        header += as_header(f"Advisory: {' '.join(' '.join(advisory.names).split())}")
        name = stack.unused_name(name or stack.free_name(typed))
        patch = stack.new_patch(name, header, stack.states[-1], after)
        edit = stack.save(name, [*stack.patches, patch], stack.following(after.edits))
        if fix.doubt:
            message = f"this may not be all of the fix: {fix.doubt}"
            edit.findings.append(AdvisoryRule.FIX_UNKNOWN.warning(message, "Read the advisory."))
        return Backport(f"{fix.release}'s fix for {typed}", edit, skipped)
    if refusals:
        raise refusals[0]
    message = f"{typed} links no commit that {fork.base.name} lacks and a fixed release has"
    hint = f"Find its fix, and run `{Command('patches add COMMIT')}`."
    hint += f" Or sync to {safe}." if (safe := exposure.fixed_in(advisory)) else ""
    raise CannotTell(AdvisoryRule.FIX_UNKNOWN, message, hint)


def _picked(exposure: Exposure, stack: Stack, fix: Fix) -> tuple[EditedTree, list[str]]:
    """Its tests come along where they merge. The release's notes and number never do."""
    fork, state, skipped = stack.fork, stack.states[-1], list[str]()
    for oid in fix.commits:
        commit, needed = fork.repo.commit(oid), exposure.fixes.paths_of(oid, fix.version)
        tests = {path for path in exposure.fixes.lines[oid].paths if "test" in path.lower()}
        for paths in (needed | tests, needed):
            try:
                span = Span(short(oid), commit.parents[0], oid)
                state, left = picked_onto(fork, state, span, partial(pickable, fork, commit), paths)
            except Refused as refusal:
                if refusal.findings[0].rule is PatchRule.PATCH_CONFLICT and paths == needed:
                    raise
            else:
                skipped += left
                break
    if state == stack.states[-1]:
        message = f"the fix in {fix.release} changes nothing that the fork ships"
        raise Refused(PatchRule.PATCH_EMPTY, message, "There is nothing to add.")
    return state, skipped
