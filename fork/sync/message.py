"""A sync's commit message: its trailers, and text that a forge must not act on."""

import re

from fork.model.references import without_references
from fork.model.wording import printable, redact
from fork.sync.plan import Plan


def commit_message(plan: Plan, summary: list[list[str]], tree: str) -> str:
    """`summary` is paragraphs of lines."""
    new, name = plan.upgrade.new, plan.upgrade.config.places.name
    trailers = [
        *(f"Own-Decision: {way} {path}" for path, way in plan.edits.decisions.items()),
        *(f"Retired-Pin: {each.pin.name}" for each in plan.edits.pins if each.is_retired),
        *(f"Waived: {waiver}" for waiver in plan.preflight.waivers),
        # By these two, undo knows that the commit was not amended, or squashed with other work.
        f"Fork-Parent: {plan.upgrade.old.commit}",
        f"Fork-Tree: {tree}",
        *[f"Upstream-Name: {name}"] * bool(name),
        *[f"Upstream-Tag: {new.tag}"] * bool(new.tag),
        *[f"Upstream-Branch: {new.branch}"] * bool(new.branch),
        f"Upstream-Commit: {new.commit}",
    ]
    summary = [list(map(without_references, block)) for block in summary]
    blocks = [[f"Sync {f'{name} ' if name else ''}with upstream {new.label}"], *summary, trailers]
    return "\n\n".join("\n".join(map(_inert, block)) for block in blocks if block) + "\n"


def _inert(line: str) -> str:
    # A forge acts on a commit's text: upstream's "Fixes #12" would close the fork's own issue,
    # and its "[skip ci]" would skip the fork's check.
    line = re.sub(r"(?<=\w)#(?=[0-9])", " #", printable(redact(line)))
    line = re.sub(r"#(?=[0-9])", "PR ", line)
    return re.sub(r"(?i)\[((?:skip|no) (?:ci|actions)|(?:ci|actions) skip)\]", r"(\1)", line)
