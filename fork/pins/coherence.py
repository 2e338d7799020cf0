"""Holds pins against upstream's requirements, and against each other."""

from itertools import combinations

from packaging.requirements import Requirement

from fork.core.upgrade import Upgrade
from fork.criteria.requirements import UpstreamRequirements
from fork.model.findings import Finding, Rule, Severity
from fork.model.pins import Pin, normalised
from fork.model.ranges import (
    ENVIRONMENTS,
    applies,
    have_common_version,
    is_same_package,
    parse_requirement,
)
from fork.pins.holds import held_back
from fork.pins.sync import pins_of


def pin_conflicts(upgrade: Upgrade) -> list[Finding]:
    pins, tag, places = pins_of(upgrade), upgrade.new.name, upgrade.config.places
    wanted = [(pin, requirement) for pin in pins if (requirement := parse_requirement(pin.spec))]
    if not pins:
        return []
    upstream = UpstreamRequirements(upgrade.old.upstream.tree(upgrade.new))
    declared = list({str(d): d for profile in upstream.profiles for d in profile.declared}.values())
    hint = "Change the pin to a version that both admit, or retire it."
    findings = [
        Rule.PIN_CONFLICT.warning(
            f"{tag}'s {path} cannot be read, so no pin was held against it",
        )
        for path in dict.fromkeys(upstream.unreadable)
    ]
    for pin, requirement in wanted:
        theirs = [each for each in declared if is_same_package(each.requirement, requirement)]
        fitting = [each.requirement for each in theirs if not _clash(each.requirement, requirement)]
        for each in theirs:
            if _clash(each.requirement, requirement):
                # Upstream may offer alternatives, such as a file for each kind of GPU.
                has_way_out = any(_excludes(each.requirement, other) for other in fitting)
                severity: Severity = "warning" if has_way_out else "error"
                message = f"the pin {pin.spec} has no version in common with {tag}'s {each}"
                finding = Finding(Rule.PIN_CONFLICT, severity, message, hint, places.pins, pin.line)
                findings.append(finding.named(pin.name))
    namesakes: dict[str, list[tuple[Pin, Requirement]]] = {}
    for pin, requirement in wanted:
        namesakes.setdefault(normalised(requirement.name), []).append((pin, requirement))
    pairs = (pair for alike in namesakes.values() for pair in combinations(alike, 2))
    for (one, first), (other, second) in pairs:
        if _clash(first, second):
            message = (
                f"the pin {other.spec} has no version in common with the pin {one.spec} on "
                f"line {one.line}"
            )
            finding = Rule.PIN_CONFLICT.error(message, hint, places.pins, other.line)
            findings.append(finding.named(other.name, one.name))
    return findings + held_back(upgrade, pins)


def _clash(one: Requirement, other: Requirement) -> bool:
    return _can_meet(one, other) and not have_common_version([one.specifier, other.specifier])


def _excludes(one: Requirement, other: Requirement) -> bool:
    return not _can_meet(one, other) or not have_common_version([one.specifier, other.specifier])


def _can_meet(one: Requirement, other: Requirement) -> bool:
    return any(applies(one, where) and applies(other, where) for where in ENVIRONMENTS)
