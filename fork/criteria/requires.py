"""`requires:<requirement>`: upstream's own requirements admit only versions inside a range."""

import re
from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from fork.criteria.requirements import UpstreamRequirement, UpstreamRequirements
from fork.git.trees import Tree
from fork.model.criteria import Judgement
from fork.model.pins import normalised
from fork.model.ranges import PYTHONS, applies, common_hosts, is_same_package, lies_within


def judge_requires(tree: Tree, text: str) -> Judgement:
    wanted, upstream = Requirement(text), UpstreamRequirements(tree)
    if upstream.unreadable:
        return Judgement("unknown", f"upstream's {upstream.unreadable[0]} cannot be read")
    plain, extras = list[list[UpstreamRequirement]](), list[list[UpstreamRequirement]]()
    for profile in upstream.profiles:
        if found := [d for d in profile.declared if is_same_package(d.requirement, wanted)]:
            (extras if profile.is_extra else plain).append(found)
    groups = plain or extras  # an extra only narrows what the plain install admits
    for group in groups:
        listed = ", ".join(map(str, group))
        if any(declared.requirement.url for declared in group):
            return Judgement("unknown", f"upstream requires a URL, not a version: {listed}")
        cases = _cases(group, upstream.pythons)
        if not all(ranges and lies_within(ranges, wanted.specifier) for ranges in cases):
            return Judgement("unmet", f"upstream admits versions outside {wanted}: {listed}")

    for place, words in upstream.opaque:
        if normalised(wanted.name) in map(
            normalised, re.findall(r"[\w-]+(?:\.(?!git)[\w-]+)*", words)
        ):
            return Judgement("unknown", f"upstream's {place} names it in a form that is not read")
    has_plain_list = any(profile.declared and not profile.is_extra for profile in upstream.profiles)
    if tree.get("setup.py") and not has_plain_list:
        return Judgement("unknown", "upstream's requirements are in setup.py, which is not run")
    if not groups:
        return Judgement("unmet", f"upstream does not require {wanted.name}")
    declarations = dict.fromkeys(str(each) for group in groups for each in group)
    return Judgement("met", f"upstream requires {', '.join(declarations)}")


def _cases(group: list[UpstreamRequirement], supported: str) -> Iterator[list[SpecifierSet]]:
    """The ranges that hold together: on each common host, and wherever a rare marker holds."""
    requirements = [declared.requirement for declared in group]
    pythons = _telling_pythons(" ".join([supported, *(str(each.marker) for each in requirements)]))
    try:
        admitted = list(SpecifierSet(supported).filter(pythons)) if supported.strip() else []
    except InvalidSpecifier:
        admitted = []
    tried = admitted or [each for each in pythons if Version(each) >= Version(PYTHONS[0])]
    for host in common_hosts(tried):
        yield [each.specifier for each in requirements if applies(each, host)]
    # A marker that holds only on Pythons which upstream rules out is not rare, but dead.
    known = common_hosts(pythons if admitted else tried)
    for rare in requirements:
        if not any(applies(rare, host) for host in known):
            yield [each.specifier for each in requirements if each is rare or not each.marker]


def _telling_pythons(text: str) -> list[str]:
    """The common ones, and those on either side of each version that the text names."""
    found = set(PYTHONS)
    for major, minor, micro in re.findall(r"\b([23])(?:\.(\d\d?))?(?:\.(\d\d?))?\b", text):
        minor, micro = int(minor or 0), int(micro or 0)
        found |= {f"{major}.{minor}.{each}" for each in (0, max(micro - 1, 0), micro, micro + 1)}
        found |= {f"{major}.{minor + 1}.0", f"{major}.{minor - 1}.0" if minor else "2.7.0"}
    return sorted(found)
