from collections.abc import Sequence
from pathlib import Path

from fork.core.fork import Fork
from fork.export import Exported
from fork.model.wording import count, short
from fork.output.report import Report


def present_export(
    forks: Sequence[Fork], folder: Path | None, branch: str | None, exported: Exported
) -> Report:
    patches, edited, tree, commit = exported
    bases = ", ".join(f"{x.places.label} {x.base}" if forks[1:] else str(x.base) for x in forks)
    report = Report(f"Exported {bases} with {count(patches, 'patch', 'patches')}")
    report.headline += f" and {count(edited, 'edited file')}" if edited else ""
    report.lines += (
        [f"Branch {branch} is at {short(commit)}, with one commit a patch."] if commit else []
    )
    report.lines += [f"The files of tree {short(tree)} are in {folder}."] if folder else []
    report.data = {
        "tree": tree,
        "folder": folder and str(folder),
        "branch": branch,
        "commit": commit,
    }
    return report
