import re

import click

from fork.cli import common, options
from fork.criteria.built import in_the_build
from fork.criteria.history.contains import contains
from fork.criteria.history.landing import ClonedPullRefs
from fork.findings import Status
from fork.git.trees import Tree
from fork.lifetime import Judgement
from fork.output.json import verdict_json
from fork.output.report import Report, Row
from fork.patches.check import as_shipped, proved_series
from fork.tree import ForkTree, open_fork
from fork.upstream.history import PULLS, TAGS
from fork.wording import count


@click.command("contains")
@click.argument("rev", shell_complete=options.complete_tags)
@click.argument("changes", metavar="CHANGE...", nargs=-1, required=True)
@options.offline
@common.reporting()
def command(rev: str, changes: tuple[str, ...]) -> Report:
    """In effect means merged or backported, and not reverted. It needs no fork files.

    For a commit of a fork, it answers for what that builds: the base, the edits and the series.
    """
    repo = common.open_repository()
    common.progress().transient("Reading history")
    # In a fork, a tag's name means upstream's tag, whatever else bears it.
    tag = common.places(repo).refs + TAGS + rev
    revision = repo.resolve((repo.find_commit(tag) and repo.ref(tag)) or rev)
    places, tree = common.places(repo), Tree.of(repo, revision)
    if len(tree.items_at(places.essentials)) == len(places.essentials):
        fork = open_fork(ForkTree.at(repo, places, revision), common.base_options())
        built = as_shipped(fork, proved_series(fork))
        answers = in_the_build(fork, built, list(map(_change, changes)))
        return present_contains(rev, revision, list(zip(changes, answers, strict=True)))
    refs = repo.refs("refs/heads/", "refs/tags/", "refs/remotes/", "refs/fork/")
    # In a fork, refs/pull/ would list the fork's own requests.
    is_fork = any(name.startswith("refs/fork/") for name in refs)
    tips = [oid for name, oid in refs.items() if f"/{PULLS}" not in name or not is_fork]
    pull_refs = None if is_fork else ClonedPullRefs(repo)
    answers = contains(repo, revision, list(map(_change, changes)), tips, pull_refs)
    return present_contains(rev, revision, list(zip(changes, answers, strict=True)))


def _change(typed: str) -> str:
    if pull := re.fullmatch(r"(?i)(?:pr:#?|#)0*([1-9][0-9]{0,9})", typed):
        return f"pr:{pull[1]}"
    if typed.lower().startswith("pr:"):
        raise click.BadParameter("a pull request is written like pr:4711", param_hint="CHANGE")
    typed = typed.removeprefix("commit:")
    return typed.lower() if re.fullmatch("[0-9A-Fa-f]{7,}", typed) else typed


def present_contains(typed: str, revision: str, answers: list[tuple[str, Judgement]]) -> Report:
    verdicts = [answer.verdict for _, answer in answers]
    report = Report(
        f"{verdicts.count('met')} of {count(len(answers), 'change')} in effect at {typed}"
    )
    if set(verdicts) != {"met"}:
        report.status = Status.NO if "unmet" in verdicts else Status.CANNOT_TELL
    report.add_section(
        "Changes", [Row(change, a.verdict, [a.evidence]) for change, a in answers], None
    )
    results = [{"change": change} | verdict_json(answer) for change, answer in answers]
    report.data = {"revision": revision, "results": results}
    return report
