"""`fork diff`: what the fork builds, against its base."""

import sys

import click

from fork.cli import common, options
from fork.findings import BadInput, Rule
from fork.git.diffs import line_counts, unified_diffs
from fork.git.trees import EditedTree, changes_between
from fork.ledger.edit import typed_pattern
from fork.output.json import fields
from fork.output.report import Report, Row, Section
from fork.parsing.diff import LineCount
from fork.patches.apply import Applier
from fork.patches.check import as_shipped, check_series
from fork.paths import Changes, decode, is_within
from fork.tree import Fork, open_fork
from fork.wording import count


@click.command("diff")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--rev", metavar="REV", default="HEAD", help="The commit, instead of HEAD.")
@click.option("--stat", is_flag=True, help="Only list the files.")
@options.offline
@common.reporting()
def command(paths: tuple[str, ...], rev: str, stat: bool) -> Report:
    """It has the patches applied, and not the tool's own files. Piped, it is a plain diff."""
    forks = [open_fork(files, common.base_options()) for files in common.open_trees(rev)]
    repo = forks[0].repo
    changes = {path: change for fork in forks for path, change in _divergence(fork).items()}
    if paths:
        changes = {path: changes[path] for typed in paths for path in _named(forks, changes, typed)}
    [sizes] = line_counts(repo, changes)
    bases = ", ".join(str(fork.base) for fork in forks)
    total = LineCount.total(sizes.values())
    report = Report(f"{count(len(changes), 'file differs', 'files differ')} from {bases}: {total}")
    report.data["files"] = [
        {"path": path, "change": change.verb} | fields(sizes[path], "added removed")
        for path, change in changes.items()
    ]
    for fork in forks:
        common.noting_edits(report, fork)
    is_whole = not stat and common.setting("format") == "text"
    if is_whole and not sys.stdout.isatty():
        report.document = decode(Applier(repo).bodies([changes])[0])
        return report
    diffs = unified_diffs(repo, changes)[0] if is_whole else {}
    rows = [Row(p, f"{x.verb}, {sizes[p]}", diff=diffs.get(p, "")) for p, x in changes.items()]
    report.sections += [Section("Files", rows, None, has_whole_diffs=True)] * bool(rows)
    return report


def _named(forks: list[Fork], changes: Changes, typed: str) -> list[str]:
    """A mistyped path must not read as "no change"."""
    pattern, folder = typed_pattern(typed), typed.rstrip("/")
    found = [path for path in changes if pattern.matches(path) or is_within(path, folder)]
    trees = [tree for fork in forks for tree in (fork.view, fork.tree)]
    if not found and not any(x.listing(folder) or x.matching([pattern]) for x in trees):
        hint = "Give the path as this repository has it, from its root."
        raise BadInput(Rule.BAD_USAGE, "is neither in the fork nor in its base", hint, typed)
    return found


def _divergence(fork: Fork) -> Changes:
    """Undeclared changes too, since this is where people look for those."""
    patched = check_series(fork).patched
    view, edits = EditedTree(fork.view, {}), as_shipped(fork, patched).edits
    paths = (p for p in sorted(edits) if p in patched or not fork.is_outside(p))
    return changes_between(
        view, view.plus(edits), [p for p in paths if not fork.is_written_by_the_tool(p)]
    )
