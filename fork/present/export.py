from pathlib import Path

from fork.export import Exported
from fork.model.lock import Base
from fork.model.wording import count, short
from fork.output.report import Report


def present_export(
    base: Base, folder: Path | None, branch: str | None, exported: Exported
) -> Report:
    patches, edited, tree, commit = exported
    report = Report(f"Exported {base} with {count(patches, 'patch', 'patches')}")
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
