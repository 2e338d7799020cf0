"""The whole divergence as a plain report, and as Markdown."""

from typing import NamedTuple

from fork.check.words import present_check
from fork.output.json import describe_lifetime, fields
from fork.output.markdown import code, fenced, folded, prose, render_markdown
from fork.output.report import Report, Row
from fork.parsing.diff import LineCount
from fork.report.divergence import Divergence, FileView, Group, Sample
from fork.wording import GITHUB_LIMIT, count, describe_age

TITLES = {
    "undeclared": "Undeclared",
    "patch": "Patches to upstream's code",
    "edit": "Edits to upstream's code",
    "own": "Replaced files",
    "pin": "Pins",
    "add": "Added by the fork",
    "del": "Deleted from upstream",
    "keep": "Kept as exceptions",
}
MAX_FILES = 100
BAR_WIDTH = 30


class LifetimeWords(NamedTuple):
    lifetime: str = ""
    verdict: str = ""
    evidence: str = ""
    age: str = ""


def by_kind(divergence: Divergence) -> dict[str, list[Group]]:
    """What reaches deepest into upstream's code comes first."""
    groups = {kind: [group for group in divergence.groups if group.kind == kind] for kind in TITLES}
    return {kind: found for kind, found in groups.items() if found}


class Card(NamedTuple):
    """A patch, a pin, or the entries of one class that share their rationale and lifetime."""

    groups: list[Group]
    files: list[FileView]
    lines: LineCount

    @property
    def first(self) -> Group:
        return self.groups[0]

    @property
    def is_due(self) -> bool:
        return bool(self.first.assessment and self.first.assessment.is_due)


def cards_by_kind(divergence: Divergence) -> dict[str, list[Card]]:
    """Within a kind, what is due and then the largest. Patches stay in the order of the series."""
    cards = {}
    for kind, groups in by_kind(divergence).items():
        alike: dict[object, list[Group]] = {}
        for number, group in enumerate(groups):
            until = group.assessment and group.assessment.until
            key = number if kind in ("patch", "pin") else (group.rationale, until)
            alike.setdefault(key, []).append(group)
        cards[kind] = list(map(_card, alike.values()))
        if kind != "patch":
            cards[kind].sort(key=lambda card: (not card.is_due, -sum(card.lines)))
    return cards


def _card(groups: list[Group]) -> Card:
    files = sorted((x for group in groups for x in group.files), key=lambda x: -sum(x.lines))
    oldest_first = sorted(groups, key=lambda group: -(group.age_days or 0))
    return Card(oldest_first, files, LineCount.total(file.lines for file in files))


def lifetime_words(group: Group) -> LifetimeWords:
    if (judged := group.assessment) is None:
        return LifetimeWords()
    words = LifetimeWords(describe_lifetime(judged.until), age=describe_age(group.age_days))
    if judged.until.is_temporary:
        return words._replace(verdict=judged.label, evidence=judged.evidence)
    return words


def label_of(sample: Sample) -> str:
    return sample.base.name if sample.base else "now"


def present_verdict(divergence: Divergence) -> Report:
    report, outlook = present_check(divergence.checked), divergence.outlook
    report.lines += outlook.lines
    report.sections += [each._replace(limit=None) for each in outlook.sections]
    report.findings += outlook.findings
    report.data |= outlook.data
    return report


def present_divergence(divergence: Divergence) -> Report:
    report = present_verdict(divergence)
    for kind, groups in by_kind(divergence).items():
        rows = [Row(group.name, _facts(group), _notes(group)) for group in groups]
        report.add_section(TITLES[kind], rows, 100)
    report.data["groups"] = [
        fields(group, "kind name rationale age_days")
        | fields(lifetime_words(group), "lifetime verdict evidence")
        | {
            "files": [
                {"path": f.path, "change": f.verb} | fields(f.lines, "added removed")
                for f in group.files
            ]
        }
        for group in divergence.groups
    ]
    report.data["history"] = [
        {"label": label_of(each)}
        | fields(each, "commit files")
        | fields(each.lines, "added removed")
        for each in divergence.history
    ]
    return report


def as_markdown(divergences: list[Divergence]) -> str:
    """With ever shorter diffs until it fits a GitHub comment."""
    for diff_lines in (200, 60, 20, 6, 0):
        text = "\n".join(_markdown(each, diff_lines) for each in divergences)
        if len(text.encode()) < GITHUB_LIMIT:
            return text
    share = (GITHUB_LIMIT - 1000) // len(divergences) - 1
    return "\n".join(render_markdown(present_divergence(each), share) for each in divergences)


def _facts(group: Group) -> str:
    lifetime, verdict, _, age = lifetime_words(group)
    size = f"{count(len(group.files), 'file')}, {group.lines}" if group.files else ""
    return "; ".join(filter(None, [f"{lifetime} ({verdict})" if verdict else lifetime, size, age]))


def _notes(group: Group) -> list[str]:
    return [*filter(None, [group.rationale, lifetime_words(group).evidence])]


def _markdown(divergence: Divergence, diff_lines: int) -> str:
    verdict = render_markdown(present_verdict(divergence), GITHUB_LIMIT // 4)
    name = divergence.checked.fork.places.name
    lines = [
        "# What this fork changes" + (f" in {code(name)}" if name else ""),
        "",
        verdict.replace("## ", "", 1),
    ]
    if divergence.history:
        lines += [
            "## Lines that differ at each sync",
            "",
            *fenced(_bars(divergence.history), "text"),
            "",
        ]
    for kind, cards in cards_by_kind(divergence).items():
        lines += [f"## {TITLES[kind]}", ""]
        for card in cards:
            group, others = card.first._replace(files=card.files), len(card.groups) - 1
            texts = (group.rationale, _facts(group), lifetime_words(group).evidence)
            lines += [
                f"### {code(group.name)}" + f" and {others:,} more" * bool(others),
                "",
                *(f"{prose(text)}\n" for text in texts if text),
            ]
            files = []
            for file in group.files[:MAX_FILES]:
                files += [f"{code(file.path)} {file.verb}, {file.lines}", ""]
                if file.diff and diff_lines:
                    files += [*fenced(file.diff, most=diff_lines), ""]
            if len(group.files) > MAX_FILES:
                files.append(f"... and {len(group.files) - MAX_FILES:,} more.")
            lines += [*folded(count(len(group.files), "file"), files), ""] if files else []
    return "\n".join(lines)


def _bars(history: list[Sample]) -> str:
    most, width = max(sum(s.lines) for s in history) or 1, max(len(label_of(s)) for s in history)
    return "\n".join(
        f"{label_of(s):{width}}  {'#' * round(BAR_WIDTH * sum(s.lines) / most):{BAR_WIDTH}}  "
        f"{s.lines} in {count(s.files, 'file')}"
        for s in history
    )
