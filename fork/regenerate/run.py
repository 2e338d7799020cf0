"""Files that a command derives, such as lock files, are made anew."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

from fork.equation import Build, Owner
from fork.findings import Finding
from fork.git import worktrees
from fork.git.building import edit_tree
from fork.git.lfs import ready_for_checkout, uses_lfs
from fork.git.trees import Tree
from fork.ledger.format import ADD, EDIT, OWN
from fork.manifests import is_lock_file
from fork.output.report import Row
from fork.paths import Item, is_within, sides
from fork.patterns import matches_any
from fork.plan import Listing, Plan, Upgrade
from fork.regenerate import REGENERATE, Regenerate, RegenerateRule
from fork.shell import run_command
from fork.urls import redact
from fork.wording import Progress, count
from fork.workspace import workspace_for


class Regenerated(NamedTuple):
    upgrade: Upgrade
    files: int | None  # how many it changed; None: it was not run
    findings: Sequence[Finding] = ()


def regenerate_all(plan: Plan) -> None:
    is_dry_run, rows = plan.options.dry_run, []
    for number, rule in enumerate(plan.upgrade.config[REGENERATE], 1):
        if is_dry_run or not plan.has_errors:
            progress = None if is_dry_run else plan.progress
            plan.upgrade, files, findings = _regenerate(plan.upgrade, rule, number, progress)
            plan.report(findings)
            text = "would run; a dry run runs no command"
            rows.append(
                Row(redact(rule.run), text if files is None else f"changed {count(files, 'file')}")
            )
    json = {"regenerated": [row.subject for row in rows]}
    plan.show(Listing("Regenerated", rows, json, "Would be regenerated"))


def _regenerate(
    upgrade: Upgrade, rule: Regenerate, number: int, progress: Progress | None
) -> Regenerated:
    """Without `progress` this is a dry run."""
    old, view, before = upgrade.old, upgrade.build.view, upgrade.build
    # It starts from upstream's version of each `own` file. One that only the fork has ever had
    # stays, and an edited one is merged already.
    shipped = old.view.matching(rule.paths) | view.matching(rule.paths)
    upgrade = upgrade.with_files(
        {p: view.get(p) for p in shipped if before.kind_of(p) in (ADD, OWN)}
    )
    if progress is None:
        if uses_lfs(view):  # this fails where the command's checkout would
            ready_for_checkout(edit_tree(view, upgrade.build.edits()))
        return Regenerated(upgrade, None)

    progress.step(f"Running {rule.run}")
    workspace = workspace_for(upgrade.build, upgrade.config.places, progress)
    source, log = workspace.tree, old.repo.state_dir / "logs" / f"regenerate-{number}.log"
    logged = f"The whole log is in {log}."
    with workspace.checked_out() as (folder, env):
        ran = run_command(rule.run, folder, upgrade.new.env | env, rule.timeout, log)
        if ran.code != 0:
            remedy = "Mend the cause" if ran.did_start else "Install the program that it needs"
            message, hint = f"`{rule.run}` {ran.describe()}", f"{remedy}, and sync again. {logged}"
            failure = RegenerateRule.REGENERATE_FAILED.error(
                message, hint, old.places.config, rule.line, ran.tail()
            )
            return Regenerated(upgrade, 0, [failure])
        result = worktrees.scratch_result(source, folder, partial(matches_any, rule.paths))
    _, edits = sides(source.changes_to(Tree(old.repo, result)))
    strays: list[Finding] = []
    submodule = upgrade.config.places.submodule
    for path, item in edits.items():
        if submodule and is_within(path, submodule):
            message = f"was changed by `{rule.run}`, in the submodule, where nothing can be kept"
            hint = "Have the command remove it again, or build in a copy."
        elif not matches_any(rule.paths, path):
            message = f"was changed by `{rule.run}`, outside its paths"
            hint = "Add the path to the rule's `paths`, or stop the command from touching it."
        elif not (_is_owned(before, path) or _is_declared_edit(before, path, item)):
            message = f"was changed by `{rule.run}`, but is not the fork's"
            hint = "Declare it as `edit` or `own`, or as `add` if upstream has no such file."
        else:
            continue
        detail = "" if strays else ran.tail()
        strays.append(
            RegenerateRule.REGENERATE_STRAY.error(message, f"{hint} {logged}", path, detail=detail)
        )
    upgrade = upgrade.with_files(edits)
    return Regenerated(upgrade, len(edits), strays or _lost_divergence(upgrade, rule))


def with_regenerated(
    upgrade: Upgrade, paths: Collection[str], progress: Progress
) -> Upgrade | None:
    """For a trial: only the rules of these files run. None if one fails."""
    for number, rule in enumerate(upgrade.config[REGENERATE], 1):
        if any(matches_any(rule.paths, path) for path in paths):
            upgrade, _, findings = _regenerate(upgrade, rule, number, progress)
            if any(each.rule is RegenerateRule.REGENERATE_FAILED for each in findings):
                return None
    return upgrade


def _lost_divergence(upgrade: Upgrade, rule: Regenerate) -> list[Finding]:
    message = "differed from upstream's, and after regenerating no longer does"
    hint, build = "If the fork needs that edit, have the command make it.", upgrade.build
    return [
        RegenerateRule.REGENERATE_RESET.warning(message, hint, path)
        for path, (old, new) in upgrade.old.changes.items()
        if old and new and matches_any(rule.paths, path) and (upstream := build.view.get(path))
        if (_is_owned(build, path) and build.owned.get(path) == upstream)
        or (is_lock_file(path) and build.owned.get(path, upstream) == upstream != new)
    ]


def _is_owned(build: Build, path: str) -> bool:
    return not build.layout.is_laid_over or build.kind_of(path) in (ADD, OWN)


def _is_declared_edit(build: Build, path: str, item: Item | None) -> bool:
    is_edit = build.kind_of(path) == EDIT and build.permits(path, item)
    return is_edit and build.owner(path) is Owner.FORK
