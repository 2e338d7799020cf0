"""Owned files that a command derives, such as lock files, are made anew and not merged."""

from functools import partial
from typing import NamedTuple

from fork.core.progress import Progress
from fork.core.source import Source
from fork.core.upgrade import Step, Upgrade
from fork.git import worktrees
from fork.git.building import edit_tree
from fork.git.filters import ready_for_checkout, uses_lfs
from fork.git.trees import Tree
from fork.model.config import Regenerate
from fork.model.findings import Finding, Rule
from fork.model.ledger import ADD, OWN
from fork.model.paths import sides
from fork.model.patterns import matches_any


class Regenerated(NamedTuple):
    command: str
    files: int | None  # how many it changed from upstream's; None: it was not run


def regenerate(
    upgrade: Upgrade, rule: Regenerate, number: int, progress: Progress | None
) -> Step[Regenerated]:
    """Without `progress` this is a dry run."""
    old, view = upgrade.old, upgrade.source.view
    # It starts from upstream's version of each file. One that only the fork has ever had stays.
    shipped = old.view.matching(rule.paths) | view.matching(rule.paths)
    upgrade = upgrade.with_files({p: view.get(p) for p in shipped if _is_owned(upgrade.source, p)})
    if progress is None:
        if uses_lfs(view):  # this fails where the command's checkout would
            ready_for_checkout(edit_tree(view, upgrade.source.edits()))
        return Step(upgrade, Regenerated(rule.run, None))

    from fork.core.shell import run_command

    progress.step(f"Running {rule.run}")
    source, log = upgrade.source.tree(), old.repo.state_dir / "logs" / f"regenerate-{number}.log"
    logged = f"The whole log is in {log}."
    with worktrees.scratch_checkout(source) as folder:
        ran = run_command(rule.run, folder, upgrade.new.env, rule.timeout, log)
        if ran.code != 0:
            message, hint = (
                f"`{rule.run}` {ran.describe()}",
                f"Mend the command, and sync again. {logged}",
            )
            failure = Rule.REGENERATE_FAILED.error(
                message, hint, old.places.config, rule.line, ran.tail()
            )
            return Step(upgrade, Regenerated(rule.run, 0), [failure])
        result = worktrees.scratch_result(source, folder, partial(matches_any, rule.paths))
    _, edits = sides(source.changes_to(Tree(old.repo, result)))
    strays: list[Finding] = []
    for path in edits:
        if not matches_any(rule.paths, path):
            message = f"was changed by `{rule.run}`, outside its paths"
            hint = "Add the path to the rule's `paths`, or stop the command from touching it."
        elif not _is_owned(upgrade.source, path):
            message = f"was changed by `{rule.run}`, but is not the fork's"
            hint = "Declare it in the ledger as `own`, or as `add` if upstream has no such file."
        else:
            continue
        detail = "" if strays else ran.tail()
        strays.append(Rule.REGENERATE_STRAY.error(message, f"{hint} {logged}", path, detail=detail))
    upgrade = upgrade.with_files(edits)
    return Step(
        upgrade, Regenerated(rule.run, len(edits)), strays or _lost_divergence(upgrade, rule)
    )


def _lost_divergence(upgrade: Upgrade, rule: Regenerate) -> list[Finding]:
    message = "differed from upstream's, and after regenerating no longer does"
    hint, source = "If the fork needs that edit, have the command make it.", upgrade.source
    return [
        Rule.REGENERATE_RESET.warning(message, hint, path)
        for path, (old, new) in upgrade.old.changes.items()
        if old and new and matches_any(rule.paths, path) and path in source.owned
        if source.owned[path] == source.view.get(path)
    ]


def _is_owned(source: Source, path: str) -> bool:
    entry = source.ledger.ruling(path, shipped=source.view.get(path) is not None)
    return entry is not None and entry.kind in (ADD, OWN)
