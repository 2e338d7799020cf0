"""The whole divergence as one HTML page that loads nothing and runs no script."""

import html
from importlib import resources

from fork.model.diff import LineCount
from fork.model.findings import Status
from fork.model.page import FileView, Group, Page, Sample
from fork.model.urls import without_credentials
from fork.model.wording import count, describe_age, printable, redact, short
from fork.output.page import TITLES, by_kind
from fork.output.text import by_severity, place_of

MAX_FILES_A_GROUP = 300
MAX_DIFF_LINES = 500
MAX_FINDINGS = 50

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_LINE_CLASSES = {"+": "plus", "-": "minus", "@": "hunk"}
_BAR, _GAP, _HEIGHT = 44, 28, 90


def render_html(page: Page) -> str:
    style = (resources.files(__package__) / "page.css").read_text("utf-8")
    kinds = by_kind(page)
    tone = "good" if page.check.status is Status.OK else "bad"
    tiles = "".join(_tile(kind, groups) for kind, groups in kinds.items())
    sections = "".join(
        "<section "
        f'id="{kind}"><h2>{_text(TITLES[kind])}</h2>{"".join(map(_group, groups))}</section>\n'
        for kind, groups in kinds.items()
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>What this fork changes in {_text(page.base.tag)}</title>
<style>{style}</style>
</head>
<body>
<header>
<h1>What this fork changes</h1>
<p class="quiet">Commit <code>{short(page.commit)}</code>,
against <code>{_text(str(page.base))}</code>
of <code>{_text(without_credentials(page.url))}</code></p>
<div class="verdict {tone}"><strong>{_text(page.check.headline)}</strong><br>
{_text(" ".join(page.check.lines))}</div>
<nav>{tiles}</nav>
</header>
<main>
{_findings(page)}{_chart(page.history)}{sections}</main>
</body>
</html>
"""


def _tile(kind: str, groups: list[Group]) -> str:
    files = sum(len(group.files) for group in groups)
    number = len(groups) if kind in ("patch", "pin", "keep") else files
    total = LineCount(sum(g.lines.added for g in groups), sum(g.lines.removed for g in groups))
    size = _lines(total) if files else ""
    return f'<a href="#{kind}"><b>{number:,}</b>{_text(TITLES[kind])}<br>{size}</a>'


def _findings(page: Page) -> str:
    items = [
        f'<li><span class="badge {finding.severity}">{finding.rule}</span> '
        f"<code>{_text(place_of(finding))}</code> {_text(finding.message)}</li>"
        for finding in by_severity(page.check.findings)[:MAX_FINDINGS]
    ]
    is_open = " open" if page.check.status is not Status.OK else ""
    summary = count(len(page.check.findings), "finding")
    return (
        "<details "
        f'class="findings"{is_open}><summary>{summary}</summary><ul>{"".join(items)}</ul></details>\n'
        if items
        else ""
    )


def _chart(history: list[Sample]) -> str:
    if not history:
        return ""
    scale = _HEIGHT / (max(sample.added + sample.removed for sample in history) or 1)
    bars = []
    for number, sample in enumerate(history):
        x, middle = _GAP / 2 + number * (_BAR + _GAP), (number + 0.5) * (_BAR + _GAP)
        added, removed = sample.added * scale, sample.removed * scale
        top = 18 + _HEIGHT - added - removed
        bars.append(
            f"<g><title>{_text(sample.label)}: +{sample.added:,} -{sample.removed:,} in "
            f"{count(sample.files, 'file')}</title>"
            f'<rect class="minus" x="{x}" y="{top:.1f}" width="{_BAR}" height="{removed:.1f}"/>'
            f'<rect class="plus" x="{x}" y="{top + removed:.1f}" width="{_BAR}" '
            f'height="{added:.1f}"/>'
            f'<text x="{middle}" y="{top - 5:.1f}">{sample.added + sample.removed:,}</text>'
            f'<text x="{middle}" y="{_HEIGHT + 34}">{_text(sample.label[-11:])}</text></g>'
        )
    width, title = len(history) * (_BAR + _GAP), "Lines added and removed, at each sync"
    chart = (
        f'<svg role="img" aria-label="{title}" width="{width}" '
        f'height="{_HEIGHT + 42}">{"".join(bars)}</svg>'
    )
    return f'<section><h2>{title}</h2><div class="chart">{chart}</div></section>\n'


def _group(group: Group) -> str:
    badges = [
        (group.lifetime, ""),
        (group.verdict, group.verdict),
        (describe_age(group.age_days) if group.lifetime else "", ""),
    ]
    labels = "".join(
        f'<span class="badge {tone}">{_text(text)}</span>' for text, tone in badges if text
    )
    files = "".join(map(_file, group.files[:MAX_FILES_A_GROUP]))
    if len(group.files) > MAX_FILES_A_GROUP:
        files += f'<p class="quiet">... and {len(group.files) - MAX_FILES_A_GROUP:,} more</p>'
    if len(group.files) > 8:
        files = f"<details><summary>{count(len(group.files), 'file')}</summary>{files}</details>"
    evidence = f'<p class="quiet">{_text(group.evidence)}</p>' if group.evidence else ""
    size = _lines(group.lines) if group.files else ""
    return (
        f"<article><h3><code>{_text(group.name)}</code>{size}</h3><p>{_text(group.rationale)}</p>"
        f"<p>{labels}</p>{evidence}{files}</article>\n"
    )


def _file(file: FileView) -> str:
    heading = (
        f"<code>{_text(file.path)}</code> <span "
        f'class="quiet">{file.verb}</span>{_lines(file.lines)}'
    )
    if not file.diff:
        return f'<div class="file">{heading}</div>'
    lines = file.diff.split("\n")
    shown = "".join(map(_diff_line, lines[:MAX_DIFF_LINES]))
    if len(lines) > MAX_DIFF_LINES:
        shown += f'<span class="hunk">... and {len(lines) - MAX_DIFF_LINES:,} more lines</span>'
    return f'<details class="file"><summary>{heading}</summary><pre>{shown}</pre></details>\n'


def _diff_line(line: str) -> str:
    text = _text(line[:1000].rstrip("\r").expandtabs(4))
    return f'<span class="{_LINE_CLASSES.get(line[:1], "same")}">{text}\n</span>'


def _lines(lines: LineCount) -> str:
    return f'<span class="size"><ins>+{lines.added:,}</ins> <del>-{lines.removed:,}</del></span>'


def _text(text: str) -> str:
    return html.escape(printable(redact(text)))
