"""`own` files that upstream changed: a frozen copy must not hide that, so a person decides."""

from collections.abc import Mapping, Sequence

from fork.core.upgrade import Step, Upgrade
from fork.git.diffs import unified_diffs
from fork.ledger.edit import typed_pattern
from fork.model.errors import BadInput
from fork.model.findings import Finding, Rule
from fork.model.ledger import OWN
from fork.model.paths import Changes
from fork.model.wording import shell_path
from fork.sync.options import Decision

ALL = "all"
MAX_DIFFS = 50


def decide_own_files(
    upgrade: Upgrade, typed: Mapping[Decision, Sequence[str]]
) -> Step[dict[str, Decision]]:
    """The files to merge are left to the step that merges the edits."""
    changed = _changed_upstream(upgrade)
    decisions, findings = _decisions(typed, changed)
    undecided = {path: change for path, change in changed.items() if path not in decisions}
    [diffs] = unified_diffs(upgrade.old.repo, dict(list(undecided.items())[:MAX_DIFFS]))
    for path, change in undecided.items():
        word = shell_path(path)
        message = f"upstream {change.verb} this file, which the fork replaces with its own"
        hint = f"Sync again with --ours {word}, --theirs {word} or --merge {word}; `all` names all."
        findings.append(Rule.OWN_CHANGED.error(message, hint, path, detail=diffs.get(path, "")))

    taken = {path: changed[path].new for path, way in decisions.items() if way == "theirs"}
    return Step(upgrade.with_files(taken), decisions, findings)


def _changed_upstream(upgrade: Upgrade) -> Changes:
    source = upgrade.source
    if not source.ledger.has(OWN):
        return {}
    return {
        path: change
        for path, change in upgrade.upstream_changes.items()
        if (entry := source.ledger.ruling(path, shipped=True))
        and entry.kind == OWN
        and not upgrade.config.is_regenerated(path)
        and source.owned.get(path) != change.new
    }


def _decisions(
    typed: Mapping[Decision, Sequence[str]], changed: Changes
) -> tuple[dict[str, Decision], list[Finding]]:
    """By path. A path's own name beats a pattern, which beats `all`."""
    votes: dict[str, dict[int, set[Decision]]] = {}
    decisions, findings = {}, []
    for way, word in ((each, word) for each in typed for word in typed[each]):
        if word in changed:
            rank, paths = 0, [word]
        elif word == ALL:
            rank, paths = 2, list(changed)
        else:
            rank, paths = 1, list(filter(typed_pattern(word).matches, changed))
        if not paths and word != ALL:
            message = f"--{way} {word} matches no `own` file that upstream changed"
            findings.append(Rule.OWN_CHANGED.warning(message))
        for path in paths:
            votes.setdefault(path, {}).setdefault(rank, set()).add(way)
    for path, ranked in sorted(votes.items()):
        decisions[path], *others = sorted(ranked[min(ranked)])
        if others:
            message = f"is named by both --{decisions[path]} and --{others[0]}"
            raise BadInput(Rule.BAD_USAGE, message, "Decide it one way.", path)
    return decisions, findings
