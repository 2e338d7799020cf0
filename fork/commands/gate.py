import click

from fork.commands import common, options
from fork.output.report import Report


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

    fork = common.open_tree(rev)
    outcome = run_gate(fork, names, artifact, common.typed_path(output), common.progress())
    return present_gate_run(fork, artifact, *outcome)


@command.command("verify")
@_artifact_option
@_rev_option
@common.reporting()
def verify(artifact: str | None, rev: str) -> Report:
    """Pass only if every probe has a passing record for this tree."""
    from fork.gate.records import verify
    from fork.present.gate import present_gate_state

    fork = common.open_tree(rev)
    return common.noting_edits(present_gate_state(verify(fork, artifact)), fork, lambda _: True)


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

    before = common.open_tree(old)
    after, folder = common.open_tree(new, before.repo), common.typed_path(output)
    compared = compare(before, after, names, runs, folder, common.progress())
    return common.noting_edits(present_comparison(before, after, compared), after, lambda _: True)
