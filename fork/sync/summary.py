"""What a sync says about upstream's move, in its output and in its commit."""

import re

from fork.core.draft import Draft
from fork.git.diffs import renames
from fork.git.merging import merge_commits
from fork.model import alignment
from fork.model.findings import Finding, Rule
from fork.model.paths import GITLINK, LEDGER, Changes
from fork.model.report import Report, Row
from fork.model.wording import count, printable, redact, shell_path

MAX_ROWS_IN_MESSAGE = 100


def entries_gone_stale(draft: Draft) -> Report:
    now = alignment.coverage(draft.ledger, draft.shipped, draft.owned)
    was_live = {entry.pattern for entry, paths in draft.old.covered.items() if paths}
    stale = [entry for entry, paths in now.items() if not paths and entry.pattern in was_live]
    report = Report(data={"stale_entries": [entry.as_json() for entry in stale]})
    rows = [Row(entry.label, f"{LEDGER}:{entry.line}") for entry in stale]
    report.add_section("Entries that went stale (`fork ledger prune` removes them)", rows)
    return report


def returning_files(draft: Draft) -> list[Finding]:
    """Files that the ledger deletes, and that come back under a new name."""
    changes = draft.upstream_changes
    gone = {
        path: item
        for path, item in draft.old.shipped.items()
        if path in changes and changes[path].new is None and draft.old.ledger.deletes(path)
    }

    return [
        Rule.DELETED_PATH_RENAMED.warning(
            f"is upstream's new name for {old}, which the ledger deletes, so the file is back",
            f"To keep it out, sync with --drop {shell_path(new)}",
            new,
        )
        for old, new in renames(draft.repo, gone, draft.arrivals).items()
        if draft.ledger.ruling(new, shipped=True) is None
    ]


def merge_leaks(draft: Draft) -> Report:
    """Where `git merge` would differ from the tag without a conflict, so that nobody looks."""
    merged = merge_commits(draft.repo, draft.new.commit, draft.old.base.commit)
    leaks = []
    if merged and not draft.config.is_overlay:
        leaks = sorted(merged.edits.keys() - merged.unmerged.keys() - draft.divergence().keys())
    report = Report(data={"merge_leaks": leaks})
    title = "A plain merge would have kept stale hunks here, without a conflict"
    report.add_section(title, [Row(path) for path in leaks], limit=40)
    return report


def submodules_to_update(changes: Changes) -> Report:
    moved = sorted(path for path, (_, new) in changes.items() if new and new.mode == GITLINK)
    report = Report(data={"submodules": moved})
    report.add_section("Submodules that need updating", [Row(path) for path in moved])
    if moved:
        paths = " ".join(map(shell_path, moved))
        report.next_steps.append(f"git submodule update --init --recursive -- {paths}")
    return report


def commit_message(draft: Draft, summary: Report, tree: str) -> str:
    blocks = [[f"Sync with upstream {draft.new.tag}"], summary.lines]
    for section in summary.sections:
        lines = [f"{section.title}:"]
        for row in section.rows[:MAX_ROWS_IN_MESSAGE]:
            lines += [f"- {row.subject}  {row.text}".rstrip(), *(f"  {note}" for note in row.notes)]
        if (hidden := len(section.rows) - MAX_ROWS_IN_MESSAGE) > 0:
            lines.append(f"- and {count(hidden, 'other')}")
        blocks.append(lines)
    trailers = [
        *draft.trailers,
        # By these two, undo knows that the commit was not amended, or squashed with other work.
        ("Fork-Parent", draft.old.commit),
        ("Fork-Tree", tree),
        ("Upstream-Tag", draft.new.tag),
        ("Upstream-Commit", draft.new.commit),
    ]
    blocks.append([f"{name}: {value}" for name, value in trailers])
    paragraphs = ("\n".join(_inert(line) for line in block) for block in blocks if block)
    return "\n\n".join(paragraphs) + "\n"


def _inert(line: str) -> str:
    # A forge acts on a commit's text: upstream's "Fixes #12" would close the fork's own issue,
    # and its "[skip ci]" would skip the fork's check.
    line = re.sub(r"#(?=[0-9])", "PR ", printable(redact(line)))
    return re.sub(r"(?i)\[((?:skip|no) (?:ci|actions)|(?:ci|actions) skip)\]", r"(\1)", line)
