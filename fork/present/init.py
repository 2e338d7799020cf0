from fork.git.credentials import SYNC_TOKEN
from fork.init.init import Adopted
from fork.model.ledger import PLACEHOLDER_RATIONALE
from fork.model.wording import count, shell_path
from fork.output.report import Report, Row
from fork.present.schema import base_json

_ON_GITHUB = [
    Row("schedules", "are off in a new fork and after 60 idle days; turn them on under Actions"),
]


def present_adoption(adopted: Adopted) -> Report:
    found, files, patches, edits, has_ignored_files, findings, brought, in_series = adopted
    report = Report(
        f"{'Adopted the fork' if files else 'Already adopted,'} on {found.base}", findings=findings
    )
    sizes = f"deletes {len(found.deleted):,} and modifies {len(found.modified):,}"
    if brought:
        report.lines.append(f"Brought and staged {count(brought, 'file')} of upstream's.")
    elif found.config.is_external:
        where = (
            f"is the submodule {found.places.submodule}"
            if found.places.submodule
            else "stays outside"
        )
        report.lines.append(f"Upstream {where}.")
    else:
        report.lines.append(f"It adds {count(len(found.added), 'file')}, {sizes}.")
    if in_series and not patches:
        report.lines.append(
            f"{found.places.patches} holds its {count(in_series, 'patch', 'patches')}."
        )
    report.data = {
        "base": base_json(found.base),
        "written": list(files),
        "modified": list(found.modified),
    }
    series, ledger = found.places.patches + "/", found.places.ledger
    written = list(dict.fromkeys(series if path.startswith(series) else path for path in files))
    report.add_section(
        "Written", [Row(p, "extended" if p in found.present else "") for p in written]
    )
    report.add_section("Kept as they are", [Row(p) for p in found.present if p not in files])
    if patches:
        title = f"Modified upstream files, now recorded in {count(patches, 'patch', 'patches')}"
        report.add_section(f"{title} (`patches: applied`)", list(map(Row, found.modified)))
    rows = [Row(entry.label, entry.rationale) for entry in edits]
    report.add_section("Modified upstream files, now declared in the ledger", rows)

    if edits:
        report.next_steps.append(f"read the rationales in {ledger}: commit subjects drafted them")
    if PLACEHOLDER_RATIONALE.encode() in files.get(ledger, b""):
        report.next_steps.append(f"replace each '{PLACEHOLDER_RATIONALE}' in {ledger}")
    if files:
        adding, paths = "git add -f" if has_ignored_files else "git add", map(shell_path, written)
        report.next_steps.append(f"{adding} -- {' '.join(paths)} && git commit")
    if found.options.tool_source:
        report.next_steps.append(
            "let only the default branch use the environment fork-sync, and give that the secret "
            f"{SYNC_TOKEN}; without one, the bot uses the workflow's default token"
        )
        report.add_section("On GitHub", _ON_GITHUB)
    report.next_steps.append("fork check")
    return report
