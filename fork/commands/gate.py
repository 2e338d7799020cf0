from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import click

from fork.commands import common, options
from fork.output.report import Report

if TYPE_CHECKING:
    from fork.core.fork_tree import ForkTree


def _not_empty(ctx: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is not None and not value.strip():  # an unset shell variable must not lift the tie
        raise click.BadParameter("it is empty")
    return value


_artifact_option = click.option(
    "--artifact",
    metavar="DIGEST",
    callback=_not_empty,
    help="The image or wheel that the record is tied to.",
)
_output_option = click.option(
    "--output", metavar="DIR", help="Keep logs and output files under DIR."
)
_rev_option = click.option(
    "--rev", metavar="REV", default="HEAD", help="The commit, instead of HEAD."
)


@click.group("gate", cls=common.SuggestingGroup)
def command() -> None:
    """Run the fork's probes before a release, and keep the evidence."""


@command.command("run")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@_artifact_option
@_output_option
@_rev_option
@options.offline
@common.reporting("text", "json", "junit")
def run(names: tuple[str, ...], artifact: str | None, output: str | None, rev: str) -> Report:
    """Run the probes in temporary checkouts, and record the outcome."""
    from fork.gate.run import run_gate
    from fork.present.gate import present_gate_run

    forks, folder = common.open_trees(rev), common.typed_path(output)

    def run_one(fork: "ForkTree", own: list[str]) -> Report:
        outcome = run_gate(fork, forks, own, artifact, folder, common.progress())
        return present_gate_run(fork, artifact, *outcome)

    return _for_each_gate(forks, names, run_one)


@command.command("verify")
@_artifact_option
@_rev_option
@common.reporting()
def verify(artifact: str | None, rev: str) -> Report:
    """Pass only if every probe has a passing record for this tree."""
    from fork.gate.records import verify
    from fork.present.gate import present_gate_state

    forks = common.open_trees(rev)

    def verify_one(fork: "ForkTree", _: list[str]) -> Report:
        report = present_gate_state(verify(fork, artifact, forks))
        return common.noting_edits(report, fork, lambda _: True)

    return _for_each_gate(forks, (), verify_one)


@command.command("compare")
@click.argument("old")
@click.argument("new", default="HEAD")
@click.option("--probe", "names", metavar="NAME", multiple=True, help="Run only this probe.")
@click.option(
    "--runs",
    metavar="N",
    type=click.IntRange(0),
    default=0,
    help="Time N runs of each, after a warm-up.",
)
@_output_option
@options.offline
@common.reporting("text", "json", "markdown")
def compare(old: str, new: str, names: tuple[str, ...], runs: int, output: str | None) -> Report:
    """Run the probes on two revisions, and compare output and time."""
    from fork.gate.compare import compare
    from fork.present.gate import present_comparison

    def compare_one(after: "ForkTree", own: list[str]) -> Report:
        # Where this upstream came later, any other one's workspace is the whole repository.
        olds = common.open_trees(old)
        before = next((x for x in olds if x.places.name == after.places.name), olds[0])
        compared = compare(before, after, own, runs, common.typed_path(output), common.progress())
        report = present_comparison(before, after, compared)
        return common.noting_edits(report, after, lambda _: True)

    return _for_each_gate(common.open_trees(new), names, compare_one)


def _for_each_gate(
    forks: Sequence["ForkTree"],
    names: Sequence[str],
    work: Callable[["ForkTree", list[str]], Report],
) -> Report:
    """The upstreams that have probes, or these probes, each with its share of the names."""
    from fork.gate.probing import chosen_probes
    from fork.present.gate import present_several_gates

    known = {x.places.name: [probe.name for probe in x.config.gate.probes] for x in forks}
    if unknown := [name for name in names if not any(name in each for each in known.values())]:
        chosen_probes(max(forks, key=lambda x: len(known[x.places.name])).config, unknown)
    own = {key: [name for name in names if name in each] for key, each in known.items()}
    chosen = {x.places.name: x for x in forks if (own if names else known)[x.places.name]}
    chosen = chosen or {forks[0].places.name: forks[0]}  # which says that it has no probes
    return common.for_each_upstream(
        forks[0].repo,
        [each.places for each in chosen.values()],
        lambda places: work(chosen[places.name], own[places.name]),
        present_several_gates,
    )
