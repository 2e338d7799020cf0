"""`requires:<requirement>`: upstream's own requirements admit only versions inside a range."""

from packaging.requirements import Requirement

from fork.criteria.requirements import UpstreamRequirements
from fork.git.trees import Tree
from fork.model.criteria import Judgement
from fork.model.ranges import ENVIRONMENTS, applies, is_same_package, lies_within


def judge_requires(tree: Tree, text: str) -> Judgement:
    wanted, upstream = Requirement(text), UpstreamRequirements(tree)
    if upstream.unreadable:
        return Judgement("unknown", f"upstream's {upstream.unreadable[0]} cannot be read")
    mentions = [
        (profile.is_extra, found)
        for profile in upstream.profiles
        if (found := [d for d in profile.declared if is_same_package(d.requirement, wanted)])
    ]
    # An extra only narrows what the plain install admits.
    groups = [found for is_extra, found in mentions if not is_extra] or [
        found for _, found in mentions
    ]
    if not groups:
        if tree.get("setup.py") and not any(
            p.declared and not p.is_extra for p in upstream.profiles
        ):
            return Judgement("unknown", "upstream's requirements are in setup.py, which is not run")
        return Judgement("unmet", f"upstream does not require {wanted.name}")
    for group in groups:
        listed = ", ".join(map(str, group))
        if any(declared.requirement.url for declared in group):
            return Judgement("unknown", f"upstream requires a URL, not a version: {listed}")
        for environment in filter(lambda each: applies(wanted, each), ENVIRONMENTS):
            ranges = [d.requirement.specifier for d in group if applies(d.requirement, environment)]
            if not ranges or not lies_within(ranges, wanted.specifier):
                return Judgement("unmet", f"upstream admits versions outside {wanted}: {listed}")
    declared = dict.fromkeys(str(each) for group in groups for each in group)
    return Judgement("met", f"upstream requires {', '.join(declared)}")
