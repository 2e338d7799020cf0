"""`fork patches list`."""

from typing import NamedTuple

from fork.core.fork import Fork
from fork.criteria.judge import Judge
from fork.model.criteria import Assessment
from fork.model.findings import Finding
from fork.model.lock import Base
from fork.model.patch import Patch


class ListedSeries(NamedTuple):
    patches: dict[Patch, Assessment]
    findings: list[Finding]
    problems: list[Finding]  # the files and lines that cannot be read
    others: list[str]  # in the same folder, and to other code


def list_patches(fork: Fork, at: Base) -> ListedSeries:
    series, problems = fork.parsed_series
    judge = Judge(fork.upstream, at)
    judge.prepare(series.criteria.values())
    judged = {patch: judge.judge(series.criteria[patch.name]) for patch in series.patches}
    known = {patch.name for patch in judged} | {
        fork.places.patch_name(x.path or "") for x in problems
    }
    others = [name for name in series.listed if name not in known]
    return ListedSeries(judged, series.findings, problems, others)
