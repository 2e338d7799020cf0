"""`fork patches drop`."""

from collections.abc import Sequence

from fork.core.fork import Fork
from fork.core.upgrade import Prober
from fork.criteria.judge import Judge, require_due
from fork.model.criteria import Assessment
from fork.model.errors import BadInput, Refused
from fork.model.findings import Rule
from fork.model.patterns import Pattern, matches_any
from fork.patches.applying import changes_between
from fork.patches.rebase import Rebase
from fork.patches.stack import SeriesEdit, Stack


def drop(fork: Fork, name: str, prober: Prober | None) -> tuple[SeriesEdit, Assessment | None]:
    """With a prober, a patch that has a `probe:` criterion goes only if that is met."""
    stack, assessment = Stack(fork), None
    patch = stack.series.require(name)
    rebased = Rebase(stack.patches, fork.view, fork.view).run({patch.name: ""}, {}, None)
    for later in rebased.outcomes:
        if later.conflict:
            message = f"builds on {patch.name}: without it, this {later.reason}"
            hint = "Drop this patch first, or rework the series with `fork patches edit`."
            raise Refused(Rule.PATCH_CONFLICT, message, hint, later.patch.path)
    if prober and (until := stack.series.criteria[patch.name]).has("probe"):
        source = fork.source(rebased.patched)
        judge = Judge(fork.upstream, fork.base)
        assessment = judge.judge(until, lambda probe: prober(probe, source.tree(), fork.base))
        hint = "Without --probes it is dropped unasked."
        require_due(assessment, "was kept", hint, patch.path, None)
    return stack.save(patch.name, rebased.patches, stack.following(rebased.patched)), assessment


def drop_paths(fork: Fork, name: str, patterns: Sequence[Pattern]) -> tuple[SeriesEdit, list[str]]:
    stack = Stack(fork)
    patch = stack.series.require(name)
    paths = [path for path in patch.paths if matches_any(patterns, path)]
    if not paths:
        hint = "`fork patches --format json` lists each patch's paths."
        raise BadInput(Rule.BAD_USAGE, "touches none of those paths", hint, patch.path)
    number = stack.patches.index(patch)
    undoing = changes_between(stack.states[number + 1], stack.states[number], paths)
    top = stack.with_change(stack.states[-1], undoing)
    return stack.save(patch.name, stack.amended(patch, undoing), stack.following(top.edits)), paths
