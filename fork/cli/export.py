"""`fork export`: the tag with the series and the edits, as a folder or as a branch of commits."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click

from fork.cli import common, options
from fork.equation import Build
from fork.findings import BadInput, Refused, Rule
from fork.git.building import tree_of
from fork.git.merging import scratch_commit
from fork.git.refs import update_refs
from fork.git.trees import Tree
from fork.git.worktrees import check_out
from fork.output.report import Report
from fork.patches.check import patched_build
from fork.patches.stack import Stack, commit_series
from fork.paths import Item, is_ref_name, is_within, parents
from fork.tree import Fork, open_fork
from fork.wording import Progress, count, excerpt, shell_word, short
from fork.workspace import workspace_for

_TAGS = "refs/tags/"


class Exported(NamedTuple):
    patches: int
    edited: int
    tree: str
    commit: str | None


def export(
    forks: Sequence[Fork],
    folder: Path | None,
    branch: str | None,
    progress: Progress,
    *,
    with_fork: bool,
) -> Exported:
    """Several upstreams stand side by side, each in its place."""
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        hint = "Name a new or an empty one."
        raise Refused(Rule.FOLDER_NOT_EMPTY, "is not an empty folder", hint, str(folder))
    first, repo = forks[0], forks[0].repo
    if with_fork and not first.config.has_a_place:
        message = "the repository's files are not laid over upstream's in an external layout"
        raise BadInput(Rule.BAD_USAGE, message, "Leave out --with-fork-files.")
    builds, stacks = list(map(patched_build, forks)), list(map(Stack, forks))
    changed = _side_by_side(
        [
            (fork, Build(fork.view, patched={**build.patched, **fork.edited}).tree())
            for fork, build in zip(forks, builds, strict=True)
        ]
    )
    tree = workspace_for(builds[0], first.places, progress).tree if with_fork else changed
    edited, tip = sum(len(each.edited) for each in forks), None
    if branch:
        tip = _commit_patches(stacks)
        tip = scratch_commit(changed, [tip], "Make the fork's edits") if edited else tip
        tip = scratch_commit(tree, [tip], "Add the fork's files") if with_fork else tip
        ref = _free_ref(first, branch, tip)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        check_out(tree, folder)
    if branch and repo.ref(ref) != tip:
        update_refs(repo, f"create {ref} {tip}", reason="fork export")
    return Exported(sum(len(each.patches) for each in stacks), edited, tree.oid, tip)


def _side_by_side(trees: Sequence[tuple[Fork, Tree]]) -> Tree:
    """The root upstream comes first, and hands the others' places over."""
    if len(trees) == 1:
        return trees[0][1]
    files: dict[str, Item] = {}
    for fork, tree in trees:
        places = [fork.places.submodule] if fork.places.submodule else fork.places.take.places
        files = {p: x for p, x in files.items() if not any(is_within(p, y) for y in places)}
        files |= {_prefix(fork) + path: item for path, item in tree.walk()}
    return tree_of(trees[0][1].repo, files)


def _prefix(fork: Fork) -> str:
    return f"{fork.places.submodule}/" if fork.places.submodule else ""


def _commit_patches(stacks: Sequence[Stack]) -> str:
    if len(stacks) == 1:
        return commit_series(stacks[0], full_credit=True)
    forks = [each.fork for each in stacks]
    bases = ", ".join(f"{each.places.label} {each.base.label}" for each in forks)
    views = _side_by_side([(each, each.view) for each in forks])
    tip = scratch_commit(views, [], f"The upstreams, as this fork holds them: {bases}")
    for stack in stacks:
        tip = commit_series(stack, full_credit=True, onto=tip, prefix=_prefix(stack.fork))
    return tip


def _free_ref(fork: Fork, branch: str, tip: str) -> str:
    """The ref of the branch or the tag, if it can be put at the tip."""
    is_tag = branch.startswith(_TAGS)
    folder, deleting = (_TAGS, "git tag -d") if is_tag else ("refs/heads/", "git branch -D")
    if branch.startswith("refs/") and not (branch.startswith(folder) and is_ref_name(branch)):
        hint = "Give a branch's name, or refs/tags/NAME."
        raise BadInput(Rule.BAD_USAGE, f"{excerpt(branch)} is neither a branch nor a tag", hint)
    ref = branch if is_tag else folder + fork.repo.branch_named(branch)
    for other, oid in fork.repo.refs(folder).items():
        if (other == ref and oid != tip) or other in parents(ref) or ref in parents(other):
            name = other.removeprefix(folder)
            hint = f"Pick another name, or delete it first: {deleting} {shell_word(name)}"
            hint = "Pick another name." if other == f"refs/heads/{fork.repo.branch()}" else hint
            why = "with other commits" if other == ref else f"so git cannot have {branch} too"
            raise Refused(Rule.BRANCH_EXISTS, f"{name} exists, {why}", hint)
    return ref


@click.command("export")
@click.argument("folder", metavar="[DIR]", required=False)
@click.option(
    "--ref", metavar="NAME", help="Make a branch with one commit a patch; or a tag, as refs/tags/X."
)
@click.option("--with-fork-files", is_flag=True, help="Also apply the ledger: adds, deletes, own.")
@click.option("--rev", metavar="REV", default="HEAD", help="Export this commit of the fork.")
@options.offline
@common.reporting()
def command(folder: str | None, ref: str | None, with_fork_files: bool, rev: str) -> Report:
    """Without -u it writes every upstream that has a place in the repository."""
    if not (folder or ref):
        raise click.UsageError("Give a DIR, or --ref NAME.")

    trees, place = common.open_trees(rev), common.typed_path(folder)
    placed = [each for each in trees if each.config.has_a_place]
    if len(trees) > 1 and not placed:
        common.places(trees[0].repo, rev)  # which asks for -u
    forks = [open_fork(each, common.base_options()) for each in placed or trees]
    exported = export(forks, place, ref, common.progress(), with_fork=with_fork_files)

    def is_exported(fork: Fork, path: str) -> bool:
        is_upstreams = fork.view.get(path) is not None and fork.concerns(path)
        return is_upstreams or (fork.places.is_declaration(path) and path != fork.places.pins)

    report = present_export(forks, place, ref, exported)
    for each in (each for each in trees if placed and not each.config.has_a_place):
        label = each.places.label
        report.next_steps.append(
            f"upstream {label} has no place in this tree, so export it with `-u {label}`"
        )
    for fork in forks:
        common.noting_edits(report, fork, None if with_fork_files else partial(is_exported, fork))
    return report


def present_export(
    forks: Sequence[Fork], folder: Path | None, branch: str | None, exported: Exported
) -> Report:
    patches, edited, tree, commit = exported
    bases = ", ".join(f"{x.places.label} {x.base}" if forks[1:] else str(x.base) for x in forks)
    report = Report(f"Exported {bases} with {count(patches, 'patch', 'patches')}")
    report.headline += f" and {count(edited, 'edited file')}" if edited else ""
    tag = branch.removeprefix(_TAGS) if branch and branch.startswith(_TAGS) else None
    name = f"Tag {tag}" if tag else f"Branch {branch}"
    report.lines += [f"{name} is at {short(commit)}, with one commit a patch."] if commit else []
    report.lines += [f"The files of tree {short(tree)} are in {folder}."] if folder else []
    report.data = {
        "tree": tree,
        "folder": folder and str(folder),
        "branch": None if tag else branch,
        "tag": tag,
        "commit": commit,
    }
    return report
