"""`own` files that upstream changed: a frozen copy must not hide that, so a person decides."""

from fork.core.conflicts import Conflict
from fork.core.draft import Draft
from fork.git.diffs import unified_diffs
from fork.git.merging import merge_trees
from fork.git.trees import EditedTree
from fork.ledger.actions import typed_pattern
from fork.model.errors import BadInput, Refused
from fork.model.findings import Rule
from fork.model.ledger import OWN
from fork.model.paths import Changes, Edits
from fork.model.report import Row
from fork.model.wording import shell_path

ALL = "all"
MAX_DIFFS = 50

_OUTCOMES = {"ours": "kept the fork's", "theirs": "took upstream's", "merge": "merged three-way"}


def decide_own_files(draft: Draft) -> None:
    changed = _changed_upstream(draft)
    decisions = _decisions(draft, changed)
    undecided = {path: change for path, change in changed.items() if path not in decisions}
    [diffs] = unified_diffs(draft.repo, dict(list(undecided.items())[:MAX_DIFFS]))
    for path, change in undecided.items():
        word = shell_path(path)
        message = f"upstream {change.verb} this file, which the fork replaces with its own"
        hint = f"Sync again with --ours {word}, --theirs {word} or --merge {word}; `all` names all."
        draft.report.findings.append(
            Rule.OWN_CHANGED.error(message, hint, path, detail=diffs.get(path, ""))
        )

    draft.put({path: changed[path].new for path, way in decisions.items() if way == "theirs"})
    _merge(draft, {path: changed[path] for path, way in decisions.items() if way == "merge"})
    rows = [Row(path, _OUTCOMES[way]) for path, way in decisions.items()]
    draft.report.add_section("Owned files that upstream changed", rows)
    draft.report.data["own"] = [{"path": path, "decision": way} for path, way in decisions.items()]
    draft.trailers += [("Own-Decision", f"{way} {path}") for path, way in decisions.items()]


def _changed_upstream(draft: Draft) -> Changes:
    if not any(entry.kind == OWN for entry in draft.ledger.entries):
        return {}
    return {
        path: change
        for path, change in draft.upstream_changes.items()
        if (entry := draft.ledger.ruling(path, shipped=True))
        and entry.kind == OWN
        and not draft.config.is_regenerated(path)
        and draft.owned.get(path) != change.new
    }


def _decisions(draft: Draft, changed: Changes) -> dict[str, str]:
    """By path. A path's own name beats a pattern, which beats `all`."""
    votes: dict[str, dict[int, set[str]]] = {}
    for way in _OUTCOMES:
        for typed in getattr(draft.options, way):
            if typed in changed:
                rank, paths = 0, [typed]
            elif typed == ALL:
                rank, paths = 2, list(changed)
            else:
                rank, paths = 1, list(filter(typed_pattern(typed).matches, changed))
            if not paths and typed != ALL:
                message = f"--{way} {typed} matches no `own` file that upstream changed"
                draft.report.findings.append(Rule.OWN_CHANGED.warning(message))
            for path in paths:
                votes.setdefault(path, {}).setdefault(rank, set()).add(way)
    decisions = {}
    for path, ranked in sorted(votes.items()):
        decisions[path], *others = sorted(ranked[min(ranked)])
        if others:
            message = f"is named by both --{decisions[path]} and --{others[0]}"
            raise BadInput(Rule.BAD_USAGE, message, "Decide it one way.", path)
    return decisions


def _merge(draft: Draft, changed: Changes) -> None:
    if not changed:
        return
    base, ours = EditedTree(draft.old.view, {}), EditedTree(draft.view, {})
    theirs = base.plus({path: draft.owned.get(path) for path in changed})
    merge = merge_trees(base, ours, theirs, only=changed)
    edits: Edits | None = merge.edits
    conflict = Conflict.of("the fork's own files", (base, ours, theirs), changed, merge)
    if merge.conflicts:
        if draft.resolutions.skips(conflict):
            message = "--skip would replace the fork's files whole, under the name of a merge"
            hint = "Run `fork sync --abort`, and sync again with --theirs or --ours."
            raise Refused(Rule.OWN_CONFLICT, message, hint)
        edits = draft.resolutions.edits_for(conflict)
    if edits is not None:
        draft.put(ours.at(changed) | edits)
        return
    draft.conflict = draft.conflict or conflict
    message = "does not merge cleanly with upstream's change"
    hint = "Resolve it, or sync again with --ours or --theirs."
    draft.report.findings += [
        Rule.OWN_CONFLICT.error(message, hint, path) for path in conflict.paths
    ]
