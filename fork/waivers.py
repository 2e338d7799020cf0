"""`--waive RULE[:NAME]`: the errors that may be let pass, and which of them a waiver names."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from fork.capabilities import all_capabilities
from fork.findings import BadInput, Finding, Rule, RuleId
from fork.wording import excerpt, normalised, printable, shell_word

# The preflight reports these, so that a maintainer can sync first and then remove the rule.
OF_THE_VIEW = (Rule.TAKE_MISSING, Rule.REWRITE_UNUSED)
OF_THE_CARRY = (Rule.EDIT_LOST, Rule.UPSTREAM_REVERTED, Rule.EDIT_REPEATS_UPSTREAM)
# Each names a part of one of those. Workflows, trailers and waiting syncs hold them.
REGENERATE_UNDOES_EDIT, PATCH_REPEATS_UPSTREAM = "regenerate-undoes-edit", "patch-repeats-upstream"
_ALIASES = {
    REGENERATE_UNDOES_EDIT: Rule.EDIT_LOST,
    PATCH_REPEATS_UPSTREAM: Rule.EDIT_REPEATS_UPSTREAM,
}


class Waived(NamedTuple):
    waiver: str  # RULE, or RULE:NAME
    finding: Finding


@cache
def _by_path() -> list[RuleId]:
    others = (rule for each in all_capabilities() for rule in each.waivable_by_path)
    edges = Rule.SYMLINK_LEAVES_TAKE, Rule.SUBMODULE_UNLISTED, Rule.ATTRIBUTES_CONVERT
    return [*OF_THE_CARRY, *edges, Rule.REWRITE_GENERATED, Rule.DOWNGRADE_LOSES_WORK, *others]


@cache
def waivable() -> list[RuleId]:
    others = (rule for each in all_capabilities() for rule in each.waivable)
    return [*OF_THE_VIEW, *_by_path(), *others]


def require_waivable(waive: Sequence[str], rules: Sequence[RuleId]) -> None:
    for waiver in waive:
        rule = waiver.partition(":")[0]
        if _ALIASES.get(rule, rule) not in rules:
            hint = f"Only these can be waived: {', '.join(rules)}."
            raise BadInput(Rule.BAD_USAGE, f"{excerpt(waiver)} cannot be waived", hint)


def waiving(found: Iterable[Finding], waive: Sequence[str]) -> tuple[list[Finding], list[Waived]]:
    """The findings as they then stand, and the errors that were waived."""
    findings, waived = [], list[Waived]()
    for finding in found:
        if not (finding.is_error and finding.rule in waivable()):
            findings.append(finding)
        elif waiver := waiver_for(finding, waive):
            waived.append(Waived(waiver, finding))
            findings.append(finding.as_warning()._replace(message=f"(waived) {finding.message}"))
        else:
            waiver = ":".join([finding.rule, *finding.names[:1]])
            hint = f"{finding.hint} To go on anyway: --waive {shell_word(waiver)}"
            findings.append(finding._replace(hint=hint))
    return findings, waived


def waiver_for(finding: Finding, waive: Sequence[str]) -> str | None:
    def plain(name: str) -> str:
        if finding.rule in _by_path():  # as a trailer has it
            return printable(name).removeprefix("./")
        return normalised(name).strip("-")

    names = set(map(plain, finding.names))
    for waiver in waive:
        rule, colon, name = waiver.partition(":")
        if rule in (finding.rule, finding.alias or None) and (not colon or plain(name) in names):
            return waiver
    return None
