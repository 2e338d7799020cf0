from collections.abc import Sequence

import click

from fork.checkout.undo import UndoResult, undo
from fork.cli import common
from fork.output.report import Report, Row
from fork.wording import shell_path, short


@click.command("undo")
@common.reporting()
def command() -> Report:
    return present_undo(undo(common.open_repository(), common.setting("upstream_name")))


def present_undo(undone: UndoResult) -> Report:
    name, branch, sync, commit, submodules, findings, command = undone
    report = Report(
        f"Took back the sync to {name}: {branch} is at {short(commit)} again", findings=findings
    )
    report.lines.append(f"The sync was commit {short(sync)}; the reflog keeps it.")
    add_submodules(report, submodules)
    report.next_steps.append(f"{command} makes it again")
    report.data |= {"branch": branch, "commit": commit, "undone": sync}
    return report


def add_submodules(report: Report, moved: Sequence[str]) -> None:
    report.data["submodules"] = moved
    report.add_section("Submodules that need updating", list(map(Row, moved)))
    if moved:
        paths = " ".join(map(shell_path, moved))
        report.next_steps.append(f"git submodule update --init --recursive -- {paths}")
