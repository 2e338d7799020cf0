"""Warns of a stored criterion that is only a number or a commit id."""

from fork.model.criteria import Lifetime
from fork.model.findings import Finding, Rule
from fork.model.typed_criteria import likely_meant
from fork.model.wording import excerpt


def slips_in(until: Lifetime, path: str, line: int | None = None) -> list[Finding]:
    return [
        Rule.CRITERION_WITHOUT_KIND.warning(
            f"{excerpt(criterion.value)} names no kind of criterion, so it is never met",
            f"Did you mean {meant}?",
            path,
            line,
        )
        for criterion in until
        if (meant := likely_meant(criterion))
    ]
