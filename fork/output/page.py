"""The whole divergence as a plain report, and as Markdown."""

from fork.model.page import Group, Page, Sample
from fork.model.report import Report, Row
from fork.model.wording import count, describe_age
from fork.output.markdown import GITHUB_LIMIT, code, fenced, folded, prose, render_markdown

TITLES = {
    "undeclared": "Undeclared",
    "patch": "Patches to upstream's code",
    "own": "Replaced files",
    "pin": "Pins",
    "add": "Added by the fork",
    "del": "Deleted from upstream",
    "keep": "Kept as exceptions",
}
MAX_FILES = 100
BAR_WIDTH = 30


def by_kind(page: Page) -> dict[str, list[Group]]:
    """What reaches deepest into upstream's code comes first."""
    groups = {kind: [group for group in page.groups if group.kind == kind] for kind in TITLES}
    return {kind: found for kind, found in groups.items() if found}


def facts(group: Group) -> str:
    lifetime = f"{group.lifetime} ({group.verdict})" if group.verdict else group.lifetime
    size = f"{count(len(group.files), 'file')}, {group.lines}" if group.files else ""
    return "; ".join(
        filter(None, [lifetime, size, describe_age(group.age_days) if group.lifetime else ""])
    )


def as_report(page: Page) -> Report:
    report = Report(
        page.check.headline, page.check.status, list(page.check.lines), findings=page.check.findings
    )
    for kind, groups in by_kind(page).items():
        report.add_section(
            TITLES[kind],
            [Row(g.name, facts(g), [*filter(None, [g.rationale, g.evidence])]) for g in groups],
            100,
        )
    report.data = page.check.data | {
        "groups": [
            group._asdict()
            | {
                "files": [
                    {"path": f.path, "change": f.verb} | f.lines._asdict() for f in group.files
                ]
            }
            for group in page.groups
        ],
        "history": [sample._asdict() for sample in page.history],
    }
    return report


def render_page_markdown(page: Page) -> str:
    """With ever shorter diffs until it fits a GitHub comment."""
    for diff_lines in (200, 60, 20, 6, 0):
        text = _markdown(page, diff_lines)
        if len(text.encode()) < GITHUB_LIMIT:
            return text
    return render_markdown(as_report(page))


def _markdown(page: Page, diff_lines: int) -> str:
    lines = [
        "# What this fork changes",
        "",
        render_markdown(page.check, GITHUB_LIMIT // 4).replace("## ", "", 1),
    ]
    if page.history:
        lines += ["## Lines that differ at each sync", "", *fenced(_bars(page.history), "text"), ""]
    for kind, groups in by_kind(page).items():
        lines += [f"## {TITLES[kind]}", ""]
        for group in groups:
            lines += [f"### {code(group.name)}", ""]
            lines += [
                f"{prose(text)}\n"
                for text in (group.rationale, facts(group), group.evidence)
                if text
            ]
            files = []
            for file in group.files[:MAX_FILES]:
                files += [f"{code(file.path)} {file.verb}, {file.lines}", ""]
                files += (
                    [*fenced(file.diff, most=diff_lines), ""] if file.diff and diff_lines else []
                )
            if len(group.files) > MAX_FILES:
                files.append(f"... and {len(group.files) - MAX_FILES:,} more.")
            lines += [*folded(count(len(group.files), "file"), files), ""] if files else []
    return "\n".join(lines)


def _bars(history: list[Sample]) -> str:
    most, width = max(s.added + s.removed for s in history) or 1, max(len(s.label) for s in history)
    return "\n".join(
        f"{s.label:{width}}  {'#' * round(BAR_WIDTH * (s.added + s.removed) / most):{BAR_WIDTH}}  "
        f"+{s.added:,} -{s.removed:,} in {count(s.files, 'file')}"
        for s in history
    )
