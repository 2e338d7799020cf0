"""Owned files that a command derives, such as lock files, are made anew and not merged."""

from pathlib import Path

from fork.core.draft import Draft
from fork.core.shell import run_command
from fork.git import worktrees
from fork.git.filters import ready_for_checkout, uses_lfs
from fork.git.trees import Tree
from fork.model.config import Regenerate
from fork.model.findings import Finding, Rule
from fork.model.ledger import ADD, OWN
from fork.model.paths import CONFIG, Changes, Edits
from fork.model.patterns import matches_any
from fork.model.report import Row
from fork.model.wording import count


def regenerate(draft: Draft) -> None:
    rows = []
    for number, rule in enumerate(draft.config.regenerate, 1):
        if draft.options.dry_run:
            rows.append(Row(rule.run, "would run; a dry run runs no command"))
            draft.put(_upstream_versions(draft, rule))
        elif not draft.is_refused:
            draft.put(_upstream_versions(draft, rule))
            changes = _run(draft, rule, draft.repo.state_dir / "logs" / f"regenerate-{number}.log")
            rows.append(Row(rule.run, f"changed {count(len(changes), 'file')} from upstream's"))
            draft.report.findings += [] if draft.is_refused else _lost_divergence(draft, rule)
    if rows and draft.options.dry_run and not draft.is_refused and uses_lfs(draft.view):
        ready_for_checkout(draft.source_tree())  # fails where the commands' checkout would
    draft.report.add_section("Regenerated", rows)
    draft.report.data["regenerated"] = [row.subject for row in rows]


def _upstream_versions(draft: Draft, rule: Regenerate) -> Edits:
    """Upstream's version of each derived file. One that only the fork has ever had stays."""
    shipped = draft.old.view.matching(rule.paths).keys() | draft.view.matching(rule.paths).keys()
    return {path: draft.view.get(path) for path in shipped if _is_owned(draft, path)}


def _lost_divergence(draft: Draft, rule: Regenerate) -> list[Finding]:
    message = "differed from upstream's, and after regenerating no longer does"
    hint = "If the fork needs that edit, have the command make it."
    return [
        Rule.REGENERATE_RESET.warning(message, hint, path)
        for path, (old, new) in draft.old.changes.items()
        if old
        and new
        and matches_any(rule.paths, path)
        and path in draft.owned
        and draft.owned[path] == draft.view.get(path)
    ]


def _is_owned(draft: Draft, path: str) -> bool:
    entry = draft.ledger.ruling(path, shipped=draft.view.get(path) is not None)
    return entry is not None and entry.kind in (ADD, OWN)


def _run(draft: Draft, rule: Regenerate, log: Path) -> Changes:
    def fail(rule_id: Rule, message: str, hint: str, path: str = CONFIG) -> None:
        line = rule.line if path == CONFIG else None
        detail = "" if draft.is_refused else outcome.tail()
        hint = f"{hint} The whole log is in {log}."
        draft.report.findings.append(rule_id.error(message, hint, path, line, detail))

    source = draft.source_tree()
    draft.progress.step(f"Running {rule.run}")
    with worktrees.scratch_checkout(source) as folder:
        outcome = run_command(rule.run, folder, {"FORK_TAG": draft.new.tag}, rule.timeout, log)
        if outcome.code != 0:
            fail(
                Rule.REGENERATE_FAILED,
                f"`{rule.run}` {outcome.describe()}",
                "Mend the command, and sync again.",
            )
            return {}
        result = worktrees.scratch_result(
            source, folder, lambda path: matches_any(rule.paths, path)
        )
    changes = source.changes_to(Tree(draft.repo, result))
    for path in changes:
        if not matches_any(rule.paths, path):
            hint = "Add the path to the rule's `paths`, or stop the command from touching it."
            fail(
                Rule.REGENERATE_STRAY, f"was changed by `{rule.run}`, outside its paths", hint, path
            )
        elif not _is_owned(draft, path):
            hint = "Declare it in the ledger as `own`, or as `add` if upstream has no such file."
            fail(
                Rule.REGENERATE_STRAY,
                f"was changed by `{rule.run}`, but is not the fork's",
                hint,
                path,
            )
    draft.put({path: change.new for path, change in changes.items()})
    return changes
